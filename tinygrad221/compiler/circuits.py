"""The graphs of rows of every shape, as one list of numbered steps.

A step that two graphs both take is listed once. So a model that reads a word from left to right
needs little more than the steps of the longest word.
"""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

from tinygrad221 import rules
from tinygrad221.compiler.sums import Call, calls
from tinygrad221.compiler.tapes import is_built_in
from tinygrad221.engine import Value
from tinygrad221.maths import Number, is_finite
from tinygrad221.recording import graph
from tinygrad221.rules import Rule

# Steps count from 0 up, and have a number for each row. Leaves count from -1 down, and have one.
Operand: TypeAlias = tuple[int, ...]
Shapes: TypeAlias = int  # a set of the graphs, with a bit for each


class Step(NamedTuple):
    rule: Rule | None  # none for an input
    operands: tuple[Operand, ...]


class Circuit:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.needed_by: list[Shapes] = []  # for each step
        self.leaves: list[Value | float] = []  # weights, which may change, and constants
        self.constants: set[int] = set()
        self.inputs: list[list[int]] = []  # for each table
        self.outputs: list[list[int]] = []  # for each shape
        self.names: dict[Rule, str] = {}
        self.were_steep: set[int] = set()  # steps with an infinite slope when they were recorded
        self._found: dict[Hashable, int] = {}

    @property
    def is_ragged(self) -> bool:
        return len(self.outputs) > 1

    def add(
        self, outputs: Sequence[Number], inputs: Sequence[Sequence[Value]], given: set[Value]
    ) -> None:
        """One more graph, which starts from a row of each table, `given` nodes and constants."""
        known = _Known(self, given)
        self.inputs += [[] for _ in inputs[len(self.inputs) :]]
        for table, (nodes, own) in enumerate(zip(inputs, self.inputs, strict=True)):
            for k, node in enumerate(nodes):
                known[node] = self._step(None, ((table, k),))
            own += [known[node] for node in nodes[len(own) :]]
        for call in calls(outputs, given):
            operands = tuple([self._alike(tuple(map(known.__getitem__, x))) for x in call.operands])
            count = len(self.steps)
            known[call.node] = self._step(call.rule, operands)
            if count < len(self.steps):
                self._note(call)
        self.outputs.append([self._for_each_row(known[x]) for x in outputs])

    def _step(self, rule: Rule | None, operands: tuple[Operand, ...]) -> int:
        step = self._found.setdefault((rule, operands), len(self.steps))
        if step == len(self.steps):
            self.steps.append(Step(rule, operands if rule else ()))
            self.needed_by.append(0)
        self.needed_by[step] |= 1 << len(self.outputs)
        return step

    def _note(self, call: Call) -> None:
        self.names.setdefault(call.rule, call.node._op)
        is_sum = call.rule is rules.dot  # whose slopes are finite if it is
        if not is_finite(call.node._number if is_sum else sum(graph.slopes(call.node) or ())):
            self.were_steep.add(len(self.steps) - 1)

    def _alike(self, operand: Operand) -> Operand:
        """A loop reads either one number for all rows or one for each, so a mix needs copies."""
        if len(operand) > 1 and min(operand) < 0 <= max(operand):
            return tuple(map(self._for_each_row, operand))
        return operand

    def _for_each_row(self, x: int) -> int:
        return x if x >= 0 else self._step(rules.identity, ((x,),))

    def leaf(self, x: Value | float) -> int:
        key = id(x) if isinstance(x, Value) else repr(x)
        if key not in self._found:
            self._found[key] = ~len(self.leaves)
            self.leaves.append(x)
            if not isinstance(x, Value):
                self.constants.add(self._found[key])
        return self._found[key]

    def fingerprint(self) -> Hashable:
        """Equal for two circuits that can share their machine code."""
        if not all(map(is_built_in, self.names)):
            return object()  # a user's own rule may read anything
        lists = self.needed_by, self.were_steep, *self.inputs, [], *self.outputs
        return tuple(self._found), *map(tuple, lists)


class _Known(dict[Any, int]):
    """Where each node or number of one graph is in the circuit."""

    def __init__(self, circuit: Circuit, given: set[Value]) -> None:
        self.circuit, self.given = circuit, given

    def __missing__(self, x: Number) -> int:
        number = x._number if isinstance(x, Value) else x
        leaf = self.circuit.leaf(x if x in self.given else float(number))
        if isinstance(x, Value) or x:  # to a dict, -0.0 is 0.0
            self[x] = leaf
        return leaf
