"""What `fit` minimises: one row's loss as a graph, and the numbers to run through it."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad221 import maths
from tinygrad221.compiler.circuits import Circuit
from tinygrad221.compiler.holders import Attribute, Location
from tinygrad221.compiler.memory import Addresses, Floats
from tinygrad221.compiler.noise import drawing_by, uniform
from tinygrad221.compiler.tracing import trace
from tinygrad221.conventions import LOSSES, OUTPUT_FOR, require_choice
from tinygrad221.derivatives.trees import flatten
from tinygrad221.engine import Value, dot
from tinygrad221.errors import InputError
from tinygrad221.nn import MLP, Layer, Neuron, as_values, is_as_described
from tinygrad221.optim import SGD, Adam, Optimizer
from tinygrad221.training.outputs import Outputs
from tinygrad221.training.rows import groups_of, packed, require_finite, run_in_python, traces


class Task(NamedTuple):
    circuit: Circuit  # from a row of X, of y, and the key by which dropout draws, to the loss
    tables: tuple[Floats, Floats]
    size: int
    try_row: Callable[[int, int], Value]  # computes a row's loss in Python, given the epoch's key


def trace_loss(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    loss: str | Callable[[Any, Any], Any],
    optimizer: Optimizer,
    is_validation: bool = False,
) -> Task:
    """Run the model and the loss on a row of each shape."""
    if not callable(loss):
        require_choice("loss", loss, LOSSES)
    x_name, y_name = ("validation X", "validation y") if is_validation else ("X", "y")
    tables = {x_name: X} if y is None and loss == "output" else {x_name: X, y_name: y}
    groups = groups_of(tables)
    require_finite(groups, tables)
    for group in groups if y_name not in tables else ():
        group.arrays.append(np.zeros(len(group.rows)))
    _require_steady_updates(optimizer)
    circuit, key, trained = Circuit(), Value(0.0), set(optimizer.parameters)

    are_logits = False

    def row_loss(x: Any, target: Any) -> Value:
        if callable(loss):
            return _one_number(loss(model(x), target))
        return read_outputs(model(x), flatten(x), given).loss(loss)(flatten(target))

    def read_outputs(result: Any, inputs: list[Value], given: set[Value]) -> Outputs:
        return Outputs(
            as_values(result), inputs, given, trained, _ends_in_our_layer(model), are_logits
        )

    dropping = None if is_validation else key
    traced = drawing_by(dropping, row_loss if callable(loss) else model)
    roots, count = ([model, loss], 2) if callable(loss) else ([model], 1)
    found = list(traces(traced, groups, count, roots, lambda: _moved_by(optimizer), x_name))
    if not callable(loss) and groups[1:]:  # one reading for all lengths: that of the longest
        k = max(range(len(groups)), key=lambda k: groups[k].arrays[0][0].size)
        run, captures, *_ = found[k]
        are_logits = read_outputs(run.result, run.inputs, captures.values).give_logits(loss)
    for group, (run, captures, _, risks, _) in zip(groups, found, strict=True):
        given, width = captures.values, group.arrays[0][0].size
        inputs, targets, total = run.inputs[:width], run.inputs[width:], run.result
        if not callable(loss):
            outputs = read_outputs(run.result, inputs, given)
            loss_for = outputs.loss(loss)
            group.arrays[1] = _targets(
                loss, group.arrays[1], len(outputs.nodes), group.rows, y_name
            )
            targets = as_values(flatten(group.arrays[1][0]))
            total = loss_for(targets)
        if risks:  # make the loss NaN if one is not finite
            total = maths.if_at_most(dot(risks, [0] * len(risks)), 0, total, math.nan)
        circuit.add([total], [inputs, targets, [key]], given | trained)

    def try_row(row: int, first_key: int) -> Value:
        key.data = first_key + row
        return run_in_python(drawing_by(dropping, row_loss), groups, row, x_name)  # type: ignore[no-any-return]

    size = sum(len(group.rows) for group in groups)
    return Task(circuit, (packed(groups, 0), packed(groups, 1)), size, try_row)


def has_dropout(circuit: Circuit) -> bool:
    return uniform.rule in circuit.names


def _ends_in_our_layer(model: object) -> bool:
    last = model.layers[-1] if type(model) is MLP else model
    return type(last) is Neuron or (type(last) is Layer and is_as_described(last))


def _one_number(result: Any) -> Value:
    total, *others = as_values(result)
    if others:
        raise TypeError(f"The loss must be one number, not {len(others) + 1}.")
    return total


def _moved_by(optimizer: Optimizer) -> Iterator[tuple[Location, Any]]:
    """What a loop in Python would change between rows, besides the weights."""
    for name in "steps", "state":
        yield Location(vars(optimizer), name), getattr(optimizer, name)
    grad = Attribute("grad")
    for parameter in optimizer.parameters:
        yield Location(parameter, grad), parameter.grad


def _require_steady_updates(optimizer: Optimizer) -> None:
    """A user's own optimiser is compiled too, so it may neither draw nor keep state elsewhere."""
    if type(optimizer) in (SGD, Adam):
        return
    twin = copy.copy(optimizer)

    def update(step: Value, grad: Value, state: list[Value]) -> Any:
        return twin.update(twin.rates(step), grad, *state)

    arguments = optimizer.steps + 1, 1.0, optimizer.state[0]
    trace(update, arguments, [twin], moving=_moved_by(twin))


def _targets(loss: str, y: Floats, width: int, rows: Addresses, name: str) -> Floats:
    """One target for each output. A single number for several outputs is a class, from 0."""

    def require(fine: Any, wanted: str) -> None:
        if not fine.all():
            k = np.argwhere(~fine)[0][0]
            raise InputError(f"{name}[{rows[k]}] is {y[k].tolist()}, which is not {wanted}.")

    if y[0].size == 1 and width > 1:
        classes = y.reshape(-1, 1)
        require(np.isin(classes, range(width)), f"a class from 0 to {width - 1}")
        return np.asarray(classes == np.arange(width), dtype=float)
    if loss in OUTPUT_FOR:
        require((y >= 0) & (y <= 1), f"a target from 0 to 1, as {loss} needs")
    return y
