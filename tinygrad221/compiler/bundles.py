"""Finding the loops in a graph: nodes with the same rule, at the same depth, form a bundle."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from tinygrad221 import rules
from tinygrad221.engine import Operation, Value, record
from tinygrad221.maths import Number
from tinygrad221.recording import graph
from tinygrad221.rules import Rule

Operand: TypeAlias = Sequence[Value | Number]  # one, or all the weights or inputs of a `dot`

COPY = Operation("copy", rules.identity)


@dataclass
class Bundle:
    """Nodes that need nothing from each other, so that one loop can compute them all."""

    rule: Rule
    nodes: list[Value] = field(default_factory=list)
    operands: list[list[Operand]] = field(default_factory=list)  # of each node

    @property
    def columns(self) -> list[tuple[Operand, ...]]:
        """Every node's first operand, every node's second operand, …"""
        return list(zip(*self.operands, strict=True))


def bundle(
    outputs: Sequence[Value], inputs: Sequence[Value], given: Collection[Value]
) -> list[Bundle]:
    """The work that leads to `outputs`, in order. It starts from leaves and from `given` nodes.

    `inputs` differ from row to row, as does all that is computed. Other leaves do not.
    """
    depths = dict.fromkeys(inputs, 0)
    bundles: dict[tuple[object, ...], Bundle] = {}

    def add(node: Value) -> Value:
        rule = rule_of(node)
        operands = [alike(operand) for operand in _operands(node)]
        depths[node] = 1 + max(depths.get(x, 0) for operand in operands for x in operand)
        kinds = [(len(operand), operand[0] in depths) for operand in operands]
        exponent = operands[1][0] if rule is rules.fixed_power else None  # its rule branches on it
        found = bundles.setdefault((depths[node], rule, exponent, *kinds), Bundle(rule))
        found.nodes.append(node)
        found.operands.append(operands)
        return node

    @functools.cache
    def copy_of(x: Value | Number) -> Value:
        return add(record(COPY, x))

    def alike(operand: Operand) -> Operand:
        """A loop reads either one number for all rows or one for each, so a mix needs copies."""
        if len({x in depths for x in operand}) == 1:
            return operand
        return [x if x in depths else copy_of(x) for x in operand]

    for node in needed(outputs, given):
        add(node)
    return sorted(bundles.values(), key=lambda found: depths[found.nodes[0]])


def needed(outputs: Sequence[Value], given: Collection[Value]) -> list[Value]:
    wanted, needed = set(outputs), []
    for node in reversed(graph.inner_nodes(*reversed(outputs))):
        if node in wanted and node not in given:
            needed.append(node)
            wanted.update(graph.inputs(node))
    return needed[::-1]


def _operands(node: Value) -> list[Operand]:
    operands = graph.operands(node)
    if node._operation.rule is not rules.dot:
        return [(x,) for x in operands]
    count = len(operands) // 2
    return [operands[:count] or (0,), operands[count:-1] or (0,), operands[-1:]]


def rule_of(node: Value) -> Rule:
    if node._operation.rule is None:
        raise TypeError(
            f"The operation {node._op!r} has only a _backward closure, which cannot be compiled. "
            "Declare it with primitive()."
        )
    return node._operation.rule
