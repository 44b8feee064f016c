"""What several commands share: options, loading a problem, and delivering a result."""

import io
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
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
    if format is None:
        is_stream = output is None or (not output.suffix and files.is_standard_output(output))
        format = "text" if is_stream else format_of(str(output))
    emit(result.render(format), format, output)


def emit(content: str, format: str, output: Path | None) -> None:
    """Plain text is printed as the console can show it. Any other format is data, in UTF-8."""
    if output and not files.is_standard_output(output):
        files.write(output, content)
        return
    if format != "text" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    sys.stdout.write(files.for_excel(content) if format == "csv" and _starts_a_file() else content)


def emit_new(content: str, format: str, output: Path | None) -> None:
    """For a file that the user goes on to edit: the same command again must not undo that."""
    if output and output.is_file() and output.read_bytes() not in (b"", content.encode()):
        raise InputError(f"{output} exists and differs. Choose another name, or delete it.")
    emit(content, format, output)


def _starts_a_file() -> bool:
    """Whether the shell sends standard output to a new file, as in `> marks.csv`."""
    with suppress(OSError):
        status = os.fstat(sys.stdout.fileno())
        return stat.S_ISREG(status.st_mode) and not status.st_size
    return False
