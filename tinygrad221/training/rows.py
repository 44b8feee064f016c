"""The user's tables, and the graph that one row of them makes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from tinygrad221.compiler.arguments import numbers_in, with_nodes
from tinygrad221.compiler.integers import Integers, require_float_arithmetic
from tinygrad221.compiler.memory import Addresses, Floats
from tinygrad221.compiler.tracing import Run, Trace, trace, trace_like
from tinygrad221.derivatives.trees import Tree, map_parts
from tinygrad221.errors import InputError


class Group(NamedTuple):
    """The rows of one shape."""

    rows: Addresses  # where they stand in the user's tables
    arrays: list[Floats]  # their part of each table
    written: list[Any]  # the same, as the user gave it

    def row(self, k: int = 0) -> list[Tree]:
        return [array[k].tolist() for array in self.arrays]


def groups_of(tables: Mapping[str, Any]) -> list[Group]:
    """The rows of tables that belong together, by their shape. The smallest comes first."""
    found = [_rows_of(data, name) for name, data in tables.items()]
    if len(set(map(len, found))) > 1:
        (first, second), (one, other) = tables, map(len, found)
        raise InputError(f"{first} has {one} rows but {second} has {other}.")
    if all(isinstance(rows, np.ndarray) for rows in found):
        return [Group(np.arange(len(found[0])), [*map(np.asarray, found)], [*tables.values()])]
    by_shape = defaultdict(list)
    for k, row in enumerate(zip(*found, strict=True)):
        by_shape[sum(x.size for x in row), *[x.shape for x in row]].append(k)
    written = [x if isinstance(x, Sequence) else np.asarray(x) for x in tables.values()]
    return [
        Group(
            np.array(rows),
            [np.array([table[k] for k in rows]) for table in found],
            [[table[k] for k in rows] for table in written],
        )
        for _, rows in sorted(by_shape.items())
    ]


def _rows_of(data: Any, name: str) -> Floats | list[Floats]:
    """One array or, if the rows differ in length, one for each."""
    try:
        rows: Any = np.asarray(data, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        rows = None
        with suppress(TypeError, ValueError):
            if isinstance(data, Collection):  # an iterator could be read only once
                rows = [np.asarray(row, dtype=np.float64) for row in data]
        if rows is None or len({row.shape for row in rows}) < 2:
            raise InputError(
                f"{name} must hold plain numbers. Its rows may differ in length, but the lists "
                f"within a row may not: {error}"
            ) from None
    if isinstance(rows, np.ndarray) and (rows.ndim == 0 or rows.size == 0):
        raise InputError(f"{name} has no rows of numbers.")
    return rows  # type: ignore[no-any-return]


def require_finite(groups: Sequence[Group], names: Iterable[str]) -> None:
    for table, name in enumerate(names):
        for rows, arrays, _ in groups:
            if not np.isfinite(array := arrays[table]).all():
                k, *within = np.argwhere(~np.isfinite(array))[0].tolist()
                where = [int(rows[k]), *within]
                raise InputError(f"{name}{where} is {array[k, *within]}, not a finite number.")


def packed(groups: Sequence[Group], table: int) -> Floats:
    """For machine code. If shapes differ, three integers for each row come before the numbers:
    its shape, where it starts, and its size."""
    if len(groups) == 1:
        return groups[0].arrays[table]
    index = np.empty((sum(len(group.rows) for group in groups), 3), dtype=np.int64)
    start = index.size
    for shape, (rows, arrays, _) in enumerate(groups):
        size = arrays[table][0].size
        index[rows] = shape, 0, size
        index[rows, 1] = start + size * np.arange(len(rows))
        start += arrays[table].size
    parts = [group.arrays[table] for group in groups]
    return np.concatenate([index.view(np.float64), *parts, [0]], axis=None)


def traces(
    f: Callable[..., Tree],
    groups: Sequence[Group],
    count: int,
    roots: Sequence[object],
    moving: Callable[[], Iterable[Any]] = tuple,
    table: str = "X",
) -> Iterator[Trace]:
    """`f` on a row of each shape, from the first `count` tables."""
    model = None
    for group in groups:
        arguments, written = group.row()[:count], group.written[:count]
        with _naming(group.rows[0], table):
            found = model and trace_like(model, f, arguments)
            if not found:
                found = model = trace(f, arguments, roots, examples(*written), moving())
            _require_floats_to_do(f, found.run, *written)
        yield found


def examples(*tables: Any) -> Iterator[Sequence[Tree]]:
    """Rows as the user wrote them: one for each mix of types, such as whole numbers and floats."""
    rows = zip(*(x if isinstance(x, Sequence) else np.asarray(x)[:1] for x in tables), strict=False)
    seen = set()
    for row in rows:
        if (types := tuple(map(type, numbers_in(row)))) not in seen:
            seen.add(types)
            yield map_parts(_as_numbers, row)


def _require_floats_to_do(f: Callable[..., Tree], run: Run, *tables: Any) -> None:
    """Refuse tables of NumPy's integers or booleans, if `f` makes something else of their rows."""
    tables = tuple(x if isinstance(x, Sequence) else np.asarray(x) for x in tables)
    first: list[Any] = []
    map_parts(lambda part: first.extend(_scalars(part)), next(examples(*tables)))
    integers = Integers(run.outputs, run.inputs, first)
    if integers.steps:
        floats = (column for x in tables for column in np.asarray(x, float).reshape(len(x), -1).T)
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


def run_in_python(
    f: Callable[..., Tree], groups: Sequence[Group], row: int, table: str = "X"
) -> Tree:
    """Where machine code met inf or NaN, only the engine can tell whether that is an error."""
    group, k = next(
        (group, k)
        for group in groups
        if row <= group.rows[-1] and group.rows[k := int(np.searchsorted(group.rows, row))] == row
    )
    with _naming(row, table):
        return f(*with_nodes(group.row(k))[0])


@contextmanager
def _naming(row: int, table: str) -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, LookupError, ValueError) as error:
        error.add_note(f"This happened in row {row} of {table}, counting from 0.")
        raise
