"""Derivatives of functions, with JAX's calling conventions. They nest to any order."""

import functools
import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

from tinygrad221 import rules
from tinygrad221.derivatives import sweeps
from tinygrad221.derivatives.trees import Tree, arranged_like, describe, flatten, is_array, rebuild
from tinygrad221.engine import Operation, Value, record
from tinygrad221.maths import SHUT, Number, above, as_number, if_at_most
from tinygrad221.recording.guards import compiling

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | Sequence[int]

differentiating = ContextVar("differentiating", default=False)
_IDENTITY = Operation("variable", rules.identity)


class _Call(NamedTuple):
    """One recorded call of a function."""

    chosen: Tree  # the arguments to differentiate by
    variables: list[Value]
    result: Tree
    nested: bool  # something outside will differentiate or compile our answer

    def gradient(self, output: Number) -> Tree:
        sweep = sweeps.recorded_gradients if self.nested else sweeps.gradients
        return rebuild(self.chosen, map(self.release, sweep(_as_value(output), self.variables)))

    def release(self, item: Any) -> Any:
        """An answer as the caller should get it: a node if nested, otherwise a plain number."""
        if self.nested:
            return _as_value(item)
        number = item.data if isinstance(item, Value) else item
        inexact = (
            isinstance(number, int) and self.variables and type(self.variables[0].data) is float
        )
        return float(number) if inexact else as_number(number)

    def outputs(self, has_aux: bool) -> tuple[Tree, Tree]:
        """What to differentiate, and the extra, which is only passed on."""
        if not has_aux:
            return self.result, None
        if not (isinstance(self.result, list | tuple) and len(self.result) == 2):
            raise TypeError(
                "With has_aux, the function must return a pair (value, extra), "
                f"not {describe(self.result)}."
            )
        output, extra = self.result
        items = [self.release(x) if isinstance(x, Value) else x for x in flatten(extra)]
        return output, rebuild(extra, items)


def _as_value(item: Any) -> Value:
    return item if isinstance(item, Value) else Value(item)


def _variable(item: Any) -> Value:
    """Always a new node, so that nested derivatives cannot confuse their variables."""
    if isinstance(item, Value):
        return record(_IDENTITY, item)
    return Value(float(item) if isinstance(item, int) else item)


def _call(f: Function, argnums: Argnums, args: Sequence[Any], kwargs: dict[str, Any]) -> _Call:
    positions = [argnums] if isinstance(argnums, int) else list(argnums)
    if not all(-len(args) <= position < len(args) for position in positions):
        raise TypeError(f"argnums={argnums}, but the call has {len(args)} positional arguments.")
    if len({position % len(args) for position in positions}) < len(positions):
        raise ValueError(f"argnums={argnums} names an argument twice.")
    chosen = tuple(args[position] for position in positions)
    items = flatten(chosen)
    nested = differentiating.get() or compiling.get() or any(isinstance(x, Value) for x in items)
    variables = [_variable(item) for item in items]
    args = list(args)
    for position, argument in zip(positions, rebuild(chosen, variables), strict=True):
        args[position] = argument
    token = differentiating.set(True)
    try:
        result = f(*args, **kwargs)
    finally:
        differentiating.reset(token)
    return _Call(chosen[0] if isinstance(argnums, int) else chosen, variables, result, nested)


def value_and_grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """A function that returns `(f(x), df/dx)`. With `has_aux`, f returns `(value, extra)`."""

    @functools.wraps(f)
    def evaluate(*args: Any, **kwargs: Any) -> tuple[Any, Tree]:
        call = _call(f, argnums, args, kwargs)
        output, extra = call.outputs(has_aux)
        if is_array(output) and output.ndim == 0:
            output = output.item()
        if not isinstance(output, Value) and as_number(output) is None:
            raise TypeError(
                f"grad needs a function that returns one number, not a {type(output).__name__}. "
                "For several, use jacobian."
            )
        value = call.release(output)
        return (value, extra) if has_aux else value, call.gradient(output)

    return evaluate


def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The function df/dx, whose result has the shape of x."""
    both = value_and_grad(f, argnums, has_aux)

    @functools.wraps(f)
    def evaluate(*args: Any, **kwargs: Any) -> Tree:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return evaluate


def jacobian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The gradient of each output: entry [i][j] is d(output i)/d(input j)."""

    @functools.wraps(f)
    def evaluate(*args: Any, **kwargs: Any) -> Tree:
        call = _call(f, argnums, args, kwargs)
        output, extra = call.outputs(has_aux)
        matrix = rebuild(output, map(call.gradient, flatten(output)))
        return (matrix, extra) if has_aux else matrix

    return evaluate


def hessian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The matrix of second derivatives."""
    return jacobian(grad(f, argnums, has_aux), argnums, has_aux)


def jvp(
    f: Function, primals: Sequence[Tree], tangents: Sequence[Tree], has_aux: bool = False
) -> tuple[Tree, ...]:
    """Forward mode: `f(*primals)`, and how fast it changes as they move along `tangents`."""
    if not (isinstance(primals, list | tuple) and isinstance(tangents, list | tuple)):
        raise TypeError("jvp takes its primals and tangents as tuples: jvp(f, (x,), (1.0,)).")
    directions = flatten(arranged_like(tuple(primals), tuple(tangents), "tangents", "primals"))
    call = _call(f, range(len(primals)), primals, {})
    if any(isinstance(direction, Value) for direction in directions):
        call = call._replace(nested=True)
    output, extra = call.outputs(has_aux)
    outputs = [_as_value(item) for item in flatten(output)]
    edges_of = sweeps.recorded_edges if call.nested else sweeps.open_edges
    part = sweeps.dependents(outputs, call.variables, edges_of)
    rates = _rates(part, dict(zip(call.variables, directions, strict=True)), outputs)
    value, rate = (rebuild(output, map(call.release, items)) for items in (outputs, rates))
    return (value, rate, extra) if has_aux else (value, rate)


def _rates(
    part: dict[Value, sweeps.Edges], directions: dict[Value, Any], outputs: list[Value]
) -> list[Number]:
    """How fast each output moves. A variable that stays still is behind a shut gate."""
    speeds = {x: v if isinstance(v, Value) else Value(v)._number for x, v in directions.items()}
    gated = sweeps.push_forward(part, speeds, {x: _moves(v) for x, v in speeds.items()})
    if not any(isinstance(speed, Value) for speed in speeds.values()):
        return [gated.get(y, 0) for y in outputs]
    # Gates would also hide the derivative toward a speed of 0, so they only stand in for a NaN.
    plain = sweeps.push_forward(part, speeds, {})
    pairs = [(plain.get(y, 0), gated.get(y, 0)) for y in outputs]
    return [if_at_most(rate, math.inf, rate, spare) for rate, spare in pairs]


def _moves(speed: Number) -> Number:
    if isinstance(speed, Value) and compiling.get():
        return above(abs(speed), 0)
    return SHUT if speed == 0 else 1
