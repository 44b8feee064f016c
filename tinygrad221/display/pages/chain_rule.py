"""A line of the backward pass, taken apart into upstream gradient × local derivative.

Each such line is linear in the derivatives before it. So the factor of one of them, which is the
local derivative, is what the formula gives when that one is 1 and the others are 0.
"""

from collections import ChainMap
from collections.abc import Iterator
from decimal import Context, Decimal, localcontext

from tinygrad221.display.pages import markup
from tinygrad221.display.pictures.lettering import digits_of
from tinygrad221.textbook.formulas.decimals import CONTEXT, calculate
from tinygrad221.textbook.formulas.expressions import ZERO, Expression, Sum, total
from tinygrad221.textbook.problems.networks import Network
from tinygrad221.textbook.witness import Line
from tinygrad221.workings.steps import Working

_SURE = Context(prec=CONTEXT.prec - 3, traps=[])  # so that a third of x, times 3, is x again


class ChainRule:
    def __init__(self, working: Working, values: dict[str, Decimal], digits: int) -> None:
        self.plan, self.values, self.digits = working.plan, values, digits
        # Carried numbers are exact as shown, so their product is worth showing in full.
        self.local_digits = digits if working.carry is None else 2 * digits + 2
        self.derivatives = {line.name: line for line in self.plan.phases("backward", "gradient")}
        model = working.problem.model
        self.samples = (
            len(model.marks) if isinstance(model, Network) and model.batch == "mean" else 1
        )

    def _uses(self, line: Line) -> dict[str, list[Expression]]:
        """The terms of a line, by their upstream derivative. The objective's own has no name."""
        formula = line.formula_for(self.values)
        uses: dict[str, list[Expression]] = {}
        for term in formula.parts if type(formula) is Sum else [formula] * (formula != ZERO):
            for name in [x for x in term.names() if x in self.derivatives] or [""]:
                uses.setdefault(name, []).append(term)
        return uses

    def readers(self, line: Line) -> list[str]:
        """The quantities from which a gradient comes back."""
        return [self._reader(line, upstream) for upstream in self._uses(line)]

    def _reader(self, line: Line, upstream: str) -> str:
        return self.derivatives[upstream].about if upstream else f"{self.plan.objective}{line.mark}"

    def table(self, line: Line) -> str:
        uses, samples = self._uses(line), 1 if line.mark else self.samples
        with localcontext(CONTEXT):
            paths = list(self._paths(line, uses, samples))
            result = self._numeral(self.values[line.name] * self.plan.sign_of(line))
        return markup.chain(paths, len(uses), result, mean=samples > 1)

    def _paths(
        self, line: Line, uses: dict[str, list[Expression]], samples: int
    ) -> Iterator[markup.Path]:
        for name in list(uses)[: markup.MOST_PATHS]:
            reader = self._symbol(self._reader(line, name))
            # A book's delta may be minus the derivative. The table holds true derivatives.
            sign = self.plan.sign_of(self.derivatives[name]) if name else 1
            upstream = self.values[name] if name else Decimal(1)
            silent = dict.fromkeys(uses, Decimal(0))
            local, contribution = (
                calculate(total(uses[name]), ChainMap({name: x}, silent, self.values))
                * (samples * self.plan.sign_of(line))
                for x in (Decimal(sign), upstream)
            )
            yield markup.Path(
                "-" * (sign < 0) + self._symbol(name)
                if name
                else markup.derivative(reader, reader),
                self._numeral(upstream * sign),
                markup.derivative(reader, self._symbol(line.about)),
                self._numeral(local, self.local_digits),
                self._numeral(contribution),
            )

    def _symbol(self, name: str) -> str:
        return markup.symbol(self.plan.problem.shown(name))

    def _numeral(self, number: Decimal, digits: int = 0) -> str:
        return markup.numeral(digits_of(_SURE.plus(number), digits or self.digits))
