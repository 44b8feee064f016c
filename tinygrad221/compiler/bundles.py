"""Giving every number an address, so that each wave of steps becomes a few regular loops.

A *piece* is a run of steps whose operands lie evenly spaced, such as a layer's neurons at one
letter of a word. Pieces of one size and spacing make a *bundle*, for one kernel.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from tinygrad221 import rules
from tinygrad221.compiler.circuits import Circuit, Operand, Shapes
from tinygrad221.compiler.lookups import TAKE
from tinygrad221.compiler.memory import Memory, View, spacing
from tinygrad221.compiler.waves import waves
from tinygrad221.engine import Value
from tinygrad221.rules import Rule

_NOWHERE = -1
# Each size costs a kernel. So with more than so many in a wave, or in all, they share kernels.
_SIZES_IN_A_WAVE, _SIZES_IN_ALL = 3, 10
_COMMON_UNITS = 16, 8, 4, 2, 1


class Pieces(NamedTuple):
    needed_by: list[Shapes]
    terms: list[int] | None  # how many each has, if the kernel is told that only as it runs


class Column(NamedTuple):
    """One operand of a bundle."""

    number: View | float
    sources: list[Sequence[int]]  # the steps or leaves that each piece reads


class Bundle(NamedTuple):
    rule: Rule
    pieces: Pieces
    value: Column
    operands: list[Column]


class _Piece(NamedTuple):
    steps: list[int]
    strides: tuple[int, ...]  # from each step to the next: of its operands' addresses


class Layout:
    """`trained` leaves lie together, from `weights` on. Those in `placed` stay where they are."""

    def __init__(
        self,
        circuit: Circuit,
        memory: Memory,
        rows: int,
        trained: Collection[Value],
        placed: Mapping[Value, int],
    ) -> None:
        self.circuit, self.memory, self.rows = circuit, memory, rows
        self.addresses = [_NOWHERE] * (len(circuit.steps) + len(circuit.leaves))
        self.leaves: dict[Value, int] = dict(placed)
        self._trained = set(trained)
        # Weights are placed in the user's order, which keeps each gate or head together.
        self._ranks = {leaf: k for k, leaf in enumerate(trained)} | self.leaves
        self._weights = iter(memory.reserve(len(self._trained)).tolist())
        self._others = np.zeros(
            len(circuit.leaves) - len(self._trained.intersection(circuit.leaves))
        )
        self._free = enumerate(memory.store(self._others).tolist())
        self._sizes: dict[Hashable, set[int]] = defaultdict(set)
        self._patterns: dict[Operand, Operand] = {}
        self._constants: dict[Hashable, list[int]] = {}
        self.inputs = [self._place_steps(steps) for steps in circuit.inputs]
        self.bundles = [bundle for wave in waves(circuit) for bundle in self._arrange(wave)]
        self.leaves |= {x: next(self._weights) for x in trained if x not in self.leaves}

    def _place_steps(self, steps: Sequence[int]) -> list[int]:
        addresses: list[int] = self.memory.reserve(len(steps), self.rows).tolist()
        for step, address in zip(steps, addresses, strict=True):
            self.addresses[step] = address
        return addresses

    def _place_leaf(self, x: int) -> None:
        leaf = self.circuit.leaves[~x]
        if leaf in self.leaves:
            self.addresses[x] = self.leaves[leaf]
        elif isinstance(leaf, Value):
            address = next(self._weights) if leaf in self._trained else next(self._free)[1]
            self.addresses[x] = self.leaves[leaf] = address
        else:  # a constant among weights
            k, self.addresses[x] = next(self._free)
            self._others[k] = leaf

    def _arrange(self, wave: list[int]) -> Iterator[Bundle]:
        steps = self.circuit.steps
        rule, first = steps[wave[0]]
        assert rule
        varying = [c for c, x in enumerate(first) if not self.circuit.constants.issuperset(x)]
        wave = self._sorted(wave, varying)
        self._place_steps(wave)
        alike: dict[Hashable, list[_Piece]] = defaultdict(list)
        for piece in self._cut(rule, list(self._runs(wave, varying))):
            alike[len(piece.steps), piece.strides].append(piece)
        for pieces in alike.values():
            counts = [max(map(len, steps[piece.steps[0]].operands)) for piece in pieces]
            if not self._are_few((rule, "terms"), set(counts)):
                yield self._bundle(rule, pieces, varying, counts if max(counts) > 1 else None)
                continue
            for count in sorted(set(counts)):
                same = [piece for piece, own in zip(pieces, counts, strict=True) if own == count]
                yield self._bundle(rule, same, varying, None)

    def _sorted(self, wave: list[int], varying: list[int]) -> list[int]:
        """Steps that share an operand come together, and their weights become neighbours."""
        steps, needed_by, addresses = self.circuit.steps, self.circuit.needed_by, self.addresses
        per_row = [c for c in varying if steps[wave[0]].operands[c][0] >= 0]
        per_row.sort(key=lambda c: len({steps[k].operands[c][0] for k in wave}))
        shared = [c for c in varying if c not in per_row]

        def group(k: int) -> object:
            operands = steps[k].operands
            count = max(map(len, operands))
            return needed_by[k], count, count > 1 and [operands[c] for c in per_row[:1]]

        def order(k: int) -> object:
            return -needed_by[k], [rank(steps[k].operands[c][0]) for c in per_row + shared]

        def rank(x: int) -> int:
            if addresses[x] == _NOWHERE:
                return self._ranks.get(self.circuit.leaves[~x], 0)  # type: ignore[arg-type]
            return addresses[x]

        wave = sorted(wave, key=order)  # type: ignore[arg-type]
        for _, members in groupby(wave, group) if shared else ():
            operands = [steps[k].operands for k in members]
            for c in shared:
                for x in chain.from_iterable(zip(*[own[c] for own in operands], strict=True)):
                    if addresses[x] == _NOWHERE:
                        self._place_leaf(x)
        return wave

    def _runs(self, wave: list[int], varying: list[int]) -> Iterator[_Piece]:
        steps, needed_by, addresses = self.circuit.steps, self.circuit.needed_by, self.addresses
        rule, first = steps[wave[0]]
        gaps = [spacing(self.rows) if first[c][0] >= 0 else 1 for c in varying]
        is_free = [rule is rules.dot and first[c][0] < 0 for c in varying]  # a matrix may be turned

        def form(k: int) -> object:
            operands = steps[k].operands
            return needed_by[k], *map(len, operands), *[self._pattern(operands[c]) for c in varying]

        for _, members in groupby(wave, form):
            piece = _Piece([next(members)], ())
            for a, b in pairwise([piece.steps[0], *members]):
                here, there = steps[a].operands, steps[b].operands
                strides = tuple([addresses[there[c][0]] - addresses[here[c][0]] for c in varying])
                if len(piece.steps) > 1 and strides == piece.strides:
                    piece.steps.append(b)
                elif len(piece.steps) == 1 and all(
                    free or stride in (0, gap)
                    for stride, gap, free in zip(strides, gaps, is_free, strict=True)
                ):
                    piece = _Piece([a, b], strides)
                else:
                    yield piece
                    piece = _Piece([b], ())
            yield piece

    def _pattern(self, operand: Operand) -> Operand:
        """Where its terms lie, counted from the first."""
        if len(operand) == 1:
            return ()
        if operand not in self._patterns:
            addresses, first = self.addresses, self.addresses[operand[0]]
            self._patterns[operand] = tuple([addresses[x] - first for x in operand])
        return self._patterns[operand]

    def _are_few(self, kind: Hashable, sizes: set[int]) -> bool:
        known = self._sizes[kind]
        if len(sizes) <= _SIZES_IN_A_WAVE and len(known | sizes) <= _SIZES_IN_ALL:
            known |= sizes
        return len(sizes) <= _SIZES_IN_A_WAVE and known >= sizes

    def _cut(self, rule: Rule, pieces: list[_Piece]) -> Iterator[_Piece]:
        """Pieces of too many sizes are cut to a few common ones."""
        if self._are_few((rule, "units"), {len(piece.steps) for piece in pieces}):
            yield from pieces
            return
        for steps, strides in pieces:
            done = 0
            for size in _COMMON_UNITS:
                while done + size <= len(steps):
                    yield _Piece(steps[done : done + size], strides if size > 1 else ())
                    done += size

    def _bundle(
        self, rule: Rule, pieces: list[_Piece], varying: list[int], terms: list[int] | None
    ) -> Bundle:
        steps, addresses = self.circuit.steps, self.addresses
        units, strides = len(pieces[0].steps), dict(zip(varying, pieces[0].strides, strict=False))
        firsts = [[addresses[piece.steps[0]]] for piece in pieces]
        value = self.memory.view(firsts, units, spacing(self.rows), self.rows)
        operands = []
        for c, example in enumerate(steps[pieces[0].steps[0]].operands):
            reading = units if strides.get(c) or c not in varying else 1
            grids = [[steps[k].operands[c] for k in piece.steps[:reading]] for piece in pieces]
            if c not in varying:
                operands.append(Column(self._constant(rule, c, grids), []))
                continue
            firsts = [[addresses[x] for x in grid[0]] for grid in grids]
            rows = self.rows if example[0] >= 0 else 1
            view = self.memory.view(firsts, units, strides.get(c, 0), rows)
            operands.append(Column(view, [[*chain(*grid)] for grid in grids]))
        needed_by = [self.circuit.needed_by[piece.steps[0]] for piece in pieces]
        own = Column(value, [piece.steps for piece in pieces])
        return Bundle(rule, Pieces(needed_by, terms), own, operands)

    def _constant(self, rule: Rule, c: int, grids: list[list[Operand]]) -> View | float:
        """A table of them, or the number itself if that is all that the loop needs to know."""
        leaves, operands = self.circuit.leaves, set(chain(*grids))
        first, *others = set(chain(*operands))
        has_terms = max(map(len, operands)) > 1 and (rule, c) != (rules.dot, 0)
        if not (others or has_terms or rule is TAKE.rule):
            return leaves[~first]  # type: ignore[return-value]
        units = len(grids[0])
        for grid in map(tuple, grids):
            if grid not in self._constants:
                numbers = [leaves[~x] for term in zip(*grid, strict=True) for x in term]
                self._constants[grid] = self.memory.store(np.array(numbers))[::units].tolist()
        return self.memory.view([self._constants[tuple(grid)] for grid in grids], units, 1)
