"""The `tinygrad221` command. It parses and prints; the logic is elsewhere."""

import codecs
import importlib
import os
import re
import sys
import unicodedata
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from tinygrad221.errors import InputError, MissingDependencyError
from tinygrad221.text import files
from tinygrad221.text.phrases import printable

_HOMES = {
    "solve": "solving", "compare": "solving", "draw": "drawing", "grad": "solving",
    "examples": "solving", "check": "teaching", "exercise": "teaching", "prove": "solving",
    "train": "training", "predict": "training", "web": "web",
}  # fmt: skip


def _app(command: str) -> App:
    """Loads only the command that is asked for, if it is known: importing takes time."""
    app = App(
        name="tinygrad221",
        help="Backpropagation, worked, checked and drawn.\n\nExample: `tinygrad221 solve`",
        default_parameter=Parameter(negative_iterable=()),
        result_action="return_int_as_exit_code_else_zero",
    )
    for order, name in enumerate([command] if command in _HOMES else _HOMES):
        module = importlib.import_module(f"{__name__}.{_HOMES[name]}")
        app.command(getattr(module, name), sort_key=order)
    return app


_LOOKALIKES = {"×": "*", "−": "-", "…": "...", "δ": "delta", "ŷ": "y_hat", "η": "eta"}


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """For a console that cannot show a character."""
    assert isinstance(error, UnicodeEncodeError)
    text = "".join(_LOOKALIKES.get(c, c) for c in error.object[error.start : error.end])
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(letters).encode("ascii", "backslashreplace").decode(), error.end


codecs.register_error("tinygrad221", _in_ascii)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 fine, 1 a disagreement or a wrong answer, 2 unusable input."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="tinygrad221")
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command == "grad":  # a space keeps the formula -cos(x) from being read as -c -o "s(x)"
        rest = [f" {x}" if re.match(r"-[^-](?!=|$|.*\.[a-z]+$)", x) else x for x in rest]
    try:
        with files.guarding():
            status: int = _app(command)([command, *rest], exit_on_error=False)
        sys.stdout.flush()
        return status
    except CycloptsError:  # it has printed its own message
        return 2
    except (InputError, MissingDependencyError) as error:
        return _fail(str(error))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _drop_unwritten_output()
        return 0
    except OSError as error:  # such as a full disk under standard output
        _drop_unwritten_output()
        return _fail(f"{error.filename or 'Cannot go on'}: {error.strerror or error}.")


def _fail(message: str) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return 2


def _drop_unwritten_output() -> None:
    """Python would try again as it exits, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
