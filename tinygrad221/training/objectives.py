"""What `fit` minimises: one row's loss as a graph, and the numbers to run through it."""

import copy
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tinygrad221 import maths
from tinygrad221.compiler.holders import Attribute, Location
from tinygrad221.compiler.memory import Floats
from tinygrad221.compiler.tracing import trace
from tinygrad221.conventions import LOSSES, OUTPUT_FOR, require_choice
from tinygrad221.derivatives.trees import flatten
from tinygrad221.engine import Value, dot
from tinygrad221.errors import InputError
from tinygrad221.nn import MLP, Layer, Neuron, as_values, is_as_described
from tinygrad221.optim import SGD, Adam, Optimizer
from tinygrad221.training.outputs import Outputs
from tinygrad221.training.rows import (
    as_array,
    examples,
    require_floats_to_do,
    row_of,
    run_in_python,
)


class Objective(NamedTuple):
    loss: Value
    inputs: list[Value]
    targets: list[Value]
    given: set[Value]  # nodes that were there before


class Task(NamedTuple):
    objective: Objective
    X: Floats
    y: Floats
    try_row: Callable[[int], Value]  # computes one row's loss in Python


def trace_loss(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    loss: str | Callable[[Any, Any], Any],
    optimizer: Optimizer,
) -> Task:
    """Run the model and the loss on the first row. Also gives X and y as tables."""
    if not callable(loss):
        require_choice("loss", loss, LOSSES)
    rows = as_array(X, "X")
    targets = np.zeros(len(rows)) if y is None and loss == "output" else as_array(y, "y")
    if len(rows) != len(targets):
        raise InputError(f"X has {len(rows)} rows but y has {len(targets)}.")
    _require_steady_updates(optimizer)
    moving = _moved_by(optimizer)
    if callable(loss):

        def row_loss(x: Any, target: Any) -> Value:
            return _one_number(loss(model(x), target))

        first = row_of([rows, targets], 0)
        run, captures, _ = trace(row_loss, first, [model, loss], examples(X, y), moving)
        require_floats_to_do(row_loss, run, X, y)
        inputs, nodes = run.inputs[: rows[0].size], run.inputs[rows[0].size :]
        total = run.result
    else:
        run, captures, _ = trace(model, row_of([rows], 0), [model], examples(X), moving)
        require_floats_to_do(model, run, X)
        inputs, trained = run.inputs, set(optimizer.parameters)
        is_stated = _ends_in_our_layer(model)
        outputs = Outputs(as_values(run.result), inputs, captures.values, trained, is_stated)
        loss_for = outputs.loss(loss)
        targets = _targets(loss, targets, len(outputs.nodes))
        nodes = as_values(flatten(targets[0]))
        total = loss_for(nodes)

        def row_loss(x: Any, target: Any) -> Value:
            again = outputs._replace(nodes=as_values(model(x)), inputs=flatten(x))
            return again.loss(loss)(flatten(target))

    if risks := run.unused_risks(captures.values):  # make the loss NaN if one is not finite
        total = maths.if_at_most(dot(risks, [0] * len(risks)), 0, total, math.nan)
    objective = Objective(total, inputs, nodes, captures.values.union(optimizer.parameters))
    try_row = functools.partial(run_in_python, row_loss, [rows, targets])
    return Task(objective, rows.reshape(len(rows), -1), targets.reshape(len(rows), -1), try_row)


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


def _targets(loss: str, y: Floats, width: int) -> Floats:
    """One target for each output. A single number for several outputs is a class, from 0."""
    if y[0].size == 1 and width > 1:
        classes = y.reshape(-1, 1)
        _require(np.isin(classes, range(width)), y, f"a class from 0 to {width - 1}")
        return np.asarray(classes == np.arange(width), dtype=float)
    if loss in OUTPUT_FOR:
        _require((y >= 0) & (y <= 1), y, f"a target from 0 to 1, as {loss} needs")
    return y


def _require(fine: Any, y: Floats, wanted: str) -> None:
    if not fine.all():
        row = np.argwhere(~fine)[0][0]
        raise InputError(f"y[{row}] is {y[row].tolist()}, which is not {wanted}.")
