"""Lines in matrix notation as equations, with their matrices written out."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from tinygrad221.display.handouts.numbers import Numbers
from tinygrad221.documents.blocks import ArrayEquation, Equation
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.formulas.elements import is_on_arrays, spell_out
from tinygrad221.textbook.formulas.expressions import (
    Expression,
    Quotient,
    Ref,
    is_call,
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

    def _rank(self, node: Expression) -> int:
        """A network's arrays are all matrices."""
        return 2 if self.matrices.plan.model.layers else len(spell_out(node, self._refs).shape)

    def _is_row(self, node: Expression) -> bool:
        """A vector is written as a column, unless it stands as a row: in v @ W, or by a matrix."""
        if is_call(node, "@"):
            return [*map(self._rank, node.parts), self._rank(node)] == [1, 2, 1]
        return not is_on_arrays(node) and any(
            self._rank(x) == 2 or self._is_row(x) for x in node.parts
        )

    def _in_numbers(
        self, node: Expression, slope: Expression | None, as_row: bool = False
    ) -> Expression:
        """Each name becomes its numerals."""
        if is_call(node, "f'") and slope:
            slopes = spell_out(slope, self._refs)
            return _written(slopes.map(lambda x: self.numbers.result(x, whole=True)))
        if isinstance(node, Ref) or (is_call(node, "transpose") and isinstance(node.parts[0], Ref)):
            return _written(spell_out(node, self._refs).map(self.numbers.result), as_row)
        are_rows = [not is_on_arrays(node) and (as_row or self._is_row(node))] * len(node.parts)
        if is_call(node, "@"):
            are_rows[0] = self._rank(node) < 2
        parts = [
            self._in_numbers(x, slope, is_row)
            for x, is_row in zip(node.parts, are_rows, strict=True)
        ]
        return node.with_parts(*parts) if parts else node


def _written(numerals: Array[str], as_row: bool = False) -> Expression:
    """The middle of a large matrix is left out."""
    if not numerals.shape:
        return Ref(numerals.items[0])
    rows = numerals.rows if as_row or len(numerals.shape) == 2 else numerals.transposed.rows
    rows = [_shortened(row, MOST_COLUMNS, "…") for row in rows]
    return Ref(array_numeral(Array.of_rows(_shortened(rows, MOST_ROWS, ["…"] * len(rows[0])))))


def _shortened(items: Sequence[T], most: int, gap: T) -> Sequence[T]:
    return items if len(items) <= most else [*items[: most // 2], gap, items[-1]]
