"""What an operation on a subclass of `Value` gives.

A subclass survives operations, attributes and all. But in micrograd every result is a plain
`Value`, so an operator that a subclass replaces applies once, to its own instances. To give the
same numbers, such a subclass does not survive.
"""

from collections.abc import Callable
from typing import Any

from tinygrad221.engine import LEAF, Value, extend, link, subclasses

_OPERATORS = ["add", "sub", "mul", "truediv", "pow"]
_ARITHMETIC = [f"__{side}{name}__" for name in _OPERATORS for side in ("", "r")]
_ARITHMETIC += ["__neg__", "relu", "data", "grad"]

# micrograd builds these from + * and **, so a change to those reaches them. The last two decline
# `value * w`, for which Python would otherwise ask the subclass first.
_DERIVED: dict[str, Callable[..., Any]] = {
    "__neg__": lambda a: a * -1,
    "__sub__": lambda a, b: a + -b,
    "__rsub__": lambda a, b: b + -a,
    "__truediv__": lambda a, b: a * b**-1,
    "__rtruediv__": lambda a, b: b * a**-1,
    "__radd__": lambda a, b: NotImplemented if isinstance(b, Value) else a + b,
    "__rmul__": lambda a, b: NotImplemented if isinstance(b, Value) else a * b,
}


def _prepare(subclass: Any, /, **options: Any) -> None:
    super(Value, subclass).__init_subclass__(**options)
    replaced = {name for name in _ARITHMETIC if getattr(subclass, name) is not getattr(Value, name)}
    subclasses[subclass] = bool(replaced)
    if replaced:
        for name in _DERIVED.keys() - replaced:
            setattr(subclass, name, _DERIVED[name])
    if "data" in replaced:
        subclass._number = subclass.data
    if subclass.__new__ is object.__new__:
        subclass.__new__ = staticmethod(_new_leaf)


def _new_leaf(subclass: Any, *_: Any, **__: Any) -> Any:
    """Its `__init__` may set micrograd's attributes one by one, and never call ours."""
    node = object.__new__(subclass)
    node._operation, node._reached = LEAF, None
    link(node, (), ())
    return node


extend(__init_subclass__=classmethod(_prepare))
