"""The update rule: the lines that change a parameter, and what they remember between steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

from tinygrad221.textbook.formulas.expressions import ZERO, Constant, Expression, Ref
from tinygrad221.textbook.names import Name


@dataclass(frozen=True)
class Descent:
    """change = momentum × the last change - rate × gradient."""

    rate: Constant
    momentum: Constant = ZERO

    @classmethod
    def of(cls, rate: Decimal, momentum: Decimal) -> Self:
        return cls(Constant(rate, "eta"), Constant(momentum, "mu") if momentum else ZERO)

    @property
    def settings(self) -> dict[str, Constant]:
        """By what a handout calls them."""
        named = {"learning rate": self.rate, "momentum": self.momentum}
        return {what: x for what, x in named.items() if x.symbol}

    def state(self, parameter: Name) -> dict[Name, Name]:
        """Each number that starts at 0, with the line that gives it for the next step."""
        last, change = parameter.but(prefix="last_change"), parameter.but(prefix="change")
        return {last: change} if self.momentum.value else {}

    def lines(self, parameter: Name, gradient: Expression) -> Iterator[tuple[Name, Expression]]:
        """The last of them is the change."""
        step = self.rate * gradient
        kept = [self.momentum * Ref(last) for last in self.state(parameter)]
        yield parameter.but(prefix="change"), kept[0] - step if kept else -step
