"""The update rules: the lines that change a parameter, and what they remember between steps."""

# A `Constant` is frozen, so it may be a default.
# ruff: noqa: RUF009
from collections.abc import Iterator
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import ClassVar, TypeAlias

from tinygrad221.textbook.formulas.expressions import Constant, Expression, Ref, call, opposite
from tinygrad221.textbook.names import Name

Lines: TypeAlias = Iterator[tuple[Name, Expression]]
STEP = Name("step")  # counted from 1
# Each setting's key in a problem file, and its symbol.
SYMBOLS = {
    "learning_rate": "eta",
    "momentum": "mu",
    "decay": "rho",
    "beta1": "beta1",
    "beta2": "beta2",
    "epsilon": "epsilon",
}


def setting(key: str, value: Decimal | str) -> Constant:
    return Constant(Decimal(value), SYMBOLS[key])


@dataclass(frozen=True)
class Rule:
    """Its fields are its keys in a problem file."""

    title: ClassVar[str] = ""
    learning_rate: Constant

    @property
    def settings(self) -> dict[str, Constant]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def lines(self, parameter: Name, gradient: Expression) -> Lines:
        """The last of them is the change."""
        raise NotImplementedError

    def state(self, parameter: Name) -> dict[Name, Name]:
        """Each number that starts at 0, with the line that gives it for the next step."""
        lines = self.lines(parameter, Ref(parameter))
        return {_last(name): name for name, formula in lines if _last(name) in formula.names()}

    def givens(self, step: int) -> dict[Name, Decimal]:
        return {}


@dataclass(frozen=True)
class Descent(Rule):
    """change = momentum × the last change - rate × gradient."""

    momentum: Constant = setting("momentum", "0")

    @property
    def settings(self) -> dict[str, Constant]:
        return super().settings if self.momentum.value else {"learning_rate": self.learning_rate}

    def lines(self, parameter: Name, gradient: Expression) -> Lines:
        change, step = parameter.but(prefix="change"), self.learning_rate * opposite(gradient)
        yield change, self.momentum * Ref(_last(change)) + step if self.momentum.value else step


@dataclass(frozen=True)
class AdaGrad(Rule):
    """The step is divided by the root of `s`, the sum of all squared gradients so far."""

    title: ClassVar[str] = "AdaGrad"
    epsilon: Constant = setting("epsilon", "1e-8")

    def lines(self, parameter: Name, gradient: Expression) -> Lines:
        s = parameter.but(prefix="s")
        yield s, Ref(_last(s)) + gradient**2
        yield self._change(gradient, s)

    def _change(self, direction: Expression, square: Name) -> tuple[Name, Expression]:
        size = call("sqrt", Ref(square)) + self.epsilon
        return square.but(prefix="change"), -(self.learning_rate * direction / size)


@dataclass(frozen=True)
class RMSprop(AdaGrad):
    """`s` is a running mean, so old gradients are forgotten."""

    title: ClassVar[str] = "RMSprop"
    decay: Constant = setting("decay", "0.9")

    def lines(self, parameter: Name, gradient: Expression) -> Lines:
        s = parameter.but(prefix="s")
        yield _running_mean(s, self.decay, gradient**2)
        yield self._change(gradient, s)


@dataclass(frozen=True)
class Adam(AdaGrad):
    """The gradient has a running mean too, and both are corrected for starting at 0."""

    title: ClassVar[str] = "Adam"
    beta1: Constant = setting("beta1", "0.9")
    beta2: Constant = setting("beta2", "0.999")

    def lines(self, parameter: Name, gradient: Expression) -> Lines:
        m, s, m_hat, s_hat = (parameter.but(prefix=x) for x in ("m", "s", "m_hat", "s_hat"))
        yield _running_mean(m, self.beta1, gradient)
        yield _running_mean(s, self.beta2, gradient**2)
        yield m_hat, Ref(m) / (1 - self.beta1 ** Ref(STEP))
        yield s_hat, Ref(s) / (1 - self.beta2 ** Ref(STEP))
        yield self._change(Ref(m_hat), s_hat)

    def givens(self, step: int) -> dict[Name, Decimal]:
        return {STEP: Decimal(step)}


RULES: dict[str, type[Rule]] = {
    "sgd": Descent,
    "adagrad": AdaGrad,
    "rmsprop": RMSprop,
    "adam": Adam,
}


def _last(name: Name) -> Name:
    return name.but(prefix=f"last_{name.prefix}")


def _running_mean(name: Name, decay: Constant, newest: Expression) -> tuple[Name, Expression]:
    return name, decay * Ref(_last(name)) + (1 - decay) * newest
