"""The marker's ranges, held against the witness's decimals."""

import itertools
import math
import random
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal, localcontext

import pytest

from tinygrad221.marking.intervals import INTERVALS, Interval
from tinygrad221.marking.rounding import Precision
from tinygrad221.textbook.formulas.decimals import CONTEXT, DECIMAL
from tinygrad221.textbook.formulas.functions import FUNCTIONS


def test_both_have_the_same_functions():
    assert INTERVALS.keys() == DECIMAL.keys()


@pytest.mark.parametrize("name", [*FUNCTIONS, "power"])
def test_a_range_holds_every_value_and_little_more(name):
    rng, arity = random.Random(name), FUNCTIONS[name].arity if name in FUNCTIONS else 2
    for _ in range(60):
        lows = [rng.randint(1 if name == "power" else -25, 25) for _ in range(arity)]
        grids = [[Decimal(low + k) / 10 for k in range(rng.choice([1, 3, 9]))] for low in lows]
        with localcontext(CONTEXT):
            values = [float(DECIMAL[name](*point)) for point in itertools.product(*grids)]
        values = [value for value in values if not math.isnan(value)]
        low, high = INTERVALS[name](*(Interval(float(x[0]), float(x[-1])) for x in grids))
        if not values:
            assert math.isnan(low)
            continue
        assert low - 1e-12 <= min(values) <= max(values) <= high + 1e-12
        if not crosses_a_jump(name, *grids):  # a wave may peak between two points
            assert (low, high) == pytest.approx((min(values), max(values)), abs=0.002)


def crosses_a_jump(name, a, b=(), *_):
    """There a grid misses the extremes, which the next test knows."""
    match name:
        case "tan":
            return math.cos(a[0]) * math.cos(a[-1]) < 0
        case "atan2":
            return a[0] < 0 <= a[-1] and b[0] < 0
        case "mod":
            return 0 in b or len({math.floor(p / q) for p in a for q in b}) > 1
    return False


@pytest.mark.parametrize(
    ("name", "ranges", "expected"),
    [
        ("atan2", [(-0.1, 0.1), (-2, -1)], (-math.pi, math.pi)),
        ("atan2", [(0, 0), (-2, -1)], (math.pi, math.pi)),
        ("mod", [(2.9, 3.1), (1, 1)], (0, 1)),
        ("mod", [(2.9, 3.1), (-1, -1)], (-1, 0)),
        ("mod", [(0.3, 0.3), (0.1, 0.1)], (0, 0)),
        ("sin", [(-100, 100)], (-1, 1)),
        ("cos", [(0.1, 6.3)], (-1, 1)),
        ("exp", [(0, 1000)], (1, math.inf)),
        ("softplus", [(-1000, 1000)], (0, 1000)),
    ],
)
def test_ranges_across_jumps_and_far_out(name, ranges, expected):
    assert INTERVALS[name](*(Interval(*x) for x in ranges)) == pytest.approx(expected)


@pytest.mark.parametrize("k", range(-9, 9))
def test_a_range_across_a_pole_reaches_far_both_ways(k):
    pole = (k + 0.5) * math.pi
    low, high = INTERVALS["tan"](Interval(pole - 0.01, pole + 0.01))
    assert min(-low, high) > 1e14


@pytest.mark.parametrize("precision", [Precision(2), Precision(5), Precision(9, figures=3)])
def test_loosening_holds_every_honest_cut_and_no_more(precision):
    rng = random.Random(0)
    for _ in range(300):
        x = Decimal(rng.randint(-99_999, 99_999)).scaleb(-rng.randint(2, 7))
        decimals = min(precision.decimals, precision.figures - 1 - x.adjusted())
        cuts = [
            float(x.quantize(Decimal(1).scaleb(-decimals - more), how))
            for more in range(4)
            for how in (ROUND_DOWN, ROUND_HALF_UP, ROUND_HALF_EVEN)
        ]
        low, high = precision.loosen(Interval(float(x), float(x)))
        assert low - 1e-12 <= min(cuts) <= max(cuts) <= high + 1e-12
        assert high - low <= 10.0**-decimals * 1.000001
