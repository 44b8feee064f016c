"""The commands for marking and setting exercises."""

import random
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import tinygrad221
from tinygrad221.cli.options import Changes, Output, ProblemName, deliver, load
from tinygrad221.conventions import Activation, Loss
from tinygrad221.errors import InputError
from tinygrad221.marking.exercises import write_exercises
from tinygrad221.marking.reports import Marking


def check(
    problem: ProblemName,
    answers: Annotated[Path, Parameter(help="Lines of name = number, or a class's .csv.")],
    /,
    *,
    changes: Changes = (),
    decimals: Annotated[int | None, Parameter(help="The decimals that were asked for.")] = None,
    column: Annotated[
        tuple[str, ...],
        Parameter(show_default=False, help='What a column holds, as in "Q1=y_hat". Repeatable.'),
    ] = (),
    ignore: Annotated[
        tuple[str, ...],
        Parameter(show_default=False, help="A column that holds no answers. Repeatable."),
    ] = (),
    format: Annotated[
        Literal["text", "markdown", "latex", "json", "csv"] | None,
        Parameter(help="Text, or csv for a class, unless the suffix of -o says otherwise."),
    ] = None,
    output: Output = None,
) -> int:
    """Mark a hand calculation, or a whole class.

    Example: `tinygrad221 check two-two-one answers.txt`
    """
    if unpaired := [item for item in column if "=" not in item]:
        raise InputError(f'Expected --column "HEADING=quantity", found {unpaired[0]!r}.')
    columns = {heading: name for heading, _, name in (item.rpartition("=") for item in column)}
    marks = tinygrad221.check(
        load(problem, changes), answers, decimals=decimals, columns=columns, ignore=ignore
    )
    if isinstance(marks, Marking) or format:
        deliver(marks, format, output)
    else:
        deliver(marks, None if output else "csv", output)
        print(marks, file=sys.stdout if output else sys.stderr)
    return int(not marks.ok)


def exercise(
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"], help="The folder to write to.")],
    shape: Annotated[str, Parameter(help="Inputs, then the width of each layer.")] = "2-2-1",
    seed: Annotated[int | None, Parameter(help="The same seed gives the same files.")] = None,
    count: Annotated[int, Parameter(help="How many exercises.")] = 1,
    digits: Annotated[int, Parameter(help="Decimals to ask for.")] = 4,
    activation: Annotated[Activation, Parameter(help="Of the hidden layers.")] = "sigmoid",
    loss: Annotated[Loss, Parameter(help="It decides the output's activation.")] = "half-squared",
    format: Annotated[
        Literal["text", "markdown", "latex"], Parameter(help="Of the question and the solution.")
    ] = "text",
) -> None:
    """Write fresh problems with their keys.

    Example: `tinygrad221 exercise --shape 2-2-1 --seed 7 --count 3 -o worksheet`
    """
    seed = random.randrange(10_000) if seed is None else seed
    recipe = {"shape": shape, "digits": digits, "activation": activation, "loss": loss}
    for path in write_exercises(output, seed, count, format, **recipe):
        print(path)
