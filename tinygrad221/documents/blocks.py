"""What a view can print: headings, paragraphs, equations, tables, and the parts of a worksheet."""

import base64
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from tinygrad221.textbook.formulas.expressions import Constant, Expression, Ref, Sum
from tinygrad221.textbook.formulas.printing import Leaf, Printer, Style
from tinygrad221.textbook.names import Name

_PAGE_WIDTH, _PAGE_HEIGHT = 465, 680  # points of text that both A4 and US Letter take
_PAGE_CHARACTERS = 100
_LEAST_SCALE, _MOST_SCALE = 0.38, 0.7  # a picture's letters of 13 points print at 5 to 9


class Symbol(Name):
    """The name of a quantity, set as mathematics."""

    def __new__(cls, name: str) -> Self:
        return super().__new__(cls, **Name.read(name).parts)


class Numeral(str):
    """A number, set as mathematics and aligned right."""


Words: TypeAlias = str | Sequence[str]  # plain text, or pieces of text, symbols and numerals


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    words: Words


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Words]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    saves_paper: bool = False

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Numeral) for row in self.rows)

    def on_paper(self) -> "Table":
        """A narrow table that `saves_paper` is cut into parts, which stand side by side."""
        if not self.saves_paper:
            return self
        columns = zip(self.header, *self.rows, strict=True)
        width = sum(max(map(len, column)) + 2 for column in columns)
        height = math.ceil(len(self.rows) / max(_PAGE_CHARACTERS // width, 1))
        rows = [*self.rows, *[[""] * len(self.header)] * (-len(self.rows) % height)]
        lines = [[self.header] * (len(rows) // height), *(rows[k::height] for k in range(height))]
        header, *joined = ([cell for row in line for cell in ("", *row)][1:] for line in lines)
        return Table(header, joined)


@dataclass(frozen=True)
class Equation:
    """name = formula in symbols = formula in numbers = each path's share = result."""

    name: str
    formula: Expression
    shown: Leaf = str  # a name in the book's own terms
    numeral: Leaf | None = None  # a name's number; without it, only the symbols are printed
    shares: Sequence[str] = ()

    def stages(self, style: Style, symbol: Callable[[str], str]) -> list[str]:
        """The name and each stage after it. A stage that would repeat the result is left out."""
        in_symbols = Printer(style, lambda name: symbol(self.shown(name)))
        stages = [in_symbols(Ref(self.name)), in_symbols(self.formula)]
        if self.numeral is None:
            return stages
        in_numbers = Printer(style, self.numeral, numbers=True)
        stages.append(in_numbers(self.formula))
        if self.shares:
            stages.append(Printer(style, str, numbers=True)(Sum(tuple(map(Ref, self.shares)))))
        stages.append(in_numbers(Ref(self.name)))
        if isinstance(self.formula, Constant) or isinstance(-self.formula, Constant):
            del stages[1:-1]
        return stages[:1] + list(dict.fromkeys(stages[1:]))


@dataclass(frozen=True)
class ArrayEquation:
    """The same for a whole vector or matrix."""

    name: str
    in_symbols: Sequence[Expression]
    in_numbers: Sequence[Expression]  # whose names are numerals. The last is the result
    shown: Leaf
    lines: Sequence[str]  # the single numbers that it works out

    def stages(self, style: Style, symbol: Callable[[str], str]) -> list[str]:
        write = Printer(style, lambda name: symbol(self.shown(name)))
        numbers = map(Printer(style, str, numbers=True), self.in_numbers)
        return [write(Ref(self.name)), *dict.fromkeys([*map(write, self.in_symbols), *numbers])]


@dataclass(frozen=True)
class Equations:
    rows: Sequence[Equation | ArrayEquation]


Block: TypeAlias = Heading | Paragraph | Bullets | Table | Equations


@dataclass(frozen=True)
class Figure:
    """A picture that repeats what the text says, so a view may leave it out."""

    description: str
    svg: Callable[[], str]  # drawn only for a view that shows it. Empty if it cannot be

    @property
    def _size(self) -> tuple[float, float]:
        size = re.search(r'<svg width="(\d+)pt" height="(\d+)pt"', self.svg())
        return (float(size[1]), float(size[2])) if size else (math.inf, math.inf)

    @property
    def scale(self) -> float:
        """To fit a third of a page, or more of it if its letters need that. 0 if they cannot."""
        width, height = self._size
        usual = min(max(_PAGE_HEIGHT / 3.3 / height, 1.2 * _LEAST_SCALE), _MOST_SCALE)
        scale = min(usual, _PAGE_WIDTH / width, 0.8 * _PAGE_HEIGHT / height)
        return scale if scale >= _LEAST_SCALE else 0

    @property
    def width(self) -> float:
        """As printed, in points."""
        return self._size[0] * self.scale

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg().encode()).decode()}"


@dataclass(frozen=True)
class Boxes:
    """Room to write each quantity, beside the number of its question."""

    title: str
    names: Mapping[int, Symbol]

    @property
    def across(self) -> int:
        """How many fit in a row."""
        return 4 if max(map(len, self.names.values())) <= 16 else 2


@dataclass(frozen=True)
class Page:
    """Starts one student's page. Its head is repeated if that runs on to another."""

    name: str  # left empty, there is a line to write it on
    code: str


Printed: TypeAlias = Block | Figure | Boxes | Page


def pieces(words: Words) -> Sequence[str]:
    return [words] if isinstance(words, str) else words
