"""What a view can print: headings, paragraphs, equations and tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

from tinygrad221.textbook.formulas.expressions import Constant, Expression, Ref, Sum
from tinygrad221.textbook.formulas.printing import Leaf, Printer, Style
from tinygrad221.textbook.names import Name


class Symbol(Name):
    """The name of a quantity, set as mathematics."""

    def __new__(cls, name: str) -> Self:
        x = Name.read(name)
        return super().__new__(cls, x.stem, x.of, x.prefix, x.is_new, x.sample)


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

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Numeral) for row in self.rows)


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
class Equations:
    rows: Sequence[Equation]


Block: TypeAlias = Heading | Paragraph | Bullets | Table | Equations


def pieces(words: Words) -> Sequence[str]:
    return [words] if isinstance(words, str) else words
