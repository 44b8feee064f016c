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
from typing import NamedTuple

from tinygrad221.compiler import assembly
from tinygrad221.compiler.assembly import Assembly, literal, vector
from tinygrad221.compiler.elementary import multiply_add
from tinygrad221.compiler.loops import Loops, Point, Starts
from tinygrad221.compiler.memory import TERM, View
from tinygrad221.compiler.tracers import Tracer, in_order
from tinygrad221.maths import Number

NOTHING = -0.0  # adding it changes no number, so LLVM drops the addition
_BUSY = 8  # independent sums that keep a CPU's adders from waiting
_UNROLLED = 48  # instructions in a loop's body, beyond which repeating it gains nothing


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


class Kernel(Loops):
    """A `pool` is a loop over pieces that all add to one target. It gives the starts of each."""

    def __init__(
        self,
        code: Assembly,
        lanes: int,
        starts: Starts,
        terms: str | None = None,
        pool: Callable[[], AbstractContextManager[Starts]] | None = None,
    ) -> None:
        super().__init__(code, lanes, starts, terms)
        self.pool = pool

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
        code, kept = self.code, [axis for axis in self._plan(whole=TERM) if axis != TERM]
        for points in self._sweep(kept, self._blocks(kept, _BUSY, _BUSY)):
            kinds = [vector(self._width(point)) for point in points]
            tops = map(code.variable, kinds, [self._value(start, point) for point in points])
            block = list(zip(points, kinds, tops, strict=True))
            for offsets in self._sweep([TERM], [1]):
                for offset, (point, kind, top) in itertools.product(offsets, block):
                    a, b = self._value(term, point | offset), code.let(f"load {kind}, ptr {top}")
                    is_more = code.let(f"fcmp ogt {kind} {a}, {b}")
                    choice = f"{vector(self._width(point), 'i1')} {is_more}, {kind} {a}, {kind} {b}"
                    code.do(f"store {kind} {code.let(f'select {choice}')}, ptr {top}")
            self.known = {}
            for point, kind, top in block:
                self._store(target, code.let(f"load {kind}, ptr {top}"), point)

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
            for point, total in self._sums(factors, early, points, summed):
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
            for point, total in self._sums(factors, NOTHING, points, summed):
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
    ) -> list[tuple[Point, str]]:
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
        return list(zip(points, totals, strict=True))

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
        """One vector, of the sum of each one's lanes. Each round merges them in pairs."""
        code, count = self.code, len(names)
        rounds = (max(width, count) - 1).bit_length()
        size, kind = 2**rounds, vector(2**rounds)
        names = [code.pick(name, width, range(size)) for name in names]
        for bit in (2**k for k in range(rounds)):
            own = [k + size * bool(k & bit) for k in range(size)]
            others = [k ^ bit for k in own]
            pairs = itertools.zip_longest(names[::2], names[1::2], fillvalue="zeroinitializer")
            halves = [(code.pick(a, size, own, b), code.pick(a, size, others, b)) for a, b in pairs]
            names = [code.let(f"fadd {kind} {x}, {y}") for x, y in halves]
        return code.pick(names[0], size, range(count))

    @contextmanager
    def _each_piece(self) -> Iterator[None]:
        first = self.origins
        with self.pool() if self.pool else nullcontext() as starts:
            self.origins = self._origins(starts) if starts else first
            yield
        self.origins = first
