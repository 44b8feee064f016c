"""A trained network with all that it takes to use it, and its safetensors file.

Tensors are named as in a PyTorch `Sequential` of `Linear` layers, each followed by its activation.
The rest is JSON, in the file's metadata under the key `tinygrad221`.
"""

import json
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field

from tinygrad221.compiler.memory import Floats
from tinygrad221.conventions import Activation
from tinygrad221.errors import InputError
from tinygrad221.nn import MLP
from tinygrad221.text import files
from tinygrad221.training.fitting import predict

FORMAT_VERSION = 2  # it added categories. A model without them is saved as version 1
MAX_PARAMETERS = 1_000_000
_MAX_BYTES = 16 * MAX_PARAMETERS
_KEY = "tinygrad221"


class Column(BaseModel):
    """The network sees a column's number x as (x - mean) / scale.

    With a `category`, x is 1 where the column holds that, and 0 elsewhere.
    """

    model_config = ConfigDict(allow_inf_nan=False)
    name: str
    category: str | None = None
    mean: float = 0
    scale: Annotated[float, Field(gt=0)] = 1

    @classmethod
    def standardising(cls, name: str, numbers: Floats) -> Self:
        size = np.abs(numbers).max() or 1  # so that squaring cannot overflow
        mean, deviation = (numbers / size).mean() * size, (numbers / size).std() * size
        return cls(name=name, mean=mean, scale=deviation or size)

    def scaled(self, numbers: Floats) -> Floats:
        return (numbers - self.mean) / self.scale


class _Description(BaseModel):
    format_version: int
    activation: Activation
    output: Activation
    slope: float
    inputs: list[Column]
    target: Column
    classes: list[str]


@dataclass
class Model:
    """Two `classes` share one output, the second one's probability. A quantity has no classes."""

    net: MLP
    inputs: list[Column]
    target: Column
    classes: list[str]

    def scaled(self, X: Floats) -> Floats:
        return np.column_stack([c.scaled(x) for c, x in zip(self.inputs, X.T, strict=True)])

    def predict(self, X: Any) -> Floats:
        """For each row of unscaled inputs: the quantity, or the probability of every class."""
        outputs: Floats = predict(self.net, self.scaled(np.asarray(X, dtype=float)))
        if not self.classes:
            return outputs * self.target.scale + self.target.mean
        return outputs if outputs.ndim == 2 else np.column_stack([1 - outputs, outputs])

    def save(self, path: files.PathLike) -> None:
        tensors: dict[str, Any] = {}
        layers = self.net.layers
        for k, layer in enumerate(layers):
            neurons = layer.neurons
            tensors[f"{2 * k}.weight"] = [[w.data for w in neuron.w] for neuron in neurons]
            tensors[f"{2 * k}.bias"] = [0 if n.b is None else n.b.data for n in neurons]
        version = 1 if all(column.category is None for column in self.inputs) else FORMAT_VERSION
        description = _Description.model_validate(
            vars(self)
            | {"activation": layers[0].activation, "output": layers[-1].activation}
            | {"format_version": version, "slope": layers[0].neurons[0].slope}
        )
        arrays = {name: np.array(numbers, dtype=np.float64) for name, numbers in tensors.items()}
        metadata = {_KEY: description.model_dump_json(exclude_none=True)}
        files.write(path, safetensors.numpy.save(arrays, metadata))

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        data = files.read_bytes(path, _MAX_BYTES)
        try:
            tensors = safetensors.numpy.load(data)
            with safetensors.safe_open(path, framework="numpy") as file:
                description = json.loads((file.metadata() or {})[_KEY])
            if (version := description["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path} has the newer format {version}. Update tinygrad221.")
            return cls._assemble(_Description.model_validate(description), tensors)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is not a model saved by tinygrad221 train: {cause}") from None

    @classmethod
    def _assemble(cls, found: _Description, tensors: dict[str, Floats]) -> Self:
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("some of its weights are not finite")
        weights, biases = (
            [tensors[f"{k}.{part}"].tolist() for k in range(0, len(tensors), 2)]
            for part in ("weight", "bias")
        )
        net = MLP.from_weights(
            weights, biases, activation=found.activation, output=found.output, slope=found.slope
        )
        widths = len(found.classes) or len(weights[-1]), width_for(found.classes)
        if len(weights[0][0]) != len(found.inputs) or len(weights[-1]) not in widths:
            raise ValueError("its network does not fit its columns")
        return cls(net, found.inputs, found.target, found.classes)


def width_for(classes: list[str]) -> int:
    """How many outputs the network has."""
    return len(classes) if len(classes) > 2 else 1
