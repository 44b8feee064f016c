"""Compiled numbers against mpmath and against the engine, on wide and narrow vectors."""

import math
import operator
import platform
import random

import mpmath
import numpy as np
import pytest

from tinygrad221 import SGD, Value, dot, fit, grad, jit, value_and_grad
from tinygrad221.compiler import assembly
from tinygrad221.losses import softmax
from tinygrad221.training import predict

UNARY = {
    **{name: operator.methodcaller(name) for name in
       ("exp", "log", "sqrt", "sin", "cos", "tanh", "sigmoid", "softplus", "relu", "leaky_relu")},
    "abs": abs, "neg": operator.neg, "2**x": lambda x: 2**x, "1/x": lambda x: 1 / x,
    **{f"x**{n}": lambda x, n=n: x**n for n in (-2, -1, 0, 0.5, 1, 2, 3, 4, 7)},
    "shut root": lambda x: (abs(x).sqrt() - 1).relu(),
}  # fmt: skip
BINARY = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "pow")},
    "max": Value.max, "min": Value.min, "softmax": lambda a, b: softmax([a, b])[0],
}  # fmt: skip
POINTS = [1.5, -1000.0, -30.0, -1.0, -1e-9, 0.0, 0.3, 2.0, 700.0, 1000.0]


@pytest.fixture(params=["this CPU", "4 lanes", "2 lanes, no extensions"])
def cpu(request, monkeypatch):
    """LLVM splits vectors that are too wide, so every layout runs on any machine."""
    host = assembly.PROCESSOR
    oldest = "x86-64" if platform.machine() in ("x86_64", "AMD64") else "generic"
    chosen = {
        "this CPU": host,
        "4 lanes": host._replace(lanes=4, registers=16),
        "2 lanes, no extensions": assembly.Processor(oldest, "", 2, 16),
    }[request.param]
    monkeypatch.setattr(assembly, "PROCESSOR", chosen)


def outcome(f, *point):
    try:
        return np.hstack(f(*point)).tolist()
    except (ArithmeticError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_every_operation_equals_the_engine(name):
    f = value_and_grad(UNARY[name]) if name in UNARY else value_and_grad(BINARY[name], (0, 1))
    points = [(a,) for a in POINTS] if name in UNARY else [(a, b) for a in POINTS for b in POINTS]
    compiled = jit(f)
    for point in points:
        expected = outcome(f, *point)
        if isinstance(expected, list):
            expected = pytest.approx(
                expected, rel=4e-15, abs=1e-15 * (name == "softmax"), nan_ok=True
            )
        assert outcome(compiled, *point) == expected, point


@pytest.mark.parametrize("name", UNARY)
def test_every_operation_trains_as_in_the_engine(name):
    f = UNARY[name]
    usable = [x for x in POINTS if np.isfinite(outcome_or_nan(f, x)).all()]
    weights = [Value(x) for x in usable]
    optimizer = SGD(weights, lr=0, momentum=1)  # so that its state is the gradient
    model = lambda x: dot([f(w) for w in weights], [1e-3] * len(weights))  # noqa: E731
    fit(model, [0] * 3, None, loss="output", optimizer=optimizer, epochs=1)
    expected = [1e-3 * grad(f)(x) for x in usable]
    assert np.ravel(optimizer.state) == pytest.approx(expected, rel=4e-15, abs=0)


def outcome_or_nan(f, x):
    found = outcome(value_and_grad(f), x)
    return found if isinstance(found, list) else math.nan


@pytest.mark.parametrize(
    ("name", "exact"),
    [("exp", mpmath.exp), ("log", mpmath.log), ("tanh", mpmath.tanh), ("sigmoid", mpmath.sigmoid),
     ("softplus", lambda x: mpmath.log1p(mpmath.exp(x)))],
)  # fmt: skip
def test_elementary_functions_are_right_to_the_last_places(cpu, name, exact):
    draw = np.random.default_rng(0)
    sizes = [
        *10 ** draw.uniform(-320, 308, 300),
        *draw.uniform(0, 3, 600),
        *draw.uniform(0, 760, 300),
    ]
    points = [x for size in sizes for x in (size, -size)]
    points = [x for x in points if (name != "log" or x > 0) and (name != "exp" or x < 709.78)]
    with mpmath.workdps(40):
        expected = np.array([float(exact(mpmath.mpf(max(x, -1e4)))) if x < 1e4 or name == "log"
                             else {"softplus": x}.get(name, 1) for x in points])  # fmt: skip
    errors = abs(predict(UNARY[name], points) - expected) / np.spacing(abs(expected))
    assert errors.max() <= 4


def random_model(seed, parameters):
    """Layers with shared, skipped, reversed and constant operands: all that a loop may meet."""

    def model(x):
        draw, nodes = random.Random(seed), list(x)

        def some(count, pool):
            start = draw.randrange(len(pool))
            stride = draw.choice([0, 1, 1, 2, -1, None])
            if stride is None:
                return draw.choices(pool, k=count)
            return [pool[(start + stride * k) % len(pool)] for k in range(count)]

        for _ in range(4):
            width, terms = draw.choice([1, 2, 3, 9, 17]), draw.choice([1, 2, 5, 11])
            mixed = [*nodes, *parameters[:3], 0.5, -2]
            inputs = some(terms + width, draw.choice([nodes, nodes[-width:], mixed]))
            weights = some(terms * width, draw.choice([parameters, parameters, mixed]))
            slide, biases = draw.choice([0, 0, 1]), some(width, draw.choice([parameters, mixed]))
            sums = [
                dot(weights[k * terms :][:terms], inputs[k * slide :][:terms], biases[k])
                for k in range(width)
            ]
            join = draw.choice([operator.add, operator.sub, operator.mul, Value.max])
            squash = UNARY[draw.choice(["tanh", "sigmoid", "sin"])]
            nodes += map(squash, map(join, sums, some(width, draw.choice([parameters, mixed]))))
        return dot(nodes, some(len(nodes), parameters))

    return model


@pytest.mark.parametrize("seed", range(6))
def test_irregular_graphs_equal_the_engine(cpu, seed):
    draw = np.random.default_rng(seed)
    parameters = [Value(w) for w in draw.uniform(-1, 1, 60)]
    batch = [1, 11, 3][seed % 3]
    model, X = random_model(seed, parameters), draw.normal(size=(3 * batch, 3))
    outputs = [model([Value(x) for x in row]) for row in X]
    (sum(outputs) / batch).backward()
    trained = parameters[seed % 2 * 7 :]
    optimizer = SGD(trained, lr=0, momentum=1)
    fit(model, X, None, loss="output", optimizer=optimizer, epochs=1, batch_size=batch)
    expected = [p.grad for p in trained]
    assert np.ravel(optimizer.state) == pytest.approx(expected, rel=1e-10, abs=1e-12)
    assert jit(model)(X[1].tolist()) == pytest.approx(outputs[1].data, rel=1e-11)
