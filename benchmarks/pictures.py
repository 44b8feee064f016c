"""From a graph or a problem to a finished SVG or page, with each Graphviz."""

import os
import random
from collections.abc import Callable
from itertools import pairwise
from unittest import mock

from benchmarks.timing import best_times, report
from tinygrad221 import MLP, Problem, Value, draw, solve


def _rows(count: int, width: int) -> list[list[float]]:
    return [[round(random.uniform(-1, 1), 3) for _ in range(width)] for _ in range(count)]


def _loss(rows: int) -> Value:
    net = MLP(2, [16, 16, 1])
    loss: Value = sum(net.loss(x, [1]) for x in _rows(rows, 2)) / rows
    loss.backward()
    return loss


def _chain(length: int) -> Value:
    y = Value(0.5, label="x")
    for _ in range(length):
        y = y.sin()
    y.backward()
    return y


def _batch(rows: int) -> Problem:
    layers = [
        {"activation": "tanh", "weights": _rows(width, inputs), "biases": [0] * width}
        for inputs, width in pairwise([2, 16, 16, 1])
    ]
    return Problem(inputs=_rows(rows, 2), targets=_rows(rows, 1), batch="mean", layers=layers)


def _svg(subject: Value | MLP | Problem) -> Callable[[], object]:
    return lambda: draw(subject).pipe("svg")


def _time(name: str, work: Callable[[], object]) -> None:
    report(name, best_times({name: work}, rounds=3)[name])


def run() -> None:
    random.seed(0)
    for graphviz, path in [("dot on PATH", os.environ["PATH"]), ("bundled", "")]:
        with mock.patch.dict(os.environ, PATH=path):
            _time(f"2-2-1 graph, {graphviz}", lambda: draw().pipe("svg"))
            _time(f"2-2-1 network, {graphviz}", lambda: draw(view="network").pipe("svg"))
            _time(f"2-2-1 page, {graphviz}", lambda: solve().render("html"))
    for rows in (100, 1_000):
        _time(f"loss of 2-16-16-1, {rows:,} rows", _svg(_loss(rows)))
    for rows in (10, 100):
        _time(f"2-16-16-1 problem, solved too, {rows} rows", _svg(_batch(rows)))
    for length in (100_000, 1_000_000):
        _time(f"chain of {length:,} nodes", _svg(_chain(length)))
    _time("784-128-10 network", _svg(MLP(784, [128, 10])))
