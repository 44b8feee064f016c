"""A formula as a tree, which can be printed, or evaluated in any arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal, localcontext
from typing import Any, TypeAlias, TypeGuard

LONG_DIGITS = 900  # then 1 - a is right for as long as a float can be
Values: TypeAlias = Mapping[str, Any]
# "constant", "sum", "negative", "power" and each function by name. * and / are the numbers' own.
Arithmetic: TypeAlias = Mapping[str, Callable[..., Any]]
_set = object.__setattr__  # how a frozen dataclass fills itself


@dataclass(frozen=True, slots=True)
class Expression:
    """Python's operators build expressions: `Ref("a") * (1 - Ref("a"))`."""

    parts: tuple[Expression, ...]

    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        raise NotImplementedError

    def walk(self) -> Iterator[Expression]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def names(self) -> list[str]:
        """The quantities that it reads, each once, in order."""
        return list(dict.fromkeys(node.name for node in self.walk() if isinstance(node, Ref)))

    def substitute(self, replacements: Mapping[str, Expression]) -> Expression:
        return self.with_parts(*[part.substitute(replacements) for part in self.parts])

    def with_parts(self, *parts: Expression) -> Expression:
        return type(self)(parts)

    def __add__(self, other: Expression | int) -> Expression:
        return total([self, lift(other)])

    def __radd__(self, other: int) -> Expression:
        return lift(other) + self

    def __sub__(self, other: Expression | int) -> Expression:
        return total([self, Negative((lift(other),))])

    def __rsub__(self, other: int) -> Expression:
        return lift(other) - self

    def __neg__(self) -> Expression:
        return self.parts[0] if isinstance(self, Negative) else Negative((self,))

    def __mul__(self, other: Expression | int) -> Expression:
        if isinstance(other, Quotient) and other.parts[0] == ONE:
            return self / other.parts[1]
        return product([self, lift(other)])

    def __rmul__(self, other: int) -> Expression:
        return lift(other) * self

    def __truediv__(self, other: Expression | int) -> Expression:
        return self if lift(other) == ONE else Quotient((self, lift(other)))

    def __rtruediv__(self, other: int) -> Expression:
        return lift(other) / self

    def __pow__(self, other: Expression | int) -> Expression:
        return self if lift(other) == ONE else Power((self, lift(other)))

    def __rpow__(self, other: int) -> Expression:
        return lift(other) ** self


@dataclass(frozen=True, slots=True, init=False)
class Constant(Expression):
    value: Decimal
    symbol: str  # such as "eta" or "pi"; without one, the number stands for itself

    def __init__(self, value: Decimal | int, symbol: str = "") -> None:
        _set(self, "parts", ())
        _set(self, "value", Decimal(value))
        _set(self, "symbol", symbol)

    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        return arithmetic["constant"](self.value)

    def substitute(self, replacements: Mapping[str, Expression]) -> Expression:
        return self


@dataclass(frozen=True, slots=True, init=False)
class Ref(Expression):
    """A named quantity: a given, or the result of an earlier line."""

    name: str

    def __init__(self, name: str) -> None:
        _set(self, "parts", ())
        _set(self, "name", name)

    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        return values[self.name]

    def substitute(self, replacements: Mapping[str, Expression]) -> Expression:
        return replacements.get(self.name, self)


@dataclass(frozen=True, slots=True)
class Sum(Expression):
    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        return arithmetic["sum"]([term.evaluate(values, arithmetic) for term in self.parts])


@dataclass(frozen=True, slots=True)
class Complement(Sum):
    """The 1 - a or 1 - a² in a slope: a sum that loses no digits, being a function of `z`."""

    z: Expression

    def with_parts(self, *parts: Expression) -> Expression:
        return Complement(parts, self.z)


@dataclass(frozen=True, slots=True)
class Negative(Expression):
    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        return arithmetic["negative"](self.parts[0].evaluate(values, arithmetic))


@dataclass(frozen=True, slots=True)
class Product(Expression):
    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        result = self.parts[0].evaluate(values, arithmetic)
        for factor in self.parts[1:]:
            result = result * factor.evaluate(values, arithmetic)
        return result


@dataclass(frozen=True, slots=True)
class Quotient(Expression):
    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        top, bottom = self.parts
        return top.evaluate(values, arithmetic) / bottom.evaluate(values, arithmetic)


@dataclass(frozen=True, slots=True)
class Share(Quotient):
    """A softmax's quotient. Near 1 it keeps all its nines, so that y_hat - 1 keeps its digits."""

    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        share = Quotient.evaluate(self, values, arithmetic)
        if not (isinstance(share, Decimal) and share.is_finite() and share > Decimal("0.999")):
            return share
        with localcontext(prec=LONG_DIGITS):
            return Quotient.evaluate(self, values, arithmetic)


@dataclass(frozen=True, slots=True)
class Power(Expression):
    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        return arithmetic["power"](*[part.evaluate(values, arithmetic) for part in self.parts])


@dataclass(frozen=True, slots=True)
class Call(Expression):
    function: str

    def with_parts(self, *parts: Expression) -> Expression:
        return Call(parts, self.function)

    def evaluate(self, values: Values, arithmetic: Arithmetic) -> Any:
        return arithmetic[self.function](*[x.evaluate(values, arithmetic) for x in self.parts])


ZERO, ONE = Constant(0), Constant(1)
PI = Constant(Decimal("3.141592653589793238462643383279503"), "pi")
E = Constant(Decimal("2.718281828459045235360287471352662"), "e")


def lift(operand: Expression | Decimal | int) -> Expression:
    return operand if isinstance(operand, Expression) else Constant(operand)


def call(function: str, *arguments: Expression | Decimal | int) -> Expression:
    return Call(tuple(map(lift, arguments)), function)


def is_call(node: Expression, *functions: str) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function in functions


def replaced(node: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """With `change` made to the outermost parts that it changes."""
    if (changed := change(node)) is not node or not node.parts:
        return changed
    return node.with_parts(*(replaced(part, change) for part in node.parts))


def opposite(formula: Expression) -> Expression:
    """Minus it, with no minus sign in front where a difference can be turned round instead."""
    match formula:
        case Sum(parts=terms) if type(formula) is Sum:
            turned = [-term for term in terms]
            if any(isinstance(term, Negative) for term in terms):
                return Sum(tuple(sorted(turned, key=lambda term: isinstance(term, Negative))))
        case Product(parts=(*others, Sum() as last)):
            return product([*others, opposite(last)])
        case Quotient(parts=(top, bottom)) if not isinstance(opposite(top), Negative):
            return opposite(top) / bottom
    return -formula


def total(terms: Iterable[Expression]) -> Expression:
    """The sum, flattened. Of one term it is that term; of none, 0."""
    flat = tuple(x for term in terms for x in (term.parts if type(term) is Sum else [term]))
    return Sum(flat) if len(flat) > 1 else flat[0] if flat else ZERO


def product(factors: Iterable[Expression]) -> Expression:
    """The product, flattened, with no factor 1 and any minus sign in front."""
    flat: list[Expression] = []
    negative = False
    for factor in factors:
        if isinstance(factor, Negative):
            negative, factor = not negative, factor.parts[0]
        flat += factor.parts if isinstance(factor, Product) else [] if factor == ONE else [factor]
    result = Product(tuple(flat)) if len(flat) > 1 else flat[0] if flat else ONE
    return -result if negative else result
