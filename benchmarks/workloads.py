"""Work that several parts time: random problems, and whole commands."""

import random
import subprocess
import sys
from itertools import pairwise

from tinygrad221 import Problem


def numbers(count: int, width: int) -> list[list[float]]:
    return [[round(random.uniform(-1, 1), 3) for _ in range(width)] for _ in range(count)]


def network(shape: list[int], rows: int = 1, **keys: object) -> Problem:
    layers = [
        {"activation": "tanh", "weights": numbers(width, inputs), "biases": [0] * width}
        for inputs, width in pairwise(shape)
    ]
    inputs, targets = numbers(rows, shape[0]), numbers(rows, shape[-1])
    return Problem(inputs=inputs, targets=targets, layers=layers, batch="mean", **keys)


def command(*arguments: object, status: int = 0) -> None:
    line = [sys.executable, "-m", "tinygrad221", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True)
    if done.returncode != status:
        raise RuntimeError(f"{line} failed: {done.stderr.decode()}")
