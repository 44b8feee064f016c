import dataclasses

import pytest
from generated import formulas, network_keys
from hypothesis import assume, given, settings

from tinygrad221 import Problem, Value, maths, primitive, prove
from tinygrad221.errors import InputError
from tinygrad221.textbook.formulas.functions import FUNCTIONS
from tinygrad221.textbook.witness import of_networks


def test_the_nine_identities():
    proof = prove()
    assert [identity.holds for identity in proof.identities] == [True] * 9
    assert "dL/dv_h1o  = (y_hat - y) × y_hat × (1 - y_hat) × a_h1" in str(proof)


@settings(max_examples=25)
@given(network_keys())
def test_generated_networks_are_proved(keys):
    problem = Problem(**keys)
    assume(problem.work < 16)
    assert prove(problem).ok


@pytest.mark.parametrize("activation", ["relu", "leaky-relu"])
def test_a_kink_of_a_kink(activation):
    layers = [{"activation": activation, "weights": [[1]]}]
    assert prove(Problem(inputs=[1], targets=[1], loss="absolute", layers=layers)).ok


def test_a_wrong_formula_is_not_proved(monkeypatch, command):
    wrong = dataclasses.replace(
        FUNCTIONS["sigmoid"], name="wrong", slopes=lambda y, x: [y * (1 - x)]
    )
    monkeypatch.setitem(FUNCTIONS, "sigmoid", FUNCTIONS.pop(wrong.name))
    status, out, _ = command("prove")
    assert status == 1
    assert "NOT PROVED" in out


def test_a_wrong_rule_is_not_proved(monkeypatch):
    monkeypatch.setattr(Value, "sigmoid", primitive(maths.sigmoid, maths.sigmoid))
    assert not any(identity.holds for identity in prove().identities)


@pytest.mark.parametrize(
    ("problem", "words"),
    [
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
    right = of_networks._weighted_sum

    def one_too_large(*neuron):
        line = right(*neuron)
        return dataclasses.replace(line, formula=line.formula + 1)

    monkeypatch.setattr(of_networks, "_weighted_sum", one_too_large)
    proof = prove()
    assert all(identity.holds for identity in proof.identities)
    assert (proof.ok, proof.forward_faults) == (False, ["z_h1", "z_h2", "z_o"])


@settings(max_examples=40)
@given(formulas)
def test_generated_formulas_are_proved(formula):
    assume(formula.count("(") < 10)
    assert prove(Problem(formula=formula, at={"a": 0.3, "b": 0.7})).ok


@pytest.mark.parametrize(
    "function", [f for f in FUNCTIONS.values() if f.typed], ids=lambda f: f.name
)
def test_each_function_is_proved_and_a_wrong_slope_is_not(function, monkeypatch):
    formula = f"a*{function.name}({', '.join(['a*b/2', 'c', 'd'][: function.arity])})"
    problem = Problem(formula=[f"u = {formula}", "y = u^2"], at=dict.fromkeys("abcd", 1))
    assert "Proved" in prove(problem).render("latex")
    monkeypatch.setitem(vars(function), "slopes", _plus_one(function))
    assert not prove(problem).ok


def _plus_one(function):
    right = function.slopes
    return {
        1: lambda y, a: [x + 1 for x in right(y, a)],
        2: lambda y, a, b: [x + 1 for x in right(y, a, b)],
        3: lambda y, a, b, c: [x + 1 for x in right(y, a, b, c)],
    }[function.arity]


@pytest.mark.parametrize("name", ["baydin", "sigmoid-circuit", "skip-connection"])
def test_the_built_in_formulas_are_proved(name, command):
    assert command("prove", name)[0] == 0
