"""Nested loops over the axes of some views, one of which goes across vector lanes."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from tinygrad221.compiler.assembly import Assembly, literal, vector
from tinygrad221.compiler.memory import AXES, ROW, TERM, View
from tinygrad221.compiler.tracers import Tracer, in_order
from tinygrad221.maths import Number


class Stretch(NamedTuple):
    """Along one axis: `width` neighbours, from a loop's counter (if any) plus an offset."""

    counter: str | None
    offset: int
    width: int


Point: TypeAlias = dict[int, Stretch]  # by axis
Starts: TypeAlias = Mapping[View, str | int]


class Loops:
    """For one piece, given where its views start, and its `terms` if only running code knows."""

    def __init__(self, code: Assembly, lanes: int, starts: Starts, terms: str | None) -> None:
        self.code, self.lanes, self.terms = code, lanes, terms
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
