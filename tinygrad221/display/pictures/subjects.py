"""From each thing that can be drawn to its picture."""

from tinygrad221 import conventions
from tinygrad221.display.pictures import folding
from tinygrad221.display.pictures.figures import Figures, figures_of
from tinygrad221.display.pictures.folding import Fold
from tinygrad221.display.pictures.graph_view import graph_picture
from tinygrad221.display.pictures.network_view import network_picture
from tinygrad221.display.pictures.recordings import ProblemRecording, Recording
from tinygrad221.display.pictures.rendering import Picture
from tinygrad221.display.pictures.style import Options
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.nn import MLP, units_of
from tinygrad221.text.numerals import to_decimal
from tinygrad221.textbook.problems.networks import Cell, Network
from tinygrad221.workings.steps import Working


def graph_of_value(root: Value, fold: Fold, options: Options) -> Picture:
    recording = Recording([root])
    return graph_picture(recording, folding.fold(recording, fold), options)


def graph_of_problem(
    working: Working, step: int, expanded: bool, fold: Fold, options: Options
) -> Picture:
    recording = ProblemRecording(working.plan, figures_of(working, step), expanded)
    return graph_picture(recording, folding.fold(recording, fold), options)


def network_of_problem(working: Working, step: int, sample: int, options: Options) -> Picture:
    model = working.problem.model
    if not isinstance(model, Network):
        raise InputError("A formula has no network view. Draw its graph.")
    if not 1 <= sample <= len(model.marks):
        raise InputError(f"There is no sample {sample}: a step has {len(model.marks)}.")
    return network_picture(model.cells, figures_of(working, step), options, model.marks[sample - 1])


def network_of_model(net: MLP, options: Options) -> Picture:
    """Its parameters as they are now, with the gradients that they hold."""
    layers = []
    parameters: dict[str, Value] = {}
    origins = conventions.input_names(len(net.layers[0].neurons[0].w))
    for layer, units in zip(net.layers, units_of(net), strict=True):
        cells = []
        for neuron, unit in zip(layer.neurons, units, strict=True):
            weights = tuple(map(unit.weight_from, origins))
            parameters.update(zip(weights, neuron.w, strict=True))
            bias = None
            if neuron.b is not None:
                parameters[bias := neuron.b.label or f"b_{unit.name}"] = neuron.b
            slope = to_decimal(neuron.slope)
            cells.append(
                Cell(unit, str(neuron.activation), slope, weights, (*origins,), bias, False)
            )
        layers.append(cells)
        origins = [unit.name for unit in units]
    values = {name: parameter.data for name, parameter in parameters.items()}
    computed = any(p._reached is not None or p.grad != 0 for p in parameters.values())
    gradients = {name: p.grad if computed else None for name, p in parameters.items()}
    return network_picture(layers, Figures(values, gradients), options)
