"""`check`: how often it errs in each direction, and what it costs."""

import csv
import functools
import random
import tempfile
import tracemalloc
from collections import Counter
from pathlib import Path

from benchmarks import students
from benchmarks.timing import best_times, duration, time_alone
from benchmarks.workloads import command, network
from tinygrad221 import Problem, check, solve
from tinygrad221.errors import InputError

DIGITS = [2, 3, 3, 4, 4, 4, 5, 6, 8, 11]


def honest(problem, rng):
    answers = students.hand_in(problem, rng, rng.choice(DIGITS), style=rng.choice(students.STYLES))
    marking = check(Problem(**problem), answers)
    if not (marking.ok or marking.first_wrong) and students.is_too_coarse(problem, answers):
        return "imprecise, for one digit or an erased update"
    return "accepted" if marking.ok else "REJECTED"


def idle(problem, rng):
    answers = students.hand_in_idle(problem, rng, rng.choice(students.IDLE_STYLES))
    if answers is None:
        return None
    return "ACCEPTED" if check(Problem(**problem), answers).ok else "rejected"


def mistaken(problem, rng):
    """Counted only where the mistake moves some answer by five units of its last digit."""
    mistake, digits = rng.choice(students.MISTAKES), rng.choice(DIGITS)
    answers = students.hand_in(problem, rng, digits, mistake, rng.choice(students.STYLES))
    exact, made = students.work(problem), students.work(problem, mistake=mistake)
    shown = (x for x in answers if not x.startswith("change"))  # whose sign is a convention
    if not any(abs(made[x] - exact[x]) > 5 * 10**-digits for x in shown):
        return None
    marking = check(Problem(**problem), answers)
    return "ACCEPTED" if marking.ok else "named" if mistake in marking.mistakes else "not named"


def slipped(units, stated, problem, rng):
    answers = students.hand_in(problem, rng, 4, slip=rng.choice([-1, 1]) * units / 10_000)
    marking = check(Problem(**problem), answers, decimals=4 if stated else None)
    return "ACCEPTED" if marking.ok else "found"


def tally(title, count, outcome):
    outcomes, rng = Counter(), random.Random(title)
    while outcomes.total() < count:
        problem = students.random_problem(rng, students.SHAPES + students.MORE_SHAPES)
        outcomes.update(filter(None, [outcome(problem, rng)]))
    print(
        f"  {count:,} {title}: " + "; ".join(f"{n:,} {x}" for x, n in outcomes.most_common()),
        flush=True,
    )


def error_rates():
    tally("honest sheets", 10_000, honest)
    tally("idle sheets", 2_000, idle)
    tally("sheets with a known mistake", 1_000, mistaken)
    for units in (3, 10, 100):
        for stated in (False, True):
            title = f"slips of {units} in the fourth decimal{', which is asked for' * stated}"
            tally(title, 300, functools.partial(slipped, units, stated))


def one_wrong_answer():
    def mark(problem, answer):
        try:
            str(check(problem, answer))
        except InputError as error:
            assert "limited" in str(error)

    trained, wrong = functools.partial(network, learning_rate=0.1), "w_x1h1_new = 1.2345"
    for name, problem, answer in [
        ("4-8-3", trained([4, 8, 3]), wrong),
        ("20-20-10", trained([20, 20, 10]), wrong),
        ("200 layers of 3", trained([3] * 201), wrong),
        ("100-100-10", trained([100, 100, 10]), wrong),
        ("step 10,000 refused", trained([2, 2, 2], steps=10_000), "step 10000\nL = 0.5"),
    ]:
        work = functools.partial(mark, problem, answer)
        seconds = best_times({name: work}, rounds=2)[name]
        tracemalloc.start()
        work()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"  {'one wrong answer, ' + name:<44} {duration(seconds):>9}  {megabytes:.0f} MB")


def write_class(path, count, names):
    """Each student carries 2 to 6 decimals. Half slip once, and a cell in 20 is left blank."""
    sheets = {digits: solve(carry=digits).steps[0] for digits in range(2, 7)}
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["student", *names])
        for student in range(count):
            digits, slip = random.randint(2, 6), random.choice(names) if student % 2 else None
            numbers = [sheets[digits][x] + (x == slip) * random.uniform(-1, 1) for x in names]
            cells = [f"{x:.{digits}f}" * (random.random() > 0.05) for x in numbers]
            writer.writerow([student, *cells])


def classes():
    names = [x for x in solve().steps[0] if x.startswith(("z", "a", "y_", "delta", "dL", "L"))]
    weights = [f"{name}_new" for name in Problem.load("two-two-one").written.start]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "class.csv")
        for kind, columns in ("every line", names + weights), ("final weights", weights):
            for count in (100, 1000):
                write_class(path, count, columns)
                work = functools.partial(command, "check", "two-two-one", path, status=1)
                time_alone(f"check command, {count:,} students, {kind}", work, rounds=2)


def run() -> None:
    random.seed(0)
    one_wrong_answer()
    classes()
    error_rates()
