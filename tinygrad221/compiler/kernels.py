"""One kind of loop does all the work: `target = start + Σ term`, over three axes.

The axes are the *units* of a bundle, the *terms* of a weighted sum, and the *rows* of a batch.
The sum runs over each axis that the target lacks. So a layer sums over terms, the gradient of its
inputs over units, the gradient of its weights over rows, and an activation over nothing.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from tinygrad221.compiler import assembly
from tinygrad221.compiler.assembly import Assembly, literal, vector
from tinygrad221.compiler.elementary import multiply_add
from tinygrad221.compiler.memory import AXES, ROW, View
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


def _factors(term: Number) -> Sequence[Number]:
    is_product = isinstance(term, Tracer) and term.instruction.startswith("fmul ")
    return term.operands if is_product else (term, 1)


class Kernel:
    """Emits the loops for one step of a program."""

    def __init__(self, code: Assembly, lanes: int, results: Mapping[View, Number]) -> None:
        self.code, self.results = code, results
        self.instructions = in_order(results.values())
        self.views = [*results, *(x for x in self.instructions if isinstance(x, View))]
        self.shape = [max(view.shape[axis] for view in self.views) for axis in AXES]
        self.lanes = lanes
        self.known: dict[tuple[object, ...], str] = {}  # what the current loop body has computed

    def assign(self) -> None:
        """target = result, for every target at once, so that they share their work."""
        axes = self._plan(self.views)
        budget = max(1, _UNROLLED // (len(self.instructions) + len(self.results)))
        for points in self._sweep(axes, self._blocks(axes, budget, budget)):
            for point in points:
                found = self._evaluate(self.instructions, list(self.results.values()), point)
                for target, name in zip(self.results, found, strict=True):
                    self._store(target, name, point)

    def add_up(self, start: View | float) -> None:
        """target = start + Σ result. A block of sums stays in registers, and shares its loads."""
        ((target, term),) = self.results.items()
        axes = self._plan([*self.views, start] if isinstance(start, View) else self.views)
        kept = [axis for axis in axes if target.strides[axis]]
        summed = [axis for axis in axes if axis not in kept]
        factors = _factors(term)
        if not summed:
            result = term if start is NOTHING else multiply_add(factors[0], factors[1], start)
            Kernel(self.code, self.lanes, {target: result}).assign()
            return
        # Two points of a target may be the same number, so it is read at the last moment.
        late = start is target or self.along in summed
        blocks = self._blocks(kept, assembly.PROCESSOR.registers // 2, 4 if kept[1:] else _BUSY)
        for points in self._sweep(kept, blocks):
            totals = self._sums(factors, NOTHING if late else start, points, summed)
            for point, total in zip(points, totals, strict=True):
                self.known = {}
                before = self._value(start if late else NOTHING, point)
                after = self.code.let(f"fadd {vector(self._width(point))} {before}, {total}")
                self._store(target, after, point)

    def _sums(
        self, factors: Sequence[Number], start: Number, points: list[Point], summed: list[int]
    ) -> list[str]:
        code, across_lanes = self.code, self.along in summed
        steps = math.prod(self._vectors(axis) for axis in summed)
        chains = max(1, min(_BUSY // len(points), steps // 4))
        widest = min(self.lanes, self.shape[self.along]) if across_lanes else 0
        widths = [widest or self._width(point) for point in points]
        starts = [start, *[NOTHING] * (chains - 1)]
        sums = [
            [code.variable(vector(width), self._value(x, point)) for x in starts]
            for point, width in zip(points, widths, strict=True)
        ]
        unrolled = steps if steps * len(points) <= _BUSY else chains
        for offsets in self._sweep(summed, self._blocks(summed, unrolled, unrolled)):
            for turn, offset in enumerate(offsets):
                for point, width, own in zip(points, widths, sums, strict=True):
                    self._accumulate(own[turn % chains], width, factors, point | offset)
        totals = []
        for width, own in zip(widths, sums, strict=True):
            parts = [code.let(f"load {vector(width)}, ptr {chain}") for chain in own]
            while parts[1:]:
                parts = [*parts[2:], code.let(f"fadd {vector(width)} {parts[0]}, {parts[1]}")]
            totals.append(self._add_lanes(parts[0], width) if across_lanes else parts[0])
        return totals

    def _accumulate(
        self, variable: str, width: int, factors: Sequence[Number], point: Point
    ) -> None:
        a, b = (
            self.code.pick(self._value(x, point), self._width(point), range(width)) for x in factors
        )
        so_far = self.code.let(f"load {vector(width)}, ptr {variable}")
        total = self.code.intrinsic("fmuladd", vector(width), a, b, so_far)
        self.code.do(f"store {vector(width)} {total}, ptr {variable}")

    def _add_lanes(self, name: str, width: int) -> str:
        while width > 1:
            half = (width + 1) // 2
            low, high = (self.code.pick(name, width, range(k, k + half)) for k in (0, half))
            name, width = self.code.let(f"fadd {vector(half)} {low}, {high}"), half
        return name

    # Shaping the loops

    def _plan(self, views: Sequence[View]) -> list[int]:
        """Choose the axis that goes across lanes. Return the axes to loop over, that one first."""
        axes = [axis for axis in AXES if self.shape[axis] > 1]
        possible = [axis for axis in axes if all(view.is_packed(axis) for view in views)]
        possible = possible if self.lanes > 1 else []
        self.along = max(possible, key=lambda axis: (axis == ROW, self.shape[axis]), default=-1)
        return sorted(axes, key=lambda axis: axis != self.along)

    def _vectors(self, axis: int) -> int:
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
            yield [{}]
            return
        for places in self._stretches(axes[0], blocks[0]):
            for points in self._sweep(axes[1:], blocks[1:]):
                self.known = {}
                yield [{axes[0]: p} | point for p, point in itertools.product(places, points)]

    def _stretches(self, axis: int, block: int) -> Iterator[list[Stretch]]:
        size, width = self.shape[axis], self.lanes if axis == self.along else 1
        step, done = block * width, 0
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
            return names[x] if isinstance(x, Tracer) else literal(x)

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
        key = (view, width, *(place for axis, place in point.items() if view.strides[axis]))
        if key not in self.known:
            loaded = width if width > 1 and view.strides[self.along] else 1
            name = self.code.let(
                f"load {vector(loaded)}, ptr {self._address(view, point)}, align 8"
            )
            self.known[key] = name if loaded == width else self.code.pick(name, 1, [0] * width)
        return self.known[key]

    def _store(self, view: View, name: str, point: Point) -> None:
        address = self._address(view, point)
        self.code.do(f"store {vector(self._width(point))} {name}, ptr {address}, align 8")

    def _address(self, view: View, point: Point) -> str:
        if not view.is_listed:
            return self._step(view.base, view.start, view, point)
        entry = self._step("%memory", view.start, view, point | {ROW: Stretch(None, 0, 1)})
        first = self.code.element(view.base, self.code.let(f"load i64, ptr {entry}"))
        return self._step(first, 0, view, {ROW: point[ROW]} if ROW in point else {})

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
        return self.code.element(pointer, offset)
