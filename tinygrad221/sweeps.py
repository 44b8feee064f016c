"""Passes over a recorded graph that leave every `.grad` as it was.

Run a node's rule on its operands themselves, instead of on their numbers, and the slopes come
out as `Value`s. A gradient made of those is a graph like any other: it can be differentiated
again, or compiled.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from tinygrad221 import graph, rules
from tinygrad221.engine import NOTHING, Value
from tinygrad221.maths import SHUT, Gate, Number, above

Edges: TypeAlias = list[tuple[Value, Number]]  # a node's inputs, each with the slope toward it


@contextmanager
def _borrowed_grads(nodes: Sequence[Value]) -> Iterator[None]:
    saved = [node.grad for node in nodes]
    try:
        for node in nodes:
            node.grad = NOTHING
        yield
    finally:
        for node, grad in zip(nodes, saved, strict=True):
            node.grad = grad


def gradients(root: Value, nodes: Sequence[Value]) -> list[Number]:
    """What a fresh `root.backward()` would put in the `grad` of each of `nodes`."""
    with _borrowed_grads([*graph.nodes(root), *nodes]):
        root.backward()
        return [node.grad for node in nodes]


def edges(node: Value) -> Edges:
    """Each input with its slope. A closure's slopes are found by sending it a gradient of 1."""
    slopes, inputs = graph.slopes(node), graph.inputs(node)
    if slopes is not None:
        return list(zip(inputs, slopes, strict=True))
    with _borrowed_grads([node, *inputs]):
        node.grad = 1
        node._backward()
        return [(source, source.grad) for source in dict.fromkeys(inputs)]


def recorded_edges(node: Value) -> Edges:
    """`edges`, with slopes that are nodes themselves."""
    rule, operands = node._operation.rule, graph.operands(node)
    if rule is None:
        raise TypeError(
            f"The operation {node._op!r} has only a _backward closure, which gives a first "
            "derivative and no more. Declare it with primitive() to nest or compile it."
        )
    pairs = zip(operands, rule(*operands)[1:], strict=True)
    return [(source, slope) for source, slope in pairs if isinstance(source, Value)]


def dependents(
    roots: Sequence[Value], variables: Sequence[Value], edges_of: Callable[[Value], Edges]
) -> dict[Value, Edges]:
    """The nodes between `variables` and `roots`, in order, with their edges within that part."""
    found: dict[Value, Edges] = {variable: [] for variable in variables}
    for node in graph.inner_nodes(*roots):
        if node not in found and any(source in found for source in graph.inputs(node)):
            found[node] = [edge for edge in edges_of(node) if edge[0] in found]
    return found


def recorded_gradients(root: Value, variables: Sequence[Value]) -> list[Number]:
    """`gradients`, as nodes."""
    part = dependents([root], variables, recorded_edges)
    _guard_steep_slopes(root, part)
    grads = _pull_back(root, part)
    return [grads.get(variable, NOTHING) for variable in variables]


def _pull_back(root: Value, part: dict[Value, Edges]) -> dict[Value, Number]:
    grads: dict[Value, Number] = {root: 1}
    for node in reversed(part):
        for source, slope in part[node]:
            grads[source] = _gain(grads.get(source, NOTHING), slope, grads.get(node, NOTHING))
    return grads


def push_forward(part: dict[Value, Edges], tangents: dict[Value, Number]) -> None:
    """Forward mode: extend `tangents` from the variables to every node of `part`."""
    for node, node_edges in part.items():
        for source, slope in node_edges:
            tangents[node] = _gain(tangents.get(node, NOTHING), slope, tangents[source])


def _gain(so_far: Number, slope: Number, passing: Number) -> Number:
    """so_far + slope × passing, with no node for adding nothing or multiplying by 1."""
    if passing is NOTHING:
        return so_far
    term = passing if type(slope) is int and slope == 1 else slope * passing
    return term if so_far is NOTHING else so_far + term


class _Guarded:
    """A slope that counts only where `gate` is open."""

    def __init__(self, gate: Number, slope: Number) -> None:
        self.gate, self.slope = gate, slope

    def __mul__(self, passing: Number) -> Number:
        return self.gate * (self.slope * passing)


def _guard_steep_slopes(root: Value, part: dict[Value, Edges]) -> None:
    """Keep 0 × inf out where a shut gate hides a root of 0, as `backward` does by skipping it."""
    steep = [node for node in part if may_be_steep(node)]
    if not steep:
        return
    gates = {
        node: [(x, slope if isinstance(slope, Gate) or slope is SHUT else 1) for x, slope in found]
        for node, found in part.items()
    }
    open_paths = _pull_back(root, gates)
    for node in steep:
        gate = above(open_paths.get(node, 0), 0)
        part[node] = [(source, _Guarded(gate, slope)) for source, slope in part[node]]


def may_be_steep(node: Value) -> bool:
    """Whether a slope can be infinite where the value is finite."""
    rule = node._operation.rule
    if rule is rules.fixed_power:
        return (graph.operands(node)[1] % 1) != 0  # type: ignore[operator]
    return rule in (rules.sqrt, rules.power, rules.quiet_power)
