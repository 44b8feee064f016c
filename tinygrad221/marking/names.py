"""The names of quantities as people type them: `δ_o`, `ŷ`, `DL/DW1`, `w1'`."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.matrices import matrices_of
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.naming import renamed
from tinygrad221.textbook.witness import Plan

T = TypeVar("T")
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
_OTHER_STEMS = [
    (r"^y_hat", "a_o"),
    (r"^v_", "w_"),
    (r"^L$", "loss"),
    (r"^L$", "E"),
    (r"^L$", "cost"),
]
_STEP = re.compile(r"[(\[]?\b(?:step|iteration)[\s_]*(\d{1,9})[)\]:]?", re.IGNORECASE)
_WORD = re.compile(r"[\w∂∆\\][\w∂∆\\/^{}'′\u0302]*(?:[.-]\w+)*(?:\[\d+(?:, ?\d+)?\])?")
_INDEXED = re.compile(r"(.+?)\[\s*(\d{1,9})\s*(?:(?:,|\]\[)\s*(\d{1,9})\s*)?\]\s*")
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


def _by_folding(*kinds: Iterable[tuple[str, T]]) -> dict[str, T | None]:
    """A later kind of spelling wins. Within one, such as x and X, only the exact one will do."""
    folded: dict[str, T | None] = {}
    for spellings in kinds:
        found: dict[str, T | None] = {}
        for spelling, meaning in spellings:
            if found.setdefault(key := _folded(spelling), meaning) != meaning:
                found[key] = None
        folded |= found
    return folded


class Signed(NamedTuple):
    elements: Array[Name]
    sign: int  # -1 for dL/dz, where the problem's deltas are minus that


class Names:
    """Finds our name for a typed one. The book's own names come first."""

    def __init__(self, plan: Plan, ours: Iterable[str]) -> None:
        self._plan, problem = plan, plan.problem
        self._shown = {problem.shown(name): name for name in ours}
        self._exact = problem.by_spelling(self._shown.values())
        self._problem = problem

    @functools.cached_property
    def _folded(self) -> dict[str, str | None]:
        ours = self._shown.values()
        others = [(x, name) for name in ours for x in _other_names(self._problem, name)]
        aliases = [(renamed(name, self._problem.aliases), name) for name in ours]
        return _by_folding(others, aliases, [(name, name) for name in ours], self._shown.items())

    @functools.cached_property
    def _arrays(self) -> dict[str, Signed | None]:
        """By each spelling, exact or folded."""
        arrays = matrices_of(self._plan).arrays
        arrays |= {
            x.name: Array((), [x.name])
            for x in self._plan.lines
            if x.name.stem.startswith("delta_")
        }
        kinds = [
            [
                (spelling, Signed(elements, sign))
                for name, elements in arrays.items()
                for spelling, sign in _array_names(self._plan, Name.read(name), names)
            ]
            for names in self._problem.namings
        ]
        return _by_folding(*kinds) | {spelling: x for kind in kinds for spelling, x in kind}

    def find(self, typed: str) -> str | None:
        """A single number, such as `delta_o` or `dW1[1,2]`."""
        if name := self._exact.get(typed.strip()) or self._folded.get(_folded(typed)):
            return name
        found = self._array(typed) if re.search(r"[/\[]", typed) else None
        return (
            found.elements.items[0]
            if found and found.sign > 0 and not found.elements.shape
            else None
        )

    def _array(self, typed: str) -> Signed | None:
        """A whole array, or one element of it."""
        if found := self._arrays.get(typed.strip()) or self._arrays.get(_folded(typed)):
            return found
        if not ((indexed := _INDEXED.fullmatch(typed)) and (found := self._array(indexed[1]))):
            return None
        elements, place = found.elements, tuple(int(k) for k in indexed.groups()[1:] if k)
        is_vector = len(place) == 1 and not elements.squeezed[1:]
        name = dict((Array.vector(elements.items) if is_vector else elements).numbered()).get(place)
        return Signed(Array((), [name]), found.sign) if name else None

    def is_array(self, typed: str) -> bool:
        return bool(self._array(typed))

    def array(self, typed: str) -> Signed:
        """One number is an array too."""
        name = self.find(typed)
        if found := self._array(typed) or (name and Signed(Array((), [Name.read(name)]), 1)):
            return found
        raise self.unknown(typed)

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
    if ours.prefix in ("s", "s_hat"):  # as Kingma and Ba have it
        yield problem.shown(name).but(prefix=ours.prefix.replace("s", "v"))
    if (shown := problem.shown(name)).element:  # W_12
        yield shown.but(
            stem=shown.base.but(element=()) + "".join(map(str, shown.element)), element=(), layer=0
        )
    for pattern, other in _OTHER_STEMS if problem.network else ():
        yield ours.but(stem=re.sub(pattern, other, ours.stem), of=re.sub(pattern, other, ours.of))


def _array_names(plan: Plan, name: Name, theirs: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    """With the sign of each. Programs call dL/dW1 `dW1`, and the deltas `dZ1`."""
    sign, network, shown = 1, plan.problem.network, renamed(name, theirs)
    yield shown, 1
    if network and name.stem == "a" and name.layer == len(network.layers):
        yield name.but(stem="y_hat", layer=0), 1
    if other := {"change": "delta", "s": "v", "s_hat": "v_hat"}.get(name.prefix):
        yield shown.but(prefix=other), 1
    if network and name.stem.startswith("delta"):
        z = name.but(stem=name.stem.replace("delta", "z"), of="L")
        shown, sign = renamed(z, theirs), network.delta_sign
    if shown.of:
        forms = "d{}", "∇{}", "nabla_{}", "grad_{}", "{}.grad"
        yield from ((form.format(shown.but(of="")), sign) for form in forms)
        yield from ((shown.but(of=x), sign) for x in [shown.of, *"LEJC" * bool(network)])
