"""One array of floats holds all that a compiled program reads and writes."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tinygrad221.compiler.tracers import Tracer

Floats: TypeAlias = NDArray[np.float64]
Addresses: TypeAlias = NDArray[np.int64]

AXES = UNIT, TERM, ROW = range(3)
_LINE = 8  # floats in a cache line. A vector that straddles two lines loads at half speed.


def spacing(rows: int) -> int:
    """The room for one number in each of so many rows."""
    return rows + _LINE * (rows % 32 == 0)  # a power of two would crowd a few cache sets


class View(Tracer):
    """Numbers in memory, by unit, term and row. To a rule, it is just one number.

    In piece p, number [u, t, r] lies at `starts[p]` + (u, t, r) · `strides` + `shift`. If the terms
    are not evenly spaced the view `is_listed`, and `starts[p]` leads to a table of their addresses.
    """

    def __init__(
        self,
        starts: Sequence[int],
        shape: tuple[int, int, int],
        strides: tuple[int, int, int],
        base: str,
        is_listed: bool = False,
        shift: int = 0,
        index: "View | None" = None,
    ) -> None:
        super().__init__("load", *([] if index is None else [index]))
        self.starts, self.shape, self.strides, self.base = starts, shape, strides, base
        self.is_listed, self.shift, self.index = is_listed, shift, index

    def moved(self, distance: int) -> "View":
        where = self.starts, self.shape, self.strides, self.base, self.is_listed
        return View(*where, self.shift + distance, self.index)

    def taken(self, index: "View") -> "View":
        """Only the term that `index` names, which may be another in each unit and row."""
        shape = self.shape[UNIT], 1, max(self.shape[ROW], index.shape[ROW])
        return View(self.starts, shape, self.strides, self.base, self.is_listed, self.shift, index)

    def varies(self, axis: int) -> bool:
        if self.index is None:
            return bool(self.strides[axis])
        return axis != TERM and bool(self.strides[axis] or self.index.strides[axis])

    def is_packed(self, axis: int) -> bool:
        """Whether one instruction can load neighbours along this axis."""
        if self.index is not None and self.index.strides[axis]:
            return False
        return not self.varies(axis) or (
            self.strides[axis] == 1 and not (axis == TERM and self.is_listed)
        )


class Memory:
    """A plan of the array: what is where, and what it holds at first."""

    def __init__(self) -> None:
        self.size = 0
        self._contents: list[tuple[int, NDArray[Any]]] = []

    def reserve(self, count: int, rows: int = 1) -> Addresses:
        """The addresses of `count` new zeros, each with room for `rows` rows."""
        if count * rows >= _LINE:
            self.size += -self.size % _LINE
        addresses = self.size + spacing(rows) * np.arange(count, dtype=np.int64)
        self.size += spacing(rows) * count
        return addresses

    def store(self, numbers: NDArray[Any]) -> Addresses:
        """`reserve`, for floats or 64-bit integers that are known now."""
        addresses = self.reserve(len(numbers))
        self._contents.append((self.size - len(numbers), numbers))
        return addresses

    def view(
        self,
        pieces: Sequence[Sequence[int]],
        units: int = 1,
        down: int = 0,
        rows: int = 1,
        base: str = "%memory",
    ) -> View:
        """Each piece lists the terms of its first unit. The next unit's lie `down` further."""
        gaps = {b - a for terms in pieces for a, b in pairwise(terms)}
        shape, starts = (units, max(map(len, pieces)), rows), [terms[0] for terms in pieces]
        if is_listed := len(gaps) > 1:
            table = self.store(np.array([*chain(*pieces)], dtype=np.int64))
            starts = [*accumulate(map(len, pieces[:-1]), initial=int(table[0]))]
        across = 1 if is_listed else min(gaps, default=0)
        return View(starts, shape, (down * (units > 1), across, int(rows > 1)), base, is_listed)

    def create(self) -> Floats:
        spare = np.zeros(self.size + _LINE)
        array = spare[-spare.ctypes.data // 8 % _LINE :][: self.size]
        for start, numbers in self._contents:
            array[start : start + len(numbers)] = numbers.view(np.float64)
        return array
