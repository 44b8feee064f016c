import math
import random

import pytest

from tinygrad221 import MLP, Value
from tinygrad221.nn import Module

REFERENCE = [[[0.2, -0.1], [-0.3, 0.4]], [[0.7, -0.5]]]


def test_parameter_count():
    assert MLP(4, [3, 2]).parameter_count() == 23


def test_the_reference_network():
    net = MLP.from_weights(REFERENCE, [[0, 0.1], [0.1]], activation="sigmoid", output="sigmoid")
    (loss := net.loss([0.6, 0.1], [1])).backward()
    named = dict(net.named_parameters())
    assert loss.data == pytest.approx(0.098646, abs=5e-7)
    assert named["w_x2h1"].grad == pytest.approx(-0.001913, abs=5e-7)
    assert list(named)[-4:] == ["b_h2", "v_h1o", "v_h2o", "b_o"]


def test_biases_may_be_absent_or_shared():
    options = {"activation": "linear", "output": "linear"}
    assert MLP.from_weights(REFERENCE, **options).parameter_count() == 6
    shared = MLP.from_weights(REFERENCE, [0.5, None], **options)
    shared([1, 1]).backward()
    assert shared.parameter_count() == 7
    assert dict(shared.named_parameters())["b_1"].grad == pytest.approx(0.7 - 0.5)


def test_from_weights_draws_no_random_numbers():
    state = random.getstate()
    MLP.from_weights(REFERENCE, activation="relu", output="linear")
    assert random.getstate() == state


def test_a_hidden_layer_of_width_one():
    net = MLP.from_weights([[[2.0]], [[3.0], [4.0]]], activation="relu", output="linear")
    assert [y.data for y in net([1])] == [6, 8]


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: MLP(2, [1])([1, 2, 3]), "2 inputs, got 3"),
        (lambda: MLP(2, [1], output="sigmod"), "sigmod"),
        (lambda: MLP(2, [0, 1]), "neurons"),
        (lambda: MLP(2, [2]).loss([1, 2], [1]), "1 targets for 2 outputs"),
        (lambda: MLP(2, [2]).loss([1, 2], [1, 0], "cross-entropy"), "softmax"),
        (lambda: MLP(2, [1], output="softmax").loss([1, 2], [1], "cross-entropy"), "two or more"),
        (lambda: MLP(2, [1]).loss([1, 2], [1], "binary-cross-entropy"), "sigmoid"),
        (lambda: MLP.from_weights([[[1, 2], [3]]], activation="relu", output="relu"), "row of 1"),
    ],
)
def test_mistakes_are_named(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()


def test_cross_entropies_at_a_thousand():
    net = MLP.from_weights([[[1000.0], [-1000.0]]], activation="relu", output="softmax")
    (loss := net.loss([1], [0, 1], "cross-entropy")).backward()
    assert [y.data for y in net([1])] == [1, 0]
    assert (loss.data, [p.grad for p in net.parameters()]) == (2000, [1, -1])
    net = MLP.from_weights([[[1000.0], [-1000.0], [40.0]]], activation="relu", output="sigmoid")
    (loss := net.loss([1], [0, 1, 1], "binary-cross-entropy")).backward()
    expected = pytest.approx([1, -1, -math.exp(-40)], rel=1e-14, abs=0)
    assert (loss.data, [p.grad for p in net.parameters()]) == (2000, expected)


def test_a_users_module_gets_distinct_names():
    class Mine(Module):
        def parameters(self):
            return [Value(1, label="w"), Value(2, label="w"), Value(3)]

    assert [name for name, _ in Mine().named_parameters()] == ["w", "w#1", "p2"]


@pytest.mark.parametrize(("init", "limit"), [("uniform", 1), ("glorot", 0.2), ("he", 0.06**0.5)])
def test_first_weights_fill_their_range(init, limit):
    sizes = [abs(w.data) for n in MLP(100, [50], init=init).layers[0].neurons for w in n.w]
    assert 0.99 * limit < max(sizes) <= limit
    with pytest.raises(ValueError, match="glorot"):
        MLP(2, [1], init="xavier")


@pytest.mark.parametrize("loss", ["cross-entropy", "squared"])
def test_a_class_stands_for_its_one_hot_row(loss):
    net = MLP(2, [3], output="softmax")
    for target in 1, 1.0:
        assert net.loss([1, 2], target, loss).data == net.loss([1, 2], [0, 1, 0], loss).data
    for target in 3, -1, 0.5:
        with pytest.raises(ValueError, match="class from 0 to 2"):
            net.loss([1, 2], target, loss)
