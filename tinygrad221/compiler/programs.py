"""The forward and backward passes as machine code: the engine's rules, run on tracers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tinygrad221 import maths, rules
from tinygrad221.compiler import assembly
from tinygrad221.compiler.assembly import Assembly
from tinygrad221.compiler.bundles import COPY, Bundle, Operand, bundle
from tinygrad221.compiler.kernels import NOTHING, Kernel
from tinygrad221.compiler.memory import Memory, View
from tinygrad221.compiler.tracers import OWN_CODE, Tracer
from tinygrad221.engine import Value, record
from tinygrad221.maths import SHUT, Gate, Number, above, is_finite
from tinygrad221.recording import graph

_FEW_LEAVES = 24  # so few stay in registers, where packing them into vectors only adds delay
_GENTLE = {function.rule for function in OWN_CODE} - {maths.sqrt.rule}


class _Edge(NamedTuple):
    operand: View
    slope: Number
    per_row: bool  # or else a leaf, whose gradient gathers over many passes
    column: Sequence[Operand]


class _Step(NamedTuple):
    """One bundle of the backward pass."""

    nodes: list[Value]
    value: View
    edges: list[_Edge]
    steep: bool  # a slope may be infinite. Guarding every slope would halve the speed


class MachineProgram:
    """A graph laid out in memory, to be computed for `rows` rows of `inputs` at once.

    `leaves` are the other nodes that it starts from, in the order of their addresses. Those that
    are `trained` come first, and only they get gradients.
    """

    def __init__(
        self,
        outputs: Sequence[Value | Number],
        inputs: Sequence[Value],
        rows: int = 1,
        trained: Collection[Value] = (),
        given: Collection[Value] = (),
    ) -> None:
        self.outputs = [
            x if isinstance(x, Value) and graph.inputs(x) and x not in given else record(COPY, x)
            for x in outputs
        ]
        self.bundles = bundle(self.outputs, inputs, given)
        self.rows, self.memory, self.code = rows, Memory(), Assembly()
        self.addresses: dict[Value, int] = {}
        self._place(inputs, rows)
        self._per_row = {*inputs, *(node for found in self.bundles for node in found.nodes)}
        self._depends, used = set(trained), self._find_leaves()
        if trained and self._depends.isdisjoint(used):
            raise ValueError("The loss depends on none of the optimiser's parameters.")
        leaves = used | dict.fromkeys(trained)
        self.leaves = sorted(leaves, key=lambda leaf: leaf not in self._depends)
        self._place(self.leaves, 1)
        self.lanes = assembly.PROCESSOR.lanes if rows > 1 or len(self.leaves) > _FEW_LEAVES else 1
        self._steps: list[_Step] = []

    def _place(self, nodes: Sequence[Value], rows: int) -> None:
        addresses = self.memory.reserve(len(nodes), rows).tolist()
        self.addresses.update(zip(nodes, addresses, strict=True))

    def _find_leaves(self) -> dict[Value, None]:
        """Neighbouring neurons get neighbouring weights, which one instruction can then load."""
        return dict.fromkeys(
            x
            for found in self.bundles
            for column in found.columns
            for term in zip(*column, strict=True)
            for x in term
            if isinstance(x, Value) and x not in self._per_row
        )

    def view(self, addresses: ArrayLike, rows: int = 1, base: str = "%memory") -> View:
        return View(self.memory, addresses, rows, base)

    def addresses_of(self, nodes: Sequence[Value]) -> list[int]:
        return [self.addresses[node] for node in nodes]

    def assign(self, results: Mapping[View, Number]) -> None:
        Kernel(self.code, self.lanes, results).assign()

    def add_up(self, target: View, term: Number, start: View | float) -> None:
        Kernel(self.code, self.lanes, {target: term}).add_up(start)

    def forward(self) -> None:
        """Emit each bundle's value and, as the engine does, store the slopes beside it."""
        holds_slopes = any(_is_a_slope(found.rule) for found in self.bundles)
        for found in self.code.in_parts(self.bundles):
            self._place(found.nodes, self.rows)
            value, columns = self.view(self.addresses_of(found.nodes), self.rows), found.columns
            operands = [self._read(column) for column in columns]
            result, *slopes = _run_rule(found, operands)
            stored, homes, edges = {value: result}, {result: value}, []
            for column, operand, slope in zip(columns, operands, slopes, strict=True):
                if slope is SHUT or all(map(self._depends.isdisjoint, column)):
                    continue
                if type(slope) is Tracer:
                    if slope not in homes:
                        room = self.view(self.memory.reserve(len(column), self.rows), self.rows)
                        stored[room], homes[slope] = slope, room
                    slope = homes[slope]
                elif isinstance(slope, Gate) and slope.x is result:  # which is now in memory
                    slope = replace(slope, x=value)
                edges.append(_Edge(operand, slope, column[0][0] in self._per_row, column))
            if found.rule is rules.dot:
                weights, inputs, bias = operands
                self.add_up(value, weights * inputs, start=bias)
            else:
                self.assign(stored)
            if edges:
                self._depends.update(found.nodes)
                steep = holds_slopes or _may_be_steep(found)
                self._steps.append(_Step(found.nodes, value, edges, steep))

    def _read(self, column: Sequence[Operand]) -> Number:
        """A view of the operands, or a plain number if they are all that same constant."""
        items = [x for operand in column for x in operand]
        constants = [x for x in items if not isinstance(x, Value)]
        if len(constants) == len(items) == len(column) and len(set(map(repr, constants))) == 1:
            return float(items[0])
        spare = iter(self.memory.store(np.array(constants, dtype=float)).tolist())
        addresses = [self.addresses[x] if isinstance(x, Value) else next(spare) for x in items]
        rows = self.rows if items[0] in self._per_row else 1
        return self.view(np.reshape(addresses, (len(column), -1)), rows)

    def backward(self, seed: View | float) -> int:
        """Emit the chain rule, adding to the leaves' gradients. `seed` is the output's gradient.

        Every gradient lies the same distance after its number, and that distance is returned.
        """
        size, risky = self.memory.size, self._steep_behind_gates()
        distance = int(self.memory.reserve(size + 8)[0])
        # As in `sweeps`: count the open paths to each node, and pass nothing on from one with none.
        to_count = int(self.memory.reserve(size + 8)[0]) if risky else 0

        def count(step: _Step, edge: _Edge, paths: Number) -> Number:
            if not edge.per_row:  # a leaf passes nothing on
                return None
            return edge.slope * paths if isinstance(edge.slope, Gate) else paths

        def gradient(step: _Step, edge: _Edge, grad: Number) -> Number:
            if step.value not in risky:
                return edge.slope * grad
            paths = self.view(step.value.addresses + to_count, self.rows)
            return above(paths, 0) * (edge.slope * grad)

        if risky:
            self._sweep_back(seed, to_count, count)
        self._sweep_back(seed, distance, gradient)
        return distance

    def _steep_behind_gates(self) -> set[View]:
        """The steep bundles that have a node to which every path may be shut."""
        always_reached: set[Value | Number] = {self.outputs[0]}
        found = set()
        for step in reversed(self._steps):
            if always_reached.issuperset(step.nodes):
                ungated = (edge for edge in step.edges if not isinstance(edge.slope, Gate))
                always_reached.update(*(operand for edge in ungated for operand in edge.column))
            elif step.steep:
                found.add(step.value)
        return found

    def _sweep_back(
        self, seed: View | float, distance: int, term_of: Callable[[_Step, _Edge, Number], Number]
    ) -> None:
        """From the output to the leaves, add each edge's term `distance` after its operand."""
        reached = np.zeros(distance, dtype=bool)  # the rest still hold the last pass's sums

        def sum_of(view: View, is_fresh: bool = True) -> View:
            stale = np.unique(view.addresses[~reached[view.addresses]])
            if is_fresh and stale.size:
                self.assign({self.view(stale + distance, self.rows): 0})
            reached[view.addresses] = True
            return self.view(view.addresses + distance, view.shape[-1])

        for step in self.code.in_parts(self._steps[::-1]):
            is_output = step.value.start == self.addresses[self.outputs[0]]
            arriving = seed if is_output else sum_of(step.value)
            for edge in step.edges:
                term, addresses = term_of(step, edge, arriving), edge.operand.addresses
                if term is None:
                    continue
                is_first = (
                    edge.per_row
                    and not reached[addresses].any()
                    and np.unique(addresses).size == addresses.size
                )
                target = sum_of(edge.operand, edge.per_row and not is_first)
                self.add_up(target, term, start=NOTHING if is_first else target)


def _is_a_slope(rule: rules.Rule) -> bool:
    """A loss that is made of derivatives can hold an infinite slope as a value, anywhere."""
    return rule == maths.quiet_power.rule or isinstance(rule, rules.PowerDerivative)


def _may_be_steep(found: Bundle) -> bool:
    """Any rule may be that is not known to be gentle, and whatever was when it was recorded."""
    if not all(is_finite(sum(graph.slopes(node) or ())) for node in found.nodes):
        return True
    if found.rule is rules.fixed_power:
        return bool(graph.operands(found.nodes[0])[1] % 1)
    is_operator = found.rule.__module__ == rules.__name__ and found.rule is not rules.power
    return not is_operator and found.rule not in _GENTLE


def _run_rule(found: Bundle, operands: Sequence[Number]) -> rules.Result:
    """For `dot`, this is the rule for one term, which holds for each of them."""
    try:
        return found.rule(*operands)
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f"The operation {found.nodes[0]._op!r} cannot be compiled: {error}. "
            "Write its value and its partials with arithmetic and tinygrad221.maths."
        ) from error
