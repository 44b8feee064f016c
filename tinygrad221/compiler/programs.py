"""The forward and backward passes as machine code: the engine's rules, run on tracers."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from tinygrad221 import maths, rules
from tinygrad221.compiler import assembly, elementary
from tinygrad221.compiler.alarms import risks_in
from tinygrad221.compiler.assembly import Assembly
from tinygrad221.compiler.bundles import Bundle, Layout, Pieces
from tinygrad221.compiler.circuits import Circuit, Shapes
from tinygrad221.compiler.kernels import NOTHING, Job
from tinygrad221.compiler.lookups import TAKE
from tinygrad221.compiler.memory import UNIT, Floats, Memory, View, spacing
from tinygrad221.compiler.schedules import Tabled, WrittenOut
from tinygrad221.compiler.tracers import OWN_CODE, Tracer
from tinygrad221.engine import Value
from tinygrad221.maths import SHUT, Gate, Number, above

_FEW_LEAVES = 24  # so few stay in registers, where packing them into vectors only adds delay
_FEW_PIECES = 32  # so few are written out. LLVM is slow on long functions
_RISKS_AT_ONCE = 32
_GENTLE = {function.rule for function in OWN_CODE} - {maths.sqrt.rule} | {
    TAKE.rule,
    maths.log_of_sum.rule,
}


class _Edge(NamedTuple):
    operand: View
    slope: Number
    sources: list[Sequence[int]]

    @property
    def is_per_row(self) -> bool:
        """Or else it leads to leaves, whose gradients gather over many passes."""
        return self.sources[0][0] >= 0

    @property
    def is_gated(self) -> bool:
        return isinstance(self.slope, Gate) or self.operand.index is not None


class _Return(NamedTuple):
    """One bundle of the backward pass."""

    pieces: Pieces
    value: View
    steps: list[Sequence[int]]
    edges: list[_Edge]
    steep: bool  # a slope may be infinite. Guarding every slope would halve the speed


class MachineProgram:
    """A circuit laid out in memory, to be computed for `rows` rows of one shape at once.

    Only `trained` leaves get gradients. A program that lies `beside` another shares its weights.
    """

    def __init__(
        self,
        circuit: Circuit,
        rows: int = 1,
        trained: Collection[Value] = (),
        beside: "MachineProgram | None" = None,
    ) -> None:
        self.circuit, self.rows = circuit, rows
        self.memory: Memory = beside.memory if beside else Memory()
        wanted = set(trained)
        self._depends = {~k for k, leaf in enumerate(circuit.leaves) if leaf in wanted}
        if trained and not self._depends:
            raise ValueError("The loss depends on none of the optimiser's parameters.")
        self._layout = Layout(circuit, self.memory, rows, trained, beside.leaves if beside else {})
        self.inputs = self._layout.inputs
        self.leaves: dict[Value, int] = self._layout.leaves
        self.answers = self.memory.reserve(max(map(len, circuit.outputs)), rows).tolist()
        self.lanes = assembly.PROCESSOR.lanes if rows > 1 or len(self.leaves) > _FEW_LEAVES else 1
        pieces = sum(len(bundle.pieces.needed_by) for bundle in self._layout.bundles)
        is_short = pieces <= _FEW_PIECES and not circuit.is_ragged
        # Only in a short program for one row can LLVM find much to improve.
        self.code: Assembly = beside.code if beside else Assembly(is_short and rows == 1)
        self._at_once = WrittenOut(self.code, self.lanes)
        self._schedule: WrittenOut | Tabled = self._at_once
        if not is_short:
            self._schedule = Tabled(self.code, self.lanes, self.memory, len(circuit.outputs))
        self._returns: list[_Return] = []

    def view(self, addresses: Sequence[int], rows: int = 1, base: str = "%memory") -> View:
        return self.memory.view([addresses], rows=rows, base=base)

    def assign(self, results: Mapping[View, Number]) -> None:
        self._at_once.add(Job(results))

    def add_up(self, target: View, term: Number, start: View | float) -> None:
        self._at_once.add(Job({target: term}, start))

    def start_memory(self) -> Floats:
        memory = self.memory.create()
        memory[list(self.leaves.values())] = [leaf._number for leaf in self.leaves]
        return memory

    def forward(self, shape: str = "0", checks_answers: bool = False) -> View | None:
        """Emit each bundle's value and, as the engine does, store the slopes beside it.

        The outputs go to `answers`. If Python might raise an error that the caller would not see
        in them, an alarm is returned: 0 for each row, or NaN if it met a number that is not finite.
        """
        bundles = self._layout.bundles
        holds_slopes = any(_is_a_slope(bundle.rule) for bundle in bundles)
        for bundle in bundles:
            value = bundle.value.number
            assert isinstance(value, View)
            if edges := self._compute(bundle, value):
                steps = bundle.value.sources
                self._depends.update(*steps)
                steep = holds_slopes or self._may_be_steep(bundle)
                self._returns.append(_Return(bundle.pieces, value, steps, edges, steep))
        if self.answers:
            outputs, pieces = self._for_each_shape(self.circuit.outputs)
            self._schedule.add(Job({self.view(self.answers, self.rows): outputs}), pieces)
        risks = risks_in(self.circuit, checks_answers)
        alarm = self._sound_alarm(risks) if risks else None
        self._schedule.run(shape)
        return alarm

    def _sound_alarm(self, risks: dict[Shapes, list[int]]) -> View:
        """Σ 0 × risk, in pieces of one size, which the first of each fills up."""
        size = _RISKS_AT_ONCE if self.circuit.is_ragged else len(risks[1])
        lists, needed_by = [], []
        for shapes, steps in risks.items():
            addresses = [self._layout.addresses[k] for k in steps]
            for start in range(0, len(steps), size):
                lists.append((addresses[start : start + size] + addresses[:1] * size)[:size])
                needed_by.append(shapes)
        alarm = self.view(self.memory.reserve(1, self.rows).tolist(), self.rows)
        self.assign({alarm: 0})
        job = Job({alarm: 0 * self.memory.view(lists, rows=self.rows)}, start=alarm)
        self._schedule.add(job, Pieces(needed_by, None))
        return alarm

    def _for_each_shape(self, steps: list[list[int]]) -> tuple[View, Pieces]:
        lists = [[self._layout.addresses[k] for k in own] for own in steps if own]
        counts = list(map(len, lists))
        shapes = [1 << shape for shape, own in enumerate(steps) if own]
        pieces = Pieces(shapes, counts if len(set(counts)) > 1 else None)
        return self.memory.view(lists, rows=self.rows), pieces

    def _compute(self, bundle: Bundle, value: View) -> list[_Edge]:
        """A rule with many terms is run for one of them, which stands for all."""
        rule, pieces, add = bundle.rule, bundle.pieces, self._schedule.add
        operands: list[Number] = [column.number for column in bundle.operands]
        if rule is TAKE.rule:
            operands[1] = result = operands[1].taken(operands[0])
            slopes: list[Number] = [SHUT, 1]
        elif rule == maths.log_of_sum.rule:
            total, small = self._room_like(value), self._room_like(value)
            add(Job({total: operands[0]}, NOTHING), pieces)
            add(Job({small: elementary.if_at_most(1, operands[0], 0, operands[0])}, 0), pieces)
            result, slopes = elementary.log_of_total(total, small), [1 / total]
        else:
            result, *slopes = self._run_rule(rule, operands)
        stored, homes, edges = {value: result}, {result: value}, []
        for (_, sources), operand, slope in zip(bundle.operands, operands, slopes, strict=True):
            if slope is SHUT or all(map(self._depends.isdisjoint, sources)):
                continue
            if type(slope) is Tracer:
                if slope not in homes:
                    homes[slope] = self._room_like(value)
                    stored[homes[slope]] = slope
                slope = homes[slope]
            elif isinstance(slope, Gate) and slope.x is result:  # which is now in memory
                slope = replace(slope, x=value)
            edges.append(_Edge(operand, slope, sources))
        if rule is rules.dot:
            weights, inputs, bias = operands
            add(Job({value: weights * inputs}, start=bias), pieces)
        elif rule is rules.shift:
            add(Job(stored, start=-math.inf, is_largest=True), pieces)
        else:
            add(Job(stored), pieces)
        return edges

    def _run_rule(self, rule: rules.Rule, operands: Sequence[Number]) -> rules.Result:
        try:
            return rule(*operands)
        except (TypeError, AttributeError) as error:
            raise TypeError(
                f"The operation {self.circuit.names[rule]!r} cannot be compiled: {error}. "
                "Write its value and its partials with arithmetic and tinygrad221.maths."
            ) from error

    def _room_like(self, value: View) -> View:
        units = value.shape[UNIT]
        starts = self.memory.reserve(units * len(value.starts), self.rows)[::units]
        return self.memory.view(starts[:, None].tolist(), units, spacing(self.rows), self.rows)

    def _may_be_steep(self, bundle: Bundle) -> bool:
        """Any rule may be that is not known to be gentle, and whatever was when it was recorded."""
        rule = bundle.rule
        if not all(map(self.circuit.were_steep.isdisjoint, bundle.value.sources)):
            return True
        if rule is rules.fixed_power:
            exponent = bundle.operands[1].number
            return isinstance(exponent, View) or bool(exponent % 1)
        is_operator = rule.__module__ == rules.__name__ and rule is not rules.power
        return not is_operator and rule not in _GENTLE

    def backward(self, seed: View | float, shape: str = "0") -> int:
        """Emit the chain rule, adding to the leaves' gradients. `seed` is the output's gradient.

        Every gradient lies the same distance after its number, and that distance is returned.
        """
        size, risky = self.memory.size, self._steep_behind_gates()
        distance = int(self.memory.reserve(size + 8)[0])
        # As in `sweeps`: count the open paths to each node, and pass nothing on from one with none.
        to_count = int(self.memory.reserve(size + 8)[0]) if risky else 0

        def count(value: View, edge: _Edge, paths: Number) -> Number:
            if not edge.is_per_row:  # a leaf passes nothing on
                return None
            return edge.slope * paths if isinstance(edge.slope, Gate) else paths

        def gradient(value: View, edge: _Edge, grad: Number) -> Number:
            if value not in risky:
                return edge.slope * grad
            return above(value.moved(to_count), 0) * (edge.slope * grad)

        if risky:
            self._sweep_back(seed, to_count, count)
        self._sweep_back(seed, distance, gradient)
        self._schedule.run(shape)
        return distance

    def _steep_behind_gates(self) -> set[View]:
        """The steep bundles that have a step to which every path may be shut."""
        needed_by, found = self.circuit.needed_by, set()
        always_reached = dict.fromkeys(range(-len(self.circuit.leaves), len(needed_by)), 0)
        for shape, (output, *_) in enumerate(self.circuit.outputs):
            always_reached[output] |= 1 << shape
        for back in reversed(self._returns) if any(x.steep for x in self._returns) else ():
            if all(always_reached[k] == needed_by[k] for k in chain(*back.steps)):
                for edge in back.edges:
                    if edge.is_per_row and not edge.is_gated:
                        for source, shapes in _reads(edge, back.pieces):
                            always_reached[source] |= shapes
            elif back.steep:
                found.add(back.value)
        return found

    def _sweep_back(
        self, seed: View | float, distance: int, term_of: Callable[[View, _Edge, Number], Number]
    ) -> None:
        """From the output to the leaves, add each edge's term `distance` after its operand."""
        losses = [own[:1] for own in self.circuit.outputs]
        output, shapes = self._for_each_shape(losses)
        work = [(shapes, _Edge(output, 1, list(losses)), seed)]
        for back in reversed(self._returns):
            grad = back.value.moved(distance)
            work += [(back.pieces, edge, term_of(back.value, edge, grad)) for edge in back.edges]
        # Each sum still holds that of the last pass. It is cleared, unless an edge overwrites it.
        reached: set[int] = set()
        overwritten: set[int] = set()
        jobs: list[tuple[Job, Pieces]] = []
        of_leaves: list[tuple[Job, Pieces]] = []
        for pieces, edge, term in work:
            if term is not None:
                target = edge.operand.moved(distance)
                is_first = edge.is_per_row and self._is_first(edge, pieces, reached)
                job = Job({target: term}, NOTHING if is_first else target)
                (jobs if edge.is_per_row else of_leaves).append((job, pieces))
                overwritten.update(*edge.sources if is_first else ())
        for back in self._returns:
            if not all(map(overwritten.issuperset, back.steps)):
                self._schedule.add(Job({back.value.moved(distance): 0}), back.pieces)
        for job, pieces in jobs:
            self._schedule.add(job, pieces)
        self._schedule.add_to_leaves(of_leaves)

    def _is_first(self, edge: _Edge, pieces: Pieces, reached: set[int]) -> bool:
        """Whether it writes each of its sources once, before any other edge, in every shape."""
        before, needed_by = len(reached), self.circuit.needed_by
        reached.update(*edge.sources)
        return (
            len(reached) - before == sum(map(len, edge.sources))
            and edge.operand.index is None
            and all(needed_by[source] == shapes for source, shapes in _reads(edge, pieces))
        )


def _reads(edge: _Edge, pieces: Pieces) -> Iterator[tuple[int, int]]:
    """Each source, with the shapes in which it is read."""
    pairs = zip(edge.sources, pieces.needed_by, strict=True)
    return ((source, shapes) for sources, shapes in pairs for source in sources)


def _is_a_slope(rule: rules.Rule) -> bool:
    """A loss that is made of derivatives can hold an infinite slope as a value, anywhere."""
    return rule == maths.quiet_power.rule or isinstance(rule, rules.PowerDerivative)
