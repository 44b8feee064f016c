"""Whether autodiff and the witness give the same derivative, as far as floats can tell."""

import math
from collections.abc import Mapping
from decimal import Decimal, localcontext
from typing import NamedTuple

from tinygrad221.maths import Number
from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.decimals import CONTEXT, DECIMAL
from tinygrad221.textbook.formulas.expressions import Complement, Expression, Ref
from tinygrad221.textbook.witness import Line, Plan

TOLERANCE = 1e-13  # of the size of the terms summed: a few hundred roundings
_UNDERFLOW = 1e-290


class Pair(NamedTuple):
    name: str
    autodiff: float
    formula: float
    agrees: bool  # or at least does not disagree

    @property
    def is_undefined(self) -> bool:
        """Neither side has a finite number, so there is nothing to agree on."""
        return not (math.isfinite(self.autodiff) or math.isfinite(self.formula))

    @property
    def difference(self) -> float:
        """Infinite unless both sides are finite."""
        gap = abs(self.autodiff - self.formula)
        return math.inf if math.isnan(gap) else gap


def pair_up(plan: Plan, values: Mapping[str, Decimal], found: Mapping[str, Number]) -> list[Pair]:
    """Each derivative that autodiff `found`, beside the witness's."""
    pairs = [Pair(name, float(grad), float(values[name]), True) for name, grad in found.items()]
    if all(_close(pair, abs(pair.formula)) for pair in pairs):
        return pairs
    sizes = term_sizes(plan, values)
    return [pair._replace(agrees=_close(pair, float(sizes[pair.name]))) for pair in pairs]


def _close(pair: Pair, size: float) -> bool:
    if math.isinf(pair.difference):
        return pair.is_undefined
    return pair.difference <= TOLERANCE * size + _UNDERFLOW or not pair.difference


def term_sizes(
    plan: Plan, values: Mapping[str, Decimal], plain: bool = False
) -> dict[str, Decimal]:
    """How large each line would be if nothing in it cancelled. Rounding error scales with that.

    So a gradient of 1e-40 behind a saturated sigmoid must still be right to 13 digits, while
    one that is the difference of two large terms need not be. In `plain` code, unlike the
    engine, 1 - a cancels too.
    """
    sizes: dict[str, Decimal] = {}

    def size(node: Expression) -> Decimal:
        if isinstance(node, Ref) and node.name in sizes:
            return sizes[node.name]
        own: Decimal = abs(node.evaluate(values, DECIMAL))
        if not node.parts:
            return own
        if isinstance(node, Complement) and not plain:
            return own * (1 + size(node.z))
        pairs = zip(node.parts, partials(node), strict=False)
        inherited = (abs(slope.evaluate(values, DECIMAL)) * size(part) for part, slope in pairs)
        return own + sum(amount for amount in inherited if amount.is_finite())

    with localcontext(CONTEXT):
        for line in plan.lines if plain else plan.phases("forward", "backward", "gradient"):
            if not plain and (logits := _logits_of_a_sure_error(plan, line, values)):
                sizes[line.name] = abs(values[line.name]) * (1 + sum(sizes[z] for z in logits))
            else:
                sizes[line.name] = size(line.formula_for(values))
    return sizes


def _logits_of_a_sure_error(plan: Plan, line: Line, values: Mapping[str, Decimal]) -> list[str]:
    """For targets of 0 and 1, a cross-entropy's y_hat - y can be had without cancelling."""
    if (loss := plan.model.fused.get(line.about)) is None:
        return []
    logits, _, names = loss.operands
    targets = [values[name] for name in names]
    is_sure = set(targets) <= {0, 1} and (loss.operation != "cross-entropy" or sum(targets) == 1)
    return list(logits) if is_sure else []
