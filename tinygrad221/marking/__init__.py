"""`check`: marking a hand calculation with follow-through, and naming the mistake."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tinygrad221.engine import Value
from tinygrad221.files import PathLike, read_text
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.names import Names
from tinygrad221.marking.reading import MAX_CHARACTERS, read_answers
from tinygrad221.marking.reports import Marking
from tinygrad221.problems import Problem, as_problem

if TYPE_CHECKING:
    from tinygrad221.marking.classes import ClassMarks

Step = Mapping[str, Any]


def check(
    problem: Problem | PathLike, answers: PathLike | Step | Sequence[Step]
) -> "Marking | ClassMarks":
    """Mark answers: a file, its text, a dict of name to number, or such a dict for each step.

    A .csv or .tsv file is a whole class. In a dict, a string keeps trailing zeros: "0.110".
    """
    judge = Judge(as_problem(problem))
    names = Names(judge.working.problem, judge.calculation.positions)
    if isinstance(answers, str) and _is_text(answers):
        text = answers
    elif isinstance(answers, str | os.PathLike):
        if Path(answers).suffix.lower() in (".csv", ".tsv"):
            from tinygrad221.marking.classes import ClassMarks

            return ClassMarks(answers, judge, names)
        text = read_text(answers, MAX_CHARACTERS)
    else:
        steps = [answers] if isinstance(answers, Mapping) else answers
        text = "\n".join(_as_text(number, step) for number, step in enumerate(steps, 1))
    return Marking(judge, judge.judge(read_answers(text, judge, names)))


def _is_text(answers: str) -> bool:
    return not os.path.exists(answers) and bool(re.search(r"[=\n]|:\s|^\s*$", answers))  # noqa: PTH110


def _as_text(number: int, step: Step) -> str:
    lines = [
        f"{name} = {value.data if isinstance(value, Value) else value}"
        for name, value in step.items()
    ]
    return "\n".join([f"step {number}"] * (number > 1) + lines)
