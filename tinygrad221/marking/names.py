"""The names of quantities as people type them: `δ_o`, `ŷ`, `DL/DW1`, `w1'`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from tinygrad221.conventions import Name
from tinygrad221.errors import did_you_mean
from tinygrad221.problems import Problem
from tinygrad221.problems.networks import Network

_LETTERS = {"Δ": "change", "∆": "change", "δ": "delta", "∂": "d", "θ": "theta", "′": "'"}
_SPELLINGS = [
    (r"ŷ|y\^|hat\{?y", "yhat"),
    (r"\\partial", "d"),
    (r"[\s_\\{}$^().*`-]", ""),
    (r"^new(.+)|(.+)['+]$", r"\1\2new"),
]
_OTHER_STEMS = [(r"^y_hat", "a_o"), (r"^v_", "w_"), (r"^L$", "loss"), (r"^L$", "E")]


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
        self._exact = {name: name for name in self._shown.values()} | self._shown
        self._folded: dict[str, str | None] = {}
        others = [(x, name) for name in self._shown.values() for x in _other_names(problem, name)]
        for spellings in (
            others,
            [(name, name) for name in self._shown.values()],
            self._shown.items(),
        ):
            found: dict[str, str | None] = {}
            for spelling, name in spellings:
                if found.setdefault(key := _folded(spelling), name) != name:
                    found[key] = None  # such as x and X in a formula: only the exact one will do
            self._folded |= found

    def find(self, typed: str) -> str | None:
        return self._exact.get(typed.strip()) or self._folded.get(_folded(typed))

    def suggest(self, typed: str, cutoff: float = 0.5) -> str:
        spelt = "".join(_LETTERS.get(letter, letter) for letter in typed.strip()[:60])
        return did_you_mean(spelt, self._shown, cutoff)


def _other_names(problem: Problem, name: str) -> Iterator[str]:
    parts = Name.parse(name)
    if parts.change:
        yield str(Name.parse(problem.shown(name))._replace(change="delta_"))
    if isinstance(problem.model, Network):
        for pattern, other in _OTHER_STEMS:
            yield str(parts._replace(stem=re.sub(pattern, other, parts.stem)))
            yield str(parts._replace(of=re.sub(pattern, other, parts.of)))
