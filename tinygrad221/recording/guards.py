"""While `jit` records a function, a `Value` stands for every number, so none may be looked at."""

import functools
from contextvars import ContextVar
from typing import NoReturn

from tinygrad221.engine import Value, checked, extend
from tinygrad221.maths import Number
from tinygrad221.recording import fast

compiling = ContextVar("compiling", default=False)


def refuse(what: str) -> NoReturn:
    raise TypeError(
        f"{what} is not possible under jit, where a Value stands for every number at once. "
        "Use a.max(b), a.min(b), relu or abs for a branch, take(items, index) for a lookup, "
        "and grad(f) for a gradient."
    )


def _read(self: Value) -> Number:
    """The plain number: a constant to every derivative."""
    if compiling.get():
        refuse("Reading .data, or branching on a Value,")
    return self._number


def _write(self: Value, data: Number) -> None:
    if compiling.get():
        refuse("Setting .data")
    self._number = data if type(data) is float else checked(data)


@functools.wraps(fast.plain["backward"])
def backward(self: Value) -> None:
    if compiling.get():
        refuse("backward()")
    fast.backward(self)


extend(data=property(_read, _write), backward=backward)
