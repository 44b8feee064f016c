"""`pickle` and `deepcopy` for graphs of any depth.

Both recurse into a node's inputs, and skip what they have already copied. So each node first
lists its ancestors, oldest first: then no input is ever new, and the recursion stays shallow.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tinygrad221.recording import graph

if TYPE_CHECKING:
    from tinygrad221.engine import Value


class _CopyStart:
    """Met once in each copy, since it is then remembered: that is when a new walk begins."""

    time = graph.UNVISITED

    def __reduce__(self) -> tuple[Any, ...]:
        self.time = next(graph.clock)
        return tuple, ()


_START = _CopyStart()


@dataclass
class _Ancestors:
    """Those of a node that this copy has not yet listed."""

    node: Value

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (graph.inner_nodes(self.node, now=_START.time)[:-1],)


def state_of(node: Value) -> tuple[Any, ...]:
    if node._operation.closure:
        raise TypeError(
            f"The {node._op!r} node has its own _backward closure, which a copy could not rebind. "
            "Declare the operation with primitive() to make it copyable."
        )
    state: Any = object.__getstate__(node)
    attributes, slots = state
    if node._visit != graph.NEVER:
        slots["_visit"] = graph.UNVISITED  # another process has another clock
    return _START, _Ancestors(node), {**slots, **(attributes or {})}


def restore(node: Value, state: tuple[Any, ...]) -> None:
    for name, value in state[-1].items():
        setattr(node, name, value)
