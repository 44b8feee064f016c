"""Tidying a formula as one would on paper: numbers multiplied out, like terms collected."""

from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from tinygrad221.text.numerals import is_typed
from tinygrad221.textbook.formulas.decimals import CONTEXT
from tinygrad221.textbook.formulas.expressions import (
    Constant,
    Expression,
    Negative,
    Power,
    Product,
    Quotient,
    Ref,
    Sum,
    product,
    total,
)

_MOST_BITS = 2000  # past this, a power of a number stays a power
_SMALL_DENOMINATOR = 12  # x/4 reads better than 0.25 x, but 0.01 x better than x/100


class _Term(NamedTuple):
    """A number times whole powers of anything else."""

    number: Fraction
    powers: dict[Expression, int]

    def raised(self, n: int) -> "_Term":
        return _Term(self.number**n, {base: power * n for base, power in self.powers.items()})

    def written(self) -> Expression:
        size = abs(self.number)
        decimal = CONTEXT.divide(size.numerator, size.denominator)
        is_decimal = size.denominator > _SMALL_DENOMINATOR and is_typed(decimal)
        top, bottom = (decimal, 1) if is_decimal else size.as_integer_ratio()
        powers = self.powers.items() if size else ()
        above = product([Constant(top), *(base**n for base, n in powers if n > 0)])
        below = product([Constant(bottom), *(base**-n for base, n in powers if n < 0)])
        return above / below if self.number >= 0 else -(above / below)


def simplified(formula: Expression) -> Expression:
    """Brackets are not multiplied out."""
    return _term(formula).written()


def _term(node: Expression) -> _Term:
    match node:
        case Constant(value=value, symbol=""):
            return _Term(Fraction(value), {})
        case Negative(parts=(inner,)):
            return _times([_Term(Fraction(-1), {}), _term(inner)])
        case Product(parts=factors):
            return _times(map(_term, factors))
        case Quotient(parts=(top, bottom)) if (divisor := _term(bottom)).number:
            return _times([_term(top), divisor.raised(-1)])
        case Power(parts=(base, exponent)):
            below, n = _term(base), _term(exponent)
            bits = max(part.bit_length() for part in below.number.as_integer_ratio())
            is_whole = not n.powers and n.number.denominator == 1
            if is_whole and below.number and bits * abs(n.number) < _MOST_BITS:
                return below.raised(int(n.number))
            return _whole(Power((below.written(), n.written())))
        case Sum() if type(node) is Sum:
            terms = _collected(_terms(node))
            return terms[0] if len(terms) == 1 else _whole(total(x.written() for x in terms))
        case Ref() | Constant():
            return _whole(node)
    return _whole(node.with_parts(*map(simplified, node.parts)))


def _whole(node: Expression) -> _Term:
    return _Term(Fraction(1), {node: 1})


def _times(terms: Iterable[_Term]) -> _Term:
    number, powers = Fraction(1), Counter[Expression]()
    for term in terms:
        number *= term.number
        powers.update(term.powers)
    return _Term(number, {base: n for base, n in powers.items() if n and number})


def _terms(node: Expression) -> Iterator[_Term]:
    """Those of a sum, and of each sum that is simply added to it."""
    for term in map(_term, node.parts):
        match term.number, list(term.powers.items()):
            case 1, [(inner, 1)] if type(inner) is Sum:
                yield from _terms(inner)
            case _:
                yield term


def _collected(terms: Iterable[_Term]) -> list[_Term]:
    like: dict[frozenset[tuple[Expression, int]], _Term] = {}
    for number, powers in terms:
        earlier = like.setdefault(key := frozenset(powers.items()), _Term(Fraction(0), powers))
        like[key] = earlier._replace(number=earlier.number + number)
    return [term for term in like.values() if term.number] or [_Term(Fraction(0), {})]
