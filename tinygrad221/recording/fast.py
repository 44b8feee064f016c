"""Fast paths, which do just what the engine's methods do, and leave to those all that is unusual.

Each fills in its node itself: a shared helper would cost a call, which is more than the arithmetic.
"""

from collections.abc import Callable
from typing import Any

from tinygrad221 import maths, rules
from tinygrad221.engine import LEAF, Method, Operation, Value, blank, extend, pass_back
from tinygrad221.rules import Rule

plain = dict(vars(Value))  # the methods as the engine has them
_new = object.__new__


def _made_by(slow: Callable[..., Value], *others: Any) -> tuple[Operation, Any]:
    operation = slow(Value(1.0), *others)._operation
    return operation, operation.rule


def _unary(
    slow: Callable[[Value], Value], operation: Operation, rule: Rule
) -> Callable[[Value], Value]:
    def method(self: Value) -> Value:
        node = _new(Value) if type(self) is Value else blank([self])
        try:
            node._number, node._first_slope = rule(self._number)
        except (ArithmeticError, ValueError):
            return slow(self)
        node._first, node._operation, node.grad = self, operation, 0
        node._second = node._second_slope = node._rest = node._reached = None
        return node

    return method


def _function(name: str, function: maths.Function) -> Callable[[Value], Value]:
    value, slope = function.value, function.slopes

    def rule(x: Any) -> rules.Result:
        return (y := value(x), slope(x, y)) if type(x) is float else function.rule(x)

    return _unary(plain[name], Operation(function.name, function.rule), rule)


def binary(slow: Method) -> Method:
    (of_values, rule), (of_constant, constant_rule) = _made_by(slow, Value(1.0)), _made_by(slow, 1)
    is_sum, is_product = rule is rules.add, rule is rules.multiply

    def method(self: Value, other: Any) -> Value:
        kind = type(other)
        try:
            if kind is Value or (
                kind is not float and kind is not int and isinstance(other, Value)
            ):
                node = _new(Value) if kind is Value is type(self) else blank([self, other])
                a, b, node._operation = self._number, other._number, of_values
                if is_sum:  # these two are most of a network, so even their rules are spelt out
                    node._number, node._first_slope, node._second_slope = a + b, 1, 1
                elif is_product:
                    node._number, node._first_slope, node._second_slope = a * b, b, a
                else:
                    node._number, node._first_slope, node._second_slope = rule(a, b)
            elif kind is float or kind is int:
                node = _new(Value) if type(self) is Value else blank([self])
                node._number, node._first_slope, _ = constant_rule(self._number, other)
                node._operation, node._second_slope = of_constant, None
            else:
                return slow(self, other)
        except (ArithmeticError, ValueError):
            return slow(self, other)
        node._first = self
        node._second = other
        node.grad = 0
        node._rest = node._reached = None
        return node

    return method


def _reflected(slow: Method) -> Method:
    """For a constant on the left, as in `2 - x`."""
    operation, rule = _made_by(slow, 1)

    def method(self: Value, other: Any) -> Value:
        if type(other) is not float and type(other) is not int:
            return slow(self, other)
        node = _new(Value) if type(self) is Value else blank([self])
        try:
            node._number, _, node._second_slope = rule(other, self._number)
        except (ArithmeticError, ValueError):
            return slow(self, other)
        node._first, node._second, node._operation, node.grad = other, self, operation, 0
        node._first_slope = node._rest = node._reached = None
        return node

    return method


def backward(self: Value) -> None:
    """The sort and the clearing in one walk, which lists no leaves and needs no set."""
    not_yet: list[None] = []  # false, and new: a node that holds it has been seen by this walk
    order: list[Value] = []
    waiting: list[Any] = [self]
    while waiting:
        node = waiting.pop()
        if node is not_yet:  # the node beneath it has waited for its operands
            order.append(waiting.pop())
            continue
        while isinstance(node, Value) and node._reached is not not_yet:
            node._reached = not_yet
            if node._operation is LEAF:
                break
            waiting.append(node)
            waiting.append(not_yet)
            if node._first is not None:
                node.grad = 0
            if node._rest:
                rest = node._rest[0]
                waiting.append(rest[-1])  # a bias, which is often a constant
                try:
                    for x in rest[-2::-1]:
                        if x._reached is not not_yet:
                            waiting.append(x)
                except AttributeError:  # another constant
                    waiting += rest[::-1]
            if node._second is not None:
                waiting.append(node._second)
            node = node._first
    self.grad += 1
    self._reached = True
    pass_back(reversed(order))


_OPERATORS = "add", "sub", "mul", "truediv", "pow"
METHODS = {
    **{f"__{name}__": binary(plain[f"__{name}__"]) for name in _OPERATORS},
    **{f"__r{name}__": _reflected(plain[f"__r{name}__"]) for name in _OPERATORS},
    **{k: _unary(plain[k], *_made_by(plain[k])) for k in ("__neg__", "__abs__", "relu")},
    **{name: _function(name, f) for name, f in maths.FUNCTIONS.items() if f.arity == 1},
}
extend(**METHODS, backward=backward)
