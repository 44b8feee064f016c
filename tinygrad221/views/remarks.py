"""What the numbers of a step show, said only when it is so."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise

from tinygrad221.formulas.decimals import calculate
from tinygrad221.numerals import show
from tinygrad221.problems.networks import Cell, Network
from tinygrad221.views.document import Numeral, Words
from tinygrad221.views.sheet import Sheet
from tinygrad221.witness import Plan
from tinygrad221.witness.deltas import slope

_SATURATED = {"sigmoid": Decimal("0.01"), "tanh": Decimal("0.04")}  # 1/25 of the steepest slope
_VANISHING = 10  # the first layer's gradients are this many times smaller than the last's


def remarks(plan: Plan, sheet: Sheet) -> Iterator[Words]:
    model, values = plan.problem.model, sheet.values
    if isinstance(model, Network) and model.loss:
        yield from _stuck_neurons(model, sheet)
        yield from _vanishing(model, sheet)
    if kinks := plan.kinks(values):
        yield [
            sheet.symbol(kinks[0].name),
            " is taken exactly at a kink, where books differ. Here ReLU and abs have slope 0, "
            "leaky ReLU its small slope, and a tie in max or min goes to the first.",
        ]
    before, after = plan.objective or "", f"{plan.objective}_new"
    if plan.updated and values[after].is_finite() and values[after] > values[before]:
        cause = "The learning rate" + " or the momentum" * bool(plan.problem.momentum)
        yield [
            f"{cause} is too large here: the step raised ",
            *(sheet.symbol(before), " from ", sheet.numeral(before), " to ", sheet.numeral(after)),
            ".",
        ]


def _listed(cells: Sequence[Cell]) -> str:
    names = [cell.unit.name for cell in cells]
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)


def _stuck_neurons(network: Network, sheet: Sheet) -> Iterator[Words]:
    cells = [cell for layer in network.cells for cell in layer if not network.is_fused(cell)]
    steepest = {
        cell: max(calculate(slope(cell, mark), sheet.values) for mark in network.marks)
        for cell in cells
    }
    for activation, limit in _SATURATED.items():
        if flat := [c for c in cells if c.activation == activation and steepest[c] < limit]:
            yield [
                f"Saturated {activation} at {_listed(flat)}: the slope is at most ",
                Numeral(show(max(steepest[cell] for cell in flat), sheet.digits)),
                ", so little gradient gets through, however large the error.",
            ]
    if dead := [cell for cell in cells if cell.activation == "relu" and not steepest[cell]]:
        yield (
            f"Dead ReLU at {_listed(dead)}: z is not above 0 in this step, so the slope is 0 "
            "and the incoming weights get no gradient."
        )


def _vanishing(network: Network, sheet: Sheet) -> Iterator[Words]:
    sizes = [
        max(abs(sheet.values[f"dL/d{weight}"]) for cell in cells for weight in cell.weights)
        for cells in network.cells
    ]
    shrinking = all(0 < earlier < later for earlier, later in pairwise(sizes))
    if len(sizes) > 2 and shrinking and sizes[0] * _VANISHING < sizes[-1]:
        yield [
            "The gradients shrink layer by layer on the way back: the largest is ",
            *(Numeral(show(sizes[-1], sheet.digits)), " in the last layer, and "),
            *(Numeral(show(sizes[0], sheet.digits)), " in the first."),
        ]
