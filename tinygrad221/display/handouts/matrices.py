"""Lines in matrix notation as equations, with their matrices written out."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from tinygrad221.display.handouts.numbers import Numbers
from tinygrad221.documents.blocks import ArrayEquation, Equation
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.formulas.elements import spell_out
from tinygrad221.textbook.formulas.expressions import (
    Call,
    Expression,
    Quotient,
    Ref,
)
from tinygrad221.textbook.formulas.printing import array_numeral
from tinygrad221.textbook.matrices import ArrayLine, Matrices
from tinygrad221.textbook.witness import Line

T = TypeVar("T")
MOST_ROWS, MOST_COLUMNS = 16, 8  # that a page can take


class MatrixWriter:
    def __init__(self, matrices: Matrices, numbers: Numbers) -> None:
        self.matrices, self.numbers = matrices, numbers
        self._refs = {name: array.map(Ref) for name, array in matrices.arrays.items()}

    def equations(self, rows: Iterable[ArrayLine | Line]) -> list[Equation | ArrayEquation]:
        return [
            self.numbers.equation(x) if isinstance(x, Line) else self._equation(x) for x in rows
        ]

    def _equation(self, line: ArrayLine) -> ArrayEquation:
        formulas = [line.formula] if line.formula else []
        worked = [formula for formula in formulas if self._is_worth_writing(formula)]
        if line.halfway and self.numbers.is_carried:  # since that result was rounded
            worked.append(line.halfway)
        return ArrayEquation(
            line.name,
            self.matrices.in_symbols(line),
            [
                self._in_numbers(self.matrices.with_signs(x), line.slope)
                for x in [*worked, Ref(line.name)]
            ],
            self.numbers.problem.shown,
            self.matrices.worked_out(line),
        )

    def _is_worth_writing(self, formula: Expression) -> bool:
        """The numbers of a function's argument stand just above, and nobody divides by a matrix."""
        divisors = (node.parts[1] for node in formula.walk() if isinstance(node, Quotient))
        is_one_step = len(formula.names()) == 1 and self.matrices.is_array(formula)
        return not is_one_step and not any(map(self.matrices.is_array, divisors))

    def _in_numbers(self, node: Expression, slope: Expression | None) -> Expression:
        """Each name becomes its numerals."""
        match node:
            case Ref(name=name):
                return _written(self.matrices.elements(name).map(self.numbers.numeral))
            case Call(function="transpose", parts=(Ref(),)):
                return _written(spell_out(node, self._refs).map(self.numbers.result))
            case Call(function="f'") if slope:
                slopes = spell_out(slope, self._refs)
                return _written(slopes.map(lambda x: self.numbers.result(x, whole=True)))
        parts = [self._in_numbers(part, slope) for part in node.parts]
        return node.with_parts(*parts) if parts else node


def _written(numerals: Array[str]) -> Expression:
    """A vector is a column. The middle of a large matrix is left out."""
    if not numerals.shape:
        return Ref(numerals.items[0])
    rows = numerals.rows if len(numerals.shape) == 2 else numerals.transposed.rows
    rows = [_shortened(row, MOST_COLUMNS, "…") for row in rows]
    return Ref(array_numeral(Array.of_rows(_shortened(rows, MOST_ROWS, ["…"] * len(rows[0])))))


def _shortened(items: Sequence[T], most: int, gap: T) -> Sequence[T]:
    return items if len(items) <= most else [*items[: most // 2], gap, items[-1]]
