"""Subclasses written for micrograd give its numbers. Each expected number is worked by hand."""

import copy
import importlib

import pytest

import tinygrad221
from tinygrad221 import MLP, Value, compare
from tinygrad221.nn import Neuron

PROGRAMS = {}


def gives(*expected):
    return lambda program: PROGRAMS.setdefault(program.__name__, (program, expected))


def with_weights(neuron, kind, *weights):
    neuron.w = [kind(w) for w in weights]
    return neuron


@gives(9, 12)
def a_neuron_with_its_own_activation(engine, nn):
    class Squaring(nn.Neuron):
        def __init__(self, nin):
            super().__init__(nin, nonlin=False)
            self.activation = "sigmoid"

        def __call__(self, x):
            return super().__call__(x) ** 2 if self.activation == "sigmoid" else None

    neuron = with_weights(Squaring(1), engine.Value, -1.5)
    (y := neuron([2.0])).backward()
    return y.data, -neuron.w[0].grad


@gives(9, "square")
def activation_as_a_method_and_nonlin_as_a_name(engine, nn):
    class Mine(nn.Neuron):
        def activation(self, z):
            return z * z

        def __call__(self, x):
            return self.activation(super().__call__(x))

    neuron = with_weights(Mine(1, nonlin="square"), engine.Value, 1.5)
    return neuron([2.0]).data, neuron.nonlin


@gives(7, 0, 2, "ReLUNeuron(1)")
def a_neuron_that_never_calls_init(engine, nn):
    class Mine(nn.Neuron):
        def __init__(self):
            self.w, self.b, self.nonlin = [engine.Value(3.0)], engine.Value(1.0), True

    return Mine()([2.0]).data, Mine()([-2.0]).data, len(Mine().parameters()), repr(Mine())


@gives(6, 0, "softmax", 5)
def names_that_micrograd_leaves_free(engine, nn):
    class Net(nn.MLP):
        def __init__(self):
            self.units = 5
            super().__init__(1, [2])

    net = Net()
    (layer,) = net.layers
    layer.activation = "softmax"
    for neuron, w in zip(layer.neurons, [3.0, 0.0], strict=True):
        with_weights(neuron, engine.Value, w)
    return *(y.data for y in net([2.0])), layer.activation, net.units


@gives(4, 8)
def a_layer_of_other_modules(engine, nn):
    class Doubler(nn.Module):
        def __call__(self, x):
            return x[0] * 2

    layer = nn.Layer(1, 1)
    layer.neurons = [Doubler()]
    return layer([engine.Value(2.0)]).data, layer([engine.Value(4.0)]).data


@gives(30, 5, 3, 6, -3, 1.5, -2)
def a_weight_with_its_own_product(engine, nn):
    class Halved(engine.Value):
        def __mul__(self, other):
            return super().__mul__(other) * 0.5

    neuron = with_weights(nn.Neuron(1), Halved, 6.0)
    (y := neuron([2.0]) * 5).backward()
    w = neuron.w[0]
    return (
        y.data,
        w.grad,
        (1 * w).data,
        *(x.data for x in (engine.Value(1.0) * w, -w, w / 2, 1 - w)),
    )


@gives(7, 3, True)
def a_value_that_sets_attributes(engine, nn):
    class Named(engine.Value):
        def __init__(self, data, name):
            super().__init__(data)
            self.name = name

        def __repr__(self):
            return f"{self.name}: {self.data}"

    w = Named(2.0, "w")
    (y := (w * 3 + 1).relu()).backward()
    return y.data, w.grad, "7" in repr(y)


@gives(6, 6)
def a_value_that_never_calls_init(engine, nn):
    class Mine(engine.Value):
        def __init__(self, data):
            self.data, self.grad, self._backward = data, 0, lambda: None
            self._prev, self._op = set(), ""

    w = Mine(2.0)
    (w * 3).backward()
    (y := w * 3).backward()
    return y.data, w.grad


@gives(3, 1)
def a_value_with_its_own_data_and_grad(engine, nn):
    class Clipped(engine.Value):
        data = property(lambda w: min(w.raw, 1), lambda w, x: setattr(w, "raw", x))
        grad = property(lambda w: min(w.total, 1), lambda w, x: setattr(w, "total", x))

    w = Clipped(2.0)
    (y := w * 0.5 * 6).backward()
    return y.data, w.grad


@pytest.mark.parametrize("library", ["tinygrad221", "micrograd"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_micrograds_numbers(library, name):
    modules = [importlib.import_module(f"{library}.{module}") for module in ("engine", "nn")]
    program, expected = PROGRAMS[name]
    assert program(*modules) == expected


def test_a_result_has_its_operands_attributes_but_not_its_label():
    class Measured(Value):
        def __init__(self, data, unit):
            super().__init__(data, label="length")
            self.unit = unit

    y = copy.deepcopy(tinygrad221.dot([2.0], [Measured(3.0, "m")]).exp())
    assert (type(y), y.unit, y.label) == (Measured, "m", "")


def test_a_networks_loss_runs_a_neuron_of_your_own():
    class Tripled(Neuron):
        def __call__(self, x):
            return super().__call__(x) * 3

    net = MLP(1, [1])
    net.layers[0].neurons = [with_weights(Tripled(1), Value, 2.0)]
    assert net.loss([1.0], [0], "squared").data == 36
    with pytest.raises(TypeError, match="gradcheck"):
        compare(net, [1.0], [0])
