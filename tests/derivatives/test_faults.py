import math

import pytest

from tinygrad221 import SGD, Adam, Value, first_non_finite
from tinygrad221.losses import loss_of


def test_the_first_value():
    large = Value(1e200, label="large")
    square = large * large
    fault = first_non_finite((square - square).relu() + large)
    assert (fault.node, fault.kind) == (square, "value")
    assert "(large=1e+200) * (large=1e+200) is inf" in str(fault)


def test_a_given_nan_is_blamed_before_a_harmless_infinity():
    z = [Value(-math.inf), Value(math.nan, label="z2")]
    assert "z2 is nan" in str(first_non_finite(z[0].exp() + z[0].max(z[1])))


def test_the_first_gradient():
    x = Value(0.0)
    inner = x * 2
    fault = first_non_finite(inner.sqrt() * 3 + (x * 3).relu().sqrt())
    assert (fault.node, fault.kind, x.grad) == (inner, "gradient", 0)
    assert "sqrt(0.0)" in str(fault)


def test_an_overflow_that_spoils_only_the_gradients():
    large = Value(1e200) * 1e200
    assert first_non_finite((large * Value(1.0)).tanh()).node is large


def test_a_gradient_that_overflows():
    x = Value(1e-300)
    assert "overflowed" in str(first_non_finite(x * 1e200 * 1e200))


def test_what_does_no_harm_is_no_fault():
    z = [Value(1.0), Value(-math.inf)]
    assert first_non_finite(loss_of("cross-entropy", z, z, [1, 0])) is None
    assert first_non_finite(Value(-1.0).relu().sqrt()) is None
    assert first_non_finite(Value(2.0)) is None


@pytest.mark.parametrize("make", [lambda p: SGD(p, 10), lambda p: SGD(p, 10, 0.5), Adam])
@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e308])
def test_an_optimiser_refuses_and_changes_nothing(make, bad):
    a, b = Value(1.0), Value(2.0, label="b")
    optimizer = make([a, b])
    a.grad, b.grad = 1.0, bad
    with pytest.raises(FloatingPointError, match=r"No parameter was moved.* b"):
        optimizer.step()
    assert (a.data, b.data, optimizer.steps) == (1, 2, 0)
    assert not any(map(any, optimizer.state))
    b.grad = 1.0
    optimizer.step()
    assert a.data < 1


def test_large_weights_and_a_mask_that_stays_still_are_allowed():
    weights = [Value(1e308), Value(1e308), Value(-math.inf), Value(1.0)]
    weights[-1].grad = 1.0
    SGD(weights, 0.5).step()
    assert [w.data for w in weights] == [1e308, 1e308, -math.inf, 0.5]
