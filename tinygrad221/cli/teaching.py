"""The commands for marking and setting exercises."""

import atexit
import gc
import random
import re
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import tinygrad221
from tinygrad221.cli.options import Changes, Output, deliver, load
from tinygrad221.conventions import Activation, Loss
from tinygrad221.errors import InputError
from tinygrad221.marking.reports import Marking
from tinygrad221.text.phrases import counted

_COMMA = re.compile(r",(?![^\[(]*[\])])")  # between names, and not within W[1,2]


def check(
    problem: Annotated[
        str, Parameter(help="A problem file, a built-in example, or the folder of `exercise`.")
    ],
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
    feedback: Annotated[
        Path | None, Parameter(help="A folder to write each student's report to.")
    ] = None,
    gradebook: Annotated[
        Path | None, Parameter(help="A .csv to write one score for each student to.")
    ] = None,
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
    if changes and Path(problem, "hand-out").exists():
        raise InputError("--set changes one problem, and cannot change a folder's.")
    _collect_seldom()
    subject = load(problem, changes) if changes else problem
    marks = tinygrad221.check(subject, answers, decimals=decimals, columns=columns, ignore=ignore)
    if isinstance(marks, Marking):
        if feedback or gradebook:
            raise InputError("--feedback and --gradebook are for a class, in a .csv or .xlsx file.")
        deliver(marks, format, output)
        return int(not marks.ok)
    deliver(marks, format or (None if output else "csv"), output)
    aside = sys.stdout if output else sys.stderr
    if not format:
        print(marks, file=aside)
    if gradebook:
        marks.save_gradebook(gradebook)
    if feedback:
        reports = counted(len(marks.save_feedback(feedback)), "report")
        print(f"\nWrote {reports} to {feedback}.", file=aside)
    return int(not marks.ok)


def exercise(
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"], help="The folder to write to.")],
    like: Annotated[
        str | None, Parameter(help="Your own problem, to put fresh numbers in.")
    ] = None,
    roster: Annotated[
        Path | None, Parameter(help="A table of students: each gets a sheet.")
    ] = None,
    ask: Annotated[
        tuple[str, ...], Parameter(show_default=False, help="The questions, as in y_hat,delta_o.")
    ] = (),
    seed: Annotated[int | None, Parameter(help="The same seed gives the same files.")] = None,
    count: Annotated[int | None, Parameter(help="How many: 1, or one for each student.")] = None,
    digits: Annotated[
        int | None, Parameter(help="Decimals to ask for: 4, or the problem's.")
    ] = None,
    shape: Annotated[str | None, Parameter(help="Inputs, then each layer's width: 2-2-1.")] = None,
    activation: Annotated[Activation | None, Parameter(help="Of hidden layers: sigmoid.")] = None,
    loss: Annotated[
        Loss | None, Parameter(help="It decides the output's activation: half-squared.")
    ] = None,
    format: Annotated[
        Literal["text", "markdown", "latex"], Parameter(help="Of the question and the solution.")
    ] = "text",
) -> None:
    """Write worksheets with fresh numbers, and their keys.

    Example: `tinygrad221 exercise --like mazur --ask y_hat1,delta_o1 --count 3 -o worksheet`
    """
    from rich.console import Console
    from rich.progress import track

    from tinygrad221.marking.exercises import Setter
    from tinygrad221.marking.folders import write_exercises
    from tinygrad221.marking.rosters import read_roster

    network = {"shape": shape, "activation": activation, "loss": loss}
    network = {key: value for key, value in network.items() if value is not None}
    if like and network:
        raise InputError(f"--like takes the {', '.join(network)} from its problem: give one only.")
    _collect_seldom()
    people = read_roster(roster) if roster else []
    count = max(len(people), 1) if count is None else count
    if count < len(people):
        raise InputError(f"--count is {count}, but the roster has {len(people)} students.")
    seed = random.randrange(10_000) if seed is None else seed
    names = [name.strip() for text in ask for name in _COMMA.split(text) if name.strip()]
    setter = Setter(digits=digits, like=like, ask=names, count=count, **network)  # type: ignore[arg-type]
    console = Console(stderr=True)
    numbers = track(
        range(1, count + 1),
        "Drawing",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    exercises = [setter.exercise(seed, number) for number in numbers]
    everyone = write_exercises(output, exercises, people, format)
    questions = counted(len(exercises[0].problem.ask), "question")
    print(f"Wrote {counted(count, 'sheet')} of {questions}.")
    print(f"Print {everyone}, or the .tex beside it.")
    print(f"Share only {everyone.parent}: the rest of {output} holds the keys.")
    if not all(exercise.figure.scale for exercise in exercises):
        print("There is no figure: it would be too small to read, or Graphviz is missing.")
    for mistake, sheets in sorted(setter.hiding.items()):
        print(f"On {counted(sheets, 'sheet')}, the mistake {mistake} may change no answer.")
    if setter.hiding:
        print("To show it, ask for more --digits or for other quantities.")


def _collect_seldom() -> None:
    """A class's sheets all stay alive, and searching them for garbage would take half the time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
