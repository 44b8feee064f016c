"""`check`: marking a hand calculation with follow-through, and naming the mistake."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tinygrad221.errors import InputError
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.reading import MAX_BYTES, read_answers, take_answers
from tinygrad221.marking.reports import Marking
from tinygrad221.text import tables
from tinygrad221.text.files import PathLike, read_text
from tinygrad221.textbook.problems import Problem, as_problem, example_names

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
    and `ignore` lists the headings that hold no answers. With the folder that `exercise` wrote as
    the `problem`, each row is marked against its own sheet.
    """
    stated = {**(columns or {}), **dict.fromkeys([ignore] if isinstance(ignore, str) else ignore)}
    if not isinstance(problem, Problem) and _is_folder(Path(problem)):
        from tinygrad221.marking.sheet_marks import SheetMarks

        if not (isinstance(answers, str | os.PathLike) and _is_table(answers)):
            raise InputError("A folder marks a class, in a .csv. For one sheet, name its .toml.")
        return SheetMarks(answers, Path(problem), decimals, stated)
    problem = as_problem(problem)
    judge = Judge(problem.with_keys(decimals=decimals))
    if isinstance(answers, str) and _is_text(answers):
        read = read_answers(answers, judge)
    elif isinstance(answers, str | os.PathLike):
        if _is_table(answers):
            from tinygrad221.marking.classes import ClassMarks
            from tinygrad221.marking.rosters import read_class

            return ClassMarks(read_class(answers), judge, stated)
        read = read_answers(read_text(answers, MAX_BYTES), judge)
    else:
        read = take_answers([answers] if isinstance(answers, Mapping) else answers, judge)
    if columns or ignore:
        raise InputError("Only a class, in a .csv or .xlsx file, has columns to name or ignore.")
    return Marking(judge, read, judge.asked)


def _is_folder(path: Path) -> bool:
    """One that merely has the name of a built-in example does not hide it."""
    is_example = str(path).lower() in example_names()
    return path.is_dir() and (not is_example or any(path.glob("exercise-*.toml")))


def _is_table(path: PathLike) -> bool:
    return Path(path).suffix.lower() in tables.SUFFIXES


def _is_text(answers: str) -> bool:
    return not os.path.exists(answers) and bool(re.search(r"[=\n]|:\s|^\s*$", answers))  # noqa: PTH110
