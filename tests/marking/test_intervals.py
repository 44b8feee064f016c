"""The marker's ranges, held against the witness's decimals."""

import itertools
import random
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal, localcontext

import pytest

from tinygrad221.marking.intervals import INTERVALS, Interval
from tinygrad221.marking.rounding import Precision
from tinygrad221.textbook.formulas.decimals import CONTEXT, DECIMAL

OF_TWO = {"power", "leaky_relu", "max", "min", ">", ">="}
POSITIVE = {"power", "ln", "sqrt"}


def test_both_have_the_same_functions():
    assert INTERVALS.keys() == DECIMAL.keys()


@pytest.mark.parametrize("name", sorted(DECIMAL.keys() - {"constant", "sum"}))
def test_a_range_holds_every_value_and_little_more(name):
    rng = random.Random(name)
    for _ in range(20):
        lows = [
            rng.randint(10 if name in POSITIVE else -40, 40) for _ in range(1 + (name in OF_TWO))
        ]
        grids = [[Decimal(low + k) / 10 for k in range(rng.choice([1, 3, 9]))] for low in lows]
        with localcontext(CONTEXT):
            values = [float(DECIMAL[name](*point)) for point in itertools.product(*grids)]
        low, high = INTERVALS[name](*(Interval(float(x[0]), float(x[-1])) for x in grids))
        assert -1e-12 <= min(values) - low <= 0.002  # a wave may peak between two points
        assert -1e-12 <= high - max(values) <= 0.002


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
