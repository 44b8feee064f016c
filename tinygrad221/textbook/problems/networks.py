"""The network of a problem: its keys, read and checked against each other."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from tinygrad221 import conventions
from tinygrad221.conventions import ACTIVATIONS, LEAK, LOSSES, OUTPUT_FOR, Cell, Outline
from tinygrad221.text.numerals import to_decimal
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.formulas.elements import MAX_SOFTMAX
from tinygrad221.textbook.formulas.expressions import Expression
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import reading
from tinygrad221.textbook.problems.reading import Keys, choice, choice_or_formula

KEYS = [
    "inputs", "targets", "loss", "l2", "batch", "weight_rows", "train_biases", "delta_sign",
    "input_gradients", "layers",
]  # fmt: skip
L2 = "lambda"  # its symbol
NAMED_ACTIVATIONS = [*ACTIVATIONS, "bipolar-sigmoid"]
_LAYER_KEYS = ["activation", "weights", "biases", "thresholds", "slope"]
_SIGNS = {"y_hat - y": 1, "y - y_hat": -1}
MAX_LAYERS = 200
Rows: TypeAlias = tuple[tuple[Decimal, ...], ...]


class Layer(NamedTuple):
    activation: str
    weights: Rows  # one row per neuron, however the file has them
    offsets: tuple[Decimal, ...] | Decimal | None  # one each, one for all, or none
    subtracted: bool  # the offsets are thresholds, not biases
    slope: Decimal
    formula: Expression | None  # of z, if the activation is written out

    @property
    def outline(self) -> Outline:
        offsets: Any = "own" if isinstance(self.offsets, tuple) else "shared"
        kept = None if self.offsets is None else offsets
        return Outline(len(self.weights), self.activation, kept, self.subtracted)


@dataclass(frozen=True)
class Network:
    layers: tuple[Layer, ...]
    inputs: Rows  # one row per sample
    targets: Rows
    loss: str | None
    loss_formula: Expression | None  # of y_hat and y, if the loss is written out
    l2: Decimal
    input_gradients: bool
    batch: str
    weight_rows: str
    train_biases: bool
    delta_sign: int  # -1 where a delta is minus the derivative

    @property
    def shape(self) -> list[int]:
        return [len(self.inputs[0]), *(len(layer.weights) for layer in self.layers)]

    @property
    def input_names(self) -> list[str]:
        return conventions.input_names(self.shape[0])

    @property
    def target_names(self) -> list[str]:
        return conventions.numbered("y", self.shape[-1]) if self.targets else []

    @cached_property
    def cells(self) -> list[list[Cell]]:
        return conventions.cells_of(self.shape[0], [layer.outline for layer in self.layers])

    @cached_property
    def start(self) -> dict[Name, Decimal]:
        """Every weight, bias and threshold before the first step."""
        values: dict[Name, Decimal] = {}
        for layer, cells in zip(self.layers, self.cells, strict=True):
            for index, cell in enumerate(cells):
                values.update(zip(map(Name, cell.weights), layer.weights[index], strict=True))
                if cell.offset and isinstance(layer.offsets, tuple):
                    values[Name(cell.offset)] = layer.offsets[index]
            if cells[0].offset and isinstance(layer.offsets, Decimal):
                values[Name(cells[0].offset)] = layer.offsets
        return values

    @property
    def size(self) -> tuple[int, int]:
        """Its parameters, and the samples of one step."""
        return len(self.start), 1 if self.batch == "online" else len(self.inputs)

    @cached_property
    def weights(self) -> dict[Name, Decimal]:
        """Those of `start` that are no bias or threshold."""
        offsets = {cell.offset for cells in self.cells for cell in cells}
        return {name: x for name, x in self.start.items() if name not in offsets}

    @property
    def least_steps(self) -> int:
        """So that each sample is taken once."""
        return len(self.inputs) // self.size[1]

    @cached_property
    def arrays(self) -> dict[Name, Array[Name]]:
        """`x` and `y`, and `W1`, `b1`, `z1`, `a1`, `delta1` for each layer, a row to a neuron."""
        arrays = {Name("x"): _vector(self.input_names), Name("y"): _vector(self.target_names)}
        for k, cells in enumerate(self.cells, 1):
            arrays[Name("W", layer=k)] = Array.of_rows([*map(Name, x.weights)] for x in cells)
            offsets = dict.fromkeys(x.offset for x in cells if x.offset)
            arrays[Name("theta" if cells[0].subtracted else "b", layer=k)] = _vector(offsets)
            for part in ("z", "a", "delta"):
                arrays[Name(part, layer=k)] = _vector(getattr(x.unit, part) for x in cells)
        return {name: array for name, array in arrays.items() if array.items}

    def oriented(self, matrix: Array[Name]) -> Array[Name]:
        """From a row for each neuron to the file's own way."""
        is_turned = self.weight_rows == "inputs" and len(matrix.shape) == 2
        return matrix.transposed if is_turned else matrix

    @cached_property
    def as_elements(self) -> dict[Name, Name]:
        """`w_x2h1` is `W1[1,2]`. An array of one number has no index."""
        return {
            ours: name.but(element=place if len(array.items) > 1 else ())
            for name, array in self.arrays.items()
            for place, ours in self.oriented(array).numbered()
        }

    @property
    def quantities(self) -> list[str]:
        """The names from which all others are formed."""
        units = [cell.unit for cells in self.cells for cell in cells]
        computed = [name for unit in units for name in (unit.z, unit.a, unit.delta)]
        return [*self.input_names, *self.target_names, *self.start, *computed, "L"] + [
            "penalty"
        ] * bool(self.l2)

    def sample(self, number: int) -> dict[Name, Decimal]:
        """The inputs and targets of a sample, counted from 1."""
        row = self.inputs[number - 1] + (self.targets[number - 1] if self.targets else ())
        return dict(zip(map(Name, self.input_names + self.target_names), row, strict=True))

    @property
    def samples(self) -> dict[Name, Decimal]:
        """Those of all samples. If there are several, the second's x1 is `x1[2]`."""
        count = len(self.inputs)
        return {
            name.but(sample=number if count > 1 else 0): value
            for number in range(1, count + 1)
            for name, value in self.sample(number).items()
        }

    @property
    def givens(self) -> dict[Name, Decimal]:
        return self.start | self.samples

    def keys_with(self, values: Mapping[str, Decimal]) -> dict[str, Any]:
        """The keys `inputs`, `targets` and `layers`, filled with other values of the givens."""
        samples = len(self.inputs)
        numbers = range(1, samples + 1) if samples > 1 else [0]
        layers = []
        for layer, cells in zip(self.layers, self.cells, strict=True):
            rows: Any = [[values[name] for name in cell.weights] for cell in cells]
            offsets = [values.get(cell.offset or "") for cell in cells]
            layers.append({
                "activation": layer.activation,
                "slope": layer.slope if layer.activation == "leaky-relu" else None,
                "weights": rows if self.weight_rows == "neurons" else [*zip(*rows, strict=True)],
                "thresholds" if layer.subtracted else "biases":
                    offsets if isinstance(layer.offsets, tuple) else offsets[0],
            })  # fmt: skip
        inputs, targets = (
            [[values[Name(x, sample=k)] for x in names] for k in numbers] if names else None
            for names in (self.input_names, self.target_names)
        )
        return {"inputs": inputs, "targets": targets, "layers": layers}


def _vector(names: Iterable[str]) -> Array[Name]:
    return Array.vector([Name(name) for name in names])


def read_network(keys: Keys) -> Network | None:
    """The network, or None after adding its mistakes to `keys`."""
    before = len(keys.mistakes)
    inputs = keys.require("inputs", reading.rows, "a list such as [0.6, 0.1]")
    targets = keys.get("targets", reading.rows)
    usual = "half-squared" if "targets" in keys else None
    read_loss = choice_or_formula(LOSSES, "y_hat", "y")
    loss, formula = (
        (keys.get("loss", read_loss) or (None, None)) if "loss" in keys else (usual, None)
    )
    weight_rows = keys.get("weight_rows", choice(["neurons", "inputs"]), "neurons")
    options: dict[str, Any] = {
        "batch": keys.get("batch", choice(["online", "mean", "sum"]), "online"),
        "loss_formula": formula,
        "l2": keys.get("l2", reading.not_negative, Decimal(0)),
        "input_gradients": keys.get("input_gradients", reading.flag, False),
        "train_biases": keys.get("train_biases", reading.flag, True),
        "delta_sign": _SIGNS[keys.get("delta_sign", choice(list(_SIGNS))) or "y_hat - y"],
    }
    tables = keys.require("layers", _layer_tables, "a [[layers]] section for each layer") or ()
    width, activation, layers = len(inputs[0]) if inputs else None, None, []
    for position, written in enumerate(tables, 1):
        layer_keys = Keys(written, _LAYER_KEYS, keys.mistakes, f"layer {position}, ")
        layers.append(layer := _read_layer(layer_keys, width, weight_rows))
        width, activation = len(layer.weights or ()) or None, layer.activation
    if inputs and targets and width == 1 and len(targets) == 1 and len(inputs) > 1:
        targets = tuple((target,) for target in targets[0])  # one output: one number a sample
    needs_targets = "y" in formula.names() if formula else loss not in (None, "output")
    _check_targets(keys, loss, needs_targets)
    if targets:
        _check_shape_of_targets(keys, inputs, targets, loss, width)
    if loss and activation and width and not formula:
        keys.attempt("loss", conventions.require_pairing, loss, activation, width)
    is_online = inputs and len(inputs) > 1 and options["batch"] == "online"
    if inputs and is_online and "learning_rate" in keys and "steps" not in keys:
        keys.complain("steps", f'is needed with {len(inputs)} samples. Or set batch = "mean".')
    if len(keys.mistakes) > before or keys.misspelt or not (inputs and weight_rows):
        return None
    return Network(tuple(layers), inputs, targets or (), loss, weight_rows=weight_rows, **options)


def _layer_tables(value: Any) -> tuple[Mapping[Any, Any], ...]:
    tables = reading.each(reading.table, value, "[[layers]] sections, in double brackets", "layer")
    if len(tables) > MAX_LAYERS:
        raise reading.unexpected(f"at most {MAX_LAYERS} layers", len(tables))
    return tables


def _read_layer(keys: Keys, inputs: int | None, weight_rows: str | None) -> Any:
    """A `Layer`, in which whatever could not be read is None."""
    read_activation, expected = (
        choice_or_formula(NAMED_ACTIVATIONS, "z"),
        ", ".join(NAMED_ACTIVATIONS),
    )
    activation, formula = keys.require("activation", read_activation, f"one of {expected}") or (
        None,
        None,
    )
    written = keys.require("weights", reading.rows, "rows such as [[0.2, -0.1], [-0.3, 0.4]]")
    weights = None
    if written and weight_rows:
        weights = tuple(zip(*written, strict=True)) if weight_rows == "inputs" else written
        if inputs and len(weights[0]) != inputs:
            keys.complain("weights", _shape_mistake(weights, inputs, weight_rows))
            weights = None
    key = "thresholds" if "thresholds" in keys else "biases"
    offsets = keys.get(key, _offsets)
    if "thresholds" in keys and "biases" in keys:
        keys.complain("biases", "a layer has biases or thresholds, not both.")
    if weights and isinstance(offsets, tuple) and len(offsets) != len(weights):
        keys.complain(key, f"expected {len(weights)}, one per neuron, found {len(offsets)}.")
    if "slope" in keys and activation not in (None, "leaky-relu"):
        keys.complain("slope", "only leaky-relu takes one.")
    if weights and activation == "softmax" and len(weights) > MAX_SOFTMAX:
        keys.complain("weights", f"a softmax is limited to {MAX_SOFTMAX} neurons.")
    slope = keys.get("slope", reading.number, to_decimal(LEAK))
    return Layer._make([activation, weights, offsets, key == "thresholds", slope, formula])


def _offsets(value: Any) -> tuple[Decimal, ...] | Decimal:
    """One number for all, or one each: a list, a row or a column."""
    array = reading.array(value)
    if len(array.items) not in (1, *array.shape):
        raise reading.unexpected("a list of numbers", "rows of numbers")
    return tuple(array.items) if array.shape else array.items[0]


def _shape_mistake(weights: Rows, inputs: int, weight_rows: str) -> str:
    what, other = ("numbers a row", "inputs") if weight_rows == "neurons" else ("rows", "neurons")
    message = f"expected {inputs} {what}, one per input of the layer, found {len(weights[0])}."
    if len(weights) == inputs:
        return f'{message} If the matrix is transposed, set weight_rows = "{other}".'
    doubled = len(weights[0]) == 2 * inputs or inputs == 2 * len(weights[0])
    return message + " Write decimals with a point, not a comma." * doubled


def _check_targets(keys: Keys, loss: str | None, are_needed: bool) -> None:
    if loss and not are_needed and "targets" in keys:
        keys.complain("targets", f'the loss "{loss}" takes none.')
    elif are_needed and "targets" not in keys:
        keys.complain("targets", f"is missing, and the loss {loss!r} needs it.")
    elif "loss" not in keys and "targets" not in keys and ("learning_rate" in keys or "l2" in keys):
        keys.complain("targets", "is missing, and there is nothing to learn without it.")


def _check_shape_of_targets(
    keys: Keys, inputs: Rows | None, targets: Rows, loss: str | None, outputs: int | None
) -> None:
    if inputs and len(targets) != len(inputs):
        keys.complain("targets", f"expected {len(inputs)} sample(s), found {len(targets)}.")
    if outputs and len(targets[0]) != outputs:
        keys.complain("targets", f"expected {outputs}, one per output, found {len(targets[0])}.")
    if loss in OUTPUT_FOR and not all(0 <= y <= 1 for row in targets for y in row):
        keys.complain("targets", f"expected numbers from 0 to 1, as {loss} needs.")
