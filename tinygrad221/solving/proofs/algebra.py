"""Deciding whether two formulas are the same function.

Each function of a z becomes a variable of its own: sigmoid(z_h1) becomes a_h1. What is left is a
ratio of polynomials, and that has one lowest form, so equality can simply be read off.
"""

import functools
import itertools
from typing import Any

import sympy
from sympy import Expr, Piecewise, Symbol

from tinygrad221.textbook.formulas import expressions
from tinygrad221.textbook.formulas.expressions import (
    Constant,
    Expression,
    Negative,
    Product,
    Ref,
    Sum,
    call,
)
from tinygrad221.textbook.problems.networks import Network


class Algebra:
    def __init__(self, network: Network) -> None:
        self._plain = functools.cache(self._in_variables)  # formulas share most of their parts
        self._stand_ins: dict[Any, Symbol] = {}
        self._activations: dict[Expr, Expr] = {}  # by z
        self._exps: dict[Expr, Expr] = {}  # exp(z), in terms of the activation
        for mark, cells in itertools.product(network.marks, network.cells):
            layer = {Symbol(cell.unit.z + mark): Symbol(cell.unit.a + mark) for cell in cells}
            self._activations |= layer
            if cells[0].activation == "sigmoid":
                self._exps |= {z: a / (1 - a) for z, a in layer.items()}
            if cells[0].activation == "softmax":  # shares of a total, which add up to 1
                total, (last, _) = self._stand_in(sum(map(sympy.exp, layer))), layer.popitem()
                layer[last] = 1 - sum(layer.values())
                self._exps |= {z: share * total for z, share in layer.items()}

    def lowest_form(self, formula: Any) -> Expr:
        plain = self._plain(sympy.sympify(formula))
        field, *_ = sympy.field(sorted(plain.free_symbols, key=str) or [Symbol("x1")], sympy.QQ)
        return field.from_expr(plain).as_expr()

    def _stand_in(self, meaning: Any) -> Symbol:
        return self._stand_ins.setdefault(meaning, sympy.Dummy())

    def _in_variables(self, formula: Expr) -> Expr:
        if formula.is_Atom:
            return formula
        if isinstance(formula, Piecewise):
            (then, test), *others = formula.args
            holds, otherwise = self._truth(test), Piecewise(*others)
            return holds * self._plain(then) + (1 - holds) * self._plain(otherwise)
        if isinstance(formula, sympy.exp):
            terms = formula.exp.as_coefficients_dict().items()
            return sympy.Mul(*(self._exp(term) ** times for term, times in terms))
        if isinstance(formula, sympy.tanh | sympy.sech):
            a = self._activations[formula.args[0]]
            return a if isinstance(formula, sympy.tanh) else sympy.sqrt(1 - a**2)
        return formula.func(*map(self._plain, formula.args))

    def _truth(self, test: Any) -> Expr:
        """1 where a condition holds and 0 elsewhere. Each comparison becomes a variable."""
        if isinstance(test, sympy.ITE):  # a kink of a kink, as in abs(relu(z) - y)
            first, then, otherwise = map(self._truth, test.args)
            return first * then + (1 - first) * otherwise
        if isinstance(test, sympy.Le | sympy.Ge):
            return 1 - self._truth(~test)
        return self._stand_in(sympy.Gt(self.lowest_form(test.gts - test.lts), 0, evaluate=False))

    def _exp(self, z: Expr) -> Expr:
        return self._exps[z] if z in self._exps else self._stand_in(sympy.exp(z))

    def written(self, formula: Expr) -> Expression:
        """A lowest form in the notation of a solution."""
        meanings = {symbol: meaning for meaning, symbol in self._stand_ins.items()}

        depth = {a.name: k for k, a in enumerate(self._activations.values())}

        def write(part: Expr) -> Expression:
            part = meanings.get(part, part)
            if part.is_Symbol:
                return Ref(part.name)
            if part.is_Rational:
                size: Expression = Constant(abs(part.p)) / part.q
                return -size if part < 0 else size
            if part.is_Mul:
                return _in_reading_order([write(factor) for factor in part.args], depth)
            if part.is_Add:
                terms = sorted(part.as_ordered_terms(), key=Expr.could_extract_minus_sign)
                if -1 in terms:  # books write 1 - a, not a - 1
                    return -write(-part)
                return expressions.total(map(write, terms))
            if part.is_Pow:
                power: Expression = write(part.base) ** abs(int(part.exp))
                return power if part.exp > 0 else expressions.ONE / power
            return call("exp" if isinstance(part, sympy.exp) else ">", *map(write, part.args))

        return write(sympy.factor(formula))


def _in_reading_order(factors: list[Expression], depth: dict[str, int]) -> Expression:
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
