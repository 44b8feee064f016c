"""Finding the neurons in a graph from its parameters, which alone are marked."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from tinygrad221.conventions import Unit
from tinygrad221.engine import Value
from tinygrad221.recording import graph

Test: TypeAlias = Callable[[Value], bool]
ACTIVATIONS = frozenset({"sigmoid", "tanh", "relu", "leaky_relu"})


class Neurons(NamedTuple):
    units: dict[Value, Unit]  # the parameters, sums and activations of each neuron
    names: dict[Value, str]  # z_h1, a_h1, x1; with several samples, z_h1[2]


def find_neurons(nodes: Sequence[Value], is_parameter: Test) -> Neurons:
    """`nodes` are in order, each after its inputs."""
    units: dict[Value, Unit] = {}
    sums: dict[Value, Unit] = {}  # a weighted sum, or a part of one
    found: dict[Value, str] = {}
    for node in nodes:
        sources = graph.inputs(node)
        if not sources:
            if unit := getattr(node, "_unit", None):
                units[node] = unit
        elif not units:
            continue
        elif node._op in ACTIVATIONS and sources[0] in sums:
            units[node] = unit = sums[sources[0]]
            found[node] = unit.a
        elif unit := _starts(node, units, is_parameter) or _continues(node, sums, is_parameter):
            units[node] = sums[node] = unit
            for source in sources:
                if sums.get(source) == unit:
                    found.pop(source, None)  # it was only a part
            if node._op == "dot" and unit.layer == 1:
                found |= _inputs_of(node)
            found[node] = unit.z
    return Neurons(units, _by_sample(found))


def _starts(node: Value, units: dict[Value, Unit], is_parameter: Test) -> Unit | None:
    """A sum starts with weight × input. Weight × weight, or × a constant, is a penalty."""
    if node._op not in ("dot", "*"):
        return None
    sources = graph.inputs(node)
    weight = next((x for x in sources if x in units and is_parameter(x)), None)
    return None if weight is None or all(map(is_parameter, sources)) else units[weight]


def _continues(node: Value, sums: dict[Value, Unit], is_parameter: Test) -> Unit | None:
    """A sum goes on with the same neuron's products, and with its bias."""
    if node._op not in ("+", "-") or len(graph.inputs(node)) != 2:
        return None
    terms = [x for x in graph.inputs(node) if not is_parameter(x)]
    if len(terms) == 2 and terms[0]._op == "dot":  # the outputs for two samples
        return None
    owners = {sums.get(x) for x in terms}
    return owners.pop() if len(owners) == 1 else None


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
