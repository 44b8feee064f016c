"""What the parts of a network are called, and which of them go together."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

from tinygrad221.errors import InputError

Activation: TypeAlias = Literal["sigmoid", "tanh", "relu", "leaky-relu", "linear", "softmax"]
Loss: TypeAlias = Literal[
    "half-squared", "squared", "mean-squared", "absolute",
    "binary-cross-entropy", "cross-entropy", "output",
]  # fmt: skip
ACTIVATIONS: tuple[str, ...] = get_args(Activation)
LOSSES: tuple[str, ...] = get_args(Loss)
LEAK = 0.01
# These losses read probabilities, so each needs its own last layer. The others suit any.
OUTPUT_FOR = {"binary-cross-entropy": "sigmoid", "cross-entropy": "softmax"}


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


class Name(NamedTuple):
    """The parts of a quantity's name: `dL/dw_x1h1`, `change_b_o`, `z_o_new[2]`."""

    stem: str
    of: str = ""  # it is the derivative of this, toward `stem`
    change: str = ""  # "change_", or "last_change_" for that of the step before
    new: str = ""  # "_new"
    mark: str = ""  # "[2]"

    @classmethod
    def parse(cls, name: str) -> "Name":
        pattern = r"(?:d(\w+)/d|((?:last_)?change_))?(.+?)(_new)?(\[\d+\])?"
        of, change, stem, new, mark = re.findall(f"^{pattern}$", name)[0]
        return cls(stem, of, change, new, mark)

    def __str__(self) -> str:
        return f"{f'd{self.of}/d' if self.of else self.change}{self.stem}{self.new}{self.mark}"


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
        raise InputError(f"Unknown {what} {name!r}: choose from {', '.join(choices)}.")


def require_pairing(loss: str, output: str, width: int) -> None:
    """Refuse a loss that makes no sense for this output layer."""
    require_choice("loss", loss, LOSSES)
    wanted = OUTPUT_FOR.get(loss)
    if wanted == "softmax" and (output != wanted or width < 2):
        needs = "a softmax over two or more outputs"
    elif wanted and output != wanted:
        needs = f"a {wanted} output"
    elif loss == "output" and width != 1:
        needs = "exactly one output"
    else:
        return
    raise InputError(f"The loss {loss!r} needs {needs}, but the last layer is {width} × {output}.")
