"""One step of a problem as a graph of `Value`s, whose nodes bear the names of the lines."""

import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from tinygrad221.derivatives import sweeps
from tinygrad221.engine import Value, dot
from tinygrad221.errors import InputError
from tinygrad221.losses import loss_of, softmax
from tinygrad221.maths import Number
from tinygrad221.text.numerals import show_given
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import Expression, Ref
from tinygrad221.textbook.formulas.printing import plain
from tinygrad221.textbook.witness import Line, Plan
from tinygrad221.textbook.witness.model import Whole
from tinygrad221.workings.arithmetic import ON_VALUES, exactly, kept_short

Nodes = dict[str, Value]
_TOO_LARGE = "A number on the way is too large for a float, whose limit is about 1.8e308."


def record_step(plan: Plan, values: Mapping[str, Decimal], *, expanded: bool = False) -> Nodes:
    """The givens and the forward pass, by name. `values` are the witness's for that step."""
    for name in [*plan.model.start, *(line.name for line in plan.model.forward)]:
        if not math.isfinite(values[name]):
            raise InputError(f"{plan.problem.shown(name)} is {_trouble(plan, name, values)}.")
    # A float may land just beside a kink that the decimals hit exactly. Fractions hit it too.
    convert: Callable[[Decimal], Number] = exactly if plan.kinks(values) else float
    try:
        return record(plan, values, convert, lambda line, node: kept_short(node), expanded)
    except OverflowError:
        raise InputError(_TOO_LARGE) from None
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"{error}.") from None


def record(
    plan: Plan,
    givens: Mapping[str, Any],
    convert: Callable[[Any], Number],
    visit: Callable[[Line, Value], object],
    expanded: bool = False,
) -> Nodes:
    """In whatever numbers `convert` makes. `visit` sees each line's node before any other does.

    `expanded` gives each multiplication and addition of a weighted sum its own node.
    """
    names = [*plan.model.start, *plan.model.samples[0]]
    nodes: Nodes = {name: Value(convert(givens[name]), label=name) for name in names}
    arithmetic = {**ON_VALUES, "constant": convert}
    for line in filter(None, [*plan.model.forward, plan.model.unseen]):
        if line.whole and not (expanded and line.whole.operation == "dot"):
            nodes |= {} if line.name in nodes else _as_a_whole(line.name, line.whole, nodes)
        else:
            result = line.formula.evaluate(nodes, arithmetic)
            if isinstance(line.formula, Ref):  # a copy has a derivative of its own
                result = result * 1
            nodes[line.name] = result if isinstance(result, Value) else Value(result)
        node = nodes[line.name]
        node.label = node.label or line.name  # a linear neuron's z and activation are one node
        visit(line, node)
    return nodes


def _as_a_whole(name: str, whole: Whole, nodes: Nodes) -> Nodes:
    """By the engine's own operation, which shares no formula with the witness."""
    if whole.operation == "softmax":
        logits, outputs = whole.operands
        return dict(zip(outputs, softmax([nodes[z] for z in logits]), strict=True))
    match whole.operation, [[nodes[x] for x in names] for names in whole.operands]:
        case "linear", [[z]]:
            return {name: z}
        case "dot", [weights, inputs, added, subtracted]:
            z = dot(weights, inputs, *added)
            return {name: z - subtracted[0] if subtracted else z}
        case loss, operands:
            result = loss_of(loss, *operands)
            return {name: result + nodes[whole.plus] if whole.plus else result}


def _trouble(plan: Plan, name: str, values: Mapping[str, Decimal]) -> str:
    line = next((line for line in plan.lines if line.name == name), None)
    if line is None:
        return "too large for a float" if values[name].is_finite() else "undefined"
    too_large = values[name].is_finite() or _overflows(line.formula, values)
    numbers = plain(line.formula, lambda name: show_given(values[name]))[:200]
    return f"{'too large for a float' if too_large else 'undefined'}: it is {numbers}"


def _overflows(node: Expression, values: Mapping[str, Decimal]) -> bool:
    """Of a formula that is not finite. An infinity from small numbers, as in 1/0, is a pole."""
    parts = [calculate(part, values) for part in node.parts]
    for part, number in zip(node.parts, parts, strict=True):
        if not number.is_finite():
            return _overflows(part, values)
    is_vast = any(x.copy_abs() > 10**6 for x in parts)
    return is_vast and all(parts) and calculate(node, values).is_infinite()


def _is_exact(number: Number) -> bool:
    return isinstance(number, Fraction) or (isinstance(number, int) and number.bit_length() > 53)


def derivatives(plan: Plan, nodes: Nodes) -> dict[str, Number]:
    """By autodiff, each derivative that the plan has a line for. No `.grad` is changed."""
    if plan.objective is None:
        return {}
    unread = {plan.model.activations[z].name for z in plan.model.fused}  # the loss reads z, not ŷ
    lines = [line for line in plan.derivatives.values() if line.about not in unread]
    try:
        grads = sweeps.gradients(nodes[plan.objective], [nodes[line.about] for line in lines])
        grads = [float(grad) if _is_exact(grad) else grad for grad in grads]
    except OverflowError:  # where a float would have turned to inf, a fraction raises
        raise InputError(_TOO_LARGE) from None
    # The lines of one sample are derivatives of its own loss, not of its share of the mean.
    return {
        line.name: grad * plan.sign_of(line) * (plan.model.averaged if line.name.sample else 1)
        for line, grad in zip(lines, grads, strict=True)
    }
