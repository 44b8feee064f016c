"""What several commands share: options, loading a problem, and delivering a result."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Parameter, validators

from tinygrad221.documents import Printable, format_of
from tinygrad221.errors import InputError
from tinygrad221.text import files
from tinygrad221.textbook.problems import Problem

ProblemName: TypeAlias = Annotated[str, Parameter(help="A problem file, or a built-in example.")]
Changes: TypeAlias = Annotated[
    tuple[str, ...],
    Parameter(
        name="--set",
        show_default=False,
        help="Change an input, target, parameter or learning_rate, as in x2=0.2. Repeatable.",
    ),
]
Digits: TypeAlias = Annotated[
    int, Parameter(help="Decimals to show.", validator=validators.Number(gte=0, lte=30))
]
Output: TypeAlias = Annotated[
    Path | None,
    Parameter(name=["--output", "-o"], help="Write to this file. Its suffix chooses the format."),
]


def assignments(written: Sequence[str]) -> dict[str, str]:
    for item in written:
        if "=" not in item:
            raise InputError(f"Expected name=number, found {item!r}.")
    return {name.strip(): value for name, _, value in (item.partition("=") for item in written)}


def load(problem: str, changes: Sequence[str] = ()) -> Problem:
    loaded = Problem.load(problem)
    return loaded.with_values(assignments(changes)) if changes else loaded


def deliver(result: Printable, format: str | None, output: Path | None) -> None:
    """To the file if there is one, else to standard output."""
    if output is None:
        sys.stdout.write(result.render(format or "text"))
    else:
        files.write(output, result.render(format or format_of(output)))
