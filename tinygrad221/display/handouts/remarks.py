"""What the numbers of a step show, said only when it is so."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise

from tinygrad221.conventions import Cell
from tinygrad221.display.handouts.numbers import Numbers
from tinygrad221.documents.blocks import Numeral, Words
from tinygrad221.text.numerals import show
from tinygrad221.text.phrases import first_few
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import Expression, is_call
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.witness import Plan

_SATURATED = {"sigmoid": Decimal("0.01"), "tanh": Decimal("0.04")}  # 1/25 of the steepest slope
_VANISHING = 10  # the first layer's gradients are this many times smaller than the last's


def remarks(plan: Plan, numbers: Numbers) -> Iterator[Words]:
    values, rule = numbers.values, plan.problem.update
    if plan.objective and plan.model.layers:
        yield from _stuck_neurons(plan, numbers)
        yield from _vanishing(plan, numbers)
    if kinks := plan.kinks(values):
        yield [
            numbers.symbol(kinks[0].name),
            " is taken exactly at a kink, where books differ. Here ReLU, abs and sign have slope "
            "0, leaky ReLU its small slope, and a tie in max, min or clip goes to the first.",
        ]
    if (
        rule
        and (old := plan.loss)
        and values[old.new].is_finite()
        and values[old.new] > values[old]
    ):
        momentum = " or the momentum" * ("momentum" in rule.settings)
        cause = f"The learning rate{momentum} is too large here: the step raised "
        rise = [" from ", numbers.numeral(old), " to ", numbers.numeral(old.new), "."]
        yield [cause, numbers.symbol(old), *rise]


def on_comparisons(formulas: Iterable[Expression]) -> list[str]:
    """How to read [z > 0], if one of them has such a part."""
    has_one = any(is_call(node, ">", ">=") for formula in formulas for node in formula.walk())
    return ["A comparison in square brackets is 1 if true, and 0 if false."] * has_one


def _listed(cells: Sequence[Cell]) -> str:
    return "".join(first_few([cell.unit.name for cell in cells], 5))


def _stuck_neurons(plan: Plan, numbers: Numbers) -> Iterator[Words]:
    def slope(cell: Cell, sample: int) -> Decimal:
        return calculate(model.activations[Name(cell.unit.z, sample=sample)].slope, numbers.values)

    model = plan.model
    fused = {z.stem for z in model.fused}
    cells = [cell for layer in model.layers for cell in layer if cell.unit.z not in fused]
    steepest = {cell: max(slope(cell, sample) for sample in plan.samples) for cell in cells}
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


def _vanishing(plan: Plan, numbers: Numbers) -> Iterator[Words]:
    sizes = [
        max(abs(numbers.values[Name(x, of="L")]) for cell in cells for x in cell.weights)
        for cells in plan.model.layers
    ]
    shrinking = all(0 < earlier < later for earlier, later in pairwise(sizes))
    if len(sizes) > 2 and shrinking and sizes[0] * _VANISHING < sizes[-1]:
        yield [
            "The gradients shrink layer by layer on the way back: the largest is ",
            *(Numeral(show(sizes[-1], numbers.digits)), " in the last layer, and "),
            *(Numeral(show(sizes[0], numbers.digits)), " in the first."),
        ]
