"""Running kernels in order: written out one after another, or called from a table.

With a table, jobs that differ only in their addresses share one kernel. So the machine code grows
neither with the length of a row nor with the number of lengths, each of which has its own list.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby
from typing import TypeAlias

import numpy as np

from tinygrad221.compiler.assembly import MEMORY, Assembly
from tinygrad221.compiler.bundles import Pieces
from tinygrad221.compiler.circuits import Shapes
from tinygrad221.compiler.kernels import Job, Kernel
from tinygrad221.compiler.memory import TERM, Memory, View
from tinygrad221.compiler.tracers import Tracer

Record: TypeAlias = tuple[int, ...]  # one piece: where each view starts, and perhaps its terms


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

    def add_to_leaves(self, jobs: Sequence[tuple[Job, Pieces]]) -> None:
        for job, pieces in jobs:
            self.add(job, pieces)

    def run(self, shape: str) -> None:
        """Each job has been emitted already."""


class Tabled:
    """A call is a kernel's number, and the first and the last of the records that it works on."""

    def __init__(self, code: Assembly, lanes: int, memory: Memory, shapes: int) -> None:
        self.code, self.lanes, self.memory = code, lanes, memory
        self._kernels: dict[Hashable, int] = {}
        self._names: list[str] = []
        self._calls: list[list[int]] = [[] for _ in range(shapes)]
        self._records: list[int] = []

    def add(self, job: Job, pieces: Pieces) -> None:
        kernel, records = self._prepare(job, pieces, pools=False)
        self._call(kernel, records, pieces.needed_by)

    def add_to_leaves(self, jobs: Sequence[tuple[Job, Pieces]]) -> None:
        """Jobs that add to their targets, in any order. A matrix that is used at every letter of a
        word has its gradient summed in registers, and stored once."""
        pools: dict[tuple[int, int], list[tuple[Shapes, Record]]] = defaultdict(list)
        for job, pieces in jobs:
            (target,) = job.results
            if pieces.terms or target.index is not None:
                self.add(job, pieces)
                continue
            kernel, records = self._prepare(job, pieces, pools=True)
            for start, shapes, record in zip(target.starts, pieces.needed_by, records, strict=True):
                pools[kernel, start].append((shapes, record))
        for (kernel, _), pool in pools.items():
            needed_by, pooled = zip(*sorted(pool, key=lambda piece: -piece[0]), strict=True)
            self._call(kernel, pooled, needed_by)

    def _prepare(self, job: Job, pieces: Pieces, pools: bool) -> tuple[int, list[Record]]:
        instructions = job.instructions()
        views, count = _views(instructions), len(pieces.needed_by)
        terms = pieces.terms if any(view.shape[TERM] > 1 for view in views) else None
        key = _outline(job, instructions, bool(terms)), pools
        if key not in self._kernels:
            self._kernels[key] = len(self._names)
            self._define(job, views, bool(terms), pools)
        fields = [[*view.starts] * (count // len(view.starts)) for view in views]
        return self._kernels[key], list(zip(*fields, *[terms] if terms else [], strict=True))

    def _call(self, kernel: int, records: Sequence[Record], needed_by: Sequence[Shapes]) -> None:
        """Each shape gets a call for each stretch of records that it needs."""
        begin = first = len(self._records)
        size = len(records[0])
        self._records += [x for record in records for x in record]
        for shapes, same in groupby(needed_by):
            last = first + size * len(list(same))
            for shape, calls in enumerate(self._calls):
                if not shapes >> shape & 1:
                    continue
                if first > begin and calls[-1:] == [first]:
                    calls[-1] = last
                else:
                    calls += kernel, first, last
            first = last

    def _define(self, job: Job, views: list[View], counts_terms: bool, pools: bool) -> None:
        code, size = self.code, len(views) + counts_terms

        def fields_at(record: str) -> list[str]:
            return code.integers(code.element("%records", record), size)

        def starts_at(record: str) -> dict[View, str]:
            return dict(zip(views, fields_at(record), strict=False))

        @contextmanager
        def each_piece() -> Iterator[dict[View, str]]:
            with code.loop("%first", "%last", size) as record:
                yield starts_at(record)

        self._names.append(name := code.new_name("kernel"))
        parameters = MEMORY, "ptr noalias %records", "i64 %first", "i64 %last"
        with code.function(name, *parameters, linkage="internal", attribute="noinline"):
            if pools:
                Kernel(code, self.lanes, starts_at("%first"), pool=each_piece).emit(job)
                return
            with code.loop("%first", "%last", size) as record:
                fields = fields_at(record)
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
