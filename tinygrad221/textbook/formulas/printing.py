"""An expression as plain text or as LaTeX, with its names or with their numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias

from tinygrad221.text.numerals import is_typed, show_given
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.formulas.expressions import (
    Call,
    Constant,
    Expression,
    Negative,
    Power,
    Product,
    Quotient,
    Ref,
    Sum,
)
from tinygrad221.textbook.formulas.fractions import as_typed
from tinygrad221.textbook.formulas.functions import FUNCTIONS

Leaf: TypeAlias = Callable[[str], str]  # how to write a named quantity
_ROW = r"\[[\w.…/+-]+(?:, [\w.…/+-]+)*\]"
MATRIX = re.compile(rf"(\[{_ROW}(?:, {_ROW})*\])")
_SUM, _PRODUCT, _POWER, _ATOM = range(4)  # how tightly each holds together


@dataclass(frozen=True)
class Style:
    """Templates in the manner of `str.format`."""

    times: str
    brackets: str
    quotient: str
    power: str
    function: str
    word: str
    special: dict[str, str]
    joins: dict[str, str]  # of arrays: "@", and "⊙" for element by element
    stacked: bool  # fractions and exponents are set apart, so they need no brackets
    number: Callable[[str], str]
    symbol: Callable[[str], str]


def array_numeral(numerals: Array[str]) -> str:
    """As a file has it. Each view finds `MATRIX` in a line, and sets it in rows."""
    return str(numerals.nested()).replace("'", "")


def rows_of(matrix: str) -> list[list[str]]:
    """Of an `array_numeral`. A vector is a column."""
    between = "], [" if matrix.startswith("[[") else ", "
    return [row.split(", ") for row in matrix.strip("[]").split(between)]


def latex_number(text: str) -> str:
    if text.startswith("["):
        rows = r" \\ ".join(" & ".join(map(latex_number, row)) for row in rows_of(text))
        return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"
    if fraction := re.fullmatch(r"(-?)(\d+)/(\d+)", text):
        return fraction.expand(r"\1\\frac{\2}{\3}")
    words = {"nan": r"\text{undefined}", "inf": r"\infty", "-inf": r"-\infty", "…": r"\cdots"}
    return words.get(text) or re.sub(r"e\+?(-?\d+)", r" \\times 10^{\1}", text)


PLAIN = Style(
    times=" × ",
    brackets="({})",
    quotient="{} / {}",
    power="{}^{}",
    function="{}({})",
    word="{}",
    special={name: f.text for name, f in FUNCTIONS.items() if f.text},
    joins={"@": " @ ", "⊙": " ⊙ "},
    stacked=False,
    number=lambda text: text.replace("nan", "undefined"),
    symbol=str,
)
LATEX = Style(
    times=r" \cdot ",
    brackets=r"\left({}\right)",
    quotient=r"\frac{{{}}}{{{}}}",
    power="{{{}}}^{{{}}}",
    function=r"\mathrm{{{}}}\left({}\right)",
    word=r"\mathrm{{{}}}",
    special={name: f.latex for name, f in FUNCTIONS.items() if f.latex},
    joins={"@": r" \, ", "⊙": r" \odot "},
    stacked=True,
    number=latex_number,
    symbol=lambda name: name if name == "e" else f"\\{name}",
)
# For a formula too long for one row: no fraction or tall bracket can break across rows.
FLAT_LATEX = replace(
    LATEX,
    brackets="({})",
    quotient="{} / {}",
    power="{}^{{{}}}",
    function=r"\mathrm{{{}}}({})",
    special={key: re.sub(r"\\left|\\right", "", text) for key, text in LATEX.special.items()},
    stacked=False,
)


@dataclass(frozen=True)
class Printer:
    """With `numbers`, `leaf` gives numerals, and constants such as eta are numerals too."""

    style: Style
    leaf: Leaf
    numbers: bool = False

    def __call__(self, node: Expression, context: int = _SUM, first: bool = True) -> str:
        """`node`, in brackets if it holds less tightly than `context` needs."""
        text, holds = self._bare(node, first)
        signed = text.startswith("-") and (not first or context >= _POWER)
        return self.style.brackets.format(text) if holds < context or signed else text

    def _later_term(self, term: Expression) -> str:
        sign, size = ("-", term.parts[0]) if isinstance(term, Negative) else ("+", term)
        return f"{sign} {self(size, _PRODUCT, first=False)}"

    def _bare(self, node: Expression, first: bool) -> tuple[str, int]:
        style = self.style
        match node, node.parts:
            case Ref(name=name), _:
                text = self.leaf(name)
                return self._numeral(text) if self.numbers else (text, _holds_of_name(text, style))
            case Constant(value=value, symbol=symbol), _:
                if symbol in ("pi", "e"):
                    return style.symbol(symbol), _ATOM
                if symbol and not self.numbers:
                    return self._bare(Ref(symbol), first)
                typed = None if is_typed(value) else as_typed(value)  # such as a rate of "1/3"
                return self._numeral(
                    str(typed) if isinstance(typed, Fraction) else show_given(value, 15)
                )
            case Sum(), (leading, *others):
                return " ".join([self(leading), *map(self._later_term, others)]), _SUM
            case Negative(), (inner,):
                return f"-{self(inner, _PRODUCT, first=False)}", _PRODUCT
            case Product(), factors:
                shown = (self(x, _PRODUCT, first and k == 0) for k, x in enumerate(factors))
                return style.times.join(shown), _PRODUCT
            case Quotient(), (top, bottom):
                above, below = (_SUM, _SUM) if style.stacked else (_PRODUCT, _POWER)
                return style.quotient.format(self(top, above), self(bottom, below)), _PRODUCT
            case Power(), (base, exponent):
                raised = self(exponent, _SUM if style.stacked else _ATOM)
                return style.power.format(self(base, _ATOM), raised), _POWER
            case Call(function="@" | "⊙" as sign), factors:
                return style.joins[sign].join(self(x, _POWER) for x in factors), _PRODUCT
            case Call(function="transpose"), (array,):
                return style.power.format(self(array, _ATOM), "T"), _POWER
            case Call(function="[]"), (array, *indices):
                return f"{self(array, _ATOM)}[{','.join(map(self, indices))}]", _ATOM
            case Call(function="[,]"), items:
                return f"[{', '.join(map(self, items))}]", _ATOM
        assert isinstance(node, Call)
        arguments = [self(part) for part in node.parts]
        if node.function == "f'":
            return f"f'{style.brackets.format(*arguments)}", _ATOM
        if node.function in ("sum", "mean", "largest", "softmax"):
            arguments[1:] = (style.word.format("axis=") + axis for axis in arguments[1:])
        if template := style.special.get(node.function):
            return template.format(*arguments), _ATOM
        return style.function.format(
            node.function.replace("largest", "max"), ", ".join(arguments)
        ), _ATOM

    def _numeral(self, text: str) -> tuple[str, int]:
        is_compound = re.search("[e/]", text) and not text.startswith("[")
        return self.style.number(text), _PRODUCT if is_compound else _ATOM


def _holds_of_name(text: str, style: Style) -> int:
    if "/" in text and not style.stacked:
        return _PRODUCT
    return _POWER if "^" in text or "\\frac" in text else _ATOM


def plain(node: Expression, numeral: Leaf) -> str:
    """As text, with each name replaced by its `numeral`."""
    return Printer(PLAIN, numeral, numbers=True)(node)
