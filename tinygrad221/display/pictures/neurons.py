"""Which nodes of a graph make up each neuron."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tinygrad221.conventions import Unit
from tinygrad221.engine import Value
from tinygrad221.recording import graph
from tinygrad221.textbook.witness.model import ACTIVATION_FUNCTIONS, Model


class Neurons(NamedTuple):
    units: dict[Value, Unit]  # the parameters, sums and activations of each neuron
    names: dict[Value, str]  # of those with no label: z_h1, a_h1, x1; with several samples, z_h1[2]


def neurons_of_problem(model: Model, nodes: Mapping[str, Value], drawn: Sequence[Value]) -> Neurons:
    """The model states each line's neuron. The steps within a line have no label."""
    units: dict[Value, Unit] = {}
    for cells in model.layers:
        for cell in cells:
            is_own = len(cells) == 1 or cells[0].offset != cells[1].offset
            offset = [cell.offset] if is_own and cell.offset in model.differentiated else []
            units |= {nodes[name]: cell.unit for name in (*cell.weights, *filter(None, offset))}
    for line in model.forward:
        if (unit := line.position.unit) and not line.is_softmax:  # which is no one neuron's
            within = [nodes[line.name]]
            for node in within:
                units[node] = unit
                within += (x for x in graph.inputs(node) if not x.label)
    return Neurons({node: units[node] for node in drawn if node in units}, {})


def neurons_of_mlp(nodes: Sequence[Value]) -> Neurons:
    """An `MLP` marks each weight with its neuron, and makes that neuron's z with one `dot`."""
    units: dict[Value, Unit] = {}
    names: dict[Value, str] = {}
    for node in nodes:
        if not (sources := graph.inputs(node)):
            if unit := getattr(node, "_unit", None):
                units[node] = unit
        elif node._op == "dot" and (unit := getattr(sources[0], "_unit", None)):
            if not all(
                hasattr(x, "_unit") for x in graph.operands(node)[:-1]
            ):  # or it is a penalty
                names |= _inputs_of(node) if unit.layer == 1 else {}
                units[node], names[node] = unit, unit.z
        elif node._op in ACTIVATION_FUNCTIONS and sources[0]._op == "dot" and sources[0] in units:
            units[node], names[node] = units[sources[0]], units[sources[0]].a
    return Neurons(units, _by_sample(names))


def _inputs_of(dot: Value) -> dict[Value, str]:
    operands = graph.operands(dot)
    inputs = enumerate(operands[len(operands) // 2 : -1], 1)
    return {x: f"x{k}" for k, x in inputs if isinstance(x, Value) and not x._op}


def _by_sample(names: dict[Value, str]) -> dict[Value, str]:
    uses, so_far = Counter(names.values()), Counter[str]()
    for node, name in names.items():
        if uses[name] > 1:
            so_far[name] += 1
            names[node] = f"{name}[{so_far[name]}]"
    return names
