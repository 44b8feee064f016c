"""The names of quantities as people type them: `δ_o`, `ŷ`, `DL/DW1`, `w1'`."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.naming import renamed

_LETTERS = {"Δ": "change", "∆": "change", "δ": "delta", "∂": "d", "θ": "theta", "′": "'"}
_SCRIPT = r"\{[^{}]*\}|\([^()]*\)|\[[^][]*\]|[^\W_]+"
_SPELLINGS = [
    (rf"(_(?:{_SCRIPT}))(\^(?:{_SCRIPT}))", r"\2\1"),  # w_12^(1) is w^(1)_12, and not w^(1)_21
    (r"\^\{?\[(\d+)\]", r"\1"),  # W^[1]
    (r"\]\[", ","),
    (r"ŷ|y\^|hat\{?y", "yhat"),
    (r"\\partial", "d"),
    (r"[\s_\\{}$^().*`-]", ""),
    (r"^new(.+)|(.+)['+]$", r"\1\2new"),
]
_OTHER_STEMS = [(r"^y_hat", "a_o"), (r"^v_", "w_"), (r"^L$", "loss"), (r"^L$", "E")]
_STEP = re.compile(r"[(\[]?\b(?:step|iteration)[\s_]*(\d{1,9})[)\]:]?", re.IGNORECASE)
_WORD = re.compile(r"[\w∂∆\\][\w∂∆\\/^{}'′\u0302]*(?:[.-]\w+)*(?:\[\d+\])?")
NEAR = 0.8  # so like a known name that it must be a misspelling, not a heading
_LONGEST_NAME = 3  # words, as in "delta h 1"


def split_step(heading: str) -> tuple[int, str]:
    """`L (step 2)` as 2 and `L`."""
    step = _STEP.search(heading)
    return int(step[1]) if step else 1, _STEP.sub("", heading).strip(" =:?")


def _folded(name: str) -> str:
    name = "".join(_LETTERS.get(letter, letter) for letter in name)
    name = unicodedata.normalize("NFKC", name).lower()
    for pattern, plain in _SPELLINGS:
        name = re.sub(pattern, plain, name)
    return name


class Names:
    """Finds our name for a typed one. The book's own names come first."""

    def __init__(self, problem: Problem, ours: Iterable[str]) -> None:
        self._shown = {problem.shown(name): name for name in ours}
        self._exact = problem.by_spelling(self._shown.values())
        self._problem = problem

    @functools.cached_property
    def _folded(self) -> dict[str, str | None]:
        ours = self._shown.values()
        folded: dict[str, str | None] = {}
        others = [(x, name) for name in ours for x in _other_names(self._problem, name)]
        aliases = [(renamed(name, self._problem.aliases), name) for name in ours]
        for spellings in (others, aliases, [(name, name) for name in ours], self._shown.items()):
            found: dict[str, str | None] = {}
            for spelling, name in dict.fromkeys(spellings):
                if found.setdefault(key := _folded(spelling), name) != name:
                    found[key] = None  # such as x and X in a formula: only the exact one will do
            folded |= found
        return folded

    def find(self, typed: str) -> str | None:
        return self._exact.get(typed.strip()) or self._folded.get(_folded(typed))

    def within(self, heading: str) -> set[str]:
        """Every name in a heading such as `Q2. delta_o (4 d.p.)`, but none that is part of one."""
        if name := self.find(heading):
            return {name}
        words, found, start = list(_WORD.finditer(heading)), set(), 0
        while start < len(words):
            first, start = words[start], start + 1
            for end in range(min(start + _LONGEST_NAME, len(words) + 1) - 1, start - 1, -1):
                if name := self.find(heading[first.start() : words[end - 1].end()]):
                    found.add(name)
                    start = end
                    break
        return found

    def unknown(self, typed: str) -> InputError:
        return InputError(f"{typed[:40]!r} is not a quantity of this problem.{self.suggest(typed)}")

    def suggest(self, typed: str, cutoff: float = 0.5) -> str:
        spelt = "".join(_LETTERS.get(letter, letter) for letter in typed.strip()[:60])
        return did_you_mean(spelt, self._shown, cutoff)


def _other_names(problem: Problem, name: str) -> Iterator[str]:
    ours = Name.read(name)
    if ours.prefix == "change":
        yield problem.shown(name).but(prefix="delta")
    for pattern, other in _OTHER_STEMS if problem.network else ():
        yield ours.but(stem=re.sub(pattern, other, ours.stem), of=re.sub(pattern, other, ours.of))
