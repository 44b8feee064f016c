"""A graph as a flat list, with its numbers kept apart, so that two graphs can be compared."""

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from tinygrad221 import maths, rules
from tinygrad221.compiler.lookups import TAKE
from tinygrad221.compiler.sums import is_leaf, is_zero, rule_of
from tinygrad221.engine import Operation, Value, record, topological_order
from tinygrad221.maths import Number
from tinygrad221.recording import graph


class Entry(NamedTuple):
    operation: Operation
    operands: tuple[int, ...]  # each an input or a step, from 0 up, or a leaf, from -1 down


class Tape:
    """The steps from `inputs` to `outputs`. Its `leaves` are `given` nodes and plain numbers."""

    def __init__(
        self, outputs: Sequence[Value], inputs: Sequence[Value], given: Collection[Value]
    ) -> None:
        self.leaves: list[Value | Number] = []
        self.nodes, self._width = needed(outputs, given), len(inputs)
        positions = {node: position for position, node in enumerate([*inputs, *self.nodes])}

        def leaf(x: Value | Number) -> int:
            if isinstance(x, Value):
                if x in given:
                    positions[x] = ~len(self.leaves)
                else:
                    x = x._number  # made by the function, so nobody can change it
            self.leaves.append(x)
            return -len(self.leaves)

        def locate(operands: Sequence[Value | Number]) -> tuple[int, ...]:
            return tuple([positions[x] if x in positions else leaf(x) for x in operands])

        self.steps = [Entry(node._operation, locate(graph.operands(node))) for node in self.nodes]
        self.outputs = locate(outputs)

    def likeness(self) -> object:
        """Equal for two runs that did the same. A user's own rule is known by its results."""
        steps = [(step.operation.name, step.operands) for step in self.steps]
        return steps, self.sources(), self.outputs, [repr(node._number) for node in self.nodes]

    def sources(self) -> Hashable:
        """Equal for two tapes that start from the same nodes and numbers."""
        return tuple([id(x) if isinstance(x, Value) else repr(x) for x in self.leaves])

    def structure(self) -> Hashable:
        """Equal for two tapes that can share their machine code."""
        if not all(is_built_in(rule_of(node)) for node in self.nodes):
            return object()  # a user's own rule may read anything
        exponents = [(position, repr(self.leaves[~position])) for position in self._compiled_in()]
        steps = [(step.operation.rule, step.operands) for step in self.steps]
        return tuple(steps), self.outputs, self._width, tuple(exponents)

    def _compiled_in(self) -> list[int]:
        """The leaves on which a rule may branch: exponents, a user's rule's constants, sum's 0."""
        return [
            position
            for node, step in zip(self.nodes, self.steps, strict=True)
            if (rule := rule_of(node)) in (rules.fixed_power, maths.quiet_power.rule)
            or not is_built_in(rule)
            or (rule is rules.add and is_zero(node._first))
            for x, position in zip(graph.operands(node), step.operands, strict=True)
            if not isinstance(x, Value)
        ]

    def replay(self, inputs: Sequence[Value]) -> tuple[list[Value], list[Value | Number]]:
        """The outputs and the leaves of a new graph, in which constants are nodes of their own."""
        leaves = [Value(x._number if isinstance(x, Value) else x) for x in self.leaves]
        for position in self._compiled_in():
            leaves[~position] = self.leaves[~position]
        nodes = list(inputs)

        def find(positions: Sequence[int]) -> list[Value]:
            return [nodes[k] if k >= 0 else leaves[~k] for k in positions]

        for operation, operands in self.steps:
            nodes.append(record(operation, *find(operands)))
        return find(self.outputs), leaves


def is_built_in(rule: rules.Rule) -> bool:
    return rules.is_built_in(rule) or rule is TAKE.rule


def needed(outputs: Sequence[Value], given: Collection[Value]) -> list[Value]:
    """The nodes that lead from leaves and `given` nodes to `outputs`, in order."""
    nodes = topological_order(*reversed(outputs), seen=set(given))
    return [node for node in nodes if not is_leaf(node)]
