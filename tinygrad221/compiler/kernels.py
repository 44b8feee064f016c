"""One kind of loop does all the work: `target = start + Σ term`, over three axes.

The axes are the *units* of a bundle, the *terms* of a weighted sum, and the *rows* of a batch.
The sum runs over each axis that the target lacks. So a layer sums over terms, the gradient of its
inputs over units, the gradient of its weights over rows, and an activation over nothing.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple, TypeAlias

from tinygrad221.compiler import assembly
from tinygrad221.compiler.assembly import Assembly, literal, vector
from tinygrad221.compiler.elementary import multiply_add
from tinygrad221.compiler.memory import AXES, ROW, TERM, View
from tinygrad221.compiler.tracers import Tracer, in_order
from tinygrad221.maths import Number

NOTHING = -0.0  # adding it changes no number, so LLVM drops the addition
_BUSY = 8  # independent sums that keep a CPU's adders from waiting
_UNROLLED = 48  # instructions in a loop's body, beyond which repeating it gains nothing


class Stretch(NamedTuple):
    """Along one axis: `width` neighbours, from a loop's counter (if any) plus an offset."""

    counter: str | None
    offset: int
    width: int


Point: TypeAlias = dict[int, Stretch]  # by axis
Starts: TypeAlias = Mapping[View, str | int]


def _room() -> int:
    """How many sums to keep in registers. The others hold their factors."""
    return assembly.PROCESSOR.registers * 3 // 4


def _factors(term: Number) -> Sequence[Number]:
    is_product = isinstance(term, Tracer) and term.instruction.startswith("fmul ")
    return term.operands if is_product else (term, 1)


class Job(NamedTuple):
    """target = result, for each of `results`. With a `start`: the sum or the largest of them."""

    results: Mapping[View, Number]
    start: View | float | None = None
    is_largest: bool = False

    def instructions(self) -> list[Tracer]:
        return in_order([*self.results, *self.results.values(), self.start])


class Kernel:
    """Emits the loops for one piece of a job, given where its views start.

    `terms` is how many it has, if only the running code knows. A `pool` is a loop over pieces with
    one target, to which they all add: it gives the starts of each.
    """

    def __init__(
        self,
        code: Assembly,
        lanes: int,
        starts: Starts,
        terms: str | None = None,
        pool: Callable[[], AbstractContextManager[Starts]] | None = None,
    ) -> None:
        self.code, self.lanes, self.terms, self.pool = code, lanes, terms, pool
        self.views = list(starts)
        self.shape = [max(view.shape[axis] for view in starts) for axis in AXES]
        self.along = -1  # the axis that goes across lanes
        self.origins = self._origins(starts)
        self.known: dict[tuple[object, ...], str] = {}  # what the current loop body has computed

    def _origins(self, starts: Starts) -> dict[View, str]:
        return {
            view: self.code.element("%memory" if view.is_listed else view.base, start)
            for view, start in starts.items()
        }

    @contextmanager
    def _each_piece(self) -> Iterator[None]:
        first = self.origins
        with self.pool() if self.pool else nullcontext() as starts:
            self.origins = self._origins(starts) if starts else first
            yield
        self.origins = first

    def emit(self, job: Job) -> None:
        if job.start is None:
            self._assign(job.results)
        else:
            ((target, term),) = job.results.items()
            (self._largest if job.is_largest else self._add_up)(target, term, job.start)

    def _assign(self, results: Mapping[View, Number]) -> None:
        """target = result, for every target at once, so that they share their work."""
        axes, instructions = self._plan(), in_order(results.values())
        budget = max(1, _UNROLLED // (len(instructions) + len(results)))
        for points in self._sweep(axes, self._blocks(axes, budget, budget)):
            for point in points:
                found = self._evaluate(instructions, list(results.values()), point)
                for target, name in zip(results, found, strict=True):
                    self._store(target, name, point)

    def _largest(self, target: View, term: Number, start: View | float) -> None:
        code = self.code
        kept = [axis for axis in self._plan(whole=TERM) if axis != TERM]
        for points in self._sweep(kept, self._blocks(kept, _BUSY, _BUSY)):
            tops = [code.variable(vector(self._width(p)), self._value(start, p)) for p in points]
            for offsets in self._sweep([TERM], [1]):
                for offset, (point, top) in itertools.product(
                    offsets, zip(points, tops, strict=True)
                ):
                    self._raise(top, self._value(term, point | offset), self._width(point))
            self.known = {}
            for point, top in zip(points, tops, strict=True):
                self._store(
                    target, code.let(f"load {vector(self._width(point))}, ptr {top}"), point
                )

    def _raise(self, variable: str, number: str, width: int) -> None:
        code, kind = self.code, vector(width)
        so_far = code.let(f"load {kind}, ptr {variable}")
        is_more = code.let(f"fcmp ogt {kind} {number}, {so_far}")
        larger = code.let(
            f"select {vector(width, 'i1')} {is_more}, {kind} {number}, {kind} {so_far}"
        )
        code.do(f"store {kind} {larger}, ptr {variable}")

    def _add_up(self, target: View, term: Number, start: View | float) -> None:
        """target = start + Σ result. A block of sums stays in registers, and shares its loads."""
        axes = self._plan()
        kept = [axis for axis in axes if target.varies(axis)]
        summed = [axis for axis in axes if axis not in kept]
        factors = _factors(term)
        if not summed and not self.pool:
            result = term if start is NOTHING else multiply_add(factors[0], factors[1], start)
            self._assign({target: result})
            return
        if self.along in summed:
            self._add_across_lanes(target, factors, start, kept, summed)
            return
        # Two points of a target may be the same number, so it is read at the last moment.
        early, late = (NOTHING, start) if start is target else (start, NOTHING)
        blocks = self._blocks(kept, _room(), math.isqrt(_room()) if kept[1:] else _BUSY)
        for points in self._sweep(kept, blocks):
            for point, total in zip(
                points, self._sums(factors, early, points, summed), strict=True
            ):
                self._finish(target, late, total, point)

    def _add_across_lanes(
        self,
        target: View,
        factors: Sequence[Number],
        start: Number,
        kept: list[int],
        summed: list[int],
    ) -> None:
        """Each sum ends as a vector. Those of neighbours are folded together, and stored as one."""
        along, width = self.along, min(self.lanes, self.shape[self.along])
        ends = [view for view in (target, start) if isinstance(view, View)]
        packed = [axis for axis in kept if all(view.is_packed(axis) for view in ends)][:1]
        kept = packed + [axis for axis in kept if axis not in packed]
        for points in self._sweep(kept, self._blocks(kept, _room(), _BUSY)):
            neighbours: dict[object, list[tuple[Point, str]]] = defaultdict(list)
            for point, total in zip(
                points, self._sums(factors, NOTHING, points, summed), strict=True
            ):
                neighbours[*(point[axis] for axis in kept[len(packed) :])].append((point, total))
            self.along = packed[0] if packed else along
            for (first, *_), totals in (zip(*x, strict=True) for x in neighbours.values()):
                wide = {axis: first[axis]._replace(width=len(totals)) for axis in packed}
                self._finish(target, start, self._fold(totals, width), first | wide)
            self.along = along

    def _finish(self, target: View, start: Number, total: str, point: Point) -> None:
        self.known = {}
        before = self._value(start, point)
        after = self.code.let(f"fadd {vector(self._width(point))} {before}, {total}")
        self._store(target, after, point)

    def _sums(
        self, factors: Sequence[Number], start: Number, points: list[Point], summed: list[int]
    ) -> list[str]:
        code = self.code
        steps = math.prod(self._vectors(axis) for axis in summed)
        chains = max(1, min(_BUSY // len(points), steps // 4))
        widest = min(self.lanes, self.shape[self.along]) if self.along in summed else 0
        widths = [widest or self._width(point) for point in points]
        sums = [
            [code.variable(vector(width), x) for x in self._starts(start, point, width, chains)]
            for point, width in zip(points, widths, strict=True)
        ]
        unrolled = steps if steps * len(points) <= _BUSY else chains
        with self._each_piece():
            for offsets in self._sweep(summed, self._blocks(summed, unrolled, unrolled)):
                for turn, offset in enumerate(offsets):
                    for point, width, own in zip(points, widths, sums, strict=True):
                        self._accumulate(own[turn % chains], width, factors, point | offset)
        totals = []
        for width, own in zip(widths, sums, strict=True):
            parts = [code.let(f"load {vector(width)}, ptr {chain}") for chain in own]
            while parts[1:]:
                parts = [*parts[2:], code.let(f"fadd {vector(width)} {parts[0]}, {parts[1]}")]
            totals.append(parts[0])
        return totals

    def _starts(self, start: Number, point: Point, width: int, chains: int) -> list[str]:
        first = self._value(start, point) if isinstance(start, Tracer) else literal(start, width)
        return [first, *[literal(NOTHING, width)] * (chains - 1)]

    def _accumulate(
        self, variable: str, width: int, factors: Sequence[Number], point: Point
    ) -> None:
        a, b = (
            self.code.pick(self._value(x, point), self._width(point), range(width)) for x in factors
        )
        so_far = self.code.let(f"load {vector(width)}, ptr {variable}")
        total = self.code.intrinsic("fmuladd", vector(width), a, b, so_far)
        self.code.do(f"store {vector(width)} {total}, ptr {variable}")

    def _fold(self, names: Sequence[str], width: int) -> str:
        """One vector, of the sum of each one's lanes. Each round adds neighbouring lanes."""
        code, count = self.code, len(names)
        rounds = (max(width, count) - 1).bit_length()
        size, kind = 2**rounds, vector(2**rounds)
        names = [code.pick(name, width, range(size)) for name in names]
        for _ in range(rounds):
            pairs = itertools.zip_longest(names[::2], names[1::2], fillvalue="zeroinitializer")
            halves = [
                [code.pick(a, size, range(k, 2 * size, 2), b) for k in (0, 1)] for a, b in pairs
            ]
            names = [code.let(f"fadd {kind} {even}, {odd}") for even, odd in halves]
        return code.pick(names[0], size, range(count))

    # Shaping the loops

    def _plan(self, whole: int = -1) -> list[int]:
        """Choose the axis that goes across lanes. Return the axes to loop over, that one first."""
        axes = [axis for axis in AXES if self.shape[axis] > 1]
        barred = AXES if self.lanes == 1 else [TERM if self.terms else whole]
        possible = [a for a in axes if a not in barred and all(v.is_packed(a) for v in self.views)]
        self.along = max(possible, key=lambda axis: (axis == ROW, self.shape[axis]), default=-1)
        return sorted(axes, key=lambda axis: axis != self.along)

    def _vectors(self, axis: int) -> int:
        if axis == TERM and self.terms:
            return 1
        return math.ceil(self.shape[axis] / (self.lanes if axis == self.along else 1))

    def _width(self, point: Point) -> int:
        return point[self.along].width if self.along in point else 1

    def _blocks(self, axes: Sequence[int], budget: int, longest: int) -> list[int]:
        """How many vectors to take at once along each axis: at most `budget` in all."""
        blocks: list[int] = []
        for axis in axes:
            most = budget if blocks else min(budget, longest)
            turns = math.ceil(self._vectors(axis) / most)
            blocks.append(math.ceil(self._vectors(axis) / turns))
            budget //= blocks[-1]
        return blocks

    def _sweep(self, axes: Sequence[int], blocks: Sequence[int]) -> Iterator[list[Point]]:
        """Emit nested loops. What the caller emits for each list of points is their body."""
        if not axes:
            self.known = {}
            yield [{}]
            return
        for places in self._stretches(axes[0], blocks[0]):
            for points in self._sweep(axes[1:], blocks[1:]):
                self.known = {}
                yield [{axes[0]: p} | point for p, point in itertools.product(places, points)]

    def _stretches(self, axis: int, block: int) -> Iterator[list[Stretch]]:
        size, width = self.shape[axis], self.lanes if axis == self.along else 1
        step, done = block * width, 0
        if axis == TERM and self.terms and size > 1:
            with self.code.loop(0, self.terms) as index:
                yield [Stretch(index, 0, 1)]
            return
        if size > step + width:
            done = size - size % step
            with self.code.loop(0, done, step) as index:
                yield [Stretch(index, offset, width) for offset in range(0, step, width)]
        if done < size:
            yield [Stretch(None, k, min(width, size - k)) for k in range(done, size, width)]

    # Emitting a loop's body

    def _value(self, x: Number, point: Point) -> str:
        return self._evaluate(in_order([x]), [x], point)[0]

    def _evaluate(
        self, instructions: Sequence[Tracer], results: Sequence[Number], point: Point
    ) -> list[str]:
        names: dict[Number, str] = {}
        width = self._width(point)
        types = {
            "floats": vector(width),
            "ints": vector(width, "i64"),
            "bools": vector(width, "i1"),
        }

        def name_of(x: Number) -> str:
            return names[x] if isinstance(x, Tracer) else literal(x, width)

        for tracer in instructions:
            if isinstance(tracer, View):
                names[tracer] = self._load(tracer, point)
                continue
            operands = [name_of(x) for x in tracer.operands]
            key = (instruction := tracer.instruction, width, *operands)
            if key in self.known:
                pass
            elif instruction.isidentifier():
                self.known[key] = self.code.intrinsic(instruction, vector(width), *operands)
            elif instruction.startswith("@"):
                self.known[key] = self.code.in_each_lane(instruction, width, *operands)
            else:
                self.known[key] = self.code.let(instruction.format(*operands, **types))
            names[tracer] = self.known[key]
        return [name_of(x) for x in results]

    def _load(self, view: View, point: Point) -> str:
        width = self._width(point)
        key = (view, width, *(place for axis, place in point.items() if view.varies(axis)))
        if key not in self.known:
            loaded = width if width > 1 and view.varies(self.along) else 1
            name = self.code.let(
                f"load {vector(loaded)}, ptr {self._address(view, point)}, align 8"
            )
            self.known[key] = name if loaded == width else self.code.pick(name, 1, [0] * width)
        return self.known[key]

    def _store(self, view: View, name: str, point: Point) -> None:
        address = self._address(view, point)
        self.code.do(f"store {vector(self._width(point))} {name}, ptr {address}, align 8")

    def _address(self, view: View, point: Point) -> str:
        origin = self.origins[view]
        if view.index is not None:
            point = point | {TERM: Stretch(self._term_named_by(view.index, point), 0, 1)}
        if view.is_listed:
            point = dict(point)
            entry = self._step(origin, 0, view, {TERM: point.pop(TERM)})
            if (entry, "listed") not in self.known:
                first = self.code.let(f"load i64, ptr {entry}")
                self.known[entry, "listed"] = self.code.element(view.base, first)
            origin = self.known[entry, "listed"]
        return self._step(origin, view.shift, view, point)

    def _term_named_by(self, index: View, point: Point) -> str:
        """NaN, which stands for a bad index and sounds an alarm, reads the first."""
        number = self.code.let(f"load double, ptr {self._address(index, point)}")
        is_good = self.code.let(f"fcmp ord double {number}, {number}")
        good = self.code.let(f"select i1 {is_good}, double {number}, double 0.0")
        return self.code.let(f"fptosi double {good} to i64")

    def _step(self, pointer: str, offset: int, view: View, point: Point) -> str:
        for axis, place in point.items():
            stride = view.strides[axis]
            offset += stride * place.offset
            if stride and place.counter:
                key = (pointer, place.counter, stride)
                if key not in self.known:
                    distance = self.code.let(f"mul nsw i64 {place.counter}, {stride}")
                    self.known[key] = self.code.element(pointer, distance)
                pointer = self.known[key]
        if (pointer, offset) not in self.known:
            self.known[pointer, offset] = self.code.element(pointer, offset)
        return self.known[pointer, offset]
