"""Problems on arrays, and a learner's own code: at a usual size and at about ten times it."""

import functools
import random

import numpy as np

from benchmarks.timing import time_alone
from benchmarks.workloads import network, numbers
from tinygrad221 import Problem, check, gradcheck, solve


def convolution(side: int) -> Problem:
    lines = ["P = maxpool(relu(conv(X, K)), 2)", "L = mean(P^2)"]
    return Problem(formula=lines, at={"X": numbers(side, side), "K": numbers(3, 3)})


def own_gradient(problem: Problem, forgets_slope: bool) -> dict[str, np.ndarray]:
    """Of a network with two layers of tanh."""
    given = problem.network
    X, Y = (np.array(rows, float).T for rows in (given.inputs, given.targets))
    W1, W2 = (np.array(layer.weights, float) for layer in given.layers)
    A2 = np.tanh(W2 @ (A1 := np.tanh(W1 @ X)))
    dZ1 = W2.T @ ((A2 - Y) * (1 - A2**2)) * (1 if forgets_slope else 1 - A1**2)
    return {"dW1": dZ1 @ X.T / X.shape[1]}


def mark(problem: Problem, forgets_slope: bool) -> None:
    marking = check(problem, own_gradient(problem, forgets_slope))
    assert marking.mistakes == ["dropped-slope"] * forgets_slope


def judge(rows: int) -> None:
    W, X = np.array(numbers(rows, 10)), np.array(numbers(10, 20))
    assert gradcheck(lambda W: np.sum((W @ X) ** 2), W, yours=2 * W @ X @ X.T)


def run() -> None:
    random.seed(0)
    problems = {
        "2-4-3-2": network([2, 4, 3, 2], learning_rate=0.1),
        "10-20-6-2": network([10, 20, 6, 2], learning_rate=0.1),
        **{f"convolution of {side}×{side}": convolution(side) for side in (8, 26)},
    }
    for name, problem in problems.items():
        time_alone(f"matrix notation, {name}", lambda x=problem: str(solve(x, notation="matrix")))
    for rows in (5, 50):
        problem = network([3, 4, 2], rows)
        for what, is_wrong in (("right", False), ("wrong", True)):
            work = functools.partial(mark, problem, is_wrong)
            time_alone(f"check {what} code, 3-4-2, {rows} rows", work)
    for rows in (2, 20):
        time_alone(f"gradcheck, {rows * 10} weights, 20 rows", functools.partial(judge, rows))
