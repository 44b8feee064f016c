"""What the parts of a network are called, and which of them go together."""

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


class Cell(NamedTuple):
    """One neuron, with the names of all that it reads."""

    unit: Unit
    activation: str
    weights: tuple[str, ...]
    sources: tuple[str, ...]  # what each weight multiplies: x1, or a_h1
    offset: str | None  # b_h1, b_1 or theta_h1
    subtracted: bool  # the offset is a threshold, not a bias


class Outline(NamedTuple):
    """All that a layer's names depend on."""

    width: int
    activation: str
    offsets: Literal["own", "shared"] | None
    subtracted: bool = False


def numbered(stem: str, count: int) -> list[str]:
    """`o` for one, `o1`, `o2`, … for several."""
    return [stem] if count == 1 else [f"{stem}{k}" for k in range(1, count + 1)]


def input_names(count: int) -> list[str]:
    return [f"x{k}" for k in range(1, count + 1)]


def cells_of(inputs: int, layers: Sequence[Outline]) -> list[list[Cell]]:
    """The neurons of a network, layer by layer, whether it is an `MLP` or a problem."""
    cells, hidden = [], 0
    origins = sources = tuple(input_names(inputs))
    for number, (width, activation, offsets, subtracted) in enumerate(layers, 1):
        names = [f"h{hidden + k}" for k in range(1, width + 1)]
        units = [
            Unit(x, number) for x in (numbered("o", width) if number == len(layers) else names)
        ]
        layer = []
        for unit in units:
            weights = tuple(f"{'v' if unit.is_output else 'w'}_{x}{unit.name}" for x in origins)
            owner = number if offsets == "shared" else unit.name
            offset = offsets and f"{'theta' if subtracted else 'b'}_{owner}"
            layer.append(Cell(unit, activation, weights, sources, offset, subtracted))
        cells.append(layer)
        origins, sources = tuple(x.name for x in units), tuple(x.a for x in units)
        hidden += width
    return cells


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
