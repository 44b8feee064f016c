"""Models that spell words, with Adam: the time for one step, and for a whole process."""

import functools
import subprocess
import sys

import numpy as np

from benchmarks.spellers import GPT, LR, MLP, PRODUCTS, RNN, Speller
from benchmarks.spelling_peers import with_jax, with_pytorch
from benchmarks.timing import best_times, report
from tinygrad221 import Adam, dot, fit

NAMES = {
    "GPT, one word a step": GPT,
    "character MLP, batch of 32": MLP,
    "RNN, batch of 32": RNN,
}
SECONDS = 2  # of one timed run


def with_tinygrad221(speller: Speller):
    """Each call traces the model again. `steps` takes that time out."""
    loss, weights = speller.in_values(dot)
    first, rows = [w.data for w in weights], speller.rows()
    options = {"loss": "output", "batch_size": speller.batch, "progress": False}

    def train(epochs):
        for w, number in zip(weights, first, strict=True):
            w.data = number
        return fit(loss, rows, None, optimizer=Adam(weights, LR), epochs=epochs, **options).losses

    return train


def steps(name: str, speller: Speller) -> None:
    """The difference between a long run and a run of one epoch, so without any fixed cost."""
    trainers = {"ours": with_tinygrad221, "JAX": with_jax, "PyTorch": with_pytorch}
    trainers = {who: make(speller) for who, make in trainers.items()}
    losses = [train(2) for train in trainers.values()]
    np.testing.assert_allclose(losses[1:], [losses[0]] * 2, rtol=1e-7)
    runs, extra = {}, {}
    for who, train in trainers.items():
        runs[who, 1], extra[who] = functools.partial(train, 1), 1
        train(1)
        short = best_times({who: runs[who, 1]}, rounds=1)[who]
        while True:
            runs[who, 2] = functools.partial(train, 1 + extra[who])
            if best_times({who: runs[who, 2]}, rounds=2)[who] > short + SECONDS / 2:
                break
            extra[who] *= 4
    times, per_epoch = best_times(runs, rounds=3), speller.count // speller.batch
    each = {who: (times[who, 2] - times[who, 1]) / extra[who] / per_epoch for who in trainers}
    report(name, each.pop("ours"), each, target=2)


def process(way: str, product: str) -> float:
    script = f"from benchmarks.spellers import *; print(*{way}(GPT, PRODUCTS[{product!r}]))"
    return float(
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout
    )


def whole_processes() -> None:
    for product in PRODUCTS:
        losses = []

        def run(way, product=product, losses=losses):
            losses.append(process(way, product))

        ours = best_times({"compiled": functools.partial(run, "compiled")}, rounds=3)
        eager = best_times({"eager": functools.partial(run, "eager")}, rounds=1)
        np.testing.assert_allclose(losses, losses[0], rtol=1e-7)
        report(f"GPT with {product}, a process of 1,000 steps", ours["compiled"], eager, target=30)


def run() -> None:
    for name, speller in NAMES.items():
        steps(name, speller)
    whole_processes()
