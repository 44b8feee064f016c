"""A large graph in a few boxes: by neuron, by layer or by depth."""

from collections import Counter
from typing import Literal, NamedTuple, TypeAlias

from tinygrad221.display.pictures.recordings import Recording
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.recording import graph
from tinygrad221.textbook.witness.model import ACTIVATION_FUNCTIONS

Fold: TypeAlias = Literal["auto", "none", "neuron", "layer", "depth"]
Boxes: TypeAlias = dict[Value, str]  # the title of the box that each folded node is in

# Past these, a picture that fits a screen can no longer be read.
MOST_NODES, MOST_COLUMNS, MOST_EDGES = 80, 24, 130
MOST_PARAMETERS, MOST_NEURONS, MOST_LAYERS = 24, 12, 8
KEPT_DEPTH, KEPT_WIDTH, KEPT_OPERATIONS, KEPT_LEAVES = 4, 3, 8, 6  # what stays open
LIMIT = 5_000  # nodes or edges, of a picture that the reader asked for in so many words


class Folding(NamedTuple):
    boxes: Boxes
    note: str


def fold(recording: Recording, how: Fold) -> Folding:
    if how == "none" or (how == "auto" and _is_small(recording)):
        _require_drawable(recording, {})
        return Folding({}, "")
    how, boxes = _by_structure(recording, how)
    boxes |= _by_depth(recording, boxes)
    boxes |= _many_leaves(recording, boxes)
    sizes = Counter(boxes.values())
    boxes = {node: title for node, title in boxes.items() if sizes[title] > 1}
    _require_drawable(recording, boxes)
    total = len(recording.nodes)
    note = f"Folded by {how}: the grey boxes hold {len(boxes):,} of the {total:,} nodes."
    return Folding(boxes, note if boxes else "")


def _is_small(recording: Recording) -> bool:
    return (
        len(recording.nodes) <= MOST_NODES
        and sum(map(recording.is_parameter, recording.units)) <= MOST_PARAMETERS
        and max(recording.depths.values()) <= MOST_COLUMNS
        and sum(len(graph.inputs(node)) for node in recording.nodes) <= MOST_EDGES
    )


def _by_structure(recording: Recording, how: Fold) -> tuple[Fold, Boxes]:
    """The fold that was asked for, or else the finest that can be read."""
    if how == "neuron" or (how == "auto" and 0 < len({*recording.units.values()}) <= MOST_NEURONS):
        return "neuron", _by_neuron(recording)
    layers = {} if how == "depth" else _by_layer(recording)
    if layers and (how == "layer" or len({*layers.values()}) <= MOST_LAYERS):
        return "layer", layers
    return "depth", {}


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
            layers[node] = max(layers.get(x, 1) + (x._op in ACTIVATION_FUNCTIONS) for x in sources)
    last = max(layers.values(), default=0)  # no activation ends it: it is left to `_by_depth`
    return {node: f"layer {layer}" for node, layer in layers.items() if layer < last}


def _by_depth(recording: Recording, boxes: Boxes) -> Boxes:
    """Of the operations in no box yet, leave the last few open."""
    depths = recording.depths
    operations = [node for node in recording.nodes if node not in boxes and graph.inputs(node)]
    widths = Counter(depths[node] for node in operations)
    widest = 1 if boxes else KEPT_WIDTH  # beside layers, the end of a long sum is only clutter
    cut = next((depth for depth in range(KEPT_DEPTH) if widths[depth] > widest), KEPT_DEPTH)
    if len(operations) <= KEPT_OPERATIONS and boxes:
        return {}
    # Those that follow the boxes get one of their own, or the arrows would run in a circle.
    later: set[Value] = set()
    for node in operations if boxes else ():
        if any(x in later or (x in boxes and graph.inputs(x)) for x in graph.inputs(node)):
            later.add(node)
    others = "other operations" if boxes else "earlier operations"
    deep = (node for node in operations if depths[node] >= cut)
    return {node: "later operations" if node in later else others for node in deep}


def _many_leaves(recording: Recording, boxes: Boxes) -> Boxes:
    """A few leaves stay open, for their gradients are the point. Many go in boxes."""
    leaves = {x: "" for x in recording.nodes if x not in boxes and not graph.inputs(x)}
    if len(leaves) <= KEPT_LEAVES:
        return {}
    for node in reversed(recording.nodes):  # so that a leaf's first reader has the last word
        for source in graph.inputs(node):
            if source in leaves:
                leaves[source] = _box_of_leaf(recording, source, node, boxes.get(node, ""))
    sizes = Counter(leaves.values())
    return {x: box for x, box in leaves.items() if sizes[box] > KEPT_LEAVES or "layer" in box}


def _box_of_leaf(recording: Recording, leaf: Value, reader: Value, readers_box: str) -> str:
    if recording.is_parameter(leaf):
        return "parameters"
    if recording.units:
        return "inputs" if reader in recording.units else "other inputs"
    return readers_box if "layer" in readers_box else "inputs"  # weights, as likely as not


def _require_drawable(recording: Recording, boxes: Boxes) -> None:
    nodes = {boxes.get(node, node) for node in recording.nodes}
    edges = {
        (boxes.get(x, x), boxes.get(node, node))
        for node in recording.nodes
        for x in graph.inputs(node)
    }
    if max(len(nodes), len(edges)) > LIMIT:
        raise InputError(
            f"A picture of {len(nodes):,} nodes and {len(edges):,} edges is past the limit of "
            f"{LIMIT:,} of each. Leave out fold, and it will be folded to fit."
        )
