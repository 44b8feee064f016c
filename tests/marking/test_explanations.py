"""An explanation is true: Python, standing in for a calculator, reproduces each line shown."""

import math
import random
import re

import pytest

from benchmarks.students import MISTAKES, STYLES, hand_in, random_problem
from tinygrad221 import Problem, check
from tinygrad221.documents.blocks import Equations, Paragraph
from tinygrad221.textbook.formulas.printing import PLAIN

KEYS = {
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "relu": lambda z: max(z, 0),
    "tanh": math.tanh,
    "exp": math.exp,
    "ln": math.log,
}


def keyed_in(text):
    return eval(text.translate(str.maketrans({"×": "*", "^": "**", "[": "(", "]": ")"})), KEYS)


def unit_of(numeral):
    digits, _, exponent = numeral.partition("e")
    return 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))


def shown(marking):
    """Each group of equations as lists of stages, with the words that introduce it."""
    for block in marking.blocks():
        if isinstance(block, Paragraph):
            words = "".join(block.words)
        elif isinstance(block, Equations):
            yield words, [row.stages(PLAIN, str) for row in block.rows]


@pytest.mark.parametrize("seed", range(120))
def test_every_line_reproduces_and_a_mistake_gives_the_number_typed(seed):
    rng = random.Random(seed)
    problem, mistake = random_problem(rng), [*MISTAKES, None, None][seed % 12]
    answers = hand_in(
        problem, rng, rng.randint(2, 6), mistake, rng.choice(STYLES), 0.37 * (not mistake)
    )
    marking = check(Problem(**problem), answers)
    groups = list(shown(marking))
    assert bool(groups) == bool(marking.first_wrong)
    for words, equations in groups:
        for _, *stages, result in equations:
            for stage in (x for x in stages[1:] if not re.search("[_L]", x)):
                assert abs(keyed_in(stage) - float(result)) <= unit_of(result) * 0.500001
        if words == "As you did it:":
            name, *_, result = equations[-1]
            assert abs(abs(float(result)) - abs(float(answers[name]))) < unit_of(answers[name])


def test_a_mistake_that_only_comes_near_is_not_named():
    problem = Problem(
        formula=["net = w1 - w2", "o = 2/(1 + exp(-net)) - 1", "L = (1 - o)^2/2"],
        learning_rate=0.2,
        at={"w1": 4, "w2": -1},
    )
    start = "net = 5\no = 0.993\n"  # from which the gradient of w2 is 0.007 × 0.013296 = 0.000093
    assert check(problem, start + "change_w2 = -0.000093").mistakes == ["slip", "no-learning-rate"]
    assert check(problem, start + "change_w2 = -0.000098").mistakes == ["slip"]


def test_the_line_as_it_should_be_agrees_with_the_table_or_says_why():
    alone = " ".join(str(check("two-two-one", "v_h1o_new = 0.7389")).split())
    assert alone.count("0.728921") == 2  # in the table, and as the result
    assert "The exact value is" not in alone
    after = " ".join(str(check("two-two-one", "dL/dv_h1o = -0.06\nv_h1o_new = 0.7489")).split())
    assert "= 0.730000 That goes on from your earlier numbers" in after
    assert "The exact value is 0.728921" in after
