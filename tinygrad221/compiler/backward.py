"""The chain rule as jobs for kernels: from the loss, through each bundle, to the weights."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from tinygrad221.compiler.bundles import Pieces
from tinygrad221.compiler.circuits import Circuit
from tinygrad221.compiler.kernels import NOTHING, Job
from tinygrad221.compiler.memory import Memory, View
from tinygrad221.compiler.schedules import Tabled, WrittenOut
from tinygrad221.maths import Gate, Number, above


class Edge(NamedTuple):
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


class Return(NamedTuple):
    """One bundle of the backward pass."""

    pieces: Pieces
    value: View
    steps: list[Sequence[int]]
    edges: list[Edge]
    steep: bool  # a slope may be infinite. Guarding every slope would halve the speed


@dataclass
class BackwardPass:
    circuit: Circuit
    schedule: WrittenOut | Tabled
    returns: list[Return]
    loss: tuple[View, Pieces]  # that of each shape

    def emit(self, memory: Memory, seed: View | float) -> int:
        """Gives the distance from each number to its gradient."""
        size, risky = memory.size, self._steep_behind_gates()
        distance = int(memory.reserve(size + 8)[0])
        # As in `sweeps`: count the open paths to each node, and pass nothing on from one with none.
        to_count = int(memory.reserve(size + 8)[0]) if risky else 0

        def count(value: View, edge: Edge, paths: Number) -> Number:
            if not edge.is_per_row:  # a leaf passes nothing on
                return None
            return edge.slope * paths if isinstance(edge.slope, Gate) else paths

        def gradient(value: View, edge: Edge, grad: Number) -> Number:
            if value not in risky:
                return edge.slope * grad
            return above(value.moved(to_count), 0) * (edge.slope * grad)

        if risky:
            self._sweep_back(seed, to_count, count)
        self._sweep_back(seed, distance, gradient)
        return distance

    def _steep_behind_gates(self) -> set[View]:
        """The steep bundles that have a step to which every path may be shut."""
        needed_by, found = self.circuit.needed_by, set()
        always_reached = dict.fromkeys(range(-len(self.circuit.leaves), len(needed_by)), 0)
        for shape, (output,) in enumerate(self.circuit.outputs):
            always_reached[output] |= 1 << shape
        for back in reversed(self.returns) if any(x.steep for x in self.returns) else ():
            if all(always_reached[k] == needed_by[k] for k in chain(*back.steps)):
                for edge in back.edges:
                    if edge.is_per_row and not edge.is_gated:
                        for source, shapes in _reads(edge, back.pieces):
                            always_reached[source] |= shapes
            elif back.steep:
                found.add(back.value)
        return found

    def _sweep_back(
        self, seed: View | float, distance: int, term_of: Callable[[View, Edge, Number], Number]
    ) -> None:
        """From the output to the leaves, add each edge's term `distance` after its operand."""
        loss, shapes = self.loss
        work = [(shapes, Edge(loss, 1, [*self.circuit.outputs]), seed)]
        for back in reversed(self.returns):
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
        for back in self.returns:
            if not all(map(overwritten.issuperset, back.steps)):
                self.schedule.add(Job({back.value.moved(distance): 0}), back.pieces)
        for job, pieces in jobs:
            self.schedule.add(job, pieces)
        self.schedule.add_to_leaves(of_leaves)

    def _is_first(self, edge: Edge, pieces: Pieces, reached: set[int]) -> bool:
        """Whether it writes each of its sources once, before any other edge, in every shape."""
        before, needed_by = len(reached), self.circuit.needed_by
        reached.update(*edge.sources)
        return (
            len(reached) - before == sum(map(len, edge.sources))
            and edge.operand.index is None
            and all(needed_by[source] == shapes for source, shapes in _reads(edge, pieces))
        )


def _reads(edge: Edge, pieces: Pieces) -> Iterator[tuple[int, int]]:
    """Each source, with the shapes in which it is read."""
    pairs = zip(edge.sources, pieces.needed_by, strict=True)
    return ((source, shapes) for sources, shapes in pairs for source in sources)
