"""`pickle` and `deepcopy` for graphs of any depth.

Both recurse into a node's inputs, and skip what they have already copied. So each node first
lists its ancestors, oldest first: then no input is ever new, and the recursion stays shallow.
"""

import weakref
from contextvars import ContextVar
from typing import Any

from tinygrad221.engine import Value, extend, topological_order


class _Listed(set[Any]):
    """The nodes that one copy has listed. Only the copier keeps it alive."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


_listed: ContextVar[weakref.ref[_Listed]] = ContextVar("listed")


class _CopyStart:
    """Met once in each copy, since it is then remembered: that is when a new list begins."""

    def __reduce__(self) -> tuple[Any, ...]:
        _listed.set(weakref.ref(listed := _Listed()))
        return tuple, ([listed],)


_START = _CopyStart()


class _Ancestors:
    """Those of a node that this copy has not yet listed."""

    def __init__(self, node: Value) -> None:
        self.node = node

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (topological_order(self.node, seen=_listed.get()())[:-1],)


def state_of(node: Value) -> tuple[Any, ...]:
    if node._operation.closure:
        raise TypeError(
            f"The {node._op!r} node has its own _backward closure, which a copy could not rebind. "
            "Declare the operation with primitive() to make it copyable."
        )
    state: Any = object.__getstate__(node)
    attributes, slots = state
    return _START, _Ancestors(node), {**slots, **(attributes or {})}


def restore(node: Value, state: tuple[Any, ...]) -> None:
    for name, value in state[-1].items():
        setattr(node, name, value)


extend(__getstate__=state_of, __setstate__=restore)
