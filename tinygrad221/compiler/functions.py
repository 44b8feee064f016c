"""Calling a compiled function: numbers in, machine code, numbers out."""

import functools
import operator
import random
import struct
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from tinygrad221 import graph, rules, transforms
from tinygrad221.compiler.assembly import MEMORY
from tinygrad221.compiler.captures import Captures
from tinygrad221.compiler.memory import Floats
from tinygrad221.compiler.programs import Program
from tinygrad221.engine import Value, compiling
from tinygrad221.maths import as_number
from tinygrad221.trees import Tree, flatten, is_array, map_parts, rebuild

MAX_VERSIONS = 64  # of one function, one for each shape of arguments
_FLOATS = frozenset({float, int})
_NEVER_RAISE = frozenset({
    rules.add, rules.subtract, rules.multiply, rules.negate, rules.identity, rules.dot,
    rules.relu, rules.if_at_most, rules.quiet_power, rules.quiet_product,
})  # fmt: skip


@contextmanager
def recording(*functions: object) -> Iterator[set[Value]]:
    """Within this, looking at a `Value`'s number is an error, so no branch can be baked in.

    Gives the nodes that the functions hold already. However those were made, their `.data` counts.
    """
    existing, draws = Captures(*functions).values, random.getstate()
    token = compiling.set(True)
    try:
        yield existing
    finally:
        compiling.reset(token)
    if random.getstate() != draws:
        raise TypeError(
            "Compiled code would use the same random number for ever. Draw it outside, and pass "
            "it in as an argument, or as a column of X."
        )


def compile_on_demand(f: Callable[..., Any]) -> Callable[..., Any]:
    versions: dict[Hashable, _Version] = {}
    lock = threading.RLock()  # a version has one memory

    @functools.wraps(f)
    def call(*args: Any, **kwargs: Any) -> Tree:
        numbers: list[Any] = []
        shape = _shape((args, kwargs) if kwargs else args, numbers), not kwargs
        if compiling.get() or transforms.differentiating.get() or Value in map(type, numbers):
            return f(*args, **kwargs)  # a graph is wanted, which only `f` itself can extend
        with lock:
            version = versions.get(shape)
            if version is None or not version.captures.unchanged():
                if len(versions) >= MAX_VERSIONS:
                    del versions[next(iter(versions))]
                version = versions[shape] = _Version(f, args, kwargs)
            return version.run(numbers)

    return call


def _is_number(part: Any) -> bool:
    return not isinstance(part, bool | np.bool_) and as_number(part) is not None


def _shape(tree: Tree, numbers: list[Any]) -> Hashable:
    """All that the machine code depends on. The tree's numbers are added to `numbers`."""
    if isinstance(tree, list | tuple):
        if _FLOATS.issuperset(map(type, tree)):
            numbers += tree
            return type(tree), len(tree)
        return type(tree), *[_shape(part, numbers) for part in tree]
    if isinstance(tree, np.ndarray):
        if tree.dtype.kind not in "biuf":
            return tree.shape, _shape(flatten(tree), numbers)
        numbers += tree.ravel().tolist()
        return np.ndarray, tree.shape
    if isinstance(tree, dict):
        return dict, tuple(tree), _shape(list(tree.values()), numbers)
    if isinstance(tree, Value):
        numbers.append(Value(0))  # a mark that a graph is wanted
    elif _is_number(tree):
        numbers.append(tree)
    else:  # a flag, a name or a model: part of the function
        return repr(type(tree)), tree if isinstance(tree, Hashable) else id(tree)
    return float


class _Version:
    """`f`, compiled for one shape of arguments."""

    def __init__(
        self, f: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self.f, self.arguments = f, map_parts(_copy_of_array, (args, kwargs))
        numbers: list[Any] = []
        _shape(self.arguments, numbers)
        inputs = [Value(float(number)) for number in numbers]
        roots = f, *(x for x in flatten(self.arguments) if not _is_number(x))
        with recording(*roots) as existing:
            result = self._call_on(inputs)
        if Captures(*(x for x in flatten(result) if not isinstance(x, Value))).values - existing:
            raise TypeError("jit returns Values only from lists, tuples, dicts and arrays.")
        self.captures = Captures(*roots)  # again, since `f` may have changed what it reaches
        variable = self.captures.values.union(inputs)
        outputs = [x if x in variable or graph.inputs(x) else x.data for x in _values_in(result)]
        program = Program(outputs, inputs, given=existing)
        answers = program.memory.reserve(len(outputs) + 1)
        with program.code.function("run", MEMORY):
            program.forward()
            risky = [x for b in program.bundles if b.rule not in _NEVER_RAISE for x in b.nodes]
            if risky:  # 0 × each is 0, unless one of them is inf or NaN
                zeros = 0 * program.view(program.addresses_of(risky))
                program.add_up(program.view(answers[-1:]), zeros, start=0)
            if outputs:
                found = program.view(program.addresses_of(program.outputs))
                program.assign({program.view(answers[:-1]): found})
        self.leaves, self.memory = program.leaves, program.memory.create()
        self._run = functools.partial(program.code.compile("run"), self.memory.ctypes.data)
        self._write_inputs = _writer(self.memory, program.addresses_of(inputs))
        self._write_leaves = _writer(self.memory, program.addresses_of(self.leaves))
        self._answers = self.memory[answers[0] : answers[-1] + 1]
        self._build = _builder(result, iter(range(len(outputs))))

    def _call_on(self, inputs: Sequence[Value]) -> Tree:
        remaining = iter(inputs)

        def replace(part: Any) -> Any:
            if isinstance(part, np.ndarray):
                items = flatten(part.astype(float) if part.dtype == bool else part)
                return rebuild(part, map(replace, items))
            return next(remaining) if _is_number(part) else part

        args, kwargs = map_parts(replace, self.arguments)
        return self.f(*args, **kwargs)

    def run(self, numbers: list[Any]) -> Tree:
        self._write_inputs(*numbers)
        if self.leaves:
            self._write_leaves(*map(_number_of, self.leaves))
        self._run()
        if self._answers.item(-1) == 0:
            return self._build(self._answers)
        # Some node is inf or NaN. Only the engine can tell whether that is an error.
        result = self._call_on([Value(float(number)) for number in numbers])
        return self._build(np.array([x.data for x in _values_in(result)], dtype=float))


def _values_in(tree: Tree) -> list[Value]:
    return [x for x in flatten(tree) if isinstance(x, Value)]


_number_of = operator.attrgetter("_number")


def _copy_of_array(part: Any) -> Any:
    return part.copy() if isinstance(part, np.ndarray) else part


def _writer(memory: Any, addresses: Sequence[int]) -> Callable[..., None]:
    """A function that writes its arguments to neighbouring addresses."""
    layout = struct.Struct(f"{len(addresses)}d")
    return functools.partial(layout.pack_into, memoryview(memory), 8 * min(addresses, default=0))


def _builder(result: Tree, positions: Iterator[int]) -> Callable[[Floats], Tree]:
    """A function that arranges the answers like `result`: `rebuild`, worked out in advance."""
    if isinstance(result, Value):
        return operator.methodcaller("item", next(positions))
    if isinstance(result, dict):
        values = _builder(list(result.values()), positions)
        return lambda answers: dict(zip(result, values(answers), strict=True))
    if not (isinstance(result, list | tuple) or is_array(result)):
        return lambda answers: result
    items = flatten(result) if is_array(result) else result
    if items and all(isinstance(x, Value) for x in items) and not isinstance(result, tuple):
        taken = [next(positions) for _ in items]
        start, stop = taken[0], taken[-1] + 1
        if is_array(result):
            return lambda answers: answers[start:stop].reshape(result.shape).copy()
        return lambda answers: answers[start:stop].tolist()
    parts = [_builder(part, positions) for part in items]
    if is_array(result):
        return lambda answers: np.reshape([part(answers) for part in parts], result.shape)
    make = getattr(result, "_make", type(result))
    return lambda answers: make([part(answers) for part in parts])
