"""A formula on arrays, spelt out as one formula for each element of its result."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, TypeGuard

from tinygrad221.errors import InputError
from tinygrad221.textbook.formulas.arrays import Array, Shape, describe, places
from tinygrad221.textbook.formulas.expressions import (
    ONE,
    Call,
    Constant,
    Expression,
    Ref,
    Share,
    Sum,
    call,
    total,
)

Formulas: TypeAlias = Array[Expression]
MAX_TERMS, MAX_SOFTMAX, MAX_POOL = 100_000, 250, 64


def spell_out(node: Expression, arrays: Mapping[str, Formulas]) -> Formulas:
    """A name that is not among `arrays` is one number."""
    if isinstance(node, Ref) and node.name in arrays:
        return arrays[node.name]
    operands = [spell_out(part, arrays) for part in node.parts]
    if is_on_arrays(node):
        return OPERATIONS[node.function](*operands)
    if type(node) is Sum and any(map(is_on_arrays, node.parts)):  # W @ x + b is one sum
        return _elementwise(lambda *terms: total(terms), *operands)
    return _elementwise(node.with_parts, *operands) if operands else _one(node)


def is_on_arrays(node: Expression) -> TypeGuard[Call]:
    """Rather than on each element by itself."""
    return isinstance(node, Call) and node.function in OPERATIONS


def _one(formula: Expression) -> Formulas:
    return Array((), [formula])


def _require(holds: object, message: str) -> None:
    if not holds:
        raise InputError(message)


def _afford(terms: int) -> None:
    _require(terms <= MAX_TERMS, f"has {terms:,} terms, past the limit of {MAX_TERMS:,}.")


def _whole(number: Formulas, what: str, low: int, high: int) -> int:
    constant = number.items[0] if not number.shape else None
    if isinstance(constant, Constant) and constant.value in range(low, high + 1):
        return int(constant.value)
    raise InputError(f"{what} must be a whole number from {low} to {high}, written out.")


def _elementwise(operation: Callable[..., Expression], *operands: Formulas) -> Formulas:
    """As NumPy broadcasts, except that a column and a row do not make a whole matrix."""
    largest = max(operands, key=lambda x: (len(x.items), len(x.shape)))
    return Array(largest.shape, [*map(operation, *(_stretched(x, largest) for x in operands))])


def _stretched(array: Formulas, like: Formulas) -> Sequence[Expression]:
    if len(array.items) == 1:
        return [*array.items] * len(like.items)
    rows, wanted = array.rows, like.rows
    is_column = len(rows) == len(wanted) and len(rows[0]) == 1
    _require(
        is_column or (len(rows) in (1, len(wanted)) and len(rows[0]) == len(wanted[0])),
        f"cannot combine {describe(array.shape)} with {describe(like.shape)}, element by element."
        + " For a matrix product, write @." * (len(array.shape) + len(like.shape) > 2),
    )
    if is_column:
        return [row[0] for row in rows for _ in wanted[0]]
    return [*array.items] * (len(wanted) // len(rows))


def _dot(left: Sequence[Expression], right: Sequence[Expression]) -> Expression:
    return total(a * b for a, b in zip(left, right, strict=True))


def _times(left: Formulas, right: Formulas) -> Formulas:
    if len(left.shape) == 1 and len(right.shape) == 2 and right.shape[0] == 1:
        left = left.transposed  # a column times a row
    _require(
        left.shape and right.shape and left.shape[-1] == right.shape[0],
        f"cannot multiply {describe(left.shape)} by {describe(right.shape)} with @.",
    )
    columns = right.transposed.rows if len(right.shape) == 2 else right.rows
    _afford(len(left.items) * len(columns))
    products = [_dot(row, column) for row in left.rows for column in columns]
    return Array(left.shape[:-1] + right.shape[1:], products)


def _transpose(array: Formulas) -> Formulas:
    """A vector counts as a column, as in books, so its transpose is a row."""
    return array.transposed if len(array.shape) == 2 else Array.of_rows(array.rows)


def _flatten(array: Formulas) -> Formulas:
    return Array.vector(array.items)


def _stack(*parts: Formulas) -> Formulas:
    shapes = {part.shape for part in parts}
    _require(
        len(shapes) == 1 and len(parts[0].shape) < 2,
        "a list holds numbers, or rows of one length.",
    )
    return Array((len(parts), *parts[0].shape), [x for part in parts for x in part.items])


def _index(array: Formulas, *indices: Formulas) -> Formulas:
    _require(len(indices) <= len(array.shape), f"too many indices for {describe(array.shape)}.")
    for index in indices:
        what = f"an index into {describe(array.shape)}"
        start = _whole(index, what, 1, array.shape[0]) - 1
        size = math.prod(shape := array.shape[1:])
        array = Array(shape, array.items[start * size : (start + 1) * size])
    return array


def _concat(*vectors: Formulas) -> Formulas:
    _require(all(len(x.squeezed) < 2 for x in vectors), "concat joins vectors.")
    return Array.vector([item for vector in vectors for item in vector.items])


def _axis(array: Formulas, axis: Formulas) -> int:
    return _whole(axis, "the axis", 0, 1 if len(array.shape) == 2 else 0)


def _reduction(combine: Callable[[Sequence[Expression]], Expression]) -> Callable[..., Formulas]:
    """Axis 0 runs down each column, as in NumPy. Axis 1 leaves a column, which fits its matrix."""

    def reduce(array: Formulas, axis: Formulas | None = None) -> Formulas:
        along = _axis(array, axis) if axis else None
        if along is None or len(array.shape) < 2:
            return _one(combine(array.items))
        if along:
            return Array.of_rows([combine(row)] for row in array.rows)
        return Array.vector([combine(column) for column in array.transposed.rows])

    return reduce


def _softmax(array: Formulas, axis: Formulas | None = None) -> Formulas:
    """Of each row, or of a single column; with axis 0, of each column."""
    if axis and not _axis(array, axis) and len(array.shape) == 2:
        return _softmax(array.transposed, _one(ONE)).transposed
    rows = [array.items] if array.shape[-1:] == (1,) and not axis else array.rows
    _require(array.shape, "softmax needs a vector or a matrix.")
    _require(len(rows[0]) <= MAX_SOFTMAX, f"a softmax is limited to {MAX_SOFTMAX} numbers.")
    _afford(len(array.items) * len(rows[0]))
    exps = [[call("exp", z) for z in row] for row in rows]
    return Array(array.shape, [Share((exp, total(row))) for row in exps for exp in row])


def _windows(image: Formulas, size: Shape, stride: int) -> Array[list[Expression]]:
    _require(
        len(size) == len(image.shape) > 0 and min(map(int.__sub__, image.shape, size)) >= 0,
        f"a window that is {describe(size)} does not fit in {describe(image.shape)}.",
    )
    shape = tuple(
        (whole - part) // stride + 1 for whole, part in zip(image.shape, size, strict=True)
    )
    _afford(math.prod(shape + size))
    pixels = dict(image.numbered())

    def window(place: Shape) -> list[Expression]:
        corner = [(k - 1) * stride for k in place]
        return [pixels[tuple(map(int.__add__, corner, step))] for step in places(size)]

    return Array.filled(shape, window)


def _conv(image: Formulas, kernel: Formulas, stride: Formulas | None = None) -> Formulas:
    step = _whole(stride, "the stride", 1, MAX_TERMS) if stride else 1
    return _windows(image, kernel.shape, step).map(lambda window: _dot(window, kernel.items))


def _maxpool(image: Formulas, size: Formulas, stride: Formulas | None = None) -> Formulas:
    width = _whole(size, "the size", 1, MAX_POOL)
    step = _whole(stride, "the stride", 1, MAX_TERMS) if stride else width
    windows = _windows(image, (width,) * max(len(image.shape), 1), step)
    return windows.map(_largest)


def _largest(items: Sequence[Expression]) -> Expression:
    """Half against half. A tie goes to the first."""
    _require(len(items) <= MAX_POOL, f"a maximum is limited to {MAX_POOL} numbers.")
    half = (len(items) + 1) // 2
    return call("max", _largest(items[:half]), _largest(items[half:])) if items[1:] else items[0]


OPERATIONS: dict[str, Callable[..., Formulas]] = {
    "@": _times,
    "[]": _index,
    "[,]": _stack,
    "transpose": _transpose,
    "flatten": _flatten,
    "sum": _reduction(total),
    "mean": _reduction(lambda items: total(items) / len(items)),
    "largest": _reduction(_largest),  # which is written max(x)
    "concat": _concat,
    "softmax": _softmax,
    "conv": _conv,
    "maxpool": _maxpool,
}
