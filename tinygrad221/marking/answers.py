"""One typed number: what it claims, and what it may stand for."""

import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple, Self

from tinygrad221.errors import InputError
from tinygrad221.marking.intervals import Interval, hull
from tinygrad221.text.numerals import parse_number, plain_signs
from tinygrad221.textbook.formulas.decimals import CONTEXT

_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")
_FLOAT_NOISE = 1e-12  # relative: someone may paste all 17 digits of a float
_FLOAT_ZERO = 1e-15  # what floats leave of an exact 0


class Source(NamedTuple):
    """The array in which an answer was given."""

    name: str  # as typed
    size: int
    is_transposed: bool  # by its shape. It was read the right way round


@dataclass(frozen=True)
class Answer:
    value: Decimal
    decimals: int  # that it is held to: -3 for 5.18e5
    exact: Decimal
    old: Decimal  # for a new weight, the one that it replaces; otherwise 0
    first: Decimal  # and the one in the question
    drift: float = 0.0  # how far the floats of the program that computed it may be off
    source: Source | None = None

    @classmethod
    def read(cls, text: str, exact: Decimal, old: Decimal, first: Decimal) -> Self:
        """`.85`, `0,44`, `2.4×10^-3`, `1/4`, `(−0.3)`."""
        text = (
            plain_signs(text.translate(_FULL_WIDTH))
            .replace("⁄", "/")
            .strip()
            .rstrip(";,")
            .strip("$* ")
        )
        if unsigned := re.fullmatch(r"\(([\d.,]{1,40})\)", text):  # a spreadsheet's negative number
            raise InputError(f"{text} may mean {unsigned[1]} or -{unsigned[1]}. Write one of them.")
        text = re.sub(r"^\(([^()]*)\)$", r"\1", text)
        text = re.sub(r"(?<=[.,]\d)(\d*)\.+$|…$", r"\1", text)  # a full stop, or 0.5274...
        if "/" in text:  # a fraction claims to be exact
            top, bottom = map(parse_number, text.split("/", 1))
            if not bottom:
                raise InputError(f"{text[:40]!r} divides by zero.")
            value = _bounded(CONTEXT.divide(top, bottom))
            return cls(value, 15 - value.adjusted(), exact, old, first)
        # The two readings of 1,234 are 1000 times apart, so the exact value tells which is meant.
        is_large = exact.is_finite() and abs(exact) >= 1000 - 1
        value = _bounded(parse_number(text, "." if "." in text or is_large else None))
        return cls(value, min(max(decimals_of(value), -300 * bool(value)), 320), exact, old, first)

    def __neg__(self) -> Self:
        return replace(self, value=self.value.copy_negate())

    @property
    def is_computed(self) -> bool:
        """In an array, by a program. A single long number may go on from rounded ones."""
        return bool(self.drift and self.source)

    def times(self, count: int) -> Self:
        decimals = self.decimals - len(str(count - 1))
        return replace(self, value=self.value * count, decimals=decimals, drift=self.drift * count)

    def held_to(self, decimals: int) -> Self:
        return self if decimals == self.decimals else replace(self, decimals=decimals)

    @cached_property
    def unit(self) -> float:
        """Of the last digit, or of the last that a float can be trusted with."""
        return max(10.0**-self.decimals, self._noise)

    @cached_property
    def figures(self) -> int:
        return self.value.adjusted() + 1 + self.decimals if self.value else 0

    @cached_property
    def needed_decimals(self) -> int:
        """Without its trailing zeros."""
        return decimals_of(self.value.normalize(CONTEXT))

    def rounds(self, number: Decimal) -> bool:
        """Whether it is `number`, to its digits."""
        if not number.is_finite():
            return False
        gap = abs(self.value - number)
        return gap.scaleb(self.decimals) * 2 <= 1 or gap <= self._noise

    @cached_property
    def is_right(self) -> bool:
        return self.rounds(self.exact)

    @cached_property
    def error(self) -> float:
        """Its distance from the exact value, beyond what floats can do to that."""
        gap = abs(float(self.value - self.exact))
        return 0.0 if gap <= self._noise else gap

    @cached_property
    def is_idle(self) -> bool:
        """A zero or a copy, which anyone can write without working."""
        return not self.value or self.stands_for(self.old) or self.stands_for(self.first)

    @property
    def sign_against_exact(self) -> float:
        """Negative if it has the opposite sign to the exact value."""
        return float(self.value.compare(0)) * float(self.exact.compare(0))

    @cached_property
    def _noise(self) -> float:
        cancelled = abs(self.value) < _FLOAT_ZERO and not self.exact
        return _FLOAT_NOISE * abs(float(self.value)) + _FLOAT_ZERO * cancelled + self.drift

    @cached_property
    def window(self) -> Interval:
        """What a calculator may have shown, if it was rounded (twice, even) or truncated."""
        size, unit = abs(float(self.value)), 10.0**-self.decimals
        far = size + unit * (1 - 1e-6) + self._noise * (unit * 1e-6 < self._noise)
        near = size - unit * 0.55 - self._noise if size else -far
        return Interval(-far, -near) if self.value < 0 else Interval(near, far)

    def stands_for(self, number: Decimal) -> bool:
        return self.window.low <= float(number) <= self.window.high

    def fits(self, prediction: Interval) -> bool:
        return prediction.low <= self.window.high and self.window.low <= prediction.high

    def carried(self, prediction: Interval) -> Interval:
        """What later lines may have used: it as typed, or with more of the predicted digits."""
        low, high = max(prediction.low, self.window.low), min(prediction.high, self.window.high)
        if (grain := self.unit / 10) > 1e-300:  # any longer rounding lies within these
            low = math.floor(low / grain + 1e-6) * grain
            high = math.ceil(high / grain - 1e-6) * grain
        return hull(float(self.value), low, high)


def decimals_of(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def _bounded(number: Decimal) -> Decimal:
    if number and abs(number.adjusted()) > 300:
        raise InputError(f"{number:.2e} is outside the limits of 1e-300 to 1e300.")
    return number
