"""One typed number: what it claims, and what it may stand for."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from tinygrad221.errors import InputError
from tinygrad221.formulas.decimals import CONTEXT
from tinygrad221.marking.intervals import Interval, hull
from tinygrad221.numerals import parse_number, plain_signs

_FLOAT_NOISE = 1e-12  # relative: someone may paste all 17 digits of a float
_FLOAT_ZERO = 1e-15  # what floats leave of an exact 0


@dataclass(frozen=True)
class Answer:
    value: Decimal
    unit: Decimal  # of the last digit typed; 0 for a fraction, which claims to be exact
    exact: Decimal

    @classmethod
    def read(cls, text: str, exact: Decimal) -> "Answer":
        """`.85`, `0,44`, `2.4×10^-3`, `1/4`, `(−0.3)`."""
        text = plain_signs(text).replace("⁄", "/").strip().rstrip(";,").strip("$* ")
        if unsigned := re.fullmatch(r"\(([\d.,]{1,40})\)", text):  # a spreadsheet's negative number
            raise InputError(f"{text} may mean {unsigned[1]} or -{unsigned[1]}. Write one of them.")
        text = re.sub(r"^\(([^()]*)\)$", r"\1", text)
        text = re.sub(r"(?<=[.,]\d)(\d*)\.+$|…$", r"\1", text)  # a full stop, or 0.5274...
        if "/" in text:
            top, bottom = map(parse_number, text.split("/", 1))
            if not bottom:
                raise InputError(f"{text[:40]!r} divides by zero.")
            return cls(_bounded(CONTEXT.divide(top, bottom)), Decimal(0), exact)
        thousands = re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text)
        if thousands and (thousands[2] or (exact.is_finite() and abs(exact) >= 1000 - 1)):
            text = text.replace(",", "")  # 1,234 is either; but the readings are 1000 times apart
        value = _bounded(parse_number(text))
        return cls(
            value, Decimal(1).scaleb(min(int(value.as_tuple().exponent), 300 * bool(value))), exact
        )

    def __neg__(self) -> "Answer":
        return Answer(self.value.copy_negate(), self.unit, self.exact)

    @cached_property
    def is_right(self) -> bool:
        """The exact value, to the digits typed."""
        if not self.exact.is_finite():
            return False
        gap = abs(self.value - self.exact)
        return gap <= self.unit / 2 or gap <= self._noise

    @property
    def sign_against_exact(self) -> float:
        """Negative if it has the opposite sign to the exact value."""
        return float(self.value.compare(0)) * float(self.exact.compare(0))

    @cached_property
    def _noise(self) -> float:
        cancelled = abs(self.value) < _FLOAT_ZERO and not self.exact
        return _FLOAT_NOISE * abs(float(self.value)) + _FLOAT_ZERO * cancelled

    @cached_property
    def window(self) -> Interval:
        """What a calculator may have shown, if it was rounded (twice, even) or truncated."""
        size, unit = abs(float(self.value)), float(self.unit)
        far = size + unit * (1 - 1e-6) + self._noise
        near = size - unit * 0.55 - self._noise if size else -far
        return Interval(-far, -near) if self.value < 0 else Interval(near, far)

    def fits(self, prediction: Interval) -> bool:
        return prediction.low <= self.window.high and self.window.low <= prediction.high

    @cached_property
    def decimals(self) -> int:
        return -self.unit.adjusted() if self.unit else 15

    def carried(self, prediction: Interval) -> Interval | None:
        """If it fits, what later lines may have used: it as typed, or with more of its digits."""
        if not self.fits(prediction):
            return None
        low, high = max(prediction.low, self.window.low), min(prediction.high, self.window.high)
        if (grain := float(self.unit) / 10) > 1e-300:  # any longer rounding lies within these
            low, high = (
                math.floor(low / grain + 1e-6) * grain,
                math.ceil(high / grain - 1e-6) * grain,
            )
        return hull(float(self.value), low, high)


def _bounded(number: Decimal) -> Decimal:
    if number and abs(number.adjusted()) > 300:
        raise InputError(f"{number:.2e} is outside the limits of 1e-300 to 1e300.")
    return number
