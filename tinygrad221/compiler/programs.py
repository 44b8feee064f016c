"""A circuit as machine code: the engine's rules, run on tracers."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from tinygrad221 import maths, rules
from tinygrad221.compiler import assembly, elementary
from tinygrad221.compiler.alarms import risks_in
from tinygrad221.compiler.assembly import Assembly
from tinygrad221.compiler.backward import BackwardPass, Edge, Return
from tinygrad221.compiler.bundles import Bundle, Layout, Pieces
from tinygrad221.compiler.circuits import Circuit, Shapes
from tinygrad221.compiler.kernels import NOTHING, Job
from tinygrad221.compiler.lookups import TAKE
from tinygrad221.compiler.memory import UNIT, Floats, Memory, View, spacing
from tinygrad221.compiler.schedules import Tabled, WrittenOut
from tinygrad221.compiler.tracers import OWN_CODE, Tracer
from tinygrad221.engine import Value
from tinygrad221.maths import SHUT, Gate, Number

_FEW_LEAVES = 24  # so few stay in registers, where packing them into vectors only adds delay
_FEW_PIECES = 32  # so few are written out. LLVM is slow on long functions
_RISKS_AT_ONCE = 32
_GENTLE = {f.rule for f in (*OWN_CODE, maths.log_of_sum) if f is not maths.sqrt} | {TAKE.rule}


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
        self._returns: list[Return] = []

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
                self._returns.append(Return(bundle.pieces, value, steps, edges, steep))
        if self.answers:
            outputs, pieces = self._outputs()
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

    def _outputs(self) -> tuple[View, Pieces]:
        """A piece for each shape that has any."""
        outputs = {1 << shape: own for shape, own in enumerate(self.circuit.outputs) if own}
        lists = [[self._layout.addresses[k] for k in own] for own in outputs.values()]
        counts = list(map(len, lists))
        pieces = Pieces(list(outputs), counts if len(set(counts)) > 1 else None)
        return self.memory.view(lists, rows=self.rows), pieces

    def _compute(self, bundle: Bundle, value: View) -> list[Edge]:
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
            edges.append(Edge(operand, slope, sources))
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
        sweep = BackwardPass(self.circuit, self._schedule, self._returns, self._outputs())
        distance = sweep.emit(self.memory, seed)
        self._schedule.run(shape)
        return distance


def _is_a_slope(rule: rules.Rule) -> bool:
    """A loss that is made of derivatives can hold an infinite slope as a value, anywhere."""
    return rule == maths.quiet_power.rule or isinstance(rule, rules.PowerDerivative)
