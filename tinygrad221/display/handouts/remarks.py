"""What the numbers of a step show, said only when it is so."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise

from tinygrad221.display.handouts.numbers import Numbers
from tinygrad221.documents.blocks import Numeral, Words
from tinygrad221.text.numerals import show
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.problems.networks import Cell, Network
from tinygrad221.textbook.witness import Plan
from tinygrad221.textbook.witness.deltas import slope

_SATURATED = {"sigmoid": Decimal("0.01"), "tanh": Decimal("0.04")}  # 1/25 of the steepest slope
_VANISHING = 10  # the first layer's gradients are this many times smaller than the last's


def remarks(plan: Plan, numbers: Numbers) -> Iterator[Words]:
    model, values = plan.problem.model, numbers.values
    if isinstance(model, Network) and model.loss:
        yield from _stuck_neurons(model, numbers)
        yield from _vanishing(model, numbers)
    if kinks := plan.kinks(values):
        yield [
            numbers.symbol(kinks[0].name),
            " is taken exactly at a kink, where books differ. Here ReLU and abs have slope 0, "
            "leaky ReLU its small slope, and a tie in max or min goes to the first.",
        ]
    before, after = plan.objective or "", f"{plan.objective}_new"
    if plan.updated and values[after].is_finite() and values[after] > values[before]:
        cause = "The learning rate" + " or the momentum" * bool(plan.problem.momentum)
        yield [
            f"{cause} is too large here: the step raised ",
            *(
                numbers.symbol(before),
                " from ",
                numbers.numeral(before),
                " to ",
                numbers.numeral(after),
            ),
            ".",
        ]


def _listed(cells: Sequence[Cell]) -> str:
    names = [cell.unit.name for cell in cells]
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)


def _stuck_neurons(network: Network, numbers: Numbers) -> Iterator[Words]:
    cells = [cell for layer in network.cells for cell in layer if not network.is_fused(cell)]
    steepest = {
        cell: max(calculate(slope(cell, mark), numbers.values) for mark in network.marks)
        for cell in cells
    }
    for activation, limit in _SATURATED.items():
        if flat := [c for c in cells if c.activation == activation and steepest[c] < limit]:
            yield [
                f"Saturated {activation} at {_listed(flat)}: the slope is at most ",
                Numeral(show(max(steepest[cell] for cell in flat), numbers.digits)),
                ", so little gradient gets through, however large the error.",
            ]
    if dead := [cell for cell in cells if cell.activation == "relu" and not steepest[cell]]:
        yield (
            f"Dead ReLU at {_listed(dead)}: z is not above 0 in this step, so the slope is 0 "
            "and the incoming weights get no gradient."
        )


def _vanishing(network: Network, numbers: Numbers) -> Iterator[Words]:
    sizes = [
        max(abs(numbers.values[f"dL/d{weight}"]) for cell in cells for weight in cell.weights)
        for cells in network.cells
    ]
    shrinking = all(0 < earlier < later for earlier, later in pairwise(sizes))
    if len(sizes) > 2 and shrinking and sizes[0] * _VANISHING < sizes[-1]:
        yield [
            "The gradients shrink layer by layer on the way back: the largest is ",
            *(Numeral(show(sizes[-1], numbers.digits)), " in the last layer, and "),
            *(Numeral(show(sizes[0], numbers.digits)), " in the first."),
        ]
