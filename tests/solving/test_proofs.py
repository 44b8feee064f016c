import dataclasses

import pytest
from generated import network_keys
from hypothesis import assume, given, settings

from tinygrad221 import Problem, Value, maths, primitive, prove
from tinygrad221.errors import InputError
from tinygrad221.textbook.formulas.expressions import Ref
from tinygrad221.textbook.witness import deltas


def test_the_nine_identities():
    proof = prove()
    assert [identity.holds for identity in proof.identities] == [True] * 9
    assert "dL/dv_h1o  = (y_hat - y) × y_hat × (1 - y_hat) × a_h1" in str(proof)


@settings(max_examples=25)
@given(network_keys())
def test_generated_networks_are_proved(keys):
    problem = Problem(**keys)
    assume(len(problem.model.start) * len(problem.model.marks) < 16)
    assert prove(problem).ok


@pytest.mark.parametrize("activation", ["relu", "leaky-relu"])
def test_a_kink_of_a_kink(activation):
    layers = [{"activation": activation, "weights": [[1]]}]
    assert prove(Problem(inputs=[1], targets=[1], loss="absolute", layers=layers)).ok


def test_a_wrong_formula_is_not_proved(monkeypatch, command):
    monkeypatch.setattr(
        deltas, "slope", lambda cell, mark: Ref(cell.unit.a) * (1 - Ref(cell.unit.z))
    )
    status, out, _ = command("prove")
    assert status == 1
    assert "NOT PROVED" in out


def test_a_wrong_rule_is_not_proved(monkeypatch):
    monkeypatch.setattr(Value, "sigmoid", primitive(maths.sigmoid, maths.sigmoid))
    assert not any(identity.holds for identity in prove().identities)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        ("baydin", "no delta formulas"),
        (
            Problem(inputs=[1], layers=[{"activation": "tanh", "weights": [[1]]}]),
            "nothing to prove",
        ),
        (
            Problem(
                inputs=[1] * 99,
                loss="output",
                layers=[{"activation": "tanh", "weights": [[1] * 99]}],
            ),
            "Too large",
        ),
    ],
)
def test_what_cannot_be_proved_is_said_plainly(problem, words):
    with pytest.raises(InputError, match=words):
        prove(problem)


def test_a_wrong_weighted_sum_is_not_proved(monkeypatch):
    """Its slopes are right, so every identity holds, and only the forward pass tells."""
    right = deltas._weighted_sum

    def one_too_large(cell, mark):
        line = right(cell, mark)
        return dataclasses.replace(line, formula=line.formula + 1)

    monkeypatch.setattr(deltas, "_weighted_sum", one_too_large)
    proof = prove()
    assert all(identity.holds for identity in proof.identities)
    assert (proof.ok, proof.forward_faults) == (False, ["z_h1", "z_h2", "z_o"])
