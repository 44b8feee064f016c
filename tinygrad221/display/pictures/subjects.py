"""From each thing that can be drawn to its picture."""

from tinygrad221.display.pictures import folding
from tinygrad221.display.pictures.array_view import array_picture, has_arrays
from tinygrad221.display.pictures.figures import Figures, figures_of, only_given
from tinygrad221.display.pictures.folding import Fold
from tinygrad221.display.pictures.graph_view import graph_picture
from tinygrad221.display.pictures.network_view import network_picture
from tinygrad221.display.pictures.recordings import ProblemRecording, Recording
from tinygrad221.display.pictures.rendering import Picture
from tinygrad221.display.pictures.style import Options
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.nn import MLP, cells_of, wiring_of
from tinygrad221.workings.steps import Working


def graph_of_value(root: Value, fold: Fold, options: Options) -> Picture:
    recording = Recording([root])
    return graph_picture(recording, folding.fold(recording, fold), options)


def graph_of_problem(
    working: Working, step: int, expanded: bool, fold: Fold, options: Options
) -> Picture:
    plan, figures = working.plan, figures_of(working, step)
    if has_arrays(plan) and fold in ("auto", "none") and not expanded:
        return array_picture(plan, only_given(figures) if options.blank else figures, options)
    recording = ProblemRecording(plan, figures, expanded)
    return graph_picture(recording, folding.fold(recording, fold), options)


def network_of_problem(working: Working, step: int, sample: int, options: Options) -> Picture:
    plan = working.plan
    if not plan.model.layers:
        raise InputError("A formula has no network view. Draw its graph.")
    if not 1 <= sample <= len(plan.samples):
        raise InputError(f"There is no sample {sample}: a step has {len(plan.samples)}.")
    figures = figures_of(working, step)
    figures = only_given(figures) if options.blank else figures
    return network_picture(plan.model.layers, figures, options, plan.samples[sample - 1])


def network_of_model(net: MLP, options: Options) -> Picture:
    """Its parameters as they are now, with the gradients that they hold."""
    parameters = {name: parameter for name, parameter, _ in wiring_of(net)}
    values = {name: parameter.data for name, parameter in parameters.items()}
    computed = any(p._reached is not None or p.grad != 0 for p in parameters.values())
    gradients = {name: p.grad if computed else None for name, p in parameters.items()}
    return network_picture(
        cells_of(net), Figures(values, {} if options.blank else gradients), options
    )
