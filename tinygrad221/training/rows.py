"""The user's tables, and the graph that one row of them makes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad221.compiler.arguments import numbers_in, with_nodes
from tinygrad221.compiler.integers import Integers, require_float_arithmetic
from tinygrad221.compiler.memory import Floats
from tinygrad221.compiler.tracing import Run
from tinygrad221.derivatives.trees import Tree, map_parts
from tinygrad221.errors import InputError


def as_array(data: Any, name: str) -> Floats:
    try:
        array = np.asarray(data, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold plain numbers, as many in each row: {error}") from None
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{name} has no rows of numbers.")
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name}{where.tolist()} is {array[tuple(where)]}, not a finite number.")
    return array


def row_of(arrays: Iterable[Floats], row: int) -> list[Tree]:
    return [array[row].tolist() for array in arrays]


def examples(*tables: Any) -> Iterator[Sequence[Tree]]:
    """Rows as the user wrote them: one for each mix of types, such as whole numbers and floats."""
    rows = zip(*(x if isinstance(x, Sequence) else np.asarray(x)[:1] for x in tables), strict=False)
    seen = set()
    for row in rows:
        if (types := tuple(map(type, numbers_in(row)))) not in seen:
            seen.add(types)
            yield map_parts(_as_numbers, row)


def require_floats_to_do(f: Callable[..., Tree], run: Run, *tables: Any) -> None:
    """Refuse tables of NumPy's integers or booleans, if `f` makes something else of their rows."""
    tables = tuple(x if isinstance(x, Sequence) else np.asarray(x) for x in tables)
    first: list[Any] = []
    map_parts(lambda part: first.extend(_scalars(part)), next(examples(*tables)))
    integers = Integers(run.outputs, run.inputs, first)
    if integers.steps:
        floats = (column for x in tables for column in as_array(x, "X").reshape(len(x), -1).T)
        columns = (column.astype(type(x)) for column, x in zip(floats, first, strict=True))
        for row in integers.doubtful_rows(columns):
            require_float_arithmetic(f, map_parts(_as_numbers, [x[row] for x in tables]))


def _scalars(part: Any) -> Iterable[Any]:
    return part.flat if isinstance(part, np.ndarray) else [part]


def _as_numbers(part: Any) -> Any:
    """A row may also be a Series or a range, and a number may be written as text."""
    array = np.asarray(part)
    if array.dtype.kind in "SU":
        return array.astype(float)[()]
    return array if array.ndim else part


def run_in_python(f: Callable[..., Tree], arrays: Iterable[Floats], row: int) -> Tree:
    """Where machine code met inf or NaN, only the engine can tell whether that is an error."""
    try:
        return f(*with_nodes(row_of(arrays, row))[0])
    except (ArithmeticError, ValueError) as error:
        error.add_note(f"This happened in row {row} of X, counting from 0.")
        raise
