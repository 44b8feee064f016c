"""`Value`, a number that remembers how it was made, and backpropagation through that record.

A node stores its number, its operands and its slope toward each, all worked out on the way
forward by a rule from `rules`. So `backward` knows no operation: it multiplies and adds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeAlias

from tinygrad221 import maths, rules
from tinygrad221.maths import PLAIN, SHUT, Number, as_number
from tinygrad221.recording import copying, graph, subclasses
from tinygrad221.recording.graph import LEAF, NEVER, UNSET, UNVISITED, Operation
from tinygrad221.recording.subclasses import result_of
from tinygrad221.rules import Rule

Method: TypeAlias = Callable[["Value", Any], "Value"]

compiling = ContextVar("compiling", default=False)  # true while `jit` records a function
_new = object.__new__


# The next three make methods out of rules. Each fills in its node itself: a shared helper would
# cost a call, and a call costs more than the arithmetic.


def _unary(name: str, rule: Rule) -> Callable[[Value], Value]:
    operation = Operation(name, rule)

    def method(self: Value) -> Value:
        node = _new(Value) if type(self) is Value else result_of(self)
        try:
            node._number, node._slope = rule(self._number)
        except (ArithmeticError, ValueError) as error:
            raise _undefined(error, name, self) from None
        node._first, node._second, node._second_slope = self, None, None
        node._operation, node._visit, node.grad = operation, UNVISITED, SHUT
        return node

    return method


def _binary(name: str, rule: Rule, with_constant: Rule | None = None) -> Method:
    constant_rule = with_constant or rule
    of_values, of_constant = Operation(name, rule), Operation(name, constant_rule)

    def method(self: Value, other: Any) -> Value:
        kind = type(other)
        try:
            if kind is Value or (
                kind is not float and kind is not int and isinstance(other, Value)
            ):
                node = _new(Value) if kind is Value is type(self) else result_of(other, self)
                node._number, node._slope, node._second_slope = rule(self._number, other._number)
                node._operation = of_values
            else:
                if kind is not float and kind is not int and (other := as_number(other)) is None:
                    return NotImplemented  # type: ignore[no-any-return]
                # The constant gets no node of its own, and no slope.
                node = _new(Value) if type(self) is Value else result_of(self)
                node._number, node._slope, _ = constant_rule(self._number, other)
                node._operation, node._second_slope = of_constant, None
        except (ArithmeticError, ValueError) as error:
            raise _undefined(error, name, self, other) from None
        node._first, node._second = self, other
        node._visit, node.grad = UNVISITED, SHUT
        return node

    return method


def _reflected(name: str, rule: Rule) -> Method:
    """For a constant on the left, as in `2 - x`."""
    operation = Operation(name, rule, reflected=True)

    def method(self: Value, other: Any) -> Value:
        if type(other) not in PLAIN and (other := as_number(other)) is None:
            return NotImplemented  # type: ignore[no-any-return]
        node = _new(Value) if type(self) is Value else result_of(self)
        try:
            node._number, _, node._slope = rule(other, self._number)
        except (ArithmeticError, ValueError) as error:
            raise _undefined(error, name, other, self) from None
        node._first, node._second, node._second_slope = self, other, None
        node._operation, node._visit, node.grad = operation, UNVISITED, SHUT
        return node

    return method


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[Value, Any], bool]:
    def method(self: Value, other: Any) -> bool:
        number = other.data if isinstance(other, Value) else as_number(other)
        return NotImplemented if number is None else compare(self.data, number)

    return method


class Value:
    """A number in a computation graph. After `y.backward()`, `x.grad` is dy/dx."""

    # Most nodes have one or two operands, and tuples would cost more than the arithmetic.
    # A wider node has no `_first`: it keeps its inputs in `_second`, their slopes in
    # `_second_slope`, and all its operands, constants too, in `_slope`.
    __slots__ = (  # noqa: RUF023
        "_number", "grad", "_operation", "_visit",
        "_first", "_slope", "_second", "_second_slope",
        "__dict__", "__weakref__",
    )  # fmt: skip
    _number: Number
    grad: Number
    _operation: Operation
    _visit: float
    _first: Any
    _slope: Any
    _second: Any
    _second_slope: Any
    label = ""

    def __init__(
        self, data: Number, _children: Iterable[Value] = (), _op: str = "", label: str = ""
    ) -> None:
        self._number = data if type(data) is float else _checked(data)
        self.grad, self._operation, self._visit = UNSET, LEAF, NEVER
        self._first, self._slope, self._second, self._second_slope = None, (), (), ()
        if _children or _op:
            self._prev, self._op = _children, _op
        if label:
            self.label = label

    def backward(self) -> None:
        """Add d(self)/d(leaf) to the `grad` of every leaf. Inner nodes show this pass alone."""
        if compiling.get():
            _refuse("backward()")
        order = graph.inner_nodes(self)
        for node in order:
            if node.grad is not SHUT and graph.inputs(node):  # a leaf with a closure is listed too
                node.grad = SHUT
        self.grad += 1
        _propagate(reversed(order))

    __add__, __radd__ = _binary("+", rules.add), _reflected("+", rules.add)
    __sub__, __rsub__ = _binary("-", rules.subtract), _reflected("-", rules.subtract)
    __mul__, __rmul__ = _binary("*", rules.multiply), _reflected("*", rules.multiply)
    __truediv__, __rtruediv__ = _binary("/", rules.divide), _reflected("/", rules.divide)
    __pow__ = _binary("**", rules.power, with_constant=rules.fixed_power)
    __rpow__ = _reflected("**", rules.power)
    __neg__ = _unary("neg", rules.negate)
    __abs__ = _unary("abs", rules.absolute)
    __mod__, __rmod__ = _binary("mod", maths.mod.rule), _reflected("mod", maths.mod.rule)
    relu = _unary("relu", rules.relu)

    def leaky_relu(self, slope: Number = 0.01) -> Value:
        return record(Operation("leaky_relu", rules.leaky_relu), self, slope)

    def max(self, other: Number) -> Value:
        return record(Operation("max", maths.maximum.rule), self, other)

    def min(self, other: Number) -> Value:
        return record(Operation("min", maths.minimum.rule), self, other)

    def clip(self, low: Number = None, high: Number = None, out: None = None) -> Value:
        if out is not None:  # np.clip passes it
            raise TypeError("A Value cannot be clipped into an array.")
        return maths.clip(self, low, high)  # type: ignore[no-any-return]

    if TYPE_CHECKING:  # each of `maths.FUNCTIONS` is a method

        def __getattr__(self, name: str) -> Callable[..., Value]: ...

    def __pos__(self) -> Self:
        return self

    conjugate = __pos__  # np.var and np.std ask for it

    @staticmethod
    def _apply(function: maths.Function, *operands: Number) -> Value:
        """How `maths` applies its functions to values."""
        return record(Operation(function.name, function.rule), *operands)

    @staticmethod
    def _record(name: str, rule: Rule, *operands: Number) -> Value:
        """How one rule applies another to values."""
        return record(Operation(name, rule), *operands)

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        from tinygrad221.recording import arrays

        return arrays.apply(*arguments, **options)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        subclasses.prepare(cls, Value)

    @property
    def data(self) -> Number:
        """The plain number: a constant to every derivative."""
        if compiling.get():
            _refuse("Reading .data, or branching on a Value,")
        return self._number

    @data.setter
    def data(self, data: Number) -> None:
        if compiling.get():
            _refuse("Setting .data")
        self._number = data if type(data) is float else _checked(data)

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = object.__hash__
    _equals_number = _comparison(operator.eq)

    def __eq__(self, other: object) -> bool:
        return self is other if isinstance(other, Value) else self._equals_number(other)

    def __bool__(self) -> bool:
        return bool(self.data)

    def __float__(self) -> NoReturn:
        raise TypeError(
            "float(v) would cut a Value out of its graph. Use its methods, such as v.exp() "
            "for math.exp(v), or v.data for the plain number."
        )

    def _sympy_(self) -> NoReturn:
        """In `symbol * v`, SymPy would try `float(v)`. Refused, it lets `__rmul__` answer."""
        from sympy import SympifyError

        raise SympifyError(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(data={self._number}, grad={self.grad})"

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        return format(float(self.data) if type(self.data) is Fraction else self.data, spec)

    __getstate__, __setstate__ = copying.state_of, copying.restore

    # micrograd's view of a node, which its drawing code and users' own operations rely on.

    @property
    def _prev(self) -> Iterable[Value]:
        return graph.inputs(self)

    @_prev.setter
    def _prev(self, children: Iterable[Value]) -> None:
        children = tuple(children)
        if not all(isinstance(child, Value) for child in children):
            raise TypeError(f"The children of a Value must be Values, not {children!r}.")
        self._operation = Operation(self._op, None, closure=self._operation.closure)
        self._first, self._slope, self._second = None, children, children
        is_leaf = not children and not self._operation.closure
        self._second_slope, self._visit = ((), NEVER) if is_leaf else (None, UNVISITED)

    @property
    def _op(self) -> str:
        return self._operation.name

    @_op.setter
    def _op(self, name: str) -> None:
        self._operation = self._operation._replace(name=name)

    @property
    def _backward(self) -> Callable[[], None]:
        """Pass this node's `grad` one step back: what `backward` does at every node."""
        if self._operation.closure:
            return self._operation.closure
        frozen = _new(Value)  # so that a user's closure may wrap the step that it replaces
        frozen._first, frozen._slope, frozen._operation = self._first, self._slope, self._operation
        frozen._second, frozen._second_slope = self._second, self._second_slope

        def step() -> None:
            frozen.grad = self.grad
            _propagate([frozen])

        return step

    @_backward.setter
    def _backward(self, closure: Callable[[], None]) -> None:
        self._operation = self._operation._replace(closure=closure)
        self._prev = self._prev


def _method(function: maths.Function) -> Callable[..., Value]:
    if function.slopes.__code__.co_argcount == 2:
        return _unary(function.name, function.rule)
    return lambda self, *others: function(self, *others)


for _name, _function in maths.FUNCTIONS.items():
    setattr(Value, _name, _method(_function))


def _propagate(nodes: Iterable[Value]) -> None:
    """The chain rule: each input gains its slope times the node's gradient, unless one is shut."""
    shut = SHUT
    for node in nodes:
        grad, first = node.grad, node._first
        if grad is shut:
            # Nothing passes. Telling one input so lets a picture know a dead neuron from a new one.
            if first is None and node._second:
                first = node._second[0]
            if first is not None and first.grad is UNSET:
                first.grad = 0
        elif first is not None:
            if (slope := node._slope) is not shut:
                first.grad += slope * grad
            if (slope := node._second_slope) is not None and slope is not shut:
                node._second.grad += slope * grad
        elif node._operation is DOT:  # the widest nodes have no gates to look for
            for source, slope in zip(node._second, node._second_slope):  # noqa: B905
                source.grad += slope * grad
        elif node._second_slope is not None:
            for source, slope in zip(node._second, node._second_slope):  # noqa: B905
                if slope is not shut:
                    source.grad += slope * grad
        elif node._operation.closure:
            node._operation.closure()


def record(operation: Operation, *operands: Number) -> Value:
    """Apply an operation to any number of values and constants, as one node."""
    assert operation.rule
    operands = tuple([x if isinstance(x, Value) else _checked(x) for x in operands])
    numbers = [x._number if isinstance(x, Value) else x for x in operands]
    inputs = tuple([x for x in operands if isinstance(x, Value)])
    try:
        number, *slopes = operation.rule(*numbers)
    except (ArithmeticError, ValueError) as error:
        raise _undefined(error, operation.name, *operands) from None
    if len(inputs) < len(operands):
        slopes = [slope for x, slope in zip(operands, slopes, strict=True) if isinstance(x, Value)]
    return _wide(operation, number, operands, inputs, tuple(slopes))


def _wide(operation: Operation, number: Number, operands: Any, inputs: Any, slopes: Any) -> Value:
    node = result_of(*inputs) if subclasses.exist and inputs else _new(Value)
    node._number, node._first, node._slope = number, None, operands
    node._second, node._second_slope = inputs, slopes
    node._operation, node._visit, node.grad = operation, UNVISITED, SHUT
    return node


DOT = Operation("dot", rules.dot)


def dot(weights: Sequence[Number], inputs: Sequence[Number], bias: Number = 0) -> Value:
    """bias + Σ weight × input, as one node. Each may be a `Value` or a plain number."""
    if len(weights) != len(inputs):
        raise ValueError(f"dot got {len(weights)} weights but {len(inputs)} inputs.")
    operands = values = (*weights, *inputs, bias)
    if subclasses.exist and not subclasses.with_own_arithmetic.isdisjoint(map(type, operands)):
        return sum(map(operator.mul, weights, inputs), bias)  # type: ignore[no-any-return]
    if not isinstance(bias, Value):
        values = operands[:-1]
    try:
        numbers = [x._number for x in values]
    except AttributeError:  # there are constants to sort out
        return record(DOT, *operands)
    result = rules.dot(*numbers) if values is operands else rules.dot(*numbers, _checked(bias))
    return _wide(DOT, result[0], operands, values, result[1 : len(values) + 1])


def _checked(data: object) -> Number:
    number = as_number(data)
    if number is None:
        raise TypeError(f"A Value holds a real number, not the {type(data).__name__} {data!r}.")
    return number


def _undefined(error: Exception, name: str, *operands: Number) -> Exception:
    return type(error)(f"Cannot compute {written_call(name, *operands)}: {error}")


def written_call(name: str, *operands: Number) -> str:
    """An operation on its numbers, as in `log(x=0)`."""
    shown = [
        f"{x.label}={x._number}".removeprefix("=") if isinstance(x, Value) else str(x)
        for x in operands
    ]
    return f"({f') {name} ('.join(shown)})" if name in "+-**/" else f"{name}({', '.join(shown)})"


def _refuse(what: str) -> NoReturn:
    raise TypeError(
        f"{what} is not possible under jit, where a Value stands for every number at once. "
        "Use a.max(b), a.min(b), relu or abs for a branch, and grad(f) for a gradient."
    )
