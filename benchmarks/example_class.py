"""`python -m benchmarks.example_class` writes the simulated responses of docs/teaching.md.

A new mistake can change which numbers a seed gives, and with them the right answers.
"""

import tomllib
from pathlib import Path

from benchmarks.students import work
from tinygrad221.marking.exercises import Setter

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
MISTAKES = {
    **dict.fromkeys([2, 5, 9, 14, 21], "updated-weights"),
    **dict.fromkeys([7, 18, 26], "sign"),
    **dict.fromkeys([11, 29], "dropped-slope"),
}
COPIES, SLIPS = {12: 13}, {23: "a_h2"}


def answers(problem, student):
    carried = {}

    def keep(name, x):
        carried[name] = round(x + 0.01 * (name == SLIPS.get(student)), 4)
        return carried[name]

    work(problem, keep, MISTAKES.get(student))
    return [f"{carried[name]:.4f}" for name in problem["ask"]]


setter = Setter(like=EXAMPLES / "quiz.toml", count=30)
sheets = {k: tomllib.loads(setter.exercise(7, k).toml) for k in range(1, 31)}
rows = [["Email", "Sheet", *sheets[1]["ask"]]]
for k in sheets:
    rows.append([f"s{k:02}@example.org", f"exercise-7-{k}", *answers(sheets[COPIES.get(k, k)], k)])
(EXAMPLES / "responses.csv").write_text("".join(",".join(row) + "\n" for row in rows))
