"""A line of working, and the calculation of a list of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import cached_property
from typing import Literal, TypeAlias

from tinygrad221.text.numerals import rounded
from tinygrad221.textbook.formulas.decimals import CONTEXT, DECIMAL
from tinygrad221.textbook.formulas.expressions import Expression
from tinygrad221.textbook.problems.networks import Cell

Phase: TypeAlias = Literal["forward", "backward", "gradient", "update", "after"]
Kind: TypeAlias = Literal[
    "z", "activation", "loss", "value", "blame", "delta", "gradient", "change", "new"
]  # "value" is a line of a formula; "blame" is dL/da, or dL/d(a line of a formula)


@dataclass(frozen=True)
class Line:
    """name = formula."""

    name: str
    formula: Expression
    phase: Phase
    kind: Kind
    about: str = ""  # what a derivative is taken toward, or what an update changes
    cell: Cell | None = None
    mark: str = ""  # the sample of a batch, as "[2]"
    spare: Expression | None = None  # the same, for where `formula` breaks, as at ŷ = 0 or 1

    @cached_property
    def reads(self) -> list[str]:
        return self.formula.names()

    def formula_for(self, values: Mapping[str, Decimal]) -> Expression:
        """The formula that gives this line's value."""
        if self.spare is None:
            return self.formula
        with localcontext(CONTEXT):
            is_fine = self.formula.evaluate(values, DECIMAL).is_finite()
            return (
                self.formula
                if is_fine or self.spare.evaluate(values, DECIMAL).is_nan()
                else self.spare
            )


def evaluate(
    lines: Iterable[Line], givens: Mapping[str, Decimal], carry: int | None = None
) -> dict[str, Decimal]:
    """The givens and every line's value, each rounded to `carry` decimals before it is used."""
    values = dict(givens)
    with localcontext(CONTEXT):
        for line in lines:
            value = line.formula_for(values).evaluate(values, DECIMAL)
            values[line.name] = rounded(value, carry) if carry is not None and value else value
    return values
