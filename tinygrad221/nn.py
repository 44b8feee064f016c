"""Neurons, layers and networks, built from `Value`s."""

from __future__ import annotations

import importlib
import math
import os
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

from tinygrad221 import conventions
from tinygrad221.conventions import (
    ACTIVATIONS,
    LEAK,
    Cell,
    Outline,
    Unit,
    require_choice,
    require_pairing,
)
from tinygrad221.engine import Value, dot, zero_grad
from tinygrad221.errors import needs_extra
from tinygrad221.losses import activate, loss_of, softmax
from tinygrad221.maths import Number, if_at_most

# Weights start evenly spread between ± this, given a layer's inputs and neurons.
_SPREADS: dict[str, Callable[[int, int], float]] = {
    "uniform": lambda nin, nout: 1,
    "glorot": lambda nin, nout: math.sqrt(6 / (nin + nout)),
    "he": lambda nin, nout: math.sqrt(6 / nin),
}
# Where dropout gets its numbers between 0 and 1. It is off if there are none.
draws: ContextVar[Callable[[], Number] | None] = ContextVar("draws", default=random.random)


class _Replaceable:
    """A `property` that may be assigned over. In micrograd its name is free for users to take."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self.compute = compute

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else self.compute(instance)


class Module:
    """Anything with parameters. Subclasses override `parameters`."""

    def parameters(self) -> list[Value]:
        return []

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each parameter with its label or, lacking a label of its own, its position."""
        named: dict[str, Value] = {}
        for position, parameter in enumerate(self.parameters()):
            name = parameter.label or f"p{position}"
            named[f"{name}#{position}" if name in named else name] = parameter
        return list(named.items())

    def parameter_count(self) -> int:
        return len(self.parameters())

    def zero_grad(self) -> None:
        zero_grad(self.parameters())


class Neuron(Module):
    """activation(b + Σ w x). `nonlin` chooses between ReLU and linear, as in micrograd."""

    # For a subclass that does not call our `__init__`.
    nonlin, slope, _nonlinearity = True, LEAK, "relu"

    def __init__(
        self, nin: int, nonlin: bool = True, *, activation: str | None = None, slope: float = LEAK
    ) -> None:
        self.nonlin, self.slope = nonlin, slope
        if activation:
            self._use(activation)
        self.w = [Value(random.uniform(-1, 1)) for _ in range(nin)]
        self.b: Value | None = Value(0.0)

    def _use(self, activation: str) -> None:
        require_choice("activation", activation, ACTIVATIONS)
        self.nonlin = activation != "linear"
        self._nonlinearity = activation if self.nonlin else "relu"

    @property
    def _applied(self) -> str:
        """The activation that `Neuron.__call__` applies."""
        return self._nonlinearity if self.nonlin else "linear"

    @property
    def activation(self) -> Any:
        return vars(self).get("activation", self._applied)

    @activation.setter
    def activation(self, activation: Any) -> None:
        """A subclass that sets this applies it itself, as it has to in micrograd."""
        if type(self) is Neuron and activation in ACTIVATIONS:
            vars(self).pop("activation", None)
            self._use(activation)
        else:
            vars(self)["activation"] = activation

    def weighted_sum(self, x: Sequence[Number]) -> Value:
        if len(x) != len(self.w):
            raise ValueError(f"Expected {len(self.w)} inputs, got {len(x)}.")
        return dot(self.w, x, 0 if self.b is None else self.b)

    def __call__(self, x: Any) -> Value:
        z = self.weighted_sum(x if type(x) is list else as_values(x))
        return activate(self._nonlinearity, z, self.slope) if self.nonlin else z

    def parameters(self) -> list[Value]:
        return [*self.w] if self.b is None else [*self.w, self.b]

    def __repr__(self) -> str:
        kind = self._applied.title().replace("-", "").replace("Relu", "ReLU")
        return f"{kind}Neuron({len(self.w)})"


class Layer(Module):
    """Neurons that read the same inputs. Options other than `init` are those of `Neuron`."""

    def __init__(self, nin: int, nout: int, *, init: str = "uniform", **options: Any) -> None:
        if nin < 1 or nout < 1:
            raise ValueError(f"A layer needs inputs and neurons, not {nin} and {nout}.")
        require_choice("init", init, tuple(_SPREADS))
        self.neurons = [Neuron(nin, **options) for _ in range(nout)]
        spread = _SPREADS[init](nin, nout)
        for neuron in self.neurons if spread != 1 else ():
            neuron.w = [Value(spread * w._number) for w in neuron.w]

    @_Replaceable
    def activation(self) -> Any:
        return self.neurons[0].activation

    def __call__(self, x: Any) -> Any:
        """A list of outputs, or the bare `Value` if there is one neuron."""
        x = as_values(x)
        outputs = self.together([neuron(x) for neuron in self.neurons])
        return outputs[0] if len(outputs) == 1 else outputs

    def together(self, outputs: list[Value]) -> list[Value]:
        """The part of the activation that no neuron can do alone."""
        is_softmax = getattr(self.neurons[0], "_applied", "") == "softmax"
        return softmax(outputs) if is_softmax else outputs

    def parameters(self) -> list[Value]:
        return _distinct(p for neuron in self.neurons for p in neuron.parameters())

    def __repr__(self) -> str:
        return f"Layer of {self.neurons}"


class LayerTrace(NamedTuple):
    """A layer's weighted sums and activations in one forward pass."""

    z: list[Value]
    a: list[Value]


class MLP(Module):
    """Layers in a row: `MLP(2, [16, 16, 1])`. `output` is the last layer's activation."""

    def __init__(
        self,
        nin: int,
        nouts: Sequence[int],
        activation: str = "relu",
        output: str = "linear",
        *,
        slope: float = LEAK,
        init: str = "uniform",
    ) -> None:
        if len(nouts) == 0:
            raise ValueError("A network needs at least one layer.")
        activations = [activation] * (len(nouts) - 1) + [output]
        self.layers = [
            Layer(inputs, width, activation=name, slope=slope, init=init)
            for inputs, width, name in zip([nin, *nouts], nouts, activations, strict=False)
        ]
        self._name_parameters()

    @classmethod
    def from_weights(
        cls,
        weights: Sequence[Sequence[Sequence[Number]]],
        biases: Sequence[Any] | None = None,
        *,
        activation: str,
        output: str,
        slope: float = LEAK,
    ) -> Self:
        """Per layer: one row of weights per neuron; a list of biases, one to share, or None."""
        if len(weights) == 0 or any(len(rows) == 0 for rows in weights):
            raise ValueError("A network needs at least one layer, and a layer one neuron.")
        if biases is not None and len(biases) != len(weights):
            raise ValueError(f"Got biases for {len(biases)} layers, weights for {len(weights)}.")
        state = random.getstate()  # these weights are not drawn, so a seeded program is not moved
        net = cls(len(weights[0][0]), [len(w) for w in weights], activation, output, slope=slope)
        random.setstate(state)
        for index, (layer, rows) in enumerate(zip(net.layers, weights, strict=True)):
            _load(layer, f"Layer {index + 1}", rows, None if biases is None else biases[index])
        net._name_parameters()
        return net

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that the `train` command writes."""
        _model_files().save_network(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> MLP:
        """The network of a model file. It takes a table's own numbers, unscaled."""
        return _model_files().load_network(path)  # type: ignore[no-any-return]

    @_Replaceable
    def units(self) -> list[list[Unit]]:
        return [[cell.unit for cell in cells] for cells in cells_of(self)]

    def _name_parameters(self) -> None:
        for name, parameter, unit in wiring_of(self):
            vars(parameter).update(label=name, _unit=unit)  # by which pictures group a graph

    def __call__(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def trace(self, x: Any) -> list[LayerTrace]:
        """A forward pass that keeps each layer's z and activations.

        Where a subclass does the work, its z is out of sight, and its outputs stand for both.
        """
        traces, x = [], as_values(x)
        for layer in self.layers:
            if is_as_described(layer):
                sums = [neuron.weighted_sum(x) for neuron in layer.neurons]
                pairs = zip(layer.neurons, sums, strict=True)
                x = layer.together([activate(n._applied, z, n.slope) for n, z in pairs])
            else:
                sums = x = as_values(layer(x))
            traces.append(LayerTrace(sums, x))
        return traces

    def loss(self, x: Any, targets: Any = (), loss: str = "half-squared") -> Value:
        """One sample's loss, by any name that problem files use. The target may be a class."""
        last, (z, outputs) = self.layers[-1], self.trace(x)[-1]
        output = last.neurons[0]._applied if is_as_described(last) else "a __call__ of your own"
        require_pairing(loss, output, len(outputs))
        may_be_a_class = loss == "cross-entropy" or not isinstance(targets, Iterable)
        targets = as_list(targets)
        if may_be_a_class and len(targets) == 1 < len(outputs):
            targets = _one_hot(targets[0], len(outputs))
        return loss_of(loss, z, outputs, targets)

    def parameters(self) -> list[Value]:
        return _distinct(p for layer in self.layers for p in layer.parameters())

    def as_tables(self) -> list[dict[str, Any]]:
        """The `[[layers]]` of a problem file."""
        return [_table_of(layer) for layer in self.layers]

    def __repr__(self) -> str:
        return f"MLP of {self.layers}"


def dropout(values: Any, rate: float) -> Any:
    """Each value becomes 0 with the chance `rate`. The others grow, so that the mean stays."""
    if not 0 <= rate <= 1:
        raise ValueError(f"The rate of dropout is a chance from 0 to 1, not {rate}.")
    if isinstance(values, Iterable):
        return [dropout(x, rate) for x in values]
    if not rate or (draw := draws.get()) is None:
        return values
    return values * if_at_most(draw(), rate, 0, 1 / (1 - rate) if rate < 1 else 0)


def no_dropout() -> AbstractContextManager[None]:
    """Within `with no_dropout():` it changes nothing, as in `predict`."""
    return drawing_from(None)


@contextmanager
def drawing_from(source: Callable[[], Number] | None) -> Iterator[None]:
    token = draws.set(source)
    try:
        yield
    finally:
        draws.reset(token)


def cells_of(net: MLP) -> list[list[Cell]]:
    """Its neurons, by the names that problems and pictures use."""
    outlines = []
    for layer in net.layers:
        first, *others = layer.neurons
        is_shared = bool(others) and first.b is others[0].b
        offsets: Any = None if first.b is None else "shared" if is_shared else "own"
        outlines.append(Outline(len(layer.neurons), str(first.activation), offsets))
    return conventions.cells_of(len(net.layers[0].neurons[0].w), outlines)


def wiring_of(net: MLP) -> Iterator[tuple[str, Value, Unit | None]]:
    """Each parameter, with its name and its neuron. A shared bias has no neuron."""
    for layer, cells in zip(net.layers, cells_of(net), strict=True):
        for neuron, cell in zip(layer.neurons, cells, strict=True):
            yield from (
                (name, w, cell.unit) for name, w in zip(cell.weights, neuron.w, strict=True)
            )
            if cell.offset and neuron.b is not None:
                yield (
                    cell.offset,
                    neuron.b,
                    cell.unit if cell.offset.endswith(cell.unit.name) else None,
                )


def is_as_described(layer: Any) -> bool:
    """Whether its weights and activations say all that it does: no `__call__` is replaced."""
    return type(layer).__call__ is Layer.__call__ and all(
        kind.__call__ is Neuron.__call__ for kind in set(map(type, layer.neurons))
    )


def as_list(x: Any) -> list[Any]:
    """A sequence as a list, and one number as a list of one."""
    return list(x) if isinstance(x, Iterable) else [x]


def as_values(x: Any) -> list[Value]:
    """Inputs as nodes, which all the neurons of a layer then share."""
    return [item if isinstance(item, Value) else Value(item) for item in as_list(x)]


def _table_of(layer: Layer) -> dict[str, Any]:
    if not is_as_described(layer):
        raise TypeError(
            "The delta formulas do not know what a __call__ of your own does. Use gradcheck."
        )
    first = layer.neurons[0]
    biases = [bias.data for bias in dict.fromkeys(n.b for n in layer.neurons) if bias is not None]
    shared = len(biases) == 1 < len(layer.neurons)
    return {
        "activation": first._applied,
        "weights": [[weight.data for weight in neuron.w] for neuron in layer.neurons],
        "biases": biases[0] if shared else biases or None,
        "slope": first.slope if first._applied == "leaky-relu" else None,
    }


def _one_hot(target: Number, width: int) -> list[Number]:
    if target not in range(width):
        raise ValueError(
            f"One target for {width} outputs is a class from 0 to {width - 1}, not {target}."
        )
    return [int(k == target) for k in range(width)]


def _model_files() -> Any:
    """Loaded late, since files need the extra [train], and the networks here do not."""
    with needs_extra("train"):
        return importlib.import_module("tinygrad221.training.networks")


def _distinct(parameters: Iterable[Value]) -> list[Value]:
    return list(dict.fromkeys(parameters))  # a shared parameter must be updated only once


def _load(layer: Layer, where: str, rows: Sequence[Sequence[Number]], biases: Any) -> None:
    if biases is None:
        values: Sequence[Value | None] = [None] * len(rows)
    elif isinstance(biases, Iterable):
        values = [Value(bias) for bias in biases]
    else:
        values = [Value(biases)] * len(rows)
    if len(values) != len(rows):
        raise ValueError(f"{where} has {len(rows)} neurons but {len(values)} biases.")
    for neuron, row, bias in zip(layer.neurons, rows, values, strict=True):
        if len(row) != len(neuron.w):
            raise ValueError(f"{where} has {len(neuron.w)} inputs but a row of {len(row)} weights.")
        neuron.w, neuron.b = [Value(weight) for weight in row], bias
