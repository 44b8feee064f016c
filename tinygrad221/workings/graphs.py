"""One step of a problem as a graph of `Value`s, whose nodes bear the names of the lines."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from tinygrad221.derivatives import sweeps
from tinygrad221.engine import Value, dot
from tinygrad221.errors import InputError
from tinygrad221.losses import activate, loss_of, softmax, total
from tinygrad221.maths import Number
from tinygrad221.nn import MLP, LayerTrace, mark_parameter
from tinygrad221.text.numerals import show_given
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import Expression, Ref
from tinygrad221.textbook.formulas.printing import plain
from tinygrad221.textbook.problems.networks import Cell, Network
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.witness import Plan
from tinygrad221.workings.arithmetic import ON_VALUES, exactly, kept_short

Nodes = dict[str, Value]
_TOO_LARGE = "A number on the way is too large for a float, whose limit is about 1.8e308."


def record_step(
    plan: Plan, values: Mapping[str, Decimal], *, expanded: bool = False, net: MLP | None = None
) -> Nodes:
    """The givens and the forward pass, by name. `values` are the witness's for that step.

    `expanded` gives each multiplication and addition of a weighted sum its own node.
    `net` is a user's own network, which then does the forward pass.
    """
    for name in [*plan.problem.model.start, *(line.name for line in plan.phases("forward"))]:
        if not math.isfinite(values[name]):
            raise InputError(f"{plan.problem.shown(name)} is {_trouble(plan, name, values)}.")
    # A float may land just beside a kink that the decimals hit exactly. Fractions hit it too.
    exact = bool(plan.kinks(values))
    convert: Callable[[Decimal], Number] = exactly if exact else float
    model = plan.problem.model
    try:
        if isinstance(model, Program):
            return _record_program(model, values, convert)
        return record_network(model, values, convert, expanded=expanded, net=None if exact else net)
    except OverflowError:
        raise InputError(_TOO_LARGE) from None
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"{error}.") from None


def _trouble(plan: Plan, name: str, values: Mapping[str, Decimal]) -> str:
    line = next((line for line in plan.lines if line.name == name), None)
    if line is None:
        return "too large for a float" if values[name].is_finite() else "undefined"
    too_large = values[name].is_finite() or _overflows(line.formula, values)
    numbers = plain(line.formula, lambda name: show_given(values[name]))[:200]
    return f"{'too large for a float' if too_large else 'undefined'}: it is {numbers}"


def _overflows(node: Expression, values: Mapping[str, Decimal]) -> bool:
    """Of a formula that is not finite. An infinity that comes from a 0, as in 1/0, is a pole."""
    parts = [calculate(part, values) for part in node.parts]
    for part, number in zip(node.parts, parts, strict=True):
        if not number.is_finite():
            return _overflows(part, values)
    return all(parts) and calculate(node, values).is_infinite()


def derivatives(plan: Plan, nodes: Nodes) -> dict[str, Number]:
    """By autodiff, each derivative that the plan has a line for. No `.grad` is changed."""
    model = plan.problem.model
    lines = plan.phases("backward", "gradient")
    if isinstance(model, Network) and model.is_fused(model.cells[-1][0]):
        outputs = {cell.unit.a + mark for cell in model.cells[-1] for mark in model.marks}
        lines = [line for line in lines if line.about not in outputs]  # the loss reads z, not ŷ
    if plan.objective is None:
        return {}
    try:
        grads = sweeps.gradients(nodes[plan.objective], [nodes[line.about] for line in lines])
        grads = [float(grad) if isinstance(grad, Fraction) else grad for grad in grads]
    except OverflowError:  # where a float would have turned to inf, a fraction raises
        raise InputError(_TOO_LARGE) from None
    # The lines of one sample are derivatives of its own loss, not of its share of the mean.
    samples = len(model.marks) if isinstance(model, Network) and model.batch == "mean" else 1
    return {
        line.name: grad * plan.sign_of(line) * (samples if line.mark else 1)
        for line, grad in zip(lines, grads, strict=True)
    }


def record_network(
    network: Network,
    givens: Mapping[str, Any],
    convert: Callable[[Any], Number],
    *,
    expanded: bool = False,
    net: MLP | None = None,
    on_sum: Callable[[Value, str], None] = lambda z, name: None,
) -> Nodes:
    """`record_step` for a network, in whatever numbers `convert` makes of the givens.

    `on_sum` sees each weighted sum before its activation does.
    """
    samples = [
        x + mark for mark in network.marks for x in network.input_names + network.target_names
    ]
    nodes = {name: Value(convert(givens[name]), label=name) for name in [*network.start, *samples]}
    if net:
        _adopt(nodes, network, net)
    else:
        _mark(nodes, network)

    def forward(x: list[Value], mark: str) -> Iterator[LayerTrace]:
        for cells in network.cells:
            sums = [_weighted_sum(cell, nodes, x, expanded) for cell in cells]
            for cell, z in zip(cells, sums, strict=True):
                on_sum(z, cell.unit.z + mark)
            x = [activate(cells[0].activation, z, convert(cells[0].slope)) for z in sums]
            x = softmax(x) if cells[0].activation == "softmax" else x
            yield LayerTrace(sums, x)

    for mark in network.marks:
        x = [nodes[name + mark] for name in network.input_names]
        traces = net.trace(x) if net else list(forward(x, mark))
        for cells, trace in zip(network.cells, traces, strict=True):
            for cell, z, a in zip(cells, *trace, strict=True):
                _name(nodes, cell.unit.z + mark, z)
                _name(nodes, cell.unit.a + mark, a)
        if network.loss:
            targets = [nodes[name + mark] for name in network.target_names]
            _name(nodes, f"L{mark}", loss_of(network.loss, *traces[-1], targets))
    if network.loss and len(network.marks) > 1:
        loss = total(nodes[f"L{mark}"] for mark in network.marks)
        _name(nodes, "L", loss / len(network.marks) if network.batch == "mean" else loss)
    return nodes


def _name(nodes: Nodes, name: str, node: Value) -> None:
    nodes[name] = node
    node.label = node.label or name  # a linear neuron's z and activation are one node


def _mark(nodes: Nodes, network: Network) -> None:
    for layer, cells in zip(network.layers, network.cells, strict=True):
        for cell in cells:
            for name in cell.weights:
                mark_parameter(nodes[name], name, cell.unit)
            if cell.offset and network.train_biases:
                own = isinstance(layer.offsets, tuple)
                mark_parameter(nodes[cell.offset], cell.offset, cell.unit if own else None)


def _adopt(nodes: Nodes, network: Network, net: MLP) -> None:
    for cells, layer in zip(network.cells, net.layers, strict=True):
        for cell, neuron in zip(cells, layer.neurons, strict=True):
            nodes.update(zip(cell.weights, neuron.w, strict=True))
            if cell.offset and neuron.b is not None:
                nodes[cell.offset] = neuron.b


def _weighted_sum(cell: Cell, nodes: Nodes, x: list[Value], expanded: bool) -> Value:
    weights = [nodes[name] for name in cell.weights]
    if cell.offset and not (expanded or cell.subtracted):
        return dot(weights, x, nodes[cell.offset])
    z = total(map(operator.mul, weights, x)) if expanded else dot(weights, x)
    if cell.offset:
        return z - nodes[cell.offset] if cell.subtracted else z + nodes[cell.offset]
    return z


def _record_program(
    program: Program, givens: Mapping[str, Decimal], convert: Callable[[Decimal], Number]
) -> Nodes:
    nodes = {name: Value(convert(givens[name]), label=name) for name in program.start}
    for name in program.trained:
        mark_parameter(nodes[name], name, None)
    arithmetic = {**ON_VALUES, "constant": convert}
    for name, formula in program.assignments.items():
        node = formula.evaluate(nodes, arithmetic)
        if not isinstance(node, Value):
            node = Value(node)
        elif isinstance(formula, Ref):  # a copy has a derivative of its own
            node = node * 1
        _name(nodes, name, kept_short(node))
    return nodes
