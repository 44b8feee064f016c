"""Activations and losses, built from nodes, so that autodiff finds their derivatives."""

import functools
import operator
from collections.abc import Iterable, Sequence

from tinygrad221 import maths, rules
from tinygrad221.conventions import LEAK, LOSSES, require_choice
from tinygrad221.engine import Operation, Value, dot, record
from tinygrad221.maths import Number, is_finite, is_symbolic
from tinygrad221.recording import fast
from tinygrad221.recording.guards import compiling

_SHIFT = Operation("shift", rules.shift)
_LOG_OF_SUM = Operation("log_of_sum", maths.log_of_sum.rule)
# log × target. A class that is not the target costs nothing, even if its probability is 0.
_weighed = fast.binary(functools.partial(record, Operation("*", maths.quiet_product.rule)))


def total(terms: Iterable[Value]) -> Value:
    """`sum`, without the node that adds the first term to 0."""
    return functools.reduce(operator.add, terms)


def activate(activation: str, z: Value, slope: Number = LEAK) -> Value:
    """One neuron's activation. Softmax needs the whole layer, so it leaves z as it is."""
    if activation in ("linear", "softmax"):
        return z
    a: Value = z.leaky_relu(slope) if activation == "leaky-relu" else getattr(z, activation)()
    return a


def _shifted(logits: Sequence[Value]) -> list[Value]:
    """Logits less the largest: the same probabilities, and no exp can overflow."""
    largest = record(_SHIFT, *logits)
    if is_symbolic(largest._number):  # a formula neither overflows nor rounds
        largest = Value(0)
    return [z - largest for z in logits]


def softmax(logits: Sequence[Value]) -> list[Value]:
    exps = [z.exp() for z in _shifted(logits)]
    denominator = total(exps)
    return [e / denominator for e in exps]


def log_softmax(logits: Sequence[Value]) -> list[Value]:
    shifted = _shifted(logits)
    log_denominator = record(_LOG_OF_SUM, *[z.exp() for z in shifted])
    return [z - log_denominator for z in shifted]


def _are_finite(values: Iterable[Value]) -> bool:
    """Then there is no 0 × inf to avoid. Compiled code cannot know that beforehand."""
    return not compiling.get() and is_finite(sum([x._number for x in values]))


def loss_of(
    loss: str, logits: Sequence[Value], outputs: Sequence[Value], targets: Sequence[Number]
) -> Value:
    """One sample's loss. Cross-entropies read the logits, which stay exact where ŷ is 0 or 1."""
    require_choice("loss", loss, LOSSES)
    if loss == "output":
        return outputs[0]
    if len(targets) != len(outputs):
        raise ValueError(f"Got {len(targets)} targets for {len(outputs)} outputs.")
    if loss == "cross-entropy":
        logs = log_softmax(logits)
        if _are_finite(logs):
            return 0 - dot(logs, targets)  # where `-` alone would give -0.0
        return dot(list(map(_weighed, logs, targets)), [-1] * len(logs))
    if loss == "binary-cross-entropy":
        pairs = zip(logits, targets, strict=True)
        times = operator.mul if _are_finite(logits) else _weighed
        return total(times((-z).softplus(), y) + times(z.softplus(), 1 - y) for z, y in pairs)
    errors = [y_hat - y for y_hat, y in zip(outputs, targets, strict=True)]
    if loss == "absolute":
        return total(map(abs, errors))
    squares = total(error**2 for error in errors)
    divisor = {"half-squared": 2, "squared": 1, "mean-squared": len(errors)}[loss]
    return squares if divisor == 1 else squares / divisor
