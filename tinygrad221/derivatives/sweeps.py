"""Passes over a recorded graph that leave every `.grad` as it was.

Run a node's rule on its operands themselves, instead of on their numbers, and the slopes come
out as `Value`s. A gradient made of those is a graph like any other: it can be differentiated
again, or compiled.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from tinygrad221.engine import Value, topological_order, zero_grad
from tinygrad221.maths import PLAIN, SHUT, Gate, Number, above
from tinygrad221.recording import graph
from tinygrad221.recording.guards import compiling

Edges: TypeAlias = list[tuple[Value, Number]]  # a node's inputs, each with the slope toward it


@contextmanager
def _borrowed_grads(nodes: Sequence[Value]) -> Iterator[None]:
    saved = [(node.grad, node._reached) for node in nodes]
    try:
        zero_grad(nodes)
        yield
    finally:
        for node, before in zip(nodes, saved, strict=True):
            node.grad, node._reached = before


def gradients(root: Value, nodes: Sequence[Value]) -> list[Number]:
    """What a fresh `root.backward()` would put in the `grad` of each of `nodes`."""
    with _borrowed_grads([*topological_order(root), *nodes]):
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


def open_edges(node: Value) -> Edges:
    """`edges`, without the shut gates."""
    if node._operation.rule is None:
        return edges(node)
    pairs = zip(graph.operands(node), graph.operand_slopes(node), strict=True)
    return [edge for edge in pairs if edge[1] is not SHUT]


def reached(root: Value) -> set[Value]:
    """The nodes to which a path from `root` is open."""
    found = {root}
    for node in reversed(topological_order(root)):
        if node in found:
            found.update(source for source, _ in open_edges(node))
    return found


def recorded_edges(node: Value) -> Edges:
    """`open_edges`, with slopes that are nodes themselves."""
    rule, operands = node._operation.rule, graph.operands(node)
    if rule is None:
        raise TypeError(
            f"The operation {node._op!r} has only a _backward closure, which gives a first "
            "derivative and no more. Declare it with primitive() to nest or compile it."
        )
    slopes = rule(*operands)[1:]
    if not compiling.get():  # only compiled code has to wait and see whether a gate is open
        known = zip(slopes, graph.operand_slopes(node), strict=True)
        slopes = tuple([gate if isinstance(slope, Gate) else slope for slope, gate in known])
    pairs = zip(operands, slopes, strict=True)
    return [(x, slope) for x, slope in pairs if isinstance(x, Value) and slope is not SHUT]


def dependents(
    roots: Sequence[Value], variables: Sequence[Value], edges_of: Callable[[Value], Edges]
) -> dict[Value, Edges]:
    """The nodes between `variables` and `roots`, in order, with their edges within that part."""
    found: dict[Value, Edges] = {variable: [] for variable in variables}
    for node in topological_order(*roots):
        if node not in found and not found.keys().isdisjoint(graph.operands(node)):
            found[node] = [edge for edge in edges_of(node) if edge[0] in found]
    return found


def recorded_gradients(root: Value, variables: Sequence[Value]) -> list[Number]:
    """`gradients`, as nodes."""
    part = dependents([root], variables, recorded_edges)
    links = ((node, source, slope) for node in reversed(part) for source, slope in part[node])
    grads = _carry(links, {root: 1})
    return [grads.get(variable, 0) for variable in variables]


def push_forward(
    part: dict[Value, Edges], tangents: dict[Value, Number], gates: dict[Value, Number]
) -> dict[Value, Number]:
    """Forward mode: from the variables' `tangents`, each behind its gate, to every node's."""
    starts = [(object(), variable, gates.get(variable, 1)) for variable in tangents]
    links = ((source, node, slope) for node in part for source, slope in part[node])
    return _carry([*starts, *links], {start: tangents[variable] for start, variable, _ in starts})


def _carry(
    links: Iterable[tuple[Any, Value, Number]], amounts: dict[Any, Number]
) -> dict[Any, Number]:
    """The chain rule along each (start, end, slope), leaving out the paths through shut gates.

    Where gates are not yet decided, neither is it known whether any path is left. So the open
    paths to each node are counted, and that count is the gate of what the node passes on.
    """
    open_paths: dict[Any, Number] = dict.fromkeys(amounts, 1)
    for start, end, slope in links:
        if slope is SHUT or start not in amounts:
            continue
        paths, is_one = open_paths[start], type(slope) is int and slope == 1
        term = amounts[start] if is_one else slope * amounts[start]
        if isinstance(slope, Gate):
            paths = slope * paths if compiling.get() else 1  # a symbol's gate is never decided
        elif isinstance(paths, Value) and not (type(slope) in PLAIN and abs(slope) < math.inf):
            term = above(paths, 0) * term
        if end in amounts:
            term, before = amounts[end] + term, open_paths[end]
            paths = paths + before if isinstance(paths, Value) and isinstance(before, Value) else 1
        amounts[end], open_paths[end] = term, paths
    return amounts
