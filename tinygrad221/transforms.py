"""Derivatives of functions, with JAX's calling conventions. They nest to any order."""

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

from tinygrad221 import rules, sweeps
from tinygrad221.engine import Value, compiling, record
from tinygrad221.graph import Operation
from tinygrad221.maths import Number, as_number
from tinygrad221.trees import Tree, flatten, is_array, map_parts, rebuild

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
        return float(number) if inexact else number

    def released(self, tree: Tree) -> Tree:
        items = flatten(tree)
        return rebuild(tree, [self.release(x) if isinstance(x, Value) else x for x in items])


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
        output, extra = call.result if has_aux else (call.result, None)
        if is_array(output) and output.ndim == 0:
            output = output.item()
        if not isinstance(output, Value) and as_number(output) is None:
            raise TypeError(
                f"grad needs a function that returns one number, not a {type(output).__name__}. "
                "For several, use jacobian."
            )
        value = call.release(output)
        return (value, call.released(extra)) if has_aux else value, call.gradient(output)

    return evaluate


def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The function df/dx, whose result has the shape of x."""
    both = value_and_grad(f, argnums, has_aux)

    @functools.wraps(f)
    def evaluate(*args: Any, **kwargs: Any) -> Tree:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return evaluate


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of each output: entry [i][j] is d(output i)/d(input j)."""

    @functools.wraps(f)
    def evaluate(*args: Any, **kwargs: Any) -> Tree:
        call = _call(f, argnums, args, kwargs)
        return rebuild(call.result, map(call.gradient, flatten(call.result)))

    return evaluate


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The matrix of second derivatives."""
    return jacobian(grad(f, argnums), argnums)


def jvp(f: Function, primals: Sequence[Tree], tangents: Sequence[Tree]) -> tuple[Tree, Tree]:
    """Forward mode: `f(*primals)`, and how fast it changes as they move along `tangents`."""
    if not (isinstance(primals, list | tuple) and isinstance(tangents, list | tuple)):
        raise TypeError("jvp takes its primals and tangents as tuples: jvp(f, (x,), (1.0,)).")
    if _shapes(list(primals)) != _shapes(list(tangents)):
        raise ValueError("jvp needs tangents of the same shape as the primals.")
    call, directions = _call(f, range(len(primals)), primals, {}), flatten(tangents)
    if any(isinstance(direction, Value) for direction in directions):
        call = call._replace(nested=True)
    outputs = [_as_value(output) for output in flatten(call.result)]
    speeds = [x if isinstance(x, Value) else Value(x)._number for x in directions]
    rates = dict(zip(call.variables, speeds, strict=True))
    edges_of = sweeps.recorded_edges if call.nested else sweeps.edges
    sweeps.push_forward(sweeps.dependents(outputs, call.variables, edges_of), rates)
    return (
        rebuild(call.result, map(call.release, outputs)),
        rebuild(call.result, [call.release(rates.get(output, 0)) for output in outputs]),
    )


def _shapes(tree: Tree) -> Tree:
    return map_parts(lambda part: getattr(part, "shape", ()), tree)
