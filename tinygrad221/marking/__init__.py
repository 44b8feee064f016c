"""`check`: marking a hand calculation with follow-through, and naming the mistake."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.reading import MAX_CHARACTERS, read_answers
from tinygrad221.marking.reports import Marking
from tinygrad221.text import tables
from tinygrad221.text.files import PathLike, read_text
from tinygrad221.textbook.problems import Problem, as_problem

if TYPE_CHECKING:
    from tinygrad221.marking.classes import ClassMarks

Step = Mapping[str, Any]


def check(
    problem: Problem | PathLike,
    answers: PathLike | Step | Sequence[Step],
    *,
    decimals: int | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
) -> "Marking | ClassMarks":
    """Mark answers: a file, its text, a dict of name to number, or such a dict for each step.

    In a dict, a string keeps trailing zeros: "0.110". `decimals` is the precision asked for.
    A .csv, .tsv or .xlsx file is a whole class: `columns` says which quantity a heading stands for,
    and `ignore` lists the headings that hold no answers.
    """
    problem = as_problem(problem)
    judge = Judge(problem.with_keys(decimals=decimals))
    if isinstance(answers, str) and _is_text(answers):
        text = answers
    elif isinstance(answers, str | os.PathLike):
        if Path(answers).suffix.lower() in tables.SUFFIXES:
            from tinygrad221.marking.classes import ClassMarks

            ignored = [ignore] if isinstance(ignore, str) else ignore
            return ClassMarks(answers, judge, {**(columns or {}), **dict.fromkeys(ignored)})
        text = read_text(answers, MAX_CHARACTERS)
    else:
        steps = [answers] if isinstance(answers, Mapping) else answers
        text = "\n".join(_as_text(number, step) for number, step in enumerate(steps, 1))
    if columns or ignore:
        raise InputError("Only a class, in a .csv or .xlsx file, has columns to name or ignore.")
    return Marking(judge, read_answers(text, judge), judge.asked)


def _is_text(answers: str) -> bool:
    return not os.path.exists(answers) and bool(re.search(r"[=\n]|:\s|^\s*$", answers))  # noqa: PTH110


def _as_text(number: int, step: Step) -> str:
    lines = [
        f"{name} = {value.data if isinstance(value, Value) else value}"
        for name, value in step.items()
    ]
    return "\n".join([f"step {number}"] * (number > 1) + lines)
