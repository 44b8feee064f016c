"""From a graph or a problem to a finished SVG or page, with each Graphviz."""

import os
import random
from collections.abc import Callable
from unittest import mock

from benchmarks.timing import time_alone
from benchmarks.workloads import network, numbers
from tinygrad221 import MLP, Problem, Value, draw, solve


def _loss(rows: int) -> Value:
    net = MLP(2, [16, 16, 1])
    loss: Value = sum(net.loss(x, [1]) for x in numbers(rows, 2)) / rows
    loss.backward()
    return loss


def _chain(length: int) -> Value:
    y = Value(0.5, label="x")
    for _ in range(length):
        y = y.sin()
    y.backward()
    return y


def _svg(subject: Value | MLP | Problem) -> Callable[[], object]:
    return lambda: draw(subject).pipe("svg")


def run() -> None:
    random.seed(0)
    for graphviz, path in [("dot on PATH", os.environ["PATH"]), ("bundled", "")]:
        with mock.patch.dict(os.environ, PATH=path):
            time_alone(f"2-2-1 graph, {graphviz}", lambda: draw().pipe("svg"))
            time_alone(f"2-2-1 network, {graphviz}", lambda: draw(view="network").pipe("svg"))
            time_alone(f"2-2-1 page, {graphviz}", lambda: solve().render("html"))
    for rows in (100, 1_000):
        time_alone(f"loss of 2-16-16-1, {rows:,} rows", _svg(_loss(rows)))
    for rows in (10, 100):
        time_alone(
            f"2-16-16-1 problem, solved too, {rows} rows", _svg(network([2, 16, 16, 1], rows))
        )
    for length in (100_000, 1_000_000):
        time_alone(f"chain of {length:,} nodes", _svg(_chain(length)))
    time_alone("784-128-10 network", _svg(MLP(784, [128, 10])))
