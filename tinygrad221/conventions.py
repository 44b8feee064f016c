"""What the parts of a network are called, and which of them go together."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

Activation: TypeAlias = Literal["sigmoid", "tanh", "relu", "leaky-relu", "linear", "softmax"]
Loss: TypeAlias = Literal[
    "half-squared", "squared", "mean-squared", "absolute",
    "binary-cross-entropy", "cross-entropy", "output",
]  # fmt: skip
ACTIVATIONS: tuple[str, ...] = get_args(Activation)
LOSSES: tuple[str, ...] = get_args(Loss)
LEAK = 0.01


class Unit(NamedTuple):
    """One neuron: `h1`, `h2`, … across the hidden layers, then `o`, or `o1`, `o2`, …"""

    name: str
    layer: int  # from 1

    @property
    def is_output(self) -> bool:
        return self.name.startswith("o")

    @property
    def z(self) -> str:
        return f"z_{self.name}"

    @property
    def a(self) -> str:
        return f"y_hat{self.name[1:]}" if self.is_output else f"a_{self.name}"

    @property
    def delta(self) -> str:
        return f"delta_{self.name}"

    def weight_from(self, source: str) -> str:
        return f"{'v' if self.is_output else 'w'}_{source}{self.name}"


def numbered(stem: str, count: int) -> list[str]:
    """`o` for one, `o1`, `o2`, … for several."""
    return [stem] if count == 1 else [f"{stem}{k}" for k in range(1, count + 1)]


def input_names(count: int) -> list[str]:
    return [f"x{k}" for k in range(1, count + 1)]


def units_of(widths: Sequence[int]) -> list[list[Unit]]:
    """The units of each layer, given how many it has."""
    layers, hidden = [], 0
    for layer, width in enumerate(widths[:-1], 1):
        layers.append([Unit(f"h{hidden + k}", layer) for k in range(1, width + 1)])
        hidden += width
    return [*layers, [Unit(name, len(widths)) for name in numbered("o", widths[-1])]]


def require_choice(what: str, name: str, choices: Sequence[str]) -> None:
    if name not in choices:
        raise ValueError(f"Unknown {what} {name!r}: choose from {', '.join(choices)}.")


def require_pairing(loss: str, output: str, width: int) -> None:
    """Refuse a loss that makes no sense for this output layer."""
    require_choice("loss", loss, LOSSES)
    if loss == "cross-entropy" and (output != "softmax" or width < 2):
        needs = "a softmax over two or more outputs"
    elif loss == "binary-cross-entropy" and output != "sigmoid":
        needs = "a sigmoid output"
    elif loss == "output" and width != 1:
        needs = "exactly one output"
    else:
        return
    raise ValueError(f"The loss {loss!r} needs {needs}, but the last layer is {width} × {output}.")
