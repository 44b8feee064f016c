"""The chain rule as a table: upstream gradient × local derivative, for each use of a quantity."""

from collections import ChainMap, Counter
from collections.abc import Sequence
from decimal import Context, Decimal, localcontext
from typing import NamedTuple

from tinygrad221.display.pages.markup import derivative, local_derivative, math, numeral, symbol
from tinygrad221.display.pages.quiz import accepted, answer
from tinygrad221.display.pictures.lettering import digits_of
from tinygrad221.maths import Number
from tinygrad221.textbook.formulas.decimals import CONTEXT, calculate
from tinygrad221.textbook.formulas.expressions import ZERO, Expression, Ref, Sum, total
from tinygrad221.textbook.witness import Line
from tinygrad221.workings.steps import Working

MOST_USES = 64  # shown, of one quantity
_SURE = Context(prec=CONTEXT.prec - 3, traps=[])  # so that a third of x, times 3, is x again


class Use(NamedTuple):
    """What comes back from one reader of a quantity. The names are in LaTeX."""

    upstream_name: str
    upstream: Number
    local_name: str
    local: Number
    contribution: Number


def table(uses: Sequence[Use], count: int, result: Number, digits: int, finer: int = 0) -> str:
    """The first `uses` of `count`. A local derivative has `finer` more digits than the rest."""

    def cell(number: Number, more: int = 0) -> str:
        return math(numeral(digits_of(number, digits + more)))

    def asked(number: Number, more: int = 0) -> str:
        return answer(cell(number, more), accepted(number, digits + more))

    def label(latex: str) -> str:
        return f'<div class="label">{math(latex, tall=True)}</div>'

    rows = [
        f"<tr><td>{label(use.upstream_name)}{cell(use.upstream)}</td><td>×</td>"
        f"<td>{label(use.local_name)}{asked(use.local, finer)}</td><td>=</td>"
        f"<td>{asked(use.contribution)}</td></tr>"
        for use in uses
    ]
    if count > len(uses):
        rows.append(f'<tr><td colspan="5" class="note">and {count - len(uses):,} more</td></tr>')
    if count > 1:
        what = f"sum of the {count:,} contributions"
        rows.append(f'<tr class="total"><td colspan="4">{what}</td><td>{asked(result)}</td></tr>')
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
        nodes = (node for line in self.plan.model.forward for node in line.formula.walk())
        self.mentions = Counter(node.name for node in nodes if isinstance(node, Ref))

    def _paths(self, line: Line) -> list[tuple[str, Expression]]:
        """Each upstream derivative with the terms that hold it. The objective's own has no name."""
        formula = line.formula_for(self.values)
        if formula is line.direct and self.derivatives.keys().isdisjoint(formula.names()):
            formula = line.formula  # (y - ŷ) f' does not name its upstream gradient
        if self.plan.model.unseen and line.about in self.plan.results:  # it is given
            return []
        # In a formula's graph each mention of a name is an edge, and makes a term of its own.
        is_apart = not self.plan.model.layers
        is_sum = type(formula) is Sum and not (is_apart and self.mentions[line.about] == 1)
        paths: dict[tuple[str, int], list[Expression]] = {}
        for k, term in enumerate(formula.parts if is_sum else [formula] * (formula != ZERO)):
            for name in [x for x in term.names() if x in self.derivatives] or [""]:
                paths.setdefault((name, k * is_apart), []).append(term)
        return [(name, total(terms)) for (name, _), terms in paths.items()]

    def readers(self, line: Line) -> list[str]:
        """The quantities from which a gradient comes back."""
        return [*dict.fromkeys(self._reader(line, upstream) for upstream, _ in self._paths(line))]

    def _reader(self, line: Line, upstream: str) -> str:
        if upstream:
            return self.derivatives[upstream].about
        return (
            "penalty" if line.about in self.plan.model.penalties else self.plan.objective_of(line)
        )

    def table(self, line: Line) -> str:
        paths = self._paths(line)
        with localcontext(CONTEXT):
            uses = [self._use(line, name, terms) for name, terms in paths[:MOST_USES]]
        return table(uses, len(paths), _SURE.plus(self.values[line.name]), self.digits, self.finer)

    def _use(self, line: Line, name: str, terms: Expression) -> Use:
        """The upstream gradient takes the minus sign of a book's delta and the 1/n of a mean.

        So the local derivative is the true one, and the contributions add up to the line.
        """
        plan, shown = self.plan, self.plan.problem.shown
        reader = symbol(shown(self._reader(line, name)))
        sign = plan.sign_of(line) * (plan.sign_of(self.derivatives[name]) if name else 1)
        samples = plan.model.averaged if name and not line.name.sample else 1
        written = derivative(symbol(shown(plan.objective_of(line))), reader)
        written = symbol(shown(name)) if name else written
        upstream = self.values[name] if name else Decimal(1)
        silent = {x: Decimal(0) for x in terms.names() if x in self.derivatives}
        factor, contribution = (
            calculate(terms, ChainMap({name: x}, silent, self.values))
            for x in (Decimal(1), upstream)
        )
        return Use(
            "-" * (sign < 0) + written + f" / {samples}" * (samples > 1),
            _SURE.divide(upstream, sign * samples),
            local_derivative(reader, symbol(shown(line.about))),
            _SURE.multiply(factor, sign * samples),
            _SURE.plus(contribution),
        )
