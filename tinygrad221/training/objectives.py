"""What `fit` minimises: one row's loss as a graph, and the numbers to run through it."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad221 import graph, rules
from tinygrad221.compiler.functions import recording
from tinygrad221.compiler.memory import Floats
from tinygrad221.conventions import LOSSES, require_choice, require_pairing
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.losses import loss_of
from tinygrad221.nn import as_values
from tinygrad221.training.tiles import as_array, columns_of

_LINEAR = (None, rules.dot, rules.add, rules.subtract, rules.multiply, rules.negate)
_READS = {"cross-entropy": "softmax", "binary-cross-entropy": "sigmoid"}


class Objective(NamedTuple):
    loss: Value
    inputs: list[Value]
    targets: list[Value]
    given: set[Value]  # nodes that were there before


def trace_loss(
    model: Callable[[Any], Any], X: Any, y: Any, loss: str | Callable[[Any, Any], Any]
) -> tuple[Objective, Floats, Floats]:
    """Run the model and the loss once, on the first row. Also gives X and y as tables."""
    if not callable(loss):
        require_choice("loss", loss, LOSSES)
    X = as_array(X, "X")
    y = np.zeros(len(X)) if y is None and loss == "output" else as_array(y, "y")
    if len(X) != len(y):
        raise InputError(f"X has {len(X)} rows but y has {len(y)}.")
    inputs = columns_of(X)
    with recording(model, loss) as existing:
        output = model(inputs.first_row)
        if callable(loss):
            targets = columns_of(y)
            total, *others = as_values(loss(output, targets.first_row))
            if others:
                raise TypeError(f"The loss must be one number, not {len(others) + 1}.")
        else:
            outputs = as_values(output)
            logits = _logits(loss, outputs)
            targets = columns_of(_targets(loss, y, len(outputs)))
            total = loss_of(loss, logits, outputs, targets.nodes)
    return Objective(total, inputs.nodes, targets.nodes, existing), inputs.table, targets.table


def _targets(loss: str, y: Floats, width: int) -> Floats:
    """One target for each output. A single number for several outputs is a class, from 0."""
    if y[0].size == 1 and width > 1:
        classes = y.reshape(-1, 1)
        _require(np.isin(classes, range(width)), y, f"a class from 0 to {width - 1}")
        return np.asarray(classes == np.arange(width), dtype=float)
    if loss in _READS:
        _require((y >= 0) & (y <= 1), y, f"a target from 0 to 1, as {loss} needs")
    return y


def _require(fine: Any, y: Floats, wanted: str) -> None:
    if not fine.all():
        row = np.argwhere(~fine)[0][0]
        raise InputError(f"y[{row}] is {y[row].tolist()}, which is not {wanted}.")


def _logits(loss: str, outputs: list[Value]) -> list[Value]:
    """What went into the last activation. It is read from the graph, so any model will do."""
    activation, logits = _last_activation(outputs)
    if activation == "linear" and (outputs[1:] or loss != "cross-entropy"):
        activation = _READS.get(loss, activation)  # the outputs are the logits
    require_pairing(loss, activation, len(outputs))
    return logits


def _last_activation(outputs: list[Value]) -> tuple[str, list[Value]]:
    if logits := _operands(rules.sigmoid, outputs):
        return "sigmoid", logits
    exps = _operands(rules.divide, outputs) or _operands(rules.multiply, outputs)
    if (shifted := _operands(rules.exp, exps)) and math.isclose(sum(y._number for y in outputs), 1):
        is_shifted = _operands(rules.shift, _operands(rules.subtract, shifted, position=1))
        return "softmax", _operands(rules.subtract, shifted) if is_shifted else shifted
    curved = itertools.filterfalse(_is_linear, outputs)
    return next((node._op for node in curved), "linear"), outputs


def _is_linear(node: Value) -> bool:
    rule = node._operation.rule
    return rule in _LINEAR or (
        rule is rules.divide and not isinstance(graph.operands(node)[1], Value)
    )


def _operands(rule: rules.Rule, nodes: Sequence[Value], position: int = 0) -> list[Value]:
    """One operand of each node, if `rule` made them all. Otherwise nothing."""
    if any(node._operation.rule is not rule for node in nodes):
        return []
    return as_values([graph.operands(node)[position] for node in nodes])
