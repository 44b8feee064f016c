"""`draw`: the computation graph or the network, as a picture."""

import os
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from tinygrad221.conventions import require_choice
from tinygrad221.display.handouts.worked import Handout, require_digits
from tinygrad221.display.pictures import subjects
from tinygrad221.display.pictures.folding import Fold
from tinygrad221.display.pictures.rendering import TIMEOUT, Picture
from tinygrad221.display.pictures.style import Options
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.nn import MLP
from tinygrad221.text import files
from tinygrad221.text.files import PathLike
from tinygrad221.textbook.problems import Problem, as_problem
from tinygrad221.workings.steps import Working

View: TypeAlias = Literal["graph", "network"]
Direction: TypeAlias = Literal["LR", "TB"]
Subject: TypeAlias = Value | MLP | Handout | Problem | PathLike
DIGITS = 4
_SUFFIXES = (".svg", ".png", ".pdf", ".dot", ".gv", ".html")


def draw(
    subject: Subject = "two-two-one",
    path: PathLike | None = None,
    *,
    view: View | None = None,
    direction: Direction = "LR",
    digits: int | None = None,
    expanded: bool = False,
    fold: Fold = "auto",
    step: int | None = None,
    sample: int = 1,
    legend: bool = True,
    blank: bool = False,
    timeout: float = TIMEOUT,
) -> Picture:
    """Draw a `Value`, an `MLP`, a problem or a solution, and write it to `path` if there is one.

    The suffix chooses the format. `.html` writes the page that steps through backprop.
    `view` is the graph, except for an `MLP`. `direction` is left to right, or top to bottom.
    `expanded` gives each multiplication and addition of a problem's weighted sums a node.
    `fold` says how to put a large graph in boxes. `step` and `sample` choose within a problem.
    `blank` gives the question's figure: the given numbers, and no result.
    """
    suffix = None if path is None else Path(path).suffix.lower()
    if suffix not in (None, *_SUFFIXES):
        raise InputError(f"Cannot tell the format of {path}: end it in {', '.join(_SUFFIXES)}.")
    view = view or ("network" if isinstance(subject, MLP) else "graph")
    require_choice("view", view, get_args(View))
    require_choice("direction", direction, get_args(Direction))
    require_choice("fold", fold, get_args(Fold))
    if digits is None:
        digits = subject.digits if isinstance(subject, Handout) else DIGITS
    require_digits(digits)
    if not 0 < timeout <= 86_400:
        raise InputError(f"timeout must be above 0 and at most 86,400 seconds, not {timeout}.")
    if blank and suffix == ".html":
        raise InputError(
            "The stepping page holds every result. Write a blank figure as .svg or .pdf."
        )
    options = Options(digits, direction, legend, blank)

    if isinstance(subject, Value):
        if view == "network":
            raise InputError("A Value has no network view. Draw the MLP, or a problem.")
        picture = subjects.graph_of_value(subject, fold, options)
    elif isinstance(subject, MLP):
        if view == "graph" or suffix == ".html":
            raise InputError("An MLP has no graph until it is run. Draw net(x) or net.loss(x, y).")
        picture = subjects.network_of_model(subject, options)
    else:
        subject = _solved(subject)
        if step is None:
            step = 1 if blank else subject.step or 1
        if view == "network":
            picture = subjects.network_of_problem(subject.working, step, sample, options)
        else:
            picture = subjects.graph_of_problem(subject.working, step, expanded, fold, options)
    picture.timeout = timeout

    if path is not None and suffix == ".html":
        from tinygrad221.display import pages  # slow to import, and a picture does not need it

        if isinstance(subject, Handout):
            files.write(path, pages.solution_page(subject.working, digits, step or 1))
        elif isinstance(subject, Value):
            files.write(path, pages.value_page(subject, digits))
    elif path is not None:
        picture.write(path)
    return picture


def _solved(subject: object) -> Handout:
    if isinstance(subject, Handout):
        return subject
    if isinstance(subject, Problem | str | os.PathLike):
        return Handout(Working(as_problem(subject)))
    raise TypeError(
        f"draw takes a Value, an MLP, a problem or a solution, not a {type(subject).__name__}."
    )
