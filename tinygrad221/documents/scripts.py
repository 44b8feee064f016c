"""A name as a book sets it: a letter with an accent, a subscript and a superscript."""

import re
import unicodedata
from typing import NamedTuple

from tinygrad221.textbook.names import Name

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
GREEK = {
    word: unicodedata.lookup(
        f"GREEK {'SMALL' if word.islower() else 'CAPITAL'} LETTER {word.replace('mb', 'm')}"
    )
    for word in f"{_SMALL} upsilon phi chi psi omega {_CAPITAL}".split()
}
_ACCENT = "hat|bar|tilde"
_LETTERS = rf"(?:\\(?=(?:{'|'.join(GREEK)})(?![A-Za-z])))?([^\W\d_]+)"  # `\N` is not N
_HEAD = re.compile(rf"\\({_ACCENT})\{{{_LETTERS}\}}|{_LETTERS}(?:_({_ACCENT})(?![a-z]))?")
_SCRIPT = re.compile(r"([_^])(?:\{([^{}]+)\}|(\([^()]+\)|\[[^][]+\]|[^\W_]+))|(\d+)")


class Script(NamedTuple):
    letters: str
    accent: str  # "hat", "bar", "tilde", or none
    below: list[str]
    above: list[str]


def script(name: Name) -> Script | None:
    """Of `w_x1h1`, `y_hat2`, `delta_k`, `w^(1)_11` or `w_{11}^{(1)}`; not of any other text."""
    if not (head := _HEAD.match(name.stem)):
        return None
    letters, position = head[2] or head[3], head.end()
    scripts: dict[str, list[str]] = {"_": [], "^": []}
    while match := _SCRIPT.match(name.stem, position):
        scripts[match[1] or "_"].append(match[2] or match[3] or match[4])
        position = match.end()
    if position < len(name.stem) or max(map(len, scripts.values())) > 1:
        return None
    below, above = with_places(name, scripts["_"], scripts["^"])
    return Script(GREEK.get(letters, letters), head[1] or head[4] or "", below, above)


def with_places(name: Name, below: list[str], above: list[str]) -> tuple[list[str], list[str]]:
    """A name's own scripts, and then its element, its layer, its sample and its time."""
    places = {
        f"[{name.layer}]": name.layer,
        f"({name.sample})": name.sample,
        "new": name.is_new,
    }
    return [*below, *map(str, name.element)], above + [x for x, holds in places.items() if holds]
