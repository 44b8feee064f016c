"""Each formula in matrix notation, spelt out again, must give the numbers of the scalar lines."""

from itertools import chain

import pytest
from generated import array_keys, network_keys
from hypothesis import given, settings

from tinygrad221 import Problem, solve
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.elements import spell_out
from tinygrad221.textbook.formulas.expressions import Ref, call, is_call
from tinygrad221.textbook.matrices import ArrayLine, matrices_of


def evaluable(line, is_turned):
    formula = line.spelt_out
    if is_call(formula, "softmax") and is_turned:  # of each column
        return call("transpose", call("softmax", call("transpose", *formula.parts)))
    return formula


@settings(max_examples=250)
@given(network_keys() | array_keys())
def test_generated_problems(keys):
    solution = solve(Problem(**keys), notation="matrix")
    plan, values = solution.working.plan, solution.working.values()
    matrices, covered = matrices_of(plan), set()
    refs = {name: array.map(Ref) for name, array in matrices.arrays.items()}
    steps = matrices.forward(), matrices.backward(), matrices.gradients(), matrices.after()
    for line in chain(*steps, matrices.updates(plan.problem.update, apart=False)):
        covered.update(matrices.worked_out(line) if isinstance(line, ArrayLine) else [line.name])
        if isinstance(line, ArrayLine) and line.formula:
            names = matrices.elements(line.name).items
            if (
                is_call(line.formula, "softmax")
                and "layers" in keys
                and len(plan.model.layers[line.name.layer - 1]) == 1
            ):
                continue  # of one neuron, which reads as a column of samples
            formula = evaluable(line, keys.get("weight_rows") == "neurons")
            spelt = spell_out(formula + 0 * Ref(line.name), refs).items
            expected = pytest.approx([float(values[name]) for name in names], abs=1e-25)
            assert [float(calculate(x, values)) for x in spelt] == expected, line.name
    assert covered >= {x.name for x in plan.lines if x.phase != "after" and x.role != "blame"}
    assert solution.render("markdown").count("bmatrix") > 1


def test_it_reads_as_the_books_have_it():
    text = " ".join(str(solve(notation="matrix")).split())
    for line in ["z1 = W1 @ x + b1", "delta1 = (W2^T @ delta2) ⊙ f'(z1)", "dL/dW1 = delta1 @ x^T"]:
        assert line in text
    assert "[ 0.2 -0.1] @ [0.6] + [ 0] = [ 0.110000] [-0.3 0.4] [0.1] [0.1] [-0.040000]" in text
    assert "z1 = x @ W1 + b1" in str(solve("han-kamber", notation="matrix"))
    assert r"W^{\lbrack 1\rbrack }" in solve(notation="matrix").render("latex")


def test_a_large_matrix_is_printed_without_its_middle():
    layers = [{"activation": "linear", "weights": [range(30)] * 20}]
    text = str(solve(Problem(inputs=[1] * 30, layers=layers), notation="matrix"))
    assert text.count("[0  1  2  3  …  29]") == 9


def test_a_vector_that_is_added_to_each_row_is_written_as_a_row():
    at = {"X": [[1, 2], [3, 4]], "b": [5, 6]}
    for formula, row in [("X - b", "- [5  6]"), ("b @ X + b", "+ [5  6]")]:
        assert row in str(
            solve(Problem(formula=[f"Y = {formula}", "Z = 2Y"], at=at), notation="matrix")
        )
