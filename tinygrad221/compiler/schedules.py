"""Running kernels in order: written out one after another, or called from a table.

With a table, jobs that differ only in their addresses share one kernel. So the machine code grows
neither with the length of a row nor with the number of lengths, each of which has its own list.
"""

from collections.abc import Hashable, Sequence
from itertools import accumulate, groupby

import numpy as np

from tinygrad221.compiler.assembly import MEMORY, Assembly
from tinygrad221.compiler.bundles import Pieces
from tinygrad221.compiler.kernels import Job, Kernel
from tinygrad221.compiler.memory import TERM, Memory, View
from tinygrad221.compiler.tracers import Tracer


class WrittenOut:
    """For short programs, in which LLVM can then keep numbers in registers."""

    def __init__(self, code: Assembly, lanes: int) -> None:
        self.code, self.lanes = code, lanes

    def add(self, job: Job, pieces: Pieces | None = None) -> None:
        views = _views(job.instructions())
        for k in range(len(pieces.needed_by) if pieces else 1):
            starts = {view: view.starts[k % len(view.starts)] for view in views}
            terms = str(pieces.terms[k]) if pieces and pieces.terms else None
            Kernel(self.code, self.lanes, starts, terms).emit(job)

    def run(self, shape: str) -> None:
        """Each job has been emitted already."""


class Tabled:
    """A call is a kernel's number, and the first and last of its records. A record is one piece."""

    def __init__(self, code: Assembly, lanes: int, memory: Memory, shapes: int) -> None:
        self.code, self.lanes, self.memory = code, lanes, memory
        self._kernels: dict[Hashable, int] = {}
        self._names: list[str] = []
        self._calls: list[list[int]] = [[] for _ in range(shapes)]
        self._records: list[int] = []
        self._spans: dict[int, tuple[Pieces, list[list[int]]]] = {}

    def add(self, job: Job, pieces: Pieces) -> None:
        instructions = job.instructions()
        views, count = _views(instructions), len(pieces.needed_by)
        terms = pieces.terms if any(view.shape[TERM] > 1 for view in views) else None
        key = _outline(job, instructions, bool(terms))
        if key not in self._kernels:
            self._kernels[key] = len(self._names)
            self._define(job, views, bool(terms))
        fields = [[*view.starts] * (count // len(view.starts)) for view in views]
        fields += [terms] if terms else []
        kernel, first, size = self._kernels[key], len(self._records), len(fields)
        self._records += [x for record in zip(*fields, strict=True) for x in record]
        for shape, start, stop in self._spans_of(pieces):
            self._calls[shape] += kernel, first + size * start, first + size * stop

    def _spans_of(self, pieces: Pieces) -> list[list[int]]:
        """Each shape, with the start and the stop of each stretch of pieces that it needs."""
        if id(pieces) not in self._spans:
            spans: list[list[int]] = []
            latest: dict[int, list[int]] = {}
            start = 0
            for shapes, same in groupby(pieces.needed_by):
                stop = start + len(list(same))
                for shape in (k for k in range(shapes.bit_length()) if shapes >> k & 1):
                    if shape not in latest or latest[shape][2] < start:
                        spans.append([shape, start, stop])
                        latest[shape] = spans[-1]
                    latest[shape][2] = stop
                start = stop
            self._spans[id(pieces)] = pieces, spans
        return self._spans[id(pieces)][1]

    def _define(self, job: Job, views: list[View], counts_terms: bool) -> None:
        code, size = self.code, len(views) + counts_terms
        self._names.append(name := code.new_name("kernel"))
        parameters = MEMORY, "ptr noalias %records", "i64 %first", "i64 %last"
        with (
            code.function(name, *parameters, linkage="internal", attribute="noinline"),
            code.loop("%first", "%last", size) as k,
        ):
            fields = code.integers(code.element("%records", k), size)
            starts = dict(zip(views, fields, strict=False))
            Kernel(code, self.lanes, starts, fields[-1] if counts_terms else None).emit(job)

    def run(self, shape: str) -> None:
        """Emit a loop over the calls that were added since the last one."""
        code = self.code
        ends = [0, *accumulate(map(len, self._calls))]
        ends_at, calls_at, records_at = (
            code.element("%memory", self.memory.store(np.array(x, dtype=np.int64))[0])
            for x in (ends, [x for own in self._calls for x in own], self._records)
        )
        start, stop = code.integers(code.element(ends_at, shape), 2)
        with code.loop(start, stop, 3) as k:
            kernel, first, last = code.integers(code.element(calls_at, k), 3)
            used = sorted({x for own in self._calls for x in own[::3]})
            for case in code.switch(kernel, used):
                code.call(self._names[case], "%memory", records_at, first, last)
        self._calls, self._records = [[] for _ in self._calls], []


def _views(instructions: Sequence[Tracer]) -> list[View]:
    return [x for x in instructions if isinstance(x, View)]


def _outline(job: Job, instructions: Sequence[Tracer], counts_terms: bool) -> Hashable:
    """Equal for two jobs that differ only in what their records hold."""
    numbers = {tracer: k for k, tracer in enumerate(instructions)}

    def names(parts: Sequence[object]) -> Hashable:
        return tuple([numbers[x] if isinstance(x, Tracer) else repr(x) for x in parts])

    def form(x: Tracer) -> Hashable:
        if isinstance(x, View):
            units, terms, rows = x.shape
            return (
                units,
                min(terms, 2) if counts_terms else terms,
                rows,
                x.strides,
                x.is_listed,
                x.shift,
            )
        return x.instruction

    body = tuple([(form(x), names(x.operands)) for x in instructions])
    return (
        body,
        names([*job.results, *job.results.values(), job.start, job.is_largest]),
        counts_terms,
    )
