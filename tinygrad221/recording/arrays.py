"""NumPy arrays in which `Value`s and plain numbers may be mixed.

On an array of objects, `np.log` calls each element's `log` method, which a float lacks. And
`np.maximum` compares, which compiled code cannot do. These arrays put both right.
"""

import functools
from numbers import Real
from operator import methodcaller
from typing import Any

import numpy as np

from tinygrad221 import maths
from tinygrad221.engine import Value

_FUNCTIONS: dict[str, Any] = {**maths.FUNCTIONS, "clip": maths.clip}
_REFLECTED = {np.add: "__radd__", np.subtract: "__rsub__", np.multiply: "__rmul__"}


class ValueArray(np.ndarray):
    """An array of objects. What NumPy makes from one is another."""

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        return apply(*arguments, **options)

    def __array_function__(self, *arguments: Any) -> Any:
        return of(super().__array_function__(*arguments))


def of(result: Any) -> Any:
    """An array of objects as a `ValueArray`, and anything else as it is."""
    is_objects = type(result) is np.ndarray and result.dtype == object
    return result.view(ValueArray) if is_objects else result


def apply(ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
    """One of NumPy's elementwise functions, or its reduction."""
    name = ufunc.__name__
    is_method = ufunc.nin == 1 and hasattr(Value, name)
    if not options and not isinstance(operands[-1], np.ndarray):  # single numbers need no array
        if is_method and type(operands[0]) is Value:
            return getattr(operands[0], name)()
        if ufunc in _REFLECTED and isinstance(operands[0], np.generic):  # as in y[k] * value
            return getattr(operands[1], _REFLECTED[ufunc])(operands[0].item())
    operands = tuple(map(_ordinary, operands))
    if "out" in options:
        options["out"] = tuple(map(_ordinary, options["out"]))
    if (is_method or name in _FUNCTIONS) and any(map(_holds_objects, operands)):
        is_unmixed = is_method and set(map(type, np.asarray(operands[0]).flat)) == {Value}
        each = methodcaller(name) if is_unmixed else functools.partial(_of_elements, ufunc)
        ufunc = np.frompyfunc(each, ufunc.nin, 1, identity=None)
    return of(getattr(ufunc, method)(*operands, **options))


def _holds_objects(operand: Any) -> bool:
    return getattr(operand, "dtype", None) == np.object_


def _ordinary(operand: Any) -> Any:
    """As an ordinary array, or NumPy would hand the work straight back."""
    if isinstance(operand, ValueArray) or hasattr(operand, "_apply"):
        return np.asarray(operand)
    return operand


def _of_elements(ufunc: Any, first: Any, *others: Any) -> Any:
    """A method comes first, since users add and replace them. Plain numbers stay NumPy's."""
    name = ufunc.__name__
    if isinstance(first, Value) and hasattr(first, name):
        return getattr(first, name)(*others)
    if all(isinstance(x, Real) for x in (first, *others)):
        return float(ufunc(float(first), *map(float, others)))
    return _FUNCTIONS[name](first, *others) if name in _FUNCTIONS else getattr(first, name)(*others)
