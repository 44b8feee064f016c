"""The ways in which honest people round the numbers that they do not write down.

A habit is one precision, one way of cutting digits, and the places where they stop to do so.
Each is replayed by itself: a tolerance wide enough for all of them would hide real mistakes.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from tinygrad221.formulas.expressions import Arithmetic
from tinygrad221.marking.intervals import INTERVALS, Interval, add, hull

_NUDGE = 1e-7  # of the last digit: a float's 0.755 may be a little short of the decimal


@dataclass(frozen=True, eq=False)
class Habit:
    stops: frozenset[str] = frozenset()  # kinds of number; "terms" and "exp" are within a line
    digits: int = 0
    cut: Literal["round", "truncate", "significant", "any"] = "round"
    tie_goes_up: Callable[[int], bool] | None = None  # by the digits kept; None: either way

    def shorten(self, x: Interval) -> Interval:
        if self.cut == "any":
            slack = max(1.0, -5 * x.low, 5 * x.high) / 10**self.digits
            return Interval(x.low - slack, x.high + slack)
        return Interval(self._end(x.low, -_NUDGE), self._end(x.high, _NUDGE))

    def _end(self, x: float, tie: float) -> float:
        """A tie may go either way, so the two ends of a range take one way each."""
        if not 1e-100 < abs(x) < 1e15:
            return x
        decimals = self.digits
        if self.cut == "significant":
            decimals -= math.floor(math.log10(abs(x))) + 1
        scale = 10.0**decimals
        if self.cut == "truncate":
            return math.trunc(x * scale + math.copysign(_NUDGE, x)) / scale
        if self.tie_goes_up:
            tie = math.copysign(_NUDGE, x if self.tie_goes_up(int(abs(x) * scale)) else -x)
        return math.floor(x * scale + 0.5 + tie) / scale

    @functools.cached_property
    def with_ties_decided(self) -> list["Habit"]:
        """Always up, to the even digit, and enough others to send two ties each way."""

        def rule(bit: int, side: int) -> Callable[[int], bool]:
            return lambda kept: kept >> bit & 1 == side

        rules = [rule(bit, side) for bit in (63, 0, 1, 2, 3) for side in (0, 1)]
        return [replace(self, tie_goes_up=rule) for rule in rules]

    @functools.cached_property
    def arithmetic(self) -> Arithmetic:
        def exp(x: Interval) -> Interval:
            return self.shorten(INTERVALS["exp"](x))

        def sigmoid(z: Interval) -> Interval:
            return hull(1.0) / add([hull(1.0), exp(INTERVALS["negative"](z))])

        def total(terms: list[Interval]) -> Interval:
            return add([self.shorten(term) for term in terms])

        return {
            **INTERVALS,
            **({"exp": exp, "sigmoid": sigmoid} if "exp" in self.stops else {}),
            **({"sum": total} if "terms" in self.stops else {}),
        }


UNROUNDED = Habit()
_RESULTS = frozenset({"given", "z", "activation", "loss", "value", "delta", "new"})
_EVERY_LINE = _RESULTS | {"blame", "gradient", "change"}
_STOPS = [
    _EVERY_LINE,
    _RESULTS | {"gradient"},
    _RESULTS,
    *(_EVERY_LINE - {skipped} for skipped in ("blame", "gradient", "change", "z", "given")),
    *(_RESULTS | {extra} for extra in ("blame", "change", "factor")),
    *(_RESULTS | within for within in ({"terms"}, {"exp"}, {"terms", "exp"})),
    *(_EVERY_LINE | {"factor", *within} for within in ((), {"terms"}, {"terms", "exp"})),
    _RESULTS - {"z"},
    frozenset({"activation"}),
    frozenset({"activation", "delta"}),
]
HABITS = [UNROUNDED] + [
    Habit(stops, digits, cut)  # type: ignore[arg-type]
    for stops in _STOPS
    for cut, most in [("round", 9), ("truncate", 9), ("significant", 6)]
    for digits in range(most, 1, -1)
]
# Each covers every habit with at least so many digits. It only serves to rule those out quickly.
ENVELOPES = [Habit(frozenset().union(*_STOPS), digits, "any") for digits in range(2, 10)]

Habits: TypeAlias = int  # a set of them: bit k stands for HABITS[k]
BIT = {habit: 1 << position for position, habit in enumerate(HABITS)}


def those(wanted: Callable[[Habit], bool]) -> Habits:
    return sum(bit for habit, bit in BIT.items() if wanted(habit))


@functools.cache
def at_least(decimals: int) -> Habits:
    return those(
        lambda habit: not habit.stops or (habit.cut != "significant" and habit.digits >= decimals)
    )


def first_of(habits: Habits) -> Habit:
    return HABITS[(habits & -habits).bit_length() - 1]


@functools.cache
def habits_for(operations: int) -> Habits:
    """Fewer for long calculations, which nobody does by hand."""
    stops = _STOPS if operations <= 5_000 else _STOPS[:2] if operations <= 50_000 else []
    return those(lambda habit: not habit.stops or habit.stops in stops)


class Likeness:
    """Which habits do the same, in working where only these `kinds` of number are unwritten."""

    def __init__(self, kinds: frozenset[str]) -> None:
        firsts: dict[object, Habit] = {}
        self.leader = {envelope: envelope for envelope in ENVELOPES}
        self.members: dict[Habit, Habits] = defaultdict(int)
        for habit in HABITS:
            effect = (stops := habit.stops & kinds) and (stops, habit.digits, habit.cut)
            self.leader[habit] = leader = firsts.setdefault(effect, habit)
            self.members[leader] |= BIT[habit]
        self.levels = [
            (envelope, {h: bits for h, bits in self.members.items() if h.digits == envelope.digits})
            for envelope in ENVELOPES
        ]


likeness = functools.cache(Likeness)
