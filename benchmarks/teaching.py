"""`solve`, `check` and `prove`: as whole commands, and at a usual size and ten times it."""

import csv
import functools
import random
import tempfile
from pathlib import Path

from benchmarks.timing import time_alone
from benchmarks.workloads import command, network
from tinygrad221 import Problem, compare, solve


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
                work = functools.partial(command, "check", "two-two-one", path, status=1)
                time_alone(f"check command, {students:,} students, {kind}", work, rounds=2)


def run() -> None:
    random.seed(0)
    for name in ("solve", "compare", "prove"):
        time_alone(f"{name} command, 2-2-1", functools.partial(command, name), rounds=5)
    trained = functools.partial(network, learning_rate=0.1)
    problems = {
        **{f"{4 * width + 1:,} parameters": trained([2, width, 1]) for width in (50, 500, 5000)},
        **{f"2-2-2, {steps:,} steps": trained([2, 2, 2], steps=steps) for steps in (1000, 10_000)},
        **{f"2-16-16-1, {rows} rows": trained([2, 16, 16, 1], rows) for rows in (10, 100)},
    }
    for name, problem in problems.items():
        time_alone(f"solve and print, {name}", lambda problem=problem: str(solve(problem)))
    for name in ("201 parameters", "2,001 parameters"):
        time_alone(f"compare, {name}", functools.partial(compare, problems[name]), rounds=1)
    classes()
