import math

import pytest

from tinygrad221 import Problem, check, solve
from tinygrad221.errors import InputError


def bowl(**keys):
    return Problem(formula="L = w^2/100", at={"w": 1.5}, learning_rate=0.1, **keys)


def test_adagrad():
    w, squares = 1.5, 0
    for step in solve(bowl(optimizer="adagrad", epsilon=0.01, steps=3)).steps:
        squares += (w / 50) ** 2
        w -= 0.1 * w / 50 / (math.sqrt(squares) + 0.01)
        assert (step["s_w"], step["w_new"]) == pytest.approx((squares, w), rel=1e-14)


def test_a_carried_moment_keeps_its_figures():
    solution = solve(bowl(optimizer="adam"), carry=3)
    assert (solution["s_w"], solution["w_new"]) == (9e-7, 1.4)


def test_adam_without_its_correction():
    uncorrected = 1.5 - 0.1 * 0.003 / math.sqrt(9e-7)
    assert check(bowl(optimizer="adam"), f"w_new = {uncorrected:.4f}").mistakes == [
        "no-bias-correction"
    ]
    assert check(bowl(optimizer="adam"), "dL/dw = 0.0300\nw_new = 1.4000").ok
    assert check(bowl(optimizer="adam"), "dL/dw = 0.0300\nw_new = 1.4150").mistakes == ["slip"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"optimizer": "adam", "momentum": 0.9}, "momentum: the optimizer 'adam' takes only"),
        ({"beta1": 0.9}, "beta1: the optimizer 'sgd' takes only"),
        ({"optimizer": "rmsprop", "decay": 1}, "a number below 1"),
        ({"optimizer": "adan"}, "Did you mean adam"),
    ],
)
def test_settings_that_do_not_go_together(keys, message):
    with pytest.raises(InputError, match=message):
        bowl(**keys)


def test_an_optimizer_needs_a_rate_and_its_own_names():
    with pytest.raises(InputError, match="learning_rate: is missing, and adam needs it"):
        Problem(formula="w^2", at={"w": 1}, optimizer="adam")
    with pytest.raises(InputError, match="the update needs the name s_w"):
        Problem(formula="w*s_w", at={"w": 1, "s_w": 2}, optimizer="adagrad", learning_rate=1)
