"""`Value`, a number that remembers how it was made, and backpropagation through that record.

A node stores its number, its operands and its slope toward each, all worked out on the way
forward by a rule from `rules` or `maths`. So `backward` knows no operation: it multiplies and adds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from tinygrad221 import maths, rules
from tinygrad221.maths import Number, as_number

Method = Callable[["Value", Any], "Value"]


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    rule: rules.Rule | None  # turns numbers into the result, followed by a slope toward each
    closure: Callable[[Value], None] | None = None  # a user's own step back, in place of a rule


def _operator(name: str, rule: rules.Rule) -> tuple[Method, Method]:
    """The methods for `value + other` and for `other + value`, given the rule for +."""
    operation = Operation(name, rule)
    return (
        lambda self, other: record(operation, self, other) if _fits(other) else NotImplemented,
        lambda self, other: record(operation, other, self) if _fits(other) else NotImplemented,
    )


class Value:
    """A number in a computation graph. After `y.backward()`, `x.grad` is dy/dx."""

    __slots__ = (  # noqa: RUF023
        "_number", "grad", "_operation", "_reached",
        "_first", "_first_slope", "_second", "_second_slope", "_rest", "__dict__", "__weakref__",
    )  # fmt: skip
    label = ""

    def __init__(
        self, data: Number, _children: Iterable[Value] = (), _op: str = "", label: str = ""
    ) -> None:
        self._number: Number = data if type(data) is float else checked(data)
        self.grad: Number = 0
        self._operation: Operation = LEAF
        self._reached: object = None  # true if a gradient came to it in the latest `backward`
        # Few nodes have over two operands, and lists would cost more than the arithmetic.
        # A slope is None where no gradient goes: toward a constant, or through an inactive ReLU.
        self._first: Any = None
        self._first_slope: Number = None
        self._second: Any = None
        self._second_slope: Number = None
        self._rest: tuple[Sequence[Any], Sequence[Number]] | None = None  # operands, their slopes
        if _children or _op:
            self._prev, self._op = _children, _op
        if label:
            self.label = label

    __add__, __radd__ = _operator("+", rules.add)
    __sub__, __rsub__ = _operator("-", rules.subtract)
    __mul__, __rmul__ = _operator("*", rules.multiply)
    __truediv__, __rtruediv__ = _operator("/", rules.divide)
    __mod__, __rmod__ = _operator("mod", maths.mod.rule)
    _to_a_value, __rpow__ = _operator("**", rules.power)
    _to_a_constant = _operator("**", rules.fixed_power)[0]

    def __pow__(self, n: Number) -> Value:
        return self._to_a_value(n) if isinstance(n, Value) else self._to_a_constant(n)

    def __neg__(self) -> Value:
        return record(Operation("neg", rules.negate), self)

    def __abs__(self) -> Value:
        return record(Operation("abs", rules.absolute), self)

    def backward(self) -> None:
        """Add d(self)/d(leaf) to the `grad` of every leaf. Inner nodes show this pass alone."""
        order = topological_order(self)
        for node in order:
            node._reached = False
            if node._first is not None:
                node.grad = 0
        self.grad += 1
        self._reached = True
        pass_back(reversed(order))

    @property
    def data(self) -> Number:
        """The plain number: a constant to every derivative."""
        return self._number

    @data.setter
    def data(self, data: Number) -> None:
        self._number = checked(data)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(data={self._number}, grad={self.grad})"

    if TYPE_CHECKING:  # `extend`, below, adds relu, exp and the others, and comparisons

        def __getattr__(self, name: str) -> Callable[..., Value]: ...
        def __lt__(self, other: Number) -> bool: ...
        def __pos__(self) -> Value: ...
        def __float__(self) -> NoReturn: ...

        __le__ = __gt__ = __ge__ = __lt__


def record(operation: Operation, *operands: Number) -> Value:
    """Apply an operation to values and constants, as one node."""
    assert operation.rule
    operands = tuple([x if isinstance(x, Value) else checked(x) for x in operands])
    numbers = [x._number if isinstance(x, Value) else x for x in operands]
    try:
        number, *slopes = operation.rule(*numbers)
    except (ArithmeticError, ValueError) as error:
        raise _undefined(error, operation.name, *operands) from None
    node = blank(operands)
    node._number, node.grad, node._operation, node._reached = number, 0, operation, None
    slopes = [s if isinstance(x, Value) else None for x, s in zip(operands, slopes, strict=True)]
    link(node, operands, slopes)
    return node


def topological_order(*roots: Value, seen: set[Any] | None = None) -> list[Value]:
    """The nodes that lead to `roots`, each after its operands, leaving out those `seen` before."""
    order: list[Value] = []
    seen = set() if seen is None else seen
    waiting: list[Any] = list(roots)  # a stack in place of recursion, so that any depth works
    while waiting:
        node = waiting.pop()
        if node is _OPERANDS_DONE:
            order.append(waiting.pop())
        elif isinstance(node, Value) and node not in seen:
            seen.add(node)
            if node._first is None:  # a leaf waits for nothing
                order.append(node)
                continue
            waiting += node, _OPERANDS_DONE
            if node._rest:
                waiting += [x for x in reversed(node._rest[0]) if x not in seen]
            waiting += node._second, node._first
    return order


def pass_back(nodes: Iterable[Value]) -> None:
    """The chain rule: each operand gains its slope times the node's gradient."""
    for node in nodes:
        if not node._reached:  # its gradient of 0, times an infinite slope, would be NaN
            continue
        grad = node.grad
        if node._first_slope is not None:
            node._first.grad += node._first_slope * grad
            node._first._reached = True
        elif node._operation.closure:  # which stands in for all the slopes
            node._operation.closure(node)
        if node._second_slope is not None:
            node._second.grad += node._second_slope * grad
            node._second._reached = True
        if node._rest:
            for operand, slope in zip(*node._rest):  # noqa: B905
                if slope is not None:
                    operand.grad += slope * grad
                    operand._reached = True


# That is all of backpropagation. Below are its small parts, the named functions, and `dot`.

LEAF = Operation("", None)
_OPERANDS_DONE = object()
# Each subclass of `Value`, and whether it replaces an operator. Most programs have none.
subclasses: dict[type, bool] = {}


def blank(operands: Iterable[Any]) -> Value:
    """A node to fill in, like the first operand whose subclass has our arithmetic."""
    for x in operands if subclasses else ():
        if subclasses.get(type(x)) is False:
            node: Value = object.__new__(type(x))
            if attributes := vars(x):
                vars(node).update(a for a in attributes.items() if a[0] not in ("label", "_unit"))
            return node
    return object.__new__(Value)


def link(node: Value, operands: Sequence[Number], slopes: Sequence[Number]) -> None:
    count = len(operands)
    node._first, node._first_slope = (operands[0], slopes[0]) if count > 0 else (None, None)
    node._second, node._second_slope = (operands[1], slopes[1]) if count > 1 else (None, None)
    node._rest = (operands[2:], slopes[2:]) if count > 2 else None


def zero_grad(leaves: Iterable[Value]) -> None:
    """As if no `backward` had come to them yet."""
    for leaf in leaves:
        leaf.grad, leaf._reached = 0, None


def checked(data: object) -> Number:
    number = as_number(data)
    if number is None:
        raise TypeError(f"A Value holds a real number, not the {type(data).__name__} {data!r}.")
    return number


def _fits(operand: object) -> bool:
    return isinstance(operand, Value) or as_number(operand) is not None


def _undefined(error: Exception, name: str, *operands: Number) -> Exception:
    return type(error)(f"Cannot compute {written_call(name, *operands)}: {error}")


def written_call(name: str, *operands: Number) -> str:
    """An operation on its numbers, as in `log(x=0)`."""
    shown = [
        f"{x.label}={x._number}".removeprefix("=") if isinstance(x, Value) else str(x)
        for x in operands
    ]
    return f"({f') {name} ('.join(shown)})" if name in "+-**/" else f"{name}({', '.join(shown)})"


def _method(name: str, rule: rules.Rule) -> Callable[..., Value]:
    operation = Operation(name, rule)
    return lambda self, *others: record(operation, self, *others)


def _leaky_relu(self: Value, slope: Number = 0.01) -> Value:
    return record(Operation("leaky_relu", rules.leaky_relu), self, slope)


def _clip(self: Value, low: Number = None, high: Number = None, out: None = None) -> Number:
    if out is not None:  # np.clip passes it
        raise TypeError("A Value cannot be clipped into an array.")
    return maths.clip(self, low, high)


def extend(**members: Any) -> None:
    """Give `Value` these methods and properties."""
    for name, member in members.items():
        setattr(Value, name, member)


extend(
    **{name: _method(f.name, f.rule) for name, f in maths.FUNCTIONS.items()},
    relu=_method("relu", rules.relu),
    leaky_relu=_leaky_relu,
    max=_method("max", maths.maximum.rule),
    min=_method("min", maths.minimum.rule),
    clip=_clip,
    # How `maths` and `rules` apply their functions to values.
    _apply=staticmethod(lambda f, *operands: record(Operation(f.name, f.rule), *operands)),
    _record=staticmethod(lambda name, rule, *operands: record(Operation(name, rule), *operands)),
)

DOT = Operation("dot", rules.dot)


def dot(weights: Sequence[Number], inputs: Sequence[Number], bias: Number = 0) -> Value:
    """bias + Σ weight × input, as one node. Each may be a `Value` or a plain number."""
    if len(weights) != len(inputs):
        raise ValueError(f"dot got {len(weights)} weights but {len(inputs)} inputs.")
    bias, bias_slope = (bias, 1) if isinstance(bias, Value) else (checked(bias), None)
    operands = (*weights, *inputs, bias)
    if subclasses and any(map(subclasses.get, map(type, operands))):
        return sum(map(operator.mul, weights, inputs), bias)  # type: ignore[no-any-return]
    try:  # what `record` does, without asking each operand what it is
        slopes = (*[x._number for x in (*inputs, *weights)], bias_slope)
        products = map(operator.mul, slopes[len(inputs) : -1], slopes)
        number = sum(products, bias._number if bias_slope else bias)
    except (AttributeError, ArithmeticError):  # constants to sort out, or an error to name
        return record(DOT, *operands)
    node = blank(operands) if subclasses else object.__new__(Value)
    node._number, node.grad, node._operation, node._reached = number, 0, DOT, None
    link(node, operands, slopes)
    return node
