"""The engine against micrograd. Both run the same program, with only the import changed."""

import functools
import gc
import math
import random
import tracemalloc
from itertools import pairwise

import micrograd.engine
import micrograd.nn
import numpy as np

import tinygrad221
from benchmarks.timing import best_times, report

LIBRARIES = {"tinygrad221": tinygrad221, "micrograd": micrograd}


def expression(library):
    """28 nodes: two inputs, and each operation that micrograd has."""
    x, y = library.engine.Value(1.5), library.engine.Value(-0.5)
    u = x * y + (x - 2) ** 2
    v = (u + y).relu() - 3 * y + 1
    u = u + v / 4 - (y - x).relu()
    v = 2 * v + u * x + (-y)
    result = (u - v) ** 2 / 2 + 5 / v + (1 + u)
    result.backward()
    return result.data, x.grad, y.grad


def own_loops(library, shape, rows):
    """A network in a user's own sums, differentiated once."""
    value, draw = library.engine.Value, random.Random(0).uniform
    layers = [
        [[value(draw(-1, 1)) for _ in range(inputs + 1)] for _ in range(width)]
        for inputs, width in pairwise(shape)
    ]
    loss = 0
    for _ in range(rows):
        x = [value(draw(-1, 1)) for _ in range(shape[0])]
        for layer in layers:
            x = [sum((w * a for w, a in zip(ws, x)), b) for b, *ws in layer]  # noqa: B905
            x = x if layer is layers[-1] else [z.relu() for z in x]
        loss += sum((y - 1) ** 2 for y in x)
    loss.backward()
    return loss.data, *(w.grad for w in layers[0][0])


def moons(library, steps):
    """The work of micrograd's demo: a 2-16-16-1 on 100 points, with a hinge loss and decay."""
    random.seed(1337)
    net, noise = library.nn.MLP(2, [16, 16, 1]), functools.partial(random.gauss, 0, 0.1)
    arc = [(math.cos(k * math.pi / 49), math.sin(k * math.pi / 49)) for k in range(50)]
    points = np.array(
        [(x + noise(), y + noise()) for x, y in arc + [(1 - x, 0.5 - y) for x, y in arc]]
    )
    labels = np.repeat([-1, 1], 50)
    for step in range(steps):
        scores = [net([library.engine.Value(x) for x in point]) for point in points]
        hinges = [(1 - y * score).relu() for y, score in zip(labels, scores, strict=True)]
        loss = sum(hinges) * 0.01 + 1e-4 * sum(p * p for p in net.parameters())
        net.zero_grad()
        loss.backward()
        for p in net.parameters():
            p.data -= (1 - 0.009 * step) * p.grad
    return loss.data, *(p.data for p in net.parameters())


def race(work, program, target=None, calls=1, rounds=5):
    results = {}

    def keep(name):
        results[name] = program(LIBRARIES[name])

    times = best_times({name: functools.partial(keep, name) for name in LIBRARIES}, rounds, calls)
    np.testing.assert_allclose(*results.values(), rtol=1e-9, atol=1e-12)
    report(work, times.pop("tinygrad221"), times, target)


def bytes_per_node(library, nodes=20_000):
    w = y = library.engine.Value(0.5)
    gc.collect()
    tracemalloc.start()
    for _ in range(nodes // 2):
        y = y * w + w
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return size / nodes


def run() -> None:
    race("a 28-node expression", expression, calls=2000)
    for shape, rows in ((2, 16, 16, 1), 100), ((2, 16, 16, 1), 10), ((30, 9, 4), 40):
        work = f"own loops, {'-'.join(map(str, shape))}, {rows} rows"
        race(
            work, functools.partial(own_loops, shape=shape, rows=rows), target=12, calls=300 // rows
        )
    race("moons demo, 10 steps", functools.partial(moons, steps=10), target=75, rounds=2)
    sizes = {name: bytes_per_node(library) for name, library in LIBRARIES.items()}
    report("bytes per node", sizes.pop("tinygrad221"), sizes, target=4, show="{:.0f} B".format)
