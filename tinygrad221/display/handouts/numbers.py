"""The numbers of one step, ready to print."""

from decimal import Decimal
from fractions import Fraction

from tinygrad221.documents.blocks import Equation, Numeral, Symbol
from tinygrad221.text.numerals import is_typed, show, show_given
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import Expression, Ref, Sum
from tinygrad221.textbook.formulas.fractions import exactly
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.witness import Line
from tinygrad221.textbook.witness.model import decimals_for
from tinygrad221.workings.steps import Working

LONGEST_FRACTION = 24  # characters
_LEAST_EXPONENT = -324


class Numbers:
    """Results are shown to `digits` decimals, and givens as they were typed; or as fractions."""

    def __init__(self, working: Working, step: int, digits: int) -> None:
        self.problem, self.digits, self.is_carried = (
            working.problem,
            digits,
            working.carry is not None,
        )
        self.values, self.fractions = working.values(step), working.fractions(step)
        self.givens = working.summaries[step - 1].givens

    def symbol(self, name: str) -> Symbol:
        return Symbol(self.problem.shown(name))

    def numeral(self, name: str) -> Numeral:
        number = _within_floats(self.values[name])
        digits = decimals_for(Name.read(name), number, self.digits)
        digits = digits if digits < 2 * self.digits else self.digits  # or else it is set as 1.3e-7
        decimal = (show_given if name in self.givens else show)(number, digits)
        return _fraction(self.fractions.get(name)) or Numeral(decimal)

    def result(self, formula: Expression, whole: bool = False) -> Numeral:
        """Of a part of a line. `whole` keeps the digits that a calculator would go on with."""
        if isinstance(formula, Ref):
            return self.numeral(formula.name)
        number = _within_floats(calculate(formula, self.values))
        exact = exactly(formula, self.fractions, number) if self.fractions else None
        is_whole = whole and self.is_carried and number.is_finite() and is_typed(number)
        return _fraction(exact) or Numeral((show_given if is_whole else show)(number, self.digits))

    def equation(self, line: Line) -> Equation:
        formula, shares = line.formula_for(self.values), []
        is_trace = line.phase in ("backward", "gradient") and not line.position.unit
        if is_trace and type(formula) is Sum:  # each path's contribution
            shares = [self.result(term) for term in formula.parts]
        return Equation(line.name, formula, self.problem.shown, self.numeral, shares)


def _within_floats(number: Decimal) -> Decimal:
    """Behind a mask of -1e9, a softmax's 1e-434294482 is 0 to everyone."""
    return Decimal(0) if number.adjusted() < _LEAST_EXPONENT else number


def _fraction(number: object) -> Numeral | None:
    is_short = isinstance(number, Fraction) and len(str(number)) <= LONGEST_FRACTION
    return Numeral(number) if is_short else None
