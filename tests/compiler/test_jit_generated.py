"""Compiled against eager, on generated programs that mutate, branch and draw."""

import random

import numpy as np
import pytest
from sources import load, number

from tinygrad221 import SGD, fit, jit
from tinygrad221.training import predict

SETUP = """
class Model:
    shared = 0.5
    __slots__ = "slot", "__dict__"
m = Model()
m.slot, m.coef, m.cfg, m.log, m.calls = 1.5, [1, 2], Box(scale=0.25), [], 0
m.queue, m.table, m.h = collections.deque([1, -1]), np.ones((2, 2)), 0
m.rng, m.python_rng, m.steps = np.random.default_rng(0), random.Random(0), itertools.count()
view, shift, w = m.table[:, 1], 0.75, Value(0.5)
"""
NUMBERS = ["m.slot", "m.shared", "m.coef[1]", "m.cfg.scale", "m.queue[0]", "view[0]", "shift"]
CHANGES = [
    "m.slot += 1", "Model.shared -= 1", "m.coef.reverse()", "m.cfg = Box(scale=m.cfg.scale + 1)",
    "m.queue.rotate()", "m.table[0] += 1", "shift *= -2", "w.data += 0.25", "m.log.clear()",
]  # fmt: skip
FINE = [
    "y = y * {} + x", "y = (y + {}).tanh()", "y = y.max(x * {})", "y = y * w if {} > 1 else y - w",
    "y = y + (x * x * w * w + {} ** 2).log()", "y = y + (w * w * x * x).log().relu()",
    "m.log.append(y)", "m.last = y * {}; y = m.last + x", "m.count = vars(m).get('count', 0) + 1",
    "y = y * random.Random(1).random()",
]  # fmt: skip
DOUBTFUL = [
    "m.h = m.h + x; y = y + m.h", "m.calls += 1; y = y * (2 if m.calls == 7 else 1)",
    "m.queue.rotate()", "y = y * (1 + len(m.log) // 6)", "y = y + next(m.steps) // 6",
    "y = y * (m.rng.random() < 0.9)", "y = y * (m.python_rng.random() < 0.9)",
    "y = y * (np.random.rand() < 0.9)", "y = -y if x == x * x else y", "y = y + {{2: 5}}.get(x, 1)",
    "y = y + isinstance(x, float)", "y = y if x > 0 else -y",
]  # fmt: skip
ROWS = [-1.0, 2.0, 1.0, 0.5, 3.0]


def by_jit(scope, rows, compiled):
    f = scope.setdefault("jitted", jit(scope["f"])) if compiled else scope["f"]
    return [number(f(x)) for x in rows]


def by_predict(scope, rows, compiled):
    return predict(scope["f"], rows).tolist() if compiled else by_jit(scope, rows, False)


def by_fit(scope, rows, compiled):
    f, optimizer = scope["f"], SGD([scope["w"]], 0.01)
    if compiled:
        fit(f, rows, None, loss="output", optimizer=optimizer, epochs=2, batch_size=1)
    for x in [] if compiled else rows * 2:
        optimizer.zero_grad()
        f(x).backward()
        optimizer.step()
    return [scope["w"].data]


def outcomes(way, source, rounds, compiled):
    """The numbers of each round up to the first error, and that error."""
    scope, found = load(SETUP, source), []
    np.random.seed(0)
    for change, rows in rounds:
        exec(change, scope)
        try:
            found += way(scope, rows, compiled)
        except ValueError as error:
            return found, str(error)
    return found, None


@pytest.mark.parametrize("way", [by_jit, by_predict, by_fit])
@pytest.mark.parametrize("seed", range(30))
def test_compiled_code_gives_what_python_gives_or_refuses(way, seed):
    draw = random.Random(f"{way.__name__} {seed}")
    doubtful = draw.sample(DOUBTFUL, seed % 2)
    lines = [line.format(draw.choice(NUMBERS)) for line in draw.sample(FINE, 4) + doubtful]
    draw.shuffle(lines)
    source = "\n    ".join(["def f(x):", "y = w * x", *lines, "return y"])
    rounds = [("; ".join(draw.sample(CHANGES, 2)), draw.sample(ROWS, 4)) for _ in range(3)]
    rounds.append(("", [2.0, 0.0]))  # where some logarithms are undefined
    expected, error = outcomes(way, source, rounds, compiled=False)
    try:
        found = outcomes(way, source, rounds, compiled=True)
    except TypeError:
        assert doubtful, source
    else:
        assert found == (pytest.approx(expected, rel=1e-9), error), source
