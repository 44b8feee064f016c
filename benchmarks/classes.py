"""A sheet for each student: what it costs to set and to mark, and how well copying is noticed."""

import csv
import functools
import random
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from benchmarks import students
from benchmarks.timing import time_alone
from benchmarks.workloads import command

KINDS = {"right": 40, "mistake": 30, "slip": 20, "guessed": 5, "copied": 5}  # in 100 students


def answers(problem, kind, rng):
    """Each line is carried to four decimals. A slip is followed through."""
    slip = rng.choice(problem["ask"]) if kind == "slip" else None
    mistake = rng.choice(students.MISTAKES) if kind == "mistake" else None
    carried = {}

    def keep(name, x):
        carried[name] = round(x + (name == slip) * rng.uniform(-0.1, 0.1), 4)
        return carried[name]

    students.work(problem, keep, mistake)
    guess = functools.partial(rng.uniform, -1, 1)
    return [f"{guess() if kind == 'guessed' else carried[x]:.4f}" for x in problem["ask"]]


def write_answers(path, folder, count, rng):
    """Returns what kind of student each row is."""
    codes = [f"exercise-1-{number}" for number in range(1, count + 1)]
    problems = [tomllib.loads((folder / f"{code}.toml").read_text()) for code in codes]
    kinds = rng.choices([*KINDS], [*KINDS.values()], k=count)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["exercise", *problems[0]["ask"]])
        for k, (code, kind) in enumerate(zip(codes, kinds, strict=True)):
            writer.writerow([code, *answers(problems[k - (kind == "copied")], kind, rng)])
    return kinds


def one_class(home, count, ask):
    sheets, path, marks = home / "sheets", home / "class.csv", home / "marks.csv"
    size = f"{count:,} sheets of {len(ask)}"
    options = "--seed", 1, "--count", count, "--ask", ",".join(ask), "-o", sheets
    time_alone(f"exercise command, {size}", lambda: command("exercise", *options), rounds=1)
    kinds = write_answers(path, sheets, count, random.Random(count))
    mark = functools.partial(command, "check", sheets, path, "-o", marks, status=1)
    time_alone(f"check command, {size}", mark, rounds=2)
    time_alone("  with --feedback", lambda: mark("--feedback", home / "reports"), rounds=1)
    with marks.open(encoding="utf-8-sig") as file:
        rows = zip(kinds, csv.DictReader(file), strict=True)
        noted = Counter(kind for kind, row in rows if "fit" in row["note"])
    tally = ", ".join(f"{noted[kind]} of {kinds.count(kind)} {kind}" for kind in KINDS)
    print(f"    said to fit another sheet: {tally}")


def run() -> None:
    lines = students.work(students.random_problem(random.Random(0), [[2, 2, 1]]))
    most = [name for name in lines if not name.startswith(("change", "dL/da"))]
    for count, ask in (100, most), (1000, most), (1000, ["y_hat", "delta_o", "w_x1h1_new"]):
        with tempfile.TemporaryDirectory() as home:
            one_class(Path(home), count, ask)
