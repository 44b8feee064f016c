"""A number that computes nothing, and writes down what is done to it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from tinygrad221 import maths
from tinygrad221.maths import Number

_clock = itertools.count()


def _arithmetic(opcode: str) -> tuple[Callable[..., Tracer], Callable[..., Tracer]]:
    instruction = opcode + " {floats} {0}, {1}"
    return (lambda a, b: Tracer(instruction, a, b)), (lambda a, b: Tracer(instruction, b, a))


class Tracer:
    """One instruction: the name of an LLVM intrinsic, or a template of LLVM's assembly.

    In a template, `{0}`, `{1}`, … are the operands. `{floats}`, `{ints}` and `{bools}` are vector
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
        return maths.power(self, n)

    def __rpow__(self, x: Number) -> Number:
        return maths.power(x, self)

    def __neg__(self) -> Tracer:
        return Tracer(_NEGATE, self)

    def __abs__(self) -> Tracer:
        """|-x| is |x|, so that sigmoid(x) and sigmoid(-x) share their exponential."""
        return Tracer("fabs", self.operands[0] if self.instruction == _NEGATE else self)

    # NumPy's functions look for methods, as in a primitive that calls np.exp.
    exp, log, sqrt = maths.exp, maths.log, maths.sqrt
    sin, cos, tanh = maths.sin, maths.cos, maths.tanh

    @staticmethod
    def _elementary(name: str, *operands: Number) -> Number:
        """How `maths` applies its functions to tracers."""
        from tinygrad221.compiler import elementary

        return getattr(elementary, name)(*operands)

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
