"""The one model of a problem: named assignments, each with a role and a position.

A network file and a formula file are two spellings of it. All that comes later reads only this.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from tinygrad221.conventions import Cell, Unit
from tinygrad221.text.numerals import rounded
from tinygrad221.textbook.formulas.calculus import derivative, partials
from tinygrad221.textbook.formulas.decimals import CONTEXT, DECIMAL
from tinygrad221.textbook.formulas.expressions import Expression, Ref, is_call
from tinygrad221.textbook.names import Name

Phase: TypeAlias = Literal["forward", "backward", "gradient", "update", "after"]
Role: TypeAlias = Literal[
    "z", "activation", "penalty", "loss", "value",
    "blame", "delta", "gradient", "moment", "change", "new",
]  # fmt: skip
# A "delta" is the derivative toward a "z", and a "blame" that toward any other line.
Formulas: TypeAlias = tuple[Expression, Expression | None]  # the usual one, and a spare
ACTIVATION_FUNCTIONS = ("sigmoid", "bipolar_sigmoid", "tanh", "relu", "leaky_relu", "softplus")


def is_activation(node: Expression) -> bool:
    return is_call(node, *ACTIVATION_FUNCTIONS)


class Position(NamedTuple):
    is_output: bool = True  # of the last layer, or after it
    unit: Unit | None = None  # its neuron, if the problem names its neurons
    row: int = 0  # of that neuron, in its layer


class Whole(NamedTuple):
    """What a line is as one operation, where the engine has one: a softmax, say, or a loss."""

    operation: str
    operands: tuple[Sequence[Name], ...]
    plus: Name | None = None  # a penalty that is added to it


@dataclass(frozen=True)
class Line:
    """name = formula."""

    name: Name
    formula: Expression
    phase: Phase
    role: Role
    position: Position = Position()  # noqa: RUF009
    about: Name = Name("")  # noqa: RUF009  what it is a derivative toward, or an update of
    spare: Expression | None = None  # the same, for where `formula` breaks, as at ŷ = 0 or 1
    whole: Whole | None = None
    direct: Expression | None = None  # the same, as a book whose delta is (y - ŷ) f' writes it

    @cached_property
    def reads(self) -> list[str]:
        return self.formula.names()

    @property
    def is_softmax(self) -> bool:
        return bool(self.whole and self.whole.operation == "softmax")

    @property
    def slope(self) -> Expression:
        """Of an activation: f'(z), with the activation where books use it, as in a × (1 - a)."""
        a = Ref(self.name)
        if self.is_softmax:  # toward its own z
            return a * (1 - a)
        if is_activation(self.formula) and isinstance(self.formula.parts[0], Ref):
            return partials(self.formula, a)[0]
        return derivative(self.formula, self.reads[0], a)

    def formula_for(self, values: Mapping[str, Decimal]) -> Expression:
        """The formula that gives this line's value."""
        if self.spare is None:
            return self.direct or self.formula
        with localcontext(CONTEXT):
            is_fine = self.formula.evaluate(values, DECIMAL).is_finite()
            is_no_better = is_fine or self.spare.evaluate(values, DECIMAL).is_nan()
        return self.formula if is_no_better else self.spare


@dataclass(frozen=True)
class Model:
    forward: list[Line]
    start: dict[Name, Decimal]  # the parameters, or a formula's variables, before the first step
    objective: Name | None  # what is differentiated
    differentiated: dict[Name, Position]  # those of `start` that get a gradient
    trained: list[Name]
    offsets: frozenset[Name]  # the biases and thresholds
    samples: Sequence[Mapping[Name, Decimal]] = ({},)  # the other givens of each step, in turn
    averaged: int = 1  # the objective is the mean over so many samples
    delta_sign: int = 1  # -1 where a book's delta is minus the derivative
    stated: dict[Name, Formulas] = field(default_factory=dict)  # derivatives that books just give
    layers: Sequence[Sequence[Cell]] = ()  # the neurons, if the problem names them
    penalties: dict[Name, Expression] = field(default_factory=dict)  # added to these gradients
    outputs: Sequence[Name] = ()
    unseen: Line | None = None  # a loss with the given upstream gradient. Its value means nothing

    @cached_property
    def activations(self) -> dict[str, Line]:
        """By the z that each is applied to."""
        return {line.reads[0]: line for line in self.forward if line.role == "activation"}

    @cached_property
    def named_losses(self) -> list[Whole]:
        """One for each sample. Its operands are the last layer's z, the outputs and the targets."""
        return [line.whole for line in self.forward if line.role == "loss" and line.whole]

    @cached_property
    def fused(self) -> dict[Name, Whole]:
        """Each z whose slope a cross-entropy cancels, leaving ŷ - y as its delta; and that loss."""
        entropies = (loss for loss in self.named_losses if loss.operation.endswith("entropy"))
        return {z: loss for loss in entropies for z in loss.operands[0]}


def evaluate(
    lines: Iterable[Line], givens: Mapping[str, Decimal], carry: int | None = None
) -> dict[str, Decimal]:
    """The givens and every line's value, each rounded to `carry` decimals before it is used."""
    values = dict(givens)
    with localcontext(CONTEXT):
        for line in lines:
            value = line.formula_for(values).evaluate(values, DECIMAL)
            if carry is not None and value:
                value = rounded(value, decimals_for(line.name, value, carry))
            values[line.name] = value
    return values


def decimals_for(name: Name, value: Decimal, decimals: int) -> int:
    """A moment may be tiny, and is divided by. So it keeps as many significant figures."""
    return decimals + max(-1 - value.adjusted(), 0) if name.is_moment and value else decimals
