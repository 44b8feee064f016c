"""A node is not its number, so `x == y`, `x in {1, 2}` and `str(x) == "1"` would never be true."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tinygrad221.compiler.holders import is_installed, is_library, is_ours
from tinygrad221.engine import Value
from tinygrad221.recording import arrays, graph
from tinygrad221.recording.guards import compiling, refuse


def _not_for_users(method: Callable[..., Any]) -> Callable[..., Any]:
    """Libraries may, since they only lay the text out."""

    def checked(*texts: object) -> Any:
        caller = sys._getframe(1).f_globals
        if compiling.get() and not (is_library(caller.get("__name__")) or is_installed(caller)):
            refuse("Comparing a number's text or looking it up, which is branching,")
        return method(*texts)

    return checked


class Text(str):
    """How an unknown number is shown. While tracing, it may not be compared or looked up."""

    __eq__, __ne__ = _not_for_users(str.__eq__), _not_for_users(str.__ne__)
    __hash__ = _not_for_users(str.__hash__)


@contextmanager
def without_identity(inputs: Sequence[Value]) -> Iterator[None]:
    """Refuse those for a node made of `inputs` alone, where plain Python would have a number."""
    kind: Any = Value
    own_hash, own_equality, own_repr = kind.__hash__, kind.__eq__, kind.__repr__
    numbers = set(map(id, inputs))

    def require_node(what: str, *operands: object) -> None:
        caller = sys._getframe(2).f_globals.get("__name__", "")
        if not compiling.get() or (is_ours(caller) and caller != arrays.__name__):
            return
        for x in operands:
            if isinstance(x, Value) and numbers.issuperset(
                id(node) for node in graph.nodes(x) if not graph.inputs(node)
            ):
                refuse(what)

    def checked_hash(self: Value) -> Any:
        require_node("Looking a number up in a dict or a set, which is branching,", self)
        return own_hash(self)

    def checked_equality(self: Value, other: object) -> Any:
        require_node("Comparing numbers with == or `in`, which is branching,", self, other)
        return own_equality(self, other)

    # Only meanwhile, since a __hash__ written in Python would slow every other use of the engine.
    kind.__hash__, kind.__eq__ = checked_hash, checked_equality
    kind.__repr__ = lambda self: Text(own_repr(self))
    try:
        yield
    finally:
        kind.__hash__, kind.__eq__, kind.__repr__ = own_hash, own_equality, own_repr
