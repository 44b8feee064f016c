"""`solve`, `check` and `prove`: as whole commands, and at a usual size and ten times it."""

import csv
import functools
import random
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from benchmarks.timing import best_times, report
from tinygrad221 import Problem, compare, solve


def _time(name, work, rounds=3):
    report(name, best_times({name: work}, rounds)[name])


def command(*arguments):
    line = [sys.executable, "-m", "tinygrad221", *map(str, arguments)]
    if subprocess.run(line, capture_output=True).returncode > 1:  # 1 is a wrong answer
        raise RuntimeError(f"{line} failed.")


def network(shape, rows=1, **keys):
    def numbers(count, width):
        return [[round(random.uniform(-1, 1), 3) for _ in range(width)] for _ in range(count)]

    layers = [
        {"activation": "tanh", "weights": numbers(width, inputs), "biases": [0] * width}
        for inputs, width in pairwise(shape)
    ]
    samples = {"inputs": numbers(rows, shape[0]), "targets": numbers(rows, shape[-1])}
    return Problem(**samples, layers=layers, learning_rate=0.1, batch="mean", **keys)


def write_class(path, students, names):
    """Each student carries 2 to 6 decimals. Half slip once, and a cell in 20 is left blank."""
    sheets = {digits: solve(carry=digits).steps[0] for digits in range(2, 7)}
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["student", *names])
        for student in range(students):
            digits, slip = random.randint(2, 6), random.choice(names) if student % 2 else None
            numbers = [sheets[digits][x] + (x == slip) * random.uniform(-1, 1) for x in names]
            cells = [f"{x:.{digits}f}" * (random.random() > 0.05) for x in numbers]
            writer.writerow([student, *cells])


def classes():
    names = [x for x in solve().steps[0] if x.startswith(("z", "a", "y_", "delta", "dL", "L"))]
    weights = [f"{name}_new" for name in Problem.load("two-two-one").model.start]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "class.csv")
        for kind, columns in ("every line", names + weights), ("final weights", weights):
            for students in (100, 1000):
                write_class(path, students, columns)
                work = functools.partial(command, "check", "two-two-one", path)
                _time(f"check command, {students:,} students, {kind}", work, rounds=2)


def run() -> None:
    random.seed(0)
    for name in ("solve", "compare", "prove"):
        _time(f"{name} command, 2-2-1", functools.partial(command, name), rounds=5)
    problems = {
        **{f"{4 * width + 1:,} parameters": network([2, width, 1]) for width in (50, 500, 5000)},
        **{f"2-2-2, {steps:,} steps": network([2, 2, 2], steps=steps) for steps in (1000, 10_000)},
        **{f"2-16-16-1, {rows} rows": network([2, 16, 16, 1], rows) for rows in (10, 100)},
    }
    for name, problem in problems.items():
        _time(f"solve and print, {name}", lambda problem=problem: str(solve(problem)))
    for name in ("201 parameters", "2,001 parameters"):
        _time(f"compare, {name}", functools.partial(compare, problems[name]), rounds=1)
    classes()
