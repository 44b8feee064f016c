"""A vector or a matrix: of names, of formulas or of numbers. One number has the shape ()."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Generic, TypeAlias, TypeVar

T = TypeVar("T", covariant=True)
U = TypeVar("U")
Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Array(Generic[T]):
    shape: Shape
    items: Sequence[T]  # row by row

    @staticmethod
    def filled(shape: Shape, item: Callable[[Shape], U]) -> Array[U]:
        """`item` gives the element at each place, counted from 1."""
        return Array(shape, [item(place) for place in places(shape)])

    @staticmethod
    def vector(items: Sequence[U]) -> Array[U]:
        return Array((len(items),), items)

    @staticmethod
    def of_rows(rows: Iterable[Sequence[U]]) -> Array[U]:
        listed = list(rows)
        return Array((len(listed), len(listed[0])), [item for row in listed for item in row])

    @property
    def rows(self) -> list[Sequence[T]]:
        """A vector is one row."""
        width = self.shape[-1] if self.shape else 1
        return [self.items[start : start + width] for start in range(0, len(self.items), width)]

    @property
    def squeezed(self) -> Shape:
        """A row and a column are the same vector."""
        return tuple(size for size in self.shape if size > 1)

    @property
    def transposed(self) -> Array[T]:
        """A vector becomes a column."""
        return Array.of_rows(zip(*self.rows, strict=True))

    def numbered(self) -> Iterator[tuple[Shape, T]]:
        return zip(places(self.shape), self.items, strict=True)

    def map(self, function: Callable[[T], U]) -> Array[U]:
        return Array(self.shape, [function(item) for item in self.items])

    def nested(self) -> Any:
        """As a file has it: a number, a list, or a list of rows."""
        return [self.items[0], list(self.items), [*map(list, self.rows)]][len(self.shape)]


def places(shape: Shape) -> Iterator[Shape]:
    return product(*(range(1, size + 1) for size in shape))


def describe(shape: Shape) -> str:
    sizes = "×".join(map(str, shape))
    return ["one number", f"a vector of {sizes}", f"a {sizes} matrix"][len(shape)]
