import json
import math
from pathlib import Path

import pytest
from generated import network_keys, numbers, rows
from hypothesis import given

from tinygrad221 import MLP, Problem, Value, compare, primitive


def network(weights, biases=None, activation="sigmoid"):
    return MLP.from_weights(weights, biases, activation=activation, output=activation)


def reference():
    return network([[[0.2, -0.1], [-0.3, 0.4]], [[0.7, -0.5]]], [[0, 0.1], [0.1]])


def test_the_nine_gradients_three_ways():
    exact = json.loads(
        (Path(__file__).parents[1] / "examples").joinpath("two-two-one.exact.json").read_text()
    )
    report = compare(reference(), [0.6, 0.1], [1], loss="half-squared")
    assert {row.verdict for row in report.rows} == {"agree"}
    assert len(report.rows) == 9 + 2 * 3
    for name, *three, _ in report.rows:
        assert three == pytest.approx([exact["steps"][0][name]] * 3, rel=0, abs=1e-12)


@given(rows(2, 2), rows(1, 2), rows(1, 3), rows(1, 3))
def test_generated_networks_meet_the_delta_formulas(hidden, output, biases, sample):
    net = network([hidden, output], [biases[0][:2], biases[0][2:]])
    report = compare(net, sample[0][:2], sample[0][2:])
    assert report.ok
    assert all(abs(row.autodiff - row.formula) < 1e-12 for row in report.rows)


@given(network_keys())
def test_generated_problems_agree_three_ways(keys):
    assert compare(Problem(**keys)).ok


@given(numbers)
def test_the_network_is_left_as_it_was(grad):
    net = reference()
    for parameter in net.parameters():
        parameter.grad = grad
    before = [repr(p) for p in net.parameters()]
    assert compare(net, [0.6, 0.1], [1]).ok
    assert [repr(p) for p in net.parameters()] == before


@pytest.mark.parametrize("weight", [0.5, 40, -200])
def test_a_planted_wrong_derivative_is_caught_even_when_saturated(monkeypatch, weight):
    net = network([[[weight]], [[0.5]]])
    assert compare(net, [1], [1]).ok
    slope = lambda z: (1 + 1e-8 * (z == weight)) / (2 + 2 * math.cosh(z))  # noqa: E731
    monkeypatch.setattr(Value, "sigmoid", primitive(lambda z: 1 / (1 + math.exp(-z)), slope))
    report = compare(net, [1], [1])
    assert not report.ok
    assert [row.name for row in report.rows if row.verdict == "DISAGREE"] == [
        "delta_h1",
        "dL/dw_x1h1",
    ]


def test_a_kink_is_marked_not_failed():
    report = compare(network([[[1.0, -1.0]]], activation="relu"), [2, 2], [1])
    assert report.ok
    assert report["dL/dv_x1o"].verdict == "kink"


def test_a_gradient_too_small_to_resolve_is_inconclusive():
    report = compare(network([[[200.0]]]), [1], [0])
    assert report.ok
    assert report["delta_o"].verdict == "inconclusive"
