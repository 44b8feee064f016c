"""The chain rule as a table: upstream gradient × local derivative, for each use of a quantity."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal, localcontext
from typing import NamedTuple

from tinygrad221.display.pages.markup import answer, derivative, math, numeral, symbol
from tinygrad221.display.pictures.lettering import digits_of
from tinygrad221.maths import Number
from tinygrad221.textbook.formulas.decimals import CONTEXT, calculate
from tinygrad221.textbook.formulas.expressions import ZERO, Expression, Sum, total
from tinygrad221.textbook.witness import Line
from tinygrad221.workings.steps import Working

MOST_USES = 8  # shown, of one quantity
_SURE = Context(prec=CONTEXT.prec - 3, traps=[])  # so that a third of x, times 3, is x again


class Use(NamedTuple):
    """What comes back from one reader of a quantity. The names are in LaTeX."""

    upstream_name: str
    upstream: Number
    local_name: str
    local: Number
    contribution: Number


def table(
    uses: Sequence[Use],
    count: int,
    result: Number,
    digits: int,
    *,
    mean: bool = False,
    finer: int = 0,
) -> str:
    """The first `uses` of `count`. A local derivative has `finer` more digits than the rest."""

    def cell(number: Number, more: int = 0) -> str:
        return math(numeral(digits_of(number, digits + more)))

    rows = [
        f"<tr><td>{math(use.upstream_name, tall=True)}{cell(use.upstream)}</td><td>×</td>"
        f"<td>{math(use.local_name, tall=True)}{answer(cell(use.local, finer))}</td><td>=</td>"
        f"<td>{answer(cell(use.contribution))}</td></tr>"
        for use in uses
    ]
    if count > len(uses):
        rows.append(f'<tr><td colspan="5" class="note">and {count - len(uses):,} more</td></tr>')
    if count > 1:
        what = f"{'mean' if mean else 'sum'} of the {count:,} contributions"
        rows.append(
            f'<tr class="total"><td colspan="4">{what}</td><td>{answer(cell(result))}</td></tr>'
        )
    columns = ["upstream gradient", "×", "local derivative", "=", "contribution"]
    header = "".join(f"<th>{column}</th>" for column in columns)
    return f'<table class="chain"><tr>{header}</tr>{"".join(rows)}</table>' if uses else ""


class LineTables:
    """A line of the backward pass is linear in the derivatives before it. So the factor of one of
    them, which is the local derivative, is what its formula gives for 1 there and 0 in the others.
    """

    def __init__(self, working: Working, values: dict[str, Decimal], digits: int) -> None:
        self.plan, self.values, self.digits = working.plan, values, digits
        # Carried numbers are exact as shown, so their product is worth showing in full.
        self.finer = 0 if working.carry is None else digits + 2
        self.derivatives: dict[str, Line] = {x.name: x for x in self.plan.derivatives.values()}

    def _terms(self, line: Line) -> dict[str, list[Expression]]:
        """The terms of a line, by their upstream derivative. The objective's own has no name."""
        formula = line.formula_for(self.values)
        terms: dict[str, list[Expression]] = {}
        for term in formula.parts if type(formula) is Sum else [formula] * (formula != ZERO):
            for name in [x for x in term.names() if x in self.derivatives] or [""]:
                terms.setdefault(name, []).append(term)
        return terms

    def readers(self, line: Line) -> list[str]:
        """The quantities from which a gradient comes back."""
        return [self._reader(line, upstream) for upstream in self._terms(line)]

    def _reader(self, line: Line, upstream: str) -> str:
        return self.derivatives[upstream].about if upstream else self.plan.objective_of(line)

    def table(self, line: Line) -> str:
        terms, samples = self._terms(line), 1 if line.name.sample else self.plan.model.averaged
        with localcontext(CONTEXT):
            uses = list(self._uses(line, terms, samples))
        result = _SURE.multiply(self.values[line.name], self.plan.sign_of(line))
        return table(uses, len(terms), result, self.digits, mean=samples > 1, finer=self.finer)

    def _uses(self, line: Line, terms: dict[str, list[Expression]], samples: int) -> Iterator[Use]:
        shown, silent = self.plan.problem.shown, dict.fromkeys(terms, Decimal(0))
        for name in list(terms)[:MOST_USES]:
            reader = symbol(shown(self._reader(line, name)))
            # A book's delta may be minus the derivative. The table holds true derivatives.
            sign = self.plan.sign_of(self.derivatives[name]) if name else 1
            upstream = self.values[name] if name else Decimal(1)
            local, contribution = (
                calculate(total(terms[name]), ChainMap({name: x}, silent, self.values))
                * (samples * self.plan.sign_of(line))
                for x in (Decimal(sign), upstream)
            )
            yield Use(
                "-" * (sign < 0) + symbol(shown(name)) if name else derivative(reader, reader),
                _SURE.multiply(upstream, sign),
                derivative(reader, symbol(shown(line.about))),
                _SURE.plus(local),
                _SURE.plus(contribution),
            )
