"""Calling a compiled function: numbers in, machine code, numbers out."""

import functools
import operator
import struct
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from tinygrad221.compiler.arguments import is_number, numbers_in, shape_of, with_items
from tinygrad221.compiler.assembly import MEMORY
from tinygrad221.compiler.captures import Captures
from tinygrad221.compiler.circuits import Circuit
from tinygrad221.compiler.integers import Integers, is_numpy_whole, require_float_arithmetic
from tinygrad221.compiler.memory import Floats
from tinygrad221.compiler.programs import MachineProgram
from tinygrad221.compiler.tapes import Tape
from tinygrad221.compiler.tracing import trace
from tinygrad221.derivatives import transforms
from tinygrad221.derivatives.trees import Tree, flatten, is_array
from tinygrad221.engine import Value
from tinygrad221.nn import draws
from tinygrad221.recording.guards import compiling

MAX_VERSIONS = 64  # of one function, one for each shape of arguments


def compile_on_demand(f: Callable[..., Any], frozen: bool) -> Callable[..., Any]:
    store = _Store()

    @functools.wraps(f)
    def call(*args: Any, **kwargs: Any) -> Tree:
        numbers: list[Any] = []
        is_lone = len(args) == 1 and not kwargs  # which saves a look into the tuple
        tree = args[0] if is_lone else (args, kwargs) if kwargs else args
        shape = shape_of(tree, numbers), is_lone, not kwargs, draws.get() is None
        version = store.versions.get(shape)
        has_nodes = version is None and Value in map(type, numbers)
        if has_nodes or compiling.get() or transforms.differentiating.get():
            return f(*args, **kwargs)  # a graph is wanted, which only `f` itself can extend
        with store.lock:
            version = version or store.versions.get(_typed(shape, numbers))
            if version is None or not (frozen or version.captures.unchanged()):
                store.versions.pop(shape, None)
                version = _Version(f, args, kwargs, store.machines)
                key = _typed(shape, numbers) if version.minds_types else shape
                remember(store.versions, key, version, MAX_VERSIONS)
            if version.integers.steps and version.integers.doubtful_rows(numbers):
                require_float_arithmetic(version.call, [*args, *kwargs.values()])
            return version.run(numbers)

    return call


class _Store:
    """What one function has compiled. No watch on the function looks in here."""

    def __init__(self) -> None:
        self.versions: dict[Hashable, _Version] = {}
        self.machines: dict[Hashable, _Machine] = {}
        self.lock = threading.RLock()  # a version has one memory


def _typed(shape: Hashable, numbers: list[Any]) -> Hashable:
    return shape, *map(type, numbers)


def remember(memory: dict[Hashable, Any], key: Hashable, item: Any, most: int) -> None:
    """Keep the item, and forget the oldest beyond `most`."""
    memory[key] = item
    for old in list(memory)[:-most]:
        memory.pop(old, None)


class _Machine:
    """The code of a tape. It reads even constants from memory, so it outlasts a change to them."""

    def __init__(self, tape: Tape, inputs: Sequence[Value], count: int) -> None:
        """The first `count` outputs are answers. The rest are computed only for their errors."""
        outputs, leaves = tape.replay(inputs)
        weights = {k: x for k, x in enumerate(leaves) if isinstance(x, Value)}
        circuit = Circuit()
        circuit.add(outputs, [inputs], set(weights.values()))
        program = MachineProgram(circuit)
        with program.code.function("run", MEMORY):
            alarm = program.forward()
        self.alarm = program.memory.reserve(1)[0] if alarm is None else alarm.starts[0]
        self.memory, self.run = program.memory, program.code.compile("run")
        self.inputs, self.answers = program.inputs[0], program.answers[:count]
        self.leaves = {k: program.leaves[x] for k, x in weights.items() if x in program.leaves}


class _Version:
    """`f`, traced for one shape of arguments."""

    def __init__(
        self,
        f: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        machines: dict[Hashable, _Machine],
    ) -> None:
        self.f, self.keywords = f, list(kwargs)
        arguments = [*args, *kwargs.values()]
        self.arguments = with_items(arguments, numbers_in(arguments))
        roots = f, *(x for x in flatten(arguments) if not is_number(x))
        run, self.captures, asks_for_types, risks, _ = trace(
            self.call, arguments, roots, [arguments]
        )
        numbers = numbers_in(arguments)
        self.integers = Integers(run.outputs, run.inputs, numbers)
        self.minds_types = asks_for_types or any(map(is_numpy_whole, numbers))
        given = self.captures.values
        others = Captures(x for x in flatten(run.result) if not isinstance(x, Value))
        if others.values - given or others.unwatchable:
            raise TypeError("jit returns Values only from lists, tuples, dicts and arrays.")
        if run.changed_arguments:
            raise TypeError(
                "This function changes a list, dict or array that it is given, and compiled it "
                "could not. Let it return the new numbers, or work on a copy."
            )
        tape = Tape([*run.outputs, *risks], run.inputs, given)
        key = tape.structure(), len(run.outputs)
        if key not in machines:
            remember(machines, key, _Machine(tape, run.inputs, len(run.outputs)), MAX_VERSIONS)
        self._load(machines[key], tape.leaves)
        self._is_output = [isinstance(x, Value) for x in flatten(run.result)]
        self._build = _builder(run.result, self._answers, iter(range(len(run.outputs))))

    def call(self, *arguments: Tree) -> Tree:
        count = len(arguments) - len(self.keywords)
        keywords = dict(zip(self.keywords, arguments[count:], strict=True))
        return self.f(*arguments[:count], **keywords)

    def _load(self, machine: _Machine, leaves: Sequence[Any]) -> None:
        self.memory = memory = machine.memory.create()
        placed = {address: leaves[k] for k, address in machine.leaves.items()}
        weights = {address: x for address, x in placed.items() if isinstance(x, Value)}
        for address in placed.keys() - weights.keys():
            memory[address] = placed[address]
        self.weights, self._weights_at = list(weights.values()), np.array(list(weights))
        self._write_inputs = _writer(memory, machine.inputs)
        self._run = functools.partial(machine.run, memory.ctypes.data)
        self._answers = memory[min(machine.answers, default=0) :][: len(machine.answers)]
        self._alarm = functools.partial(memory.item, machine.alarm)

    def run(self, numbers: list[Any]) -> Tree:
        self._write_inputs(*numbers)
        if self.weights:
            self.memory[self._weights_at] = np.fromiter(map(_number_of, self.weights), float)
        self._run()
        if self._alarm() == 0:
            return self._build()
        # Some node is inf or NaN. Only the engine can tell whether that is an error.
        result = self.call(*with_items(self.arguments, [Value(float(x)) for x in numbers]))
        self._answers[:] = self._numbers_of(result)
        return self._build()

    def _numbers_of(self, result: Tree) -> list[Any]:
        """One for each output, though an `except` may now have given a plain number for it."""
        pairs = zip(flatten(result), self._is_output, strict=True)
        return [x.data if isinstance(x, Value) else x for x, is_output in pairs if is_output]


_number_of = operator.attrgetter("_number")


def _writer(memory: Any, addresses: Sequence[int]) -> Callable[..., None]:
    """A function that writes its arguments to neighbouring addresses."""
    layout = struct.Struct(f"{len(addresses)}d")
    return functools.partial(layout.pack_into, memoryview(memory), 8 * min(addresses, default=0))


def _builder(result: Tree, answers: Floats, positions: Iterator[int]) -> Callable[[], Tree]:
    """A function that arranges the answers like `result`: `rebuild`, worked out in advance."""
    if isinstance(result, Value):
        return functools.partial(answers.item, next(positions))
    if isinstance(result, dict):
        values = _builder(list(result.values()), answers, positions)
        return lambda: dict(zip(result, values(), strict=True))
    if not (isinstance(result, list | tuple) or is_array(result)):
        return lambda: result
    items = flatten(result) if is_array(result) else result
    if items and all(isinstance(x, Value) for x in items) and not isinstance(result, tuple):
        taken = [next(positions) for _ in items]
        stretch = answers[taken[0] : taken[-1] + 1]
        return stretch.reshape(result.shape).copy if is_array(result) else stretch.tolist
    parts = [_builder(part, answers, positions) for part in items]
    if is_array(result):
        return lambda: np.reshape([part() for part in parts], result.shape)
    make = getattr(result, "_make", type(result))
    return lambda: make(map(operator.call, parts))
