"""What a step lights in the picture, and which of the picture's numbers it works out."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from tinygrad221.display.pages.assembly import Step
from tinygrad221.display.pictures import folding
from tinygrad221.display.pictures.graph_view import graph_picture
from tinygrad221.display.pictures.recordings import Recording
from tinygrad221.display.pictures.rendering import Picture
from tinygrad221.display.pictures.style import Options
from tinygrad221.engine import Value
from tinygrad221.recording import graph

_MOST_COLUMNS = 4  # of a graph that is drawn from left to right beside the working


class Routes:
    """A line such as `z = w*x + b` is several nodes, so from x to z may be several edges."""

    def __init__(self, routes: Iterable[list[str]] = ()) -> None:
        self._known: dict[tuple[str, str], list[list[str]]] = {}
        for route in routes:
            self._known.setdefault((route[0], route[-1]), []).append(route)

    def _light(self, step: Step, source: str, target: str) -> list[list[str]]:
        routes = self._known.get((source, target), [[source, target]])
        for route in routes:
            step.lights += [("node", key) for key in route]
            step.lights += [("edge", *ends) for ends in pairwise(route)]
        return routes

    def forward(self, step: Step, sources: Iterable[str], target: str, kind: str = "value") -> None:
        step.lights.append(("node", target))
        for source in sources:
            for route in self._light(step, source, target):
                step.reveals += [(kind, key) for key in route[1:]]

    def backward(self, step: Step, source: str, readers: Iterable[str]) -> None:
        step.lights.append(("node", source))
        for reader in readers:
            for route in self._light(step, source, reader):
                step.reveals += [("gradient", key) for key in route]
                step.reveals += [("slope", *ends) for ends in pairwise(route)]


def page_graph(recording: Recording, options: Options) -> tuple[Picture, list[Value]]:
    """The picture, and the nodes in it that are in no box."""
    folded = folding.fold(recording, "auto")
    long = bool(folded.boxes) or max(recording.depths.values()) > _MOST_COLUMNS
    picture = graph_picture(recording, folded, replace(options, direction="TB" if long else "LR"))
    return picture, [node for node in recording.nodes if node not in folded.boxes]


def routes_of_lines(recording: Recording, drawn: Collection[Value]) -> Routes:
    """In a formula's graph, where the nodes between one label and the next form a tree."""

    def into(node: Value) -> Iterator[list[str]]:
        for source in graph.inputs(node):
            is_end = source.label or source not in drawn
            for route in [[recording.key(source)]] if is_end else into(source):
                yield [*route, recording.key(node)]

    return Routes(route for node in drawn if node.label for route in into(node))
