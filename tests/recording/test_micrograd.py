"""What programs written for micrograd rely on."""

import random

import numpy as np
import pytest

from tinygrad221.engine import Value
from tinygrad221.nn import MLP, Layer, Neuron


def test_repr_and_attributes():
    x = Value(2.0, label="x")
    x.data, x.grad, x.colour = 3.0, 0.5, "red"
    assert repr(x) == "Value(data=3.0, grad=0.5)"
    assert (x._op, list(x._prev), x.label, x.colour) == ("", [], "x", "red")


def test_a_users_own_operation():
    def cube(self):
        out = Value(self.data**3, (self,), "cube")

        def _backward():
            self.grad += 3 * self.data**2 * out.grad

        out._backward = _backward
        return out

    x = Value(2.0)
    y = cube(x * 1) * 5
    y.backward()
    y.backward()
    assert x.grad == 120


def test_a_closure_may_wrap_the_step_that_it_replaces():
    x = Value(2.0)
    y = x * 10
    plain = y._backward

    def clipped():
        y.grad = min(y.grad, 1)
        plain()

    y._backward = clipped
    (y * 7).backward()
    assert x.grad == 10


def test_stepping_by_hand():
    a, b = Value(2.0), Value(-3.0)
    y = (product := a * b) + 1
    y.grad = 1.0
    y._backward()
    assert (product.grad, a.grad) == (1, 0)
    product._backward()
    a._backward()
    assert (a.grad, b.grad) == (-3, 2)


def test_weights_are_drawn_in_construction_order():
    random.seed(5)
    drawn = [random.uniform(-1, 1) for _ in range(6)]
    random.seed(5)
    net = MLP(2, [2, 1])
    assert [p.data for p in net.parameters()] == [*drawn[:2], 0, *drawn[2:4], 0, *drawn[4:], 0]
    assert (
        repr(net) == "MLP of [Layer of [ReLUNeuron(2), ReLUNeuron(2)], Layer of [LinearNeuron(2)]]"
    )
    assert isinstance(net([1, 2]), Value)
    assert isinstance(Neuron(2, nonlin=False)([1, 2]), Value)
    assert len(Layer(2, 3, nonlin=False)([1, 2])) == 3


def test_two_moons():
    # The points of scikit-learn's make_moons(100, noise=0.1) after numpy.random.seed(1337).
    generator, angles = np.random.RandomState(1337), np.linspace(0, np.pi, 50)
    upper = np.column_stack([np.cos(angles), np.sin(angles)])
    order = generator.permutation(100)
    points = np.vstack([upper, [1, 0.5] - upper])[order] + generator.normal(0, 0.1, (100, 2))
    labels = np.repeat([-1, 1], 50)[order]
    random.seed(1337)
    net, losses = MLP(2, [16, 16, 1]), []
    for step in range(100):
        scores = [net([Value(x) for x in point]) for point in points]
        hinges = [(1 - y * score).relu() for y, score in zip(labels, scores, strict=True)]
        loss = sum(hinges) * 0.01 + 1e-4 * sum(p * p for p in net.parameters())
        net.zero_grad()
        loss.backward()
        losses.append(loss.data)
        for p in net.parameters():
            p.data -= (1 - 0.009 * step) * p.grad
    assert losses[0] == pytest.approx(0.8958441028683222, rel=1e-14)
    assert [score.data > 0 for score in scores] == list(labels > 0)


def test_nonlin_can_be_set():
    neuron = Neuron(1)
    neuron.w[0].data, neuron.nonlin = 2.0, False
    assert neuron([-1.0]).data == -2
