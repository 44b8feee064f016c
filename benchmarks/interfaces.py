"""The other ways in: `jit` called point by point, `hessian`, `predict`, and a large CSV file."""

import functools
import gc
import mmap
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import jax
import numpy as np
import torch

from benchmarks.peers import Case, with_tinygrad221
from benchmarks.timing import best_times, report, time_alone
from benchmarks.workloads import command
from tinygrad221 import MLP, hessian, jit, value_and_grad
from tinygrad221.training import predict

jax.config.update("jax_enable_x64", True)


KINDS_OF_CALL = {False: "a call", True: "frozen"}


def rosenbrock(x):
    return sum(100 * (b - a * a) ** 2 + (1 - a) ** 2 for a, b in pairwise(x))


def rosenbrock_of_array(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def race(work: str, contenders: dict[str, Callable], argument: object, calls: int) -> None:
    """The first contender is ours. Each must give the same numbers, ready to use."""
    results = [np.hstack(jax.tree.leaves(f(argument))) for f in contenders.values()]
    for result in results:
        np.testing.assert_allclose(result, results[0], rtol=1e-10, atol=1e-12)
    times = best_times(
        {name: functools.partial(f, argument) for name, f in contenders.items()}, calls=calls
    )
    report(work, times.pop("ours"), times)


def jitted_by_jax(f: Callable) -> Callable:
    compiled = jax.jit(f)
    return lambda x: jax.block_until_ready(compiled(x))


def points() -> None:
    for size in (2, 30):
        x = np.linspace(-1, 2, size)
        for ours, theirs in (value_and_grad, jax.value_and_grad), (hessian, jax.hessian):
            by_jax = jitted_by_jax(theirs(rosenbrock_of_array))
            for frozen, kind in KINDS_OF_CALL.items():
                contenders = {"ours": jit(ours(rosenbrock), frozen=frozen), "JAX": by_jax}
                race(f"jit({ours.__name__}), {size} variables, {kind}", contenders, x, calls=2000)
    by_torch = functools.partial(torch.autograd.functional.hessian, rosenbrock_of_array)
    contenders = {
        "ours": hessian(rosenbrock),
        "PyTorch": lambda x: by_torch(torch.from_numpy(x)).numpy(),
    }
    race("hessian without jit, 30 variables", contenders, x, calls=5)


def watching() -> None:
    """What the check costs, which grows with all that the function can reach."""
    net, table = MLP(2, [16, 16, 1]), np.ones(100_000)
    functions = {"2-16-16-1": net, "100,000 numbers reached": lambda x: x[0] * table[0]}
    for name, f in functions.items():
        calls = {
            kind: functools.partial(jit(f, frozen=frozen), [1.0, 2.0])
            for frozen, kind in KINDS_OF_CALL.items()
        }
        for kind, seconds in best_times(calls, calls=500).items():
            report(f"jit, {name}, {kind}", seconds)
    scale = [1.0]
    scaled = jit(lambda x: scale[0] * net(x))

    def after_a_change() -> None:
        scale[0] += 1
        scaled([1.0, 2.0])

    time_alone("jit, 2-16-16-1, after a number changed", after_a_change, rounds=5)


def predictions() -> None:
    for shape in (2, 16, 16, 1), (64, 32, 10):
        X, _, layers = Case(shape, "tanh", "linear", 1_000_000, False, 0).numbers()
        net = MLP.from_weights(*zip(*layers, strict=True), activation="tanh", output="linear")

        def forward(x, layers=layers):
            for weights, biases in layers[:-1]:
                x = jax.numpy.tanh(x @ weights.T + biases)
            return (x @ layers[-1][0].T + layers[-1][1]).squeeze()

        name, on_device, by_jax = (
            "-".join(map(str, shape)),
            jax.device_put(X),
            jitted_by_jax(forward),
        )
        contenders = {
            "ours": functools.partial(predict, net),
            "JAX": lambda _, f=by_jax, X=on_device: f(X),
        }
        race(f"predict, {name}, a million rows", contenders, X, calls=1)


def repeated_fits() -> None:
    for shape in (2, 16, 16, 1), (200, 100, 4):
        case = Case(shape, "relu", "linear", rows=8, online=False, epochs=1)
        time_alone(f"one more call of fit, {case.name}", with_tinygrad221(case), rounds=5)


def leaks() -> None:
    """How much the process grows with each compile, once its caches are full."""

    def size_after(exponents: range) -> int:
        for n in exponents:
            jit(lambda x, n=n: x ** (n + 0.5))(1.0)
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    before = size_after(range(200))
    growth = (size_after(range(200, 700)) - before) / 500
    report("memory kept by each compile", growth, show=lambda size: f"{size / 1000:.1f} KB")


def tables() -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "data.csv"), Path(folder, "model.safetensors")
        for rows in (100_000, 1_000_000):
            X = np.random.default_rng(0).normal(size=(rows, 4))
            table = np.column_stack([X, X[:, 0] * X[:, 1] > X[:, 2]])
            np.savetxt(data, table, "%.5g", ",", header="a,b,c,d,y", comments="")
            for line in ["train", data, "-o", model], ["predict", model, data]:
                work = functools.partial(command, *line)
                time_alone(f"the {line[0]} command, {rows:,} rows", work, rounds=2)


def run() -> None:
    if sys.platform == "linux":
        leaks()
    points()
    watching()
    predictions()
    repeated_fits()
    tables()
