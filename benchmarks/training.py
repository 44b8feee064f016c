"""`fit` against jitted JAX, PyTorch and CasADi: the time for one row, compiling excluded."""

import math
from itertools import pairwise

import numpy as np

from benchmarks.peak import multiply_adds_per_second
from benchmarks.peers import CONTENDERS, Case
from benchmarks.timing import best_times, report

SECONDS = 0.6  # of one timed run, so that every contender's fixed costs fade alike
NETWORKS = [  # with the targets for full-batch and for online training
    ((2, 2, 1), "sigmoid", "sigmoid", 4, 1.5),
    ((2, 16, 16, 1), "relu", "linear", 2, 2),
    ((2, 16, 16, 1), "tanh", "linear", 2, 2),
    ((64, 32, 10), "relu", "softmax", 2, 2),
]
UNTUNED = [  # shapes that the compiler was not tuned on
    ((5, 7, 3), "tanh", "softmax"),
    ((13, 50, 21, 1), "sigmoid", "linear"),
    ((200, 100, 4), "relu", "softmax"),
]


def compare(case: Case, peak: float, target: float = 2) -> None:
    short = {name: make(case) for name, make in CONTENDERS.items()}
    results = [train() for train in short.values()]
    for name, result in zip(short, results, strict=True):
        np.testing.assert_allclose(result, results[0], rtol=1e-9, atol=1e-11, err_msg=name)
    runs, rows = {}, {}
    for name, seconds in best_times(short, rounds=1).items():
        longer = case
        for _ in range(4):  # a short run is mostly fixed costs, so the first guess is too low
            if seconds > SECONDS / 2:
                break
            longer = longer._replace(epochs=math.ceil(longer.epochs * SECONDS / seconds))
            short[name] = CONTENDERS[name](longer)
            seconds = best_times({name: short[name]}, rounds=2)[name]
        runs[name], rows[name] = short[name], longer.epochs * case.rows
    times = {name: seconds / rows[name] for name, seconds in best_times(runs, rounds=3).items()}
    kind = "online" if case.online else f"batch of {case.rows:,}"
    ours = times.pop("tinygrad221")
    report(f"{case.name}, {kind} [{multiply_adds(case) / ours / peak:.0%}]", ours, times, target)


def multiply_adds(case: Case) -> int:
    """For one row: forward, toward the weights and, past the first layer, toward the inputs."""
    first, *others = (n * m for n, m in pairwise(case.shape))
    return 2 * first + 3 * sum(others)


def run() -> None:
    peak = multiply_adds_per_second()
    print(f"  In brackets: the share of the peak, {peak / 1e9:.0f} billion multiply-adds a second")
    for *network, batch_target, online_target in NETWORKS:
        for rows in (100, 1000, 10_000):
            compare(Case(*network, rows, online=False, epochs=2), peak, batch_target)
        compare(Case(*network, 1000, online=True, epochs=2), peak, online_target)
    for network in UNTUNED:
        for online in (False, True):
            compare(Case(*network, 777, online, epochs=2), peak)
