"""The graphs of rows of every shape, as one list of numbered steps.

A step that two graphs both take is listed once. So a model that reads a word from left to right
needs little more than the steps of the longest word.
"""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

from tinygrad221 import rules
from tinygrad221.compiler.sums import calls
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
        self._found: dict[Hashable, int] = {}  # steps and constants
        self._weights: dict[Value, int] = {}

    @property
    def is_ragged(self) -> bool:
        return len(self.outputs) > 1

    def add(
        self, outputs: Sequence[Number], inputs: Sequence[Sequence[Value]], given: set[Value]
    ) -> None:
        """One more graph, which starts from a row of each table, `given` nodes and constants."""
        known: dict[Any, int] = self._weights.copy()
        self.inputs += [[] for _ in inputs[len(self.inputs) :]]
        for table, (nodes, own) in enumerate(zip(inputs, self.inputs, strict=True)):
            for k, node in enumerate(nodes):
                known[node] = self._step(None, ((table, k),))
            own += [known[node] for node in nodes[len(own) :]]

        def locate(operand: Sequence[Number]) -> Operand:
            try:
                found = tuple(map(known.__getitem__, operand))
            except KeyError:
                if not given.isdisjoint(operand):
                    self._meet(operand, known, given)
                found = tuple([known[x] if x in known else self._constant(x) for x in operand])
            # A loop reads either one number for all rows or one for each, so a mix needs copies.
            is_mixed = len(found) > 1 and min(found) < 0 <= max(found)
            return tuple(map(self._for_each_row, found)) if is_mixed else found

        for node, rule, operands in calls(outputs, given):
            count = len(self.steps)
            known[node] = self._step(rule, tuple(map(locate, operands)))
            if count < len(self.steps):
                self._note(node, rule)
        self.outputs.append(list(map(self._for_each_row, locate(outputs))))

    def _step(self, rule: Rule | None, operands: tuple[Operand, ...]) -> int:
        step = self._found.setdefault((rule, operands), len(self.steps))
        if step == len(self.steps):
            self.steps.append(Step(rule, operands if rule else ()))
            self.needed_by.append(0)
        self.needed_by[step] |= 1 << len(self.outputs)
        return step

    def _note(self, node: Value, rule: Rule) -> None:
        self.names.setdefault(rule, node._op)
        is_sum = rule is rules.dot  # whose slopes are finite if it is
        if not is_finite(node._number if is_sum else sum(graph.slopes(node) or ())):
            self.were_steep.add(len(self.steps) - 1)

    def _for_each_row(self, x: int) -> int:
        return x if x >= 0 else self._step(rules.identity, ((x,),))

    def _meet(self, operand: Sequence[Number], known: dict[Any, int], given: set[Value]) -> None:
        """Number the weights among these that are new."""
        new = [x for x in dict.fromkeys(operand) if x in given and x not in known]
        numbers = dict(zip(new, itertools.count(~len(self.leaves), -1)))
        self.leaves += new
        self._weights |= numbers
        known |= numbers

    def _constant(self, x: Number) -> int:
        """A `Value` that the function made is one too, since nobody can change it."""
        number = float(x._number if isinstance(x, Value) else x)
        leaf = self._found.setdefault(number.hex(), ~len(self.leaves))  # -0.0 is not 0.0
        if leaf == ~len(self.leaves):
            self.leaves.append(number)
            self.constants.add(leaf)
        return leaf

    def fingerprint(self) -> Hashable:
        """Equal for two circuits that can share their machine code."""
        if not all(map(is_built_in, self.names)):
            return object()  # a user's own rule may read anything
        lists = self.needed_by, self.were_steep, *self.inputs, [], *self.outputs
        return tuple(self._found.items()), tuple(map(id, self._weights)), *map(tuple, lists)
