"""A number that computes nothing, and writes down what is done to it."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from tinygrad221 import maths
from tinygrad221.maths import Number
from tinygrad221.recording import arrays

OWN_CODE: dict[maths.Function, Callable[..., Number]] = {}  # filled by `elementary`
_clock = itertools.count()


def _arithmetic(opcode: str) -> tuple[Callable[..., Tracer], Callable[..., Tracer]]:
    instruction = opcode + " {floats} {0}, {1}"
    return (lambda a, b: Tracer(instruction, a, b)), (lambda a, b: Tracer(instruction, b, a))


class Tracer:
    """One instruction: an LLVM intrinsic's name, a C function's `@name`, or assembly.

    In assembly, `{0}`, `{1}`, … are the operands. `{floats}`, `{ints}` and `{bools}` are vector
    types, whose width is chosen later.
    """

    def __init__(self, instruction: str, *operands: Number) -> None:
        self.instruction = instruction
        self.operands = tuple(x if isinstance(x, Tracer) else float(x) for x in operands)
        self.time = next(_clock)

    __add__, __radd__ = _arithmetic("fadd")
    __sub__, __rsub__ = _arithmetic("fsub")
    __mul__, __rmul__ = _arithmetic("fmul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv")

    def __pow__(self, n: Number) -> Number:
        if isinstance(n, Tracer) or n not in (-1, 0, 1, 2, 3, 4):
            return Tracer("pow", self, n)
        return 1 / self if n == -1 else math.prod([self] * int(n - 1), start=self) if n else 1.0

    def __rpow__(self, x: Number) -> Tracer:
        return Tracer("pow", x, self)

    def __mod__(self, other: Number) -> Number:
        return maths.mod(self, other)

    def __rmod__(self, other: Number) -> Number:
        return maths.mod(other, self)

    def __neg__(self) -> Tracer:
        return Tracer(_NEGATE, self)

    def __abs__(self) -> Tracer:
        """|-x| is |x|, so that sigmoid(x) and sigmoid(-x) share their exponential."""
        return Tracer("fabs", self.operands[0] if self.instruction == _NEGATE else self)

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        return arrays.apply(*arguments, **options)  # as in a primitive that calls np.exp

    def __getattr__(self, name: str) -> Callable[..., Number]:
        """The functions of `maths` are methods, as they are of a `Value`."""
        if name not in maths.FUNCTIONS:
            raise AttributeError(f"a compiled number has no attribute {name!r}")
        return functools.partial(maths.FUNCTIONS[name], self)

    @staticmethod
    def _apply(function: maths.Function, *operands: Number) -> Number:
        """How `maths` applies its functions to tracers."""
        if function in OWN_CODE:
            return OWN_CODE[function](*operands)
        if function.is_in_c:
            return Tracer(f"@{function.name}", *operands)
        return function.value(*operands)

    def _unknown(self, *_: Any) -> NoReturn:
        raise TypeError("it needs a plain number, to branch on or to pass to another library")

    __bool__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _unknown
    __hash__ = object.__hash__


_NEGATE = "fneg {floats} {0}"


def in_order(results: Iterable[Number]) -> list[Tracer]:
    """Every instruction that the results need, each after its operands."""
    found: set[Tracer] = set()
    waiting = list(results)
    while waiting:
        tracer = waiting.pop()
        if isinstance(tracer, Tracer) and tracer not in found:
            found.add(tracer)
            waiting += tracer.operands
    return sorted(found, key=lambda tracer: tracer.time)
