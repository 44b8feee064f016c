"""What an operation on a subclass of `Value` gives.

A subclass survives operations, attributes and all. But in micrograd every result is a plain
`Value`, so an operator that a subclass replaces applies once, to its own instances. To give the
same numbers, such a subclass does not survive.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tinygrad221.recording.graph import LEAF

if TYPE_CHECKING:
    from tinygrad221.engine import Value

exist = False  # most programs have none to look for
with_own_arithmetic: set[type] = set()
_OPERATORS = ["add", "sub", "mul", "truediv", "pow"]
_ARITHMETIC = [f"__{side}{name}__" for name in _OPERATORS for side in ("", "r")]
_ARITHMETIC += ["__neg__", "relu", "data", "grad"]
_OF_ONE_NODE = ("label", "_unit")

# micrograd builds these from + * and **, so a change to those reaches them. The last two decline
# `value * w`, for which Python would otherwise ask the subclass first.
_DERIVED: dict[str, Callable[..., Any]] = {
    "__neg__": lambda a: a * -1,
    "__sub__": lambda a, b: a + -b,
    "__rsub__": lambda a, b: b + -a,
    "__truediv__": lambda a, b: a * b**-1,
    "__rtruediv__": lambda a, b: b * a**-1,
    "__radd__": lambda a, b: NotImplemented if isinstance(b, a._plain_class) else a + b,
    "__rmul__": lambda a, b: NotImplemented if isinstance(b, a._plain_class) else a * b,
}


def prepare(subclass: Any, base: type[Value]) -> None:
    """Called for each new subclass of `base`."""
    global exist
    exist = True
    replaced = {name for name in _ARITHMETIC if getattr(subclass, name) is not getattr(base, name)}
    if replaced:
        with_own_arithmetic.add(subclass)
        for name in _DERIVED.keys() - replaced:
            setattr(subclass, name, _DERIVED[name])
    subclass._plain_class = base._plain_class = base  # type: ignore[attr-defined]
    if "data" in replaced:
        subclass._number = subclass.data
    if subclass.__new__ is object.__new__:
        subclass.__new__ = staticmethod(_new_leaf)


def _new_leaf(subclass: Any, *_: Any, **__: Any) -> Any:
    """Its `__init__` may set micrograd's attributes one by one, and never call ours."""
    node = object.__new__(subclass)
    node._operation = LEAF
    node._prev = ()
    return node


def result_of(*inputs: Any) -> Any:
    """An empty node, like the first of `inputs` whose subclass survives."""
    for source in inputs:
        if type(source) is not source._plain_class and type(source) not in with_own_arithmetic:
            node = object.__new__(type(source))
            vars(node).update(item for item in vars(source).items() if item[0] not in _OF_ONE_NODE)
            return node
    return object.__new__(inputs[0]._plain_class)
