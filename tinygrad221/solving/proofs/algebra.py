"""Deciding whether two formulas are the same function.

Each function of a z becomes a variable of its own: sigmoid(z_h1) becomes a_h1. What is left is a
ratio of polynomials, and that has one lowest form, so equality can simply be read off.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import sympy
from sympy import Expr, Piecewise, Symbol
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from tinygrad221.textbook.formulas import expressions
from tinygrad221.textbook.formulas.expressions import (
    Call,
    Constant,
    Expression,
    Negative,
    Product,
    Ref,
    Sum,
    call,
)
from tinygrad221.textbook.witness.model import Model, Whole

_DEFINITIONS: dict[Any, Callable[..., Expr]] = {
    sympy.tan: lambda x: sympy.sin(x) / sympy.cos(x),
    sympy.Mod: lambda a, b: a - b * sympy.floor(a / b),
    sympy.sign: lambda x: Piecewise((1, x > 0), (-1, x < 0), (0, True)),
    sympy.Max: lambda a, *rest: Piecewise((b := sympy.Max(*rest), b > a), (a, True)),
    sympy.Min: lambda a, *rest: Piecewise((b := sympy.Min(*rest), b < a), (a, True)),
}


class Algebra:
    def __init__(self, model: Model) -> None:
        self._plain = functools.cache(self._in_variables)  # formulas share most of their parts
        self._stand_ins: dict[Any, Symbol] = {}
        self._zeros: list[Expr] = []  # what ties the variables together, such as (√x)² - x
        self._depths = {line.name: depth for depth, line in enumerate(model.activations.values())}
        self._tanhs: dict[Expr, Expr] = {}  # by z
        self._exps: dict[Expr, Expr] = {}  # exp(z), in terms of the activation
        for name, line in model.activations.items() if model.layers else ():
            z, a = Symbol(name), Symbol(line.name)
            match line.formula, line.whole:
                case Call(parts=(first, *_)), _ if first != Ref(name):
                    continue  # an activation of one's own, such as sigmoid(2z)
                case Call(function="sigmoid"), _:
                    self._exps[z] = a / (1 - a)
                case Call(function="bipolar_sigmoid"), _:
                    self._exps[z] = (1 + a) / (1 - a)
                case Call(function="tanh"), _:
                    self._tanhs[z] = a
                case _, Whole("softmax", (logits, (*others, last))):  # shares that add up to 1
                    share = 1 - sum(map(Symbol, others)) if line.name == last else a
                    self._exps[z] = share * self._stand_in(
                        sum(sympy.exp(Symbol(x)) for x in logits)
                    )

    def lowest_form(self, formula: Any) -> Expr:
        return _lowest(self._plain(sympy.sympify(formula)))

    def are_equal(self, left: Any, right: Any) -> bool:
        left, right = self.lowest_form(left), self.lowest_form(right)
        if left == right:
            return True
        gap = sympy.numer(_lowest(left - right))
        zeros = [sympy.numer(_lowest(zero)) for zero in self._zeros]
        variables = sorted(gap.free_symbols.union(*(x.free_symbols for x in zeros)), key=str)
        if not (zeros and variables):
            return bool(gap == 0)
        return bool(sympy.groebner(zeros, *variables, order="grevlex", domain="QQ").contains(gap))

    def _stand_in(self, meaning: Any, zeros: Callable[..., list[Expr]] = lambda x: []) -> Symbol:
        if meaning not in self._stand_ins:
            self._stand_ins[meaning] = variable = sympy.Dummy()
            self._zeros += zeros(variable)
        return self._stand_ins[meaning]

    def _in_variables(self, formula: Expr) -> Expr:
        if formula.is_Symbol or formula.is_Rational:
            return formula
        if formula.is_Add or formula.is_Mul:
            return formula.func(*map(self._plain, formula.args))
        if isinstance(formula, Piecewise):
            (then, test), *others = formula.args
            holds, otherwise = self._truth(test), Piecewise(*others)
            return holds * self._plain(then) + (1 - holds) * self._plain(otherwise)
        if formula.is_Pow or formula is sympy.E or isinstance(formula, sympy.exp):
            return self._power(*formula.as_base_exp())
        if isinstance(formula, sympy.tanh | sympy.sech) and (z := formula.args[0]).is_Symbol:
            a = self._tanhs.get(z) or self._stand_in(sympy.tanh(z))
            return a if isinstance(formula, sympy.tanh) else sympy.sqrt(1 - a**2)
        if isinstance(formula, HyperbolicFunction):
            return self._plain(formula.rewrite(sympy.exp, deep=False))
        if definition := _DEFINITIONS.get(formula.func):
            return self._plain(definition(*formula.args))
        meaning = formula.func(*map(self.lowest_form, formula.args)) if formula.args else formula
        if meaning.func != formula.func:  # as sin(-x) became -sin(x)
            return self._plain(meaning)
        if isinstance(meaning, sympy.sin):
            return self._stand_in(
                meaning, lambda x: [x**2 + self._stand_in(sympy.cos(*meaning.args)) ** 2 - 1]
            )
        return self._stand_in(meaning)

    def _power(self, base: Expr, exponent: Expr) -> Expr:
        """x^(2a + 3/2) is (x^a)² × x × √x: whole powers of a few variables."""
        if exponent.is_Integer and base is not sympy.E:
            return self._plain(base) ** exponent
        result, below = sympy.S.One, base if base is sympy.E else self.lowest_form(base)
        for term, times in sympy.expand(self.lowest_form(exponent)).as_coefficients_dict().items():
            whole, part = divmod(times.p, times.q)
            if base is sympy.E and term in self._exps and not part:
                result *= self._exps[term] ** whole
            elif base is sympy.E or term != 1:
                root = sympy.Pow(below, _lowest(sympy.S(term) / times.q), evaluate=False)
                result *= self._stand_in(root) ** times.p
            else:
                result *= below**whole * (self._root(below, times.q) ** part if part else 1)
        return result

    def _root(self, base: Expr, degree: int) -> Expr:
        def root(x: Expr) -> Expr:
            return sympy.Pow(x, sympy.Rational(1, degree), evaluate=False)

        for known, first in list(self._stand_ins.items()):  # √(ab) is √a √b, if those are defined
            is_root = known.is_Pow and known.base is not sympy.E and known == root(known.base)
            if is_root and (second := self._stand_ins.get(root(_lowest(base / known.base)))):
                return first * second
        return self._stand_in(root(base), lambda x: [x**degree - base])

    def _truth(self, test: Any) -> Expr:
        """1 where a condition holds and 0 elsewhere. Each comparison becomes a variable."""
        if not test.args:
            return sympy.Integer(bool(test))
        if isinstance(test, sympy.ITE):  # a kink of a kink, as in abs(relu(z) - y)
            first, then, otherwise = map(self._truth, test.args)
            return first * then + (1 - first) * otherwise
        if isinstance(test, sympy.And):
            return sympy.Mul(*map(self._truth, test.args))
        if isinstance(test, sympy.Or):
            return 1 - self._truth(sympy.And(*(~x for x in test.args)))
        if isinstance(test, sympy.Le | sympy.Ge):
            return 1 - self._truth(~test)
        return self._is_positive(self.lowest_form(test.gts - test.lts))

    def _is_positive(self, x: Expr) -> Expr:
        if x.is_Rational:
            return sympy.Integer(bool(x > 0))
        for meaning, holds in list(self._stand_ins.items()):
            if isinstance(meaning, sympy.Gt) and x.has(holds):  # each case of an earlier comparison
                then, otherwise = (self._is_positive(_lowest(x.subs(holds, k))) for k in (1, 0))
                return holds * then + (1 - holds) * otherwise
        x = x.as_content_primitive()[1]
        below = self._stand_ins.get(sympy.Gt(_lowest(-x), 0, evaluate=False))
        return self._stand_in(
            sympy.Gt(x, 0, evaluate=False),
            lambda p: [p**2 - p, *([p * below, (1 - p - below) * x] if below else [])],
        )

    def written(self, formula: Expr) -> Expression:
        """A lowest form in the notation of a solution."""
        meanings = {symbol: meaning for meaning, symbol in self._stand_ins.items()}

        def write(part: Expr) -> Expression:
            part = meanings.get(part, part)
            if part.is_Symbol:
                return Ref(part.name)
            if part.is_Rational:
                size: Expression = Constant(abs(part.p)) / part.q
                return -size if part < 0 else size
            top, bottom = sympy.fraction(part) if part.is_Mul else (part, sympy.S.One)
            if not bottom.is_Rational:
                return write(top) / write(bottom)
            if part.is_Mul:
                return _in_reading_order([write(factor) for factor in part.args], self._depths)
            if part.is_Add:
                terms = sorted(part.as_ordered_terms(), key=Expr.could_extract_minus_sign)
                if -1 in terms:  # books write 1 - a, not a - 1
                    return -write(-part)
                return expressions.total(map(write, terms))
            if part.is_Pow and part.base is sympy.E:
                return call("exp", write(part.exp))
            if part.is_Pow and not part.exp.is_Integer:
                return write(part.base) ** write(part.exp)
            if part.is_Pow:
                power: Expression = write(part.base) ** abs(int(part.exp))
                return power if part.exp > 0 else expressions.ONE / power
            if part in (sympy.pi, sympy.E):
                return expressions.PI if part is sympy.pi else expressions.E
            name = ">" if isinstance(part, sympy.Gt) else type(part).__name__.lower()
            return call({"log": "ln"}.get(name, name), *map(write, part.args))

        return write(sympy.factor(formula))


def _lowest(ratio: Expr) -> Expr:
    field, *_ = sympy.field(sorted(ratio.free_symbols, key=str) or [Symbol("x1")], sympy.QQ)
    return field.from_expr(ratio).as_expr()


def _in_reading_order(factors: list[Expression], depth: Mapping[Any, int]) -> Expression:
    """From the output back, as the chain rule meets them: (y_hat - y) × y_hat × (1 - y_hat) × …"""

    def place(factor: Expression) -> tuple[int, int]:
        names = factor.names()
        return -max((depth.get(name, -1) for name in names), default=len(depth)), -len(names)

    product: Expression = expressions.product(sorted(factors, key=place))
    if isinstance(product, Negative) and isinstance(-product, Product):
        first: Expression
        first, *others = (-product).parts
        if isinstance(first, Sum) and len(first.names()) == len(first.parts) == 2:
            return expressions.product([-first.parts[1] - first.parts[0], *others])
    return product
