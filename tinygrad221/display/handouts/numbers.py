"""The numbers of one step, ready to print."""

from collections.abc import Mapping
from decimal import Decimal

from tinygrad221.documents.blocks import Equation, Numeral, Symbol
from tinygrad221.text.numerals import show, show_given
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import Sum
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.witness import Line
from tinygrad221.textbook.witness.model import decimals_for


class Numbers:
    """Results are shown to `digits` decimals. The `givens` are shown as they were typed."""

    def __init__(
        self,
        problem: Problem,
        values: Mapping[str, Decimal],
        givens: Mapping[str, Decimal],
        digits: int,
    ) -> None:
        self.problem, self.values, self.givens, self.digits = problem, values, givens, digits

    def symbol(self, name: str) -> Symbol:
        return Symbol(self.problem.shown(name))

    def numeral(self, name: str) -> Numeral:
        number = self.values[name]
        digits = decimals_for(Name.read(name), number, self.digits)
        digits = digits if digits < 2 * self.digits else self.digits  # or else it is set as 1.3e-7
        return Numeral((show_given if name in self.givens else show)(number, digits))

    def equation(self, line: Line) -> Equation:
        formula, shares = line.formula_for(self.values), []
        is_trace = line.phase in ("backward", "gradient") and not line.position.unit
        if is_trace and type(formula) is Sum:  # each path's contribution
            shares = [show(calculate(term, self.values), self.digits) for term in formula.parts]
        return Equation(line.name, formula, self.problem.shown, self.numeral, shares)
