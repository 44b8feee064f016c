"""A large graph in a few boxes: by neuron, by layer or by depth."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from tinygrad221 import graph
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.pictures.neurons import ACTIVATIONS, is_parameter
from tinygrad221.pictures.recordings import Recording

Fold: TypeAlias = Literal["auto", "none", "neuron", "layer", "depth"]
Boxes: TypeAlias = dict[Value, str]  # the title of the box that each folded node is in

# Past these, a picture that fits a screen can no longer be read.
MOST_NODES, MOST_COLUMNS, MOST_EDGES = 80, 24, 130
MOST_NEURONS, MOST_LAYERS = 12, 8
KEPT_NODES, KEPT_DEPTH, KEPT_LEAVES = 10, 3, 6  # what stays open beside the boxes
LIMIT = 5_000  # nodes or edges, of a picture that the reader asked for in so many words


class Folding(NamedTuple):
    boxes: Boxes
    note: str


def fold(recording: Recording, how: Fold) -> Folding:
    nodes, depths = recording.nodes, _depths(recording)
    if how == "none" or (how == "auto" and _is_small(recording, depths)):
        _require_drawable(recording, {}, "Leave out fold to have it folded.")
        return Folding({}, "")
    boxes: Boxes = {}
    if how == "neuron" or (how == "auto" and 0 < len({*recording.units.values()}) <= MOST_NEURONS):
        how, boxes = "neuron", _by_neuron(recording)
    elif how != "depth":
        layers = _by_layer(recording)
        if how == "layer" or 2 <= len({*layers.values()}) <= MOST_LAYERS:
            how, boxes = "layer", layers
    boxes |= _by_depth(recording, depths, boxes)
    sizes = Counter(boxes.values())
    boxes = {node: title for node, title in boxes.items() if sizes[title] > 1}
    _require_drawable(recording, boxes, "Leave out fold to have it folded further.")
    by = "depth" if how == "auto" else how
    note = f"Folded by {by}: the grey boxes hold {len(boxes):,} of the {len(nodes):,} nodes."
    return Folding(boxes, note if boxes else "")


def _depths(recording: Recording) -> dict[Value, int]:
    """The longest way from each node to a root. So an edge always leads to a smaller depth."""
    depths = dict.fromkeys(recording.nodes, 0)
    for node in reversed(recording.nodes):
        deeper = depths[node] + 1
        for source in graph.inputs(node):
            if depths[source] < deeper:
                depths[source] = deeper
    return depths


def _is_small(recording: Recording, depths: Mapping[Value, int]) -> bool:
    return (
        len(depths) <= MOST_NODES
        and max(depths.values()) <= MOST_COLUMNS
        and sum(len(graph.operands(node)) for node in recording.nodes) <= MOST_EDGES
    )


def _by_neuron(recording: Recording) -> Boxes:
    if not recording.units:
        raise InputError("This graph has no neurons of an MLP or a problem. Fold it by depth.")
    return {node: f"neuron {unit.name}" for node, unit in recording.units.items()}


def _by_layer(recording: Recording) -> Boxes:
    """Without marked neurons, a layer is what lies between one activation and the next."""
    if recording.units:
        return {node: f"layer {unit.layer}" for node, unit in recording.units.items()}
    layers: dict[Value, int] = {}
    for node in recording.nodes:
        if sources := graph.inputs(node):
            layers[node] = max(layers.get(x, 1) + (x._op in ACTIVATIONS) for x in sources)
    last = max(layers.values(), default=0)  # no activation ends it: it is left to `_by_depth`
    return {node: f"layer {layer}" for node, layer in layers.items() if layer < last}


def _by_depth(recording: Recording, depths: Mapping[Value, int], boxes: Boxes) -> Boxes:
    """Of what is in no box yet, keep the last few operations open, and a few leaves."""
    rest = [node for node in recording.nodes if node not in boxes]
    operations = [node for node in rest if graph.inputs(node)]
    widths = Counter(depths[node] for node in operations)
    kept = [d for d in range(KEPT_DEPTH + 1) if sum(widths[k] for k in range(d + 1)) <= KEPT_NODES]
    deepest, late = max(kept, default=-1), _readers(recording, boxes.__contains__)
    title = {True: "later operations", False: "other operations" if boxes else "earlier operations"}
    found = {node: title[node in late] for node in operations if depths[node] > deepest}
    leaves: dict[str, list[Value]] = {}
    feeding = {x for node in boxes for x in graph.inputs(node)} if recording.units else set()
    for node in rest:
        if not graph.inputs(node):
            kind = "other inputs" if feeding and node not in feeding else "inputs"
            leaves.setdefault("parameters" if is_parameter(node) else kind, []).append(node)
    for kind, members in leaves.items():
        if len(members) > KEPT_LEAVES:
            found |= dict.fromkeys(members, kind)
    return found


def _readers(recording: Recording, is_source: Callable[[Value], bool]) -> set[Value]:
    """The nodes that depend on an operation for which `is_source` holds."""
    found: set[Value] = set()
    for node in recording.nodes:
        if any(x in found or (x._op and is_source(x)) for x in graph.inputs(node)):
            found.add(node)
    return found


def _require_drawable(recording: Recording, boxes: Boxes, advice: str) -> None:
    nodes = {boxes.get(node, node) for node in recording.nodes}
    edges = {
        (boxes.get(x, x), boxes.get(node, node))
        for node in recording.nodes
        for x in graph.inputs(node)
    }
    if max(len(nodes), len(edges)) > LIMIT:
        raise InputError(
            f"A picture of {len(nodes):,} nodes and {len(edges):,} edges is past the limit of "
            f"{LIMIT:,} of each. {advice}"
        )
