"""What the quiz hides, and which typed numbers it takes for right."""

from typing import NamedTuple

from tinygrad221.display.pictures.lettering import HUGE, size_of
from tinygrad221.maths import Number
from tinygrad221.text.numerals import show

_THREE_FIGURES, _FOUR_DECIMALS = 0.005, 0.00005  # the most that rounding to either can change
_NOISE = 1e-12  # a float's 0


class Accepted(NamedTuple):
    low: float
    high: float


def accepted(number: Number, digits: int, old: Number | None = None) -> Accepted | None:
    """Never so wide as to take in 0 for a small result, or the `old` value for a new one."""
    if (size := size_of(number)) is None or abs(size) == HUGE:
        return None  # a formula or an infinity is not typed
    margin = max(abs(size) * _THREE_FIGURES, min(_FOUR_DECIMALS, abs(size) / 10))
    if old is not None and (change := abs(size - float(old))):
        margin = min(margin, change / 2)
    ends = size - margin - _NOISE, size + margin + _NOISE, float(show(size, digits))
    return Accepted(min(ends), max(ends))


def answer(html: str, right: Accepted | None = None) -> str:
    limits = f' data-low="{right.low!r}" data-high="{right.high!r}"' if right else ""
    return f'<span class="answer"{limits}><span>{html}</span></span>'
