"""The command that draws."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tinygrad221.cli.options import Changes, Digits, ProblemName, load
from tinygrad221.display import drawing
from tinygrad221.display.drawing import Direction, View
from tinygrad221.display.pictures.folding import Fold
from tinygrad221.display.pictures.rendering import TIMEOUT


def draw(
    problem: ProblemName = "two-two-one",
    /,
    *,
    output: Annotated[
        Path,
        Parameter(name=["--output", "-o"], help="The file: .svg, .png, .pdf, .dot or .html."),
    ],
    view: Annotated[View, Parameter(help="Every operation, or neurons in columns.")] = "graph",
    direction: Annotated[Direction, Parameter(help="Left to right, or top to bottom.")] = "LR",
    changes: Changes = (),
    digits: Digits = drawing.DIGITS,
    expanded: Annotated[
        bool, Parameter(negative=(), help="A node for each multiplication and addition.")
    ] = False,
    fold: Annotated[Fold, Parameter(help="How to put a large graph in boxes.")] = "auto",
    step: Annotated[int, Parameter(help="The training step to draw.")] = 1,
    sample: Annotated[int, Parameter(help="The sample of a batch, in the network view.")] = 1,
    legend: Annotated[bool, Parameter(help="The title and the key, under the picture.")] = True,
    blank: Annotated[
        bool,
        Parameter(negative=(), help="The question's figure: the given numbers, and no result."),
    ] = False,
    timeout: Annotated[float, Parameter(help="Seconds allowed for the layout.")] = TIMEOUT,
) -> None:
    """Draw the computation graph or the network.

    Example: `tinygrad221 draw two-two-one --view network -o network.svg`
    """
    drawing.draw(
        load(problem, changes),
        output,
        view=view,
        direction=direction,
        digits=digits,
        expanded=expanded,
        fold=fold,
        step=step,
        sample=sample,
        legend=legend,
        blank=blank,
        timeout=timeout,
    )
