"""The textbook's rules of differentiation. Those of the functions are in functions.py."""

from collections.abc import Iterator

from tinygrad221.text.numerals import is_typed
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import (
    ONE,
    ZERO,
    Call,
    Constant,
    Expression,
    Negative,
    Power,
    Product,
    Quotient,
    Ref,
    Sum,
    call,
    product,
    total,
)
from tinygrad221.textbook.formulas.functions import FUNCTIONS
from tinygrad221.textbook.formulas.simplifying import simplified


def partials(node: Expression, result: Expression | None = None) -> list[Expression]:
    """The derivative of `node` toward each of its parts. `result` names its value, if known."""
    y = result or node
    match node, node.parts:
        case Sum(), terms:
            return [ONE] * len(terms)
        case Negative(), _:
            return [-ONE]
        case Product(), factors:
            return [product(factors[:k] + factors[k + 1 :]) for k in range(len(factors))]
        case Quotient(), (top, bottom):
            return [ONE / bottom, -(top / bottom**2)]
        case Power(), (base, exponent):
            return [_power_rule(base, exponent), y * call("ln", base)]
        case Call(function=function), arguments:
            return FUNCTIONS[function].slopes(y, *arguments)
    return []


def derivative(node: Expression, name: str, result: Expression | None = None) -> Expression:
    """Toward one name, as one tidy formula."""

    def toward(node: Expression, result: Expression | None = None) -> Expression:
        if isinstance(node, Ref):
            return ONE
        slopes = zip(node.parts, partials(node, result), strict=True)
        return total(toward(part) * slope for part, slope in slopes if name in part.names())

    return simplified(toward(node, result)) if name in node.names() else ZERO


def partials_at_zero(node: Expression, result: Expression | None = None) -> list[Expression]:
    """`partials`, with a power's limits at a base of 0, where its usual slopes can be 0 × inf."""
    if not (isinstance(node, Power) and node.parts[1].names()):
        return partials(node, result)
    (base, exponent), y = node.parts, result or node
    lower = exponent - call(">", call("abs", exponent), 0)  # x^0 is flat
    return [exponent * base**lower, y * call("ln", base + call(">=", 0, call("abs", y)))]


def _power_rule(base: Expression, exponent: Expression) -> Expression:
    lower = None if exponent.names() else calculate(exponent - 1, {})
    if lower is None or not lower.is_finite() or not is_typed(lower):
        return exponent * base ** (exponent - 1)
    if lower in (-1, 0):
        return exponent
    return exponent * base ** (Constant(lower) if lower > 0 else -Constant(-lower))


def jumps(formula: Expression) -> Iterator[Expression]:
    """Expressions that are 0 just where `formula` jumps. Where a slope jumps, there is a kink."""
    for node in formula.walk():
        if isinstance(node, Call) and (jump := FUNCTIONS[node.function].jump):
            yield jump(*node.parts)
