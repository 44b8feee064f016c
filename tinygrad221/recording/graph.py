"""Reading a recorded graph: what a node is made of, and the order to visit nodes in."""

import itertools

from tinygrad221.engine import Value, topological_order
from tinygrad221.maths import SHUT, Number


def inner_nodes(*roots: Value) -> list[Value]:
    """The operations that lead to `roots`, each after all of its inputs."""
    return [x for x in topological_order(*roots) if x._first is not None or x._operation.closure]


def nodes(*roots: Value) -> list[Value]:
    """Every node that leads to `roots`. A leaf comes just before the first node that reads it."""
    seen = (node for inner in inner_nodes(*roots) for node in (*inputs(inner), inner))
    return list(dict.fromkeys(itertools.chain(seen, roots)))


def operands(node: Value) -> tuple[Number, ...]:
    """The values and the constants that `node` was made from, in the order that its rule takes."""
    if node._second is None:
        return () if node._first is None else (node._first,)
    pair = node._first, node._second
    return (*pair, *node._rest[0]) if node._rest else pair


def operand_slopes(node: Value) -> tuple[Number, ...]:
    """The slope toward each of `operands`, which is `SHUT` where no gradient goes."""
    if node._second is None:
        return () if node._first is None else (node._first_slope,)
    pair = node._first_slope, node._second_slope
    return (*pair, *node._rest[1]) if node._rest else pair


def inputs(node: Value) -> tuple[Value, ...]:
    """`operands` without the constants. `x * x` lists x twice."""
    return tuple([x for x in operands(node) if isinstance(x, Value)])


def slopes(node: Value) -> tuple[Number, ...] | None:
    """The local derivative toward each of `inputs`, or None if a closure hides them."""
    if node._operation.rule is None and node._first is not None:
        return None
    pairs = zip(operands(node), operand_slopes(node), strict=True)
    return tuple([0 if slope is SHUT else slope for x, slope in pairs if isinstance(x, Value)])
