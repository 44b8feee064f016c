"""Rounding more coarsely than one's answers show, but always in the same way.

Each habit is replayed by itself: a range wide enough for them all would hide real mistakes.
"""

from collections.abc import Iterator
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from typing import NamedTuple

from tinygrad221.marking.intervals import Interval
from tinygrad221.text.numerals import rounded

ROLES = [
    "given", "z", "value", "activation", "penalty", "loss",
    "blame", "delta", "gradient", "moment", "change", "new",
]  # fmt: skip
EVERY_LINE = frozenset(ROLES)
_FORWARD = frozenset(ROLES[: ROLES.index("blame")])
_STOPS = [
    EVERY_LINE,
    EVERY_LINE - {"blame"},
    EVERY_LINE - {"blame", "change"},
    _FORWARD | {"blame", "delta", "gradient"},
    _FORWARD | {"blame", "delta"},
    _FORWARD | {"delta", "new"},
    _FORWARD | {"delta"},
    _FORWARD,
    frozenset({"activation", "delta"}),
    frozenset({"activation"}),
]


class Habit(NamedTuple):
    stops: frozenset[str]  # the roles of line that are cut
    digits: int
    rounding: str = ROUND_HALF_UP
    significant: bool = False  # the digits are significant figures, not decimals

    def cut(self, x: Decimal, role: str) -> Decimal:
        is_tiny_moment = role == "moment" and x.adjusted() < 0  # which is never cut to nothing
        leading = x.adjusted() + 1 if self.significant or is_tiny_moment else 0
        return rounded(x, self.digits - leading, self.rounding)

    def cut_ends(self, x: Interval, role: str) -> Interval:
        return Interval(*(float(self.cut(Decimal(f"{end:.14g}"), role)) for end in x))

    def covers(self, role: str) -> bool:
        """After its last stop, the working goes on at the sheet's own precision."""
        return not self.stops.isdisjoint(ROLES[ROLES.index(role) :])


def habits(digits: int) -> Iterator[Habit]:
    for roles in _STOPS:
        for rounding in (ROUND_HALF_UP, ROUND_HALF_EVEN, ROUND_DOWN):
            yield Habit(roles, digits, rounding)
        yield Habit(roles, digits, significant=True)
