"""Each loss and its derivative, as a textbook writes them."""

from collections.abc import Sequence
from typing import NamedTuple

from tinygrad221.textbook.formulas.expressions import ONE, Expression, call, total
from tinygrad221.textbook.witness.model import Formulas


class Output(NamedTuple):
    z: Expression
    y_hat: Expression
    y: Expression


def loss_formulas(loss: str, outputs: Sequence[Output]) -> Formulas:
    """A cross-entropy's spare is the same from z, which ŷ = 0 or 1 cannot break."""
    match loss:
        case "output":
            return outputs[0].y_hat, None
        case "absolute":
            return total(call("abs", y_hat - y) for _, y_hat, y in outputs), None
        case "cross-entropy":
            return (
                -total(y * call("ln", y_hat) for _, y_hat, y in outputs),
                total(y * (call("ln", _exp_sum(outputs)) - z) for z, _, y in outputs),
            )
        case "binary-cross-entropy":
            return (
                -total(y * call("ln", p) + (1 - y) * call("ln", 1 - p) for _, p, y in outputs),
                total(
                    y * call("softplus", -z) + (1 - y) * call("softplus", z) for z, _, y in outputs
                ),
            )
    squares = total((y_hat - y) ** 2 for _, y_hat, y in outputs)
    return squares / {"half-squared": 2, "squared": 1, "mean-squared": len(outputs)}[loss], None


def loss_slopes(loss: str, outputs: Sequence[Output]) -> list[Formulas]:
    """dL/dy_hat for each output."""
    return [_slope(loss, output, outputs) for output in outputs]


def _slope(loss: str, output: Output, outputs: Sequence[Output]) -> Formulas:
    z, y_hat, y = output
    match loss:
        case "output":
            return ONE, None
        case "absolute":
            return call("sign", y_hat - y), None
        case "cross-entropy":
            return -(y / y_hat), -(y * _exp_sum(outputs) / call("exp", z))
        case "binary-cross-entropy":
            return (
                (1 - y) / (1 - y_hat) - y / y_hat,
                (1 - y) / call("sigmoid", -z) - y / call("sigmoid", z),
            )
        case "half-squared":
            return y_hat - y, None
    return 2 * (y_hat - y) / {"squared": 1, "mean-squared": len(outputs)}[loss], None


def _exp_sum(outputs: Sequence[Output]) -> Expression:
    return total(call("exp", output.z) for output in outputs)
