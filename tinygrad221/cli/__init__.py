"""The `tinygrad221` command. It parses and prints; the logic is elsewhere."""

import codecs
import os
import sys
import unicodedata
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from tinygrad221.errors import InputError, MissingDependencyError

_COMMANDS = {
    "solve": ("solving", "Work a problem in full, number by number."),
    "compare": ("solving", "Autodiff beside the delta formulas and finite differences."),
    "draw": ("drawing", "Draw the computation graph or the network."),
    "grad": ("solving", "A formula's value and its reverse-mode trace."),
    "examples": ("solving", "List the built-in problems, or print one to edit."),
    "check": ("teaching", "Mark a hand calculation, or a whole class."),
    "exercise": ("teaching", "Write fresh problems with their keys."),
    "prove": ("solving", "Derive the delta formulas symbolically."),
    "train": ("training", "Train a network on a table."),
    "predict": ("training", "Apply a trained network to a table."),
}

app = App(
    name="tinygrad221",
    help="Backpropagation, worked, checked and drawn.\n\nExample: `tinygrad221 solve`",
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_int_as_exit_code_else_zero",
)
for order, (name, (module, summary)) in enumerate(_COMMANDS.items()):
    app.command(f"{__name__}.{module}:{name}", name=name, help=summary, sort_key=order)

_LOOKALIKES = {"×": "*", "−": "-", "…": "...", "δ": "delta", "ŷ": "y_hat", "η": "eta"}


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """For a console that cannot show a character."""
    assert isinstance(error, UnicodeEncodeError)
    text = "".join(_LOOKALIKES.get(c, c) for c in error.object[error.start : error.end])
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(letters).encode("ascii", "replace").decode(), error.end


codecs.register_error("tinygrad221", _in_ascii)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 fine, 1 a disagreement or a wrong answer, 2 unusable input."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="tinygrad221")
    try:
        status: int = app(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError:  # it has printed its own message
        return 2
    except (InputError, MissingDependencyError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
