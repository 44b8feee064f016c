"""One array of floats holds all that a compiled program reads and writes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinygrad221.compiler.tracers import Tracer

Floats: TypeAlias = NDArray[np.float64]
Addresses: TypeAlias = NDArray[np.int64]

AXES = UNIT, TERM, ROW = range(3)
_LINE = 8  # floats in a cache line. A vector that straddles two lines loads at half speed.


class View(Tracer):
    """Numbers in memory, by unit, term and row. To a rule, it is just one number.

    Number [u, t, r] is at `start` + (u, t, r) · `strides`. If the addresses follow no such
    pattern the view `is_listed`, and that formula leads to a table of where each row 0 is.
    """

    def __init__(
        self, memory: "Memory", addresses: ArrayLike, rows: int = 1, base: str = "%memory"
    ) -> None:
        super().__init__("load")
        grid = np.array(addresses, dtype=np.int64)
        grid = grid.reshape(len(grid), -1)
        self.shape = (*grid.shape, rows)
        if (grid == grid[:1]).all():  # such as the inputs that a layer's neurons share
            grid = grid[:1]
        if (grid == grid[:, :1]).all():
            grid = grid[:, :1]
        self.addresses, self.base = grid, base
        units, terms = grid.shape
        start = int(grid[0, 0])
        down, across = int(grid[1 % units, 0]) - start, int(grid[0, 1 % terms]) - start
        pattern = start + down * np.arange(units)[:, None] + across * np.arange(terms)
        self.is_listed = bool((grid != pattern).any())
        if self.is_listed:
            start = int(memory.store(grid.ravel())[0])
            down, across = terms * (units > 1), int(terms > 1)
        self.start, self.strides = start, (down, across, int(rows > 1))

    def is_packed(self, axis: int) -> bool:
        """Whether one instruction can load neighbours along this axis."""
        return self.strides[axis] in ((0,) if self.is_listed and axis != ROW else (0, 1))


class Memory:
    """A plan of the array: what is where, and what it holds at first."""

    def __init__(self) -> None:
        self.size = 0
        self._contents: list[tuple[int, NDArray[Any]]] = []

    def reserve(self, count: int, rows: int = 1) -> Addresses:
        """The addresses of `count` new zeros, each with room for `rows` rows."""
        if count * rows >= _LINE:
            self.size += -self.size % _LINE
        spacing = rows + _LINE * (rows % 32 == 0)  # a power of two would crowd a few cache sets
        addresses = self.size + spacing * np.arange(count, dtype=np.int64)
        self.size += spacing * count
        return addresses

    def store(self, numbers: NDArray[Any]) -> Addresses:
        """`reserve`, for floats or 64-bit integers that are known now."""
        addresses = self.reserve(len(numbers))
        self._contents.append((self.size - len(numbers), numbers))
        return addresses

    def create(self) -> Floats:
        spare = np.zeros(self.size + _LINE)
        array = spare[-spare.ctypes.data // 8 % _LINE :][: self.size]
        for start, numbers in self._contents:
            array[start : start + len(numbers)] = numbers.view(np.float64)
        return array
