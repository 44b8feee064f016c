"""Telling a log from state: a function that runs as well without it does not read it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from tinygrad221.compiler.bytecode import only_prints
from tinygrad221.compiler.holders import Location
from tinygrad221.compiler.identity import Text
from tinygrad221.engine import Value


class Needed(BaseException):
    """A hidden object was looked at. No `except Exception` of the user's may swallow this."""


def _for_printing(answer: object) -> Callable[..., Any]:
    """Any answer will do where it only reaches a `print`, as in `if calls % 100 == 0: print(…)`."""

    def method(*_: Any) -> object:
        if not only_prints(sys._getframe(1)):
            raise Needed
        return answer

    return method


class StandIn:
    """Takes whatever it is given, and tells nothing. All that is made from it is a stand-in too."""

    __array_ufunc__ = None  # so that NumPy leaves arithmetic to us

    def __init__(self) -> None:
        self._appended: list[Any] = []

    def append(self, item: Any) -> None:
        self._appended.append(item)

    def __getitem__(self, key: Any) -> Any:
        """What this very run appended is no secret, as in `self.outputs[-1]`."""
        is_own = type(key) is int and -len(self._appended) <= key < 0
        return self._appended[key] if is_own else self

    def _absorb(self, *_: Any, **__: Any) -> Self:
        return self

    def __repr__(self, *_: Any) -> str:
        return Text("…")

    def _accept(self, *_: Any, **__: Any) -> None:
        pass

    def _count(self, *others: Any) -> Self:
        """A counter is a log. A running total of nodes is state: its owner will want the sum."""
        if any(isinstance(other, Value) for other in others):
            raise Needed
        return self

    __format__ = __repr__
    __getattr__ = __setitem__ = __call__ = __next__ = __enter__ = _absorb
    appendleft = extend = insert = add = update = clear = __exit__ = _accept
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __abs__ = _count
    __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = __pow__ = __or__ = _count
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = __round__ = _count  # type: ignore[assignment]
    __bool__ = __contains__ = _for_printing(False)
    __len__ = __index__ = __hash__ = _for_printing(1)
    __float__, __iter__ = _for_printing(1.0), _for_printing(iter(()))


@contextmanager
def hiding(parts: Sequence[tuple[Location, Any]]) -> Iterator[None]:
    """Put a stand-in in each place. Afterwards its part is back."""
    try:
        for place, _ in parts:
            place.put(StandIn())
        yield
    finally:
        for place, part in parts:
            place.put(part)
