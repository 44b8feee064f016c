"""Reading a recorded graph: what a node is made of, and the order to visit nodes in."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from tinygrad221.maths import Number
from tinygrad221.rules import Rule

if TYPE_CHECKING:
    from tinygrad221.engine import Value


class Operation(NamedTuple):
    """What made a node."""

    name: str
    rule: Rule | None
    reflected: bool = False  # written with the constant first, as in 2 - x
    closure: Callable[[], None] | None = None  # a user's own `_backward`, in place of a rule


LEAF = Operation("", None)


class _Unset(int):
    """The gradient of a leaf that `backward` has not come to yet. It is 0."""

    def __reduce__(self) -> str:
        return "UNSET"  # a copy is the same object


UNSET = _Unset()

# A walk stamps its start time on each node that it visits, which is cheaper than keeping a set.
clock = itertools.count(1.0)
UNVISITED, NEVER = 0.0, math.inf


def inner_nodes(*roots: Value, now: float = 0.0) -> list[Value]:
    """The operations that lead to `roots`, each after all of its inputs. No recursion."""
    now = now or next(clock)
    order: list[Value] = []
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        while node._visit < now:
            source = node._first
            if source is None:
                unvisited = [source for source in node._second if source._visit < now]
                if unvisited:
                    waiting += node, *reversed(unvisited)
                    break
            elif source._visit < now or (
                node._second_slope is not None and (source := node._second)._visit < now
            ):
                waiting.append(node)
                node = source
                continue
            node._visit = now
            order.append(node)
            break
    return order


def nodes(*roots: Value) -> list[Value]:
    """Every node that leads to `roots`, leaves too, each after all of its inputs."""
    seen = (node for inner in inner_nodes(*roots) for node in (*inputs(inner), inner))
    return list(dict.fromkeys(itertools.chain(seen, roots)))


def inputs(node: Value) -> tuple[Value, ...]:
    """The values that `node` was made from, in order. `x * x` lists x twice."""
    if node._first is None:
        return node._second  # type: ignore[no-any-return]
    return (node._first,) if node._second_slope is None else (node._first, node._second)


def slopes(node: Value) -> tuple[Number, ...] | None:
    """The local derivative toward each of `inputs`, or None if a closure hides them."""
    if node._first is None:
        return node._second_slope  # type: ignore[no-any-return]
    return (node._slope,) if node._second_slope is None else (node._slope, node._second_slope)


def operands(node: Value) -> tuple[Value | Number, ...]:
    """`inputs` together with the constants, in the order that the node's rule takes them."""
    if node._first is None:
        return node._slope  # type: ignore[no-any-return]
    if node._second is None:
        return (node._first,)
    return (node._second, node._first) if node._operation.reflected else (node._first, node._second)
