"""A `Value` among other numbers: Python's, NumPy's and SymPy's."""

import functools
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NoReturn

from tinygrad221.engine import Value, extend
from tinygrad221.maths import as_number


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[Value, Any], bool]:
    def method(self: Value, other: Any) -> bool:
        number = other.data if isinstance(other, Value) else as_number(other)
        return NotImplemented if number is None else compare(self.data, number)

    return method


_equals_number = _comparison(operator.eq)


def _equals(self: Value, other: object) -> bool:
    return self is other if isinstance(other, Value) else _equals_number(self, other)


def __format__(self: Value, spec: str) -> str:
    if not spec:
        return str(self)
    return format(float(self.data) if type(self.data) is Fraction else self.data, spec)


def _refuse_float(self: Value) -> NoReturn:
    raise TypeError(
        "float(v) would cut a Value out of its graph. Use its methods, such as v.exp() "
        "for math.exp(v), or v.data for the plain number."
    )


def _refuse_index(self: Value) -> NoReturn:
    raise TypeError(
        "A Value cannot be an index or a count. For items[v], write take(items, v), which also "
        "compiles: from tinygrad221 import take."
    )


def _refuse_sympy(self: Value) -> NoReturn:
    """In `symbol * v`, SymPy would try `float(v)`. Refused, it lets `__rmul__` answer."""
    from sympy import SympifyError

    raise SympifyError(self)


@functools.cache  # an import statement takes longer than an operation, even the second time
def _arrays() -> Any:
    from tinygrad221.recording import arrays

    return arrays


def _answer_numpy(self: Value, *arguments: Any, **options: Any) -> Any:
    return _arrays().apply(*arguments, **options)


extend(
    **{f"__{name}__": _comparison(getattr(operator, name)) for name in ("lt", "le", "gt", "ge")},
    __eq__=_equals,
    __bool__=lambda self: bool(self.data),
    __pos__=lambda self: self,
    conjugate=lambda self: self,  # np.var and np.std ask for it
    __format__=__format__,
    __float__=_refuse_float,
    __index__=_refuse_index,
    _sympy_=_refuse_sympy,
    __array_ufunc__=_answer_numpy,
)
