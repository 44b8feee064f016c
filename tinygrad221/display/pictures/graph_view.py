"""The computation graph: a card for each node, and the local derivative on each edge."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import graphviz

from tinygrad221.display.pictures import lettering, style
from tinygrad221.display.pictures.folding import Folding
from tinygrad221.display.pictures.lettering import Given, size_of, symbol, text
from tinygrad221.display.pictures.recordings import Recording, written_operands
from tinygrad221.display.pictures.rendering import Picture
from tinygrad221.display.pictures.style import KINDS, Options, Row, Scale, soft
from tinygrad221.engine import Value
from tinygrad221.maths import Number
from tinygrad221.recording import graph
from tinygrad221.text.phrases import counted

_MOST_SPELT = 4  # operands, in a card's formula
_MOST_OPERANDS = 3  # constants or folded nodes, each with an edge of its own
_MOST_BUNDLES = 4  # of edges between boxes, each with a label
_MOST_KINDS = 4  # of operation, listed in a box
_NOUNS = {
    "+": "addition", "-": "subtraction", "*": "multiplication", "/": "division",
    "**": "power", "dot": "weighted sum", "neg": "negation",
}  # fmt: skip


def graph_picture(recording: Recording, folding: Folding, options: Options) -> Picture:
    return _GraphView(recording, folding, options).picture


class _GraphView:
    def __init__(self, recording: Recording, folding: Folding, options: Options) -> None:
        self.recording, self.boxes, self.options = recording, folding.boxes, options
        self.open = [node for node in recording.nodes if node not in self.boxes]
        self.members: dict[str, list[Value]] = {}
        for node, title in self.boxes.items():
            self.members.setdefault(title, []).append(node)
        # Names may repeat, and Graphviz reads a colon in one as a port.
        self.ids = {item: f"n{k}" for k, item in enumerate([*self.open, *self.members])}
        self.names = {recording.key(node): recording.name(node) for node in self.open}
        self.has_gradients = recording.has_gradients and not options.blank
        self.gradients = {x: recording.gradient(x) for x in self.open if self.has_gradients}
        if options.blank and isinstance(upstream := recording.gradient(recording.roots[0]), Given):
            self.gradients = {recording.roots[0]: upstream}
        # The root's gradient is 1 by definition, and would make all others pale.
        self.scale = Scale(g for x, g in self.gradients.items() if x is not recording.roots[0])
        self.columns = Counter(recording.depths[node] for node in self.open if node._op)
        # The samples of a batch share their parameters, and would tangle a neuron's frame.
        is_batch = any("[" in self.names[recording.key(x)] for x in self.open if x._op)
        self.units = {} if is_batch or self.boxes else recording.units
        self.kinds: set[str] = set()
        self.fault = None if options.blank else recording.fault
        self.faulty = self.fault.node if self.fault else None
        self.picture = style.canvas(options)
        self.drawn_edges = 0
        self.notes = [folding.note, "" if options.blank else recording.note]
        self._nodes()
        self._edges()
        # Edges beyond those of a tree have to cross, which takes room between the columns.
        crossing = min(max(self.drawn_edges - len(self.ids) - 1, 0), 7)
        gap = 0.2 + (0.1 if self.boxes else 0.05) * crossing
        self.picture.attr(rankdir=options.direction, nodesep="0.18", ranksep=f"{gap:.2f}")
        if self.units:
            self._align_neurons()
        self._caption()

    def _number(self, number: Number | None) -> str:
        return lettering.numeral(number, self.options.digits)

    def _value(self, node: Value) -> str:
        is_withheld = self.options.blank and not self.recording.is_given(node)
        return self._number(None if is_withheld else self.recording.value(node))

    def _nodes(self) -> None:
        groups: dict[str, list[Value]] = {}
        for node in self.open:
            unit = self.units.get(node)
            groups.setdefault(unit.name if unit else "", []).append(node)
        for name, nodes in groups.items():
            group = graphviz.Digraph(f"cluster_{name}" if name else None)
            if name:
                group.attr(label=f"<{soft(f'neuron {name}', 12)}>", labelloc="t")
                group.attr(style="rounded,filled", fillcolor=style.PANEL, margin="10")
                group.attr(color="white", penwidth="3")  # parts two frames that touch
            for node in nodes:
                group.node(self.ids[node], self._card(node), **self._marks(node))
            self.picture.subgraph(group)
        for title, nodes in self.members.items():
            rows = [Row(f"<b>{title}</b>"), *self._summary(nodes)]
            kind = "not finite" if self.faulty in set(nodes) else "folded"
            tags = (("node", self.recording.key(node)) for node in nodes)
            self.picture.node(self.ids[title], self._as(kind, rows), **self.picture.tag(*tags))
        self._order_neuron_boxes()

    def _order_neuron_boxes(self) -> None:
        units = {title: self.recording.units.get(nodes[0]) for title, nodes in self.members.items()}
        neurons = [(x.layer, title) for title, x in units.items() if x and title.endswith(x.name)]
        for (layer, above), (other, below) in pairwise(sorted(neurons, key=lambda x: x[0])):
            if layer == other:
                self.picture.edge(self.ids[above], self.ids[below], style="invis", minlen="0")

    def _marks(self, node: Value) -> dict[str, str]:
        """The plain name, for whoever searches the DOT, and the id for a page."""
        name = self.recording.name(node)
        found = self.picture.tag(("node", self.recording.key(node)))
        return found | ({"comment": name} if name.isidentifier() else {})

    def _as(self, kind: str, rows: Sequence[Row]) -> str:
        self.kinds.add(kind)
        return style.card(self.picture, rows, cellspacing="3", cellpadding="1", **KINDS[kind])

    def _card(self, node: Value) -> str:
        recording, key = self.recording, self.recording.key(node)
        name, value = symbol(recording.name(node)), self._value(node)
        if graph.operands(node):
            kind = "result" if node in recording.roots else "operation"
            rows = [Row(f"{name} = {self._formula(node)}"), Row(value, tags=[("value", key)])]
        else:
            kind = "parameter" if recording.is_parameter(node) else "input"
            rows = [Row(f"{name} = {value}", tags=[("value", key)])]
        if node in self.gradients:
            gradient = self.gradients[node]
            fill = "" if node is recording.roots[0] else self.scale.fill(gradient)
            rows.append(Row(f"grad {self._number(gradient)}", fill, [("gradient", key)], size=12))
        return self._as("not finite" if node is self.faulty else kind, rows)

    def _formula(self, node: Value) -> str:
        if node._op == "dot" or len(graph.operands(node)) > _MOST_SPELT:
            return text(_NOUNS.get(node._op, node._op) or "f")
        self.names |= {self.recording.key(x): self.recording.name(x) for x in graph.inputs(node)}
        return lettering.formula(
            self.recording.expression(node),
            lambda key: self.names.get(key, key if key.isidentifier() else f"({key})"),  # λ; (1/3)
        )

    def _summary(self, nodes: Sequence[Value]) -> Iterator[Row]:
        """What a box holds, and how large its numbers are."""
        key = self.recording.key
        leaves = [node for node in nodes if not graph.inputs(node)]
        operations = [node for node in nodes if graph.inputs(node)]
        if len(operations) <= 2:  # a neuron with one sample has room for its z and activation
            for node in operations:
                name = symbol(self.recording.name(node))
                yield Row(f"{name} = {self._value(node)}", tags=[("value", key(node))])
        else:
            kinds = Counter(node._op for node in operations)
            for name, count in kinds.most_common(_MOST_KINDS):
                noun = _NOUNS.get(name)
                yield Row(counted(count, noun) if noun else f"{count:,} {text(name)}")
            if len(kinds) > _MOST_KINDS:
                yield Row(soft(f"and {counted(len(kinds) - _MOST_KINDS, 'other kind')}"))
        if leaves:
            marked = self.recording.is_parameter(leaves[0])
            yield Row(counted(len(leaves), "parameter" if marked else "given value"))
        if leaves and self.has_gradients:
            gradients = map(self.recording.gradient, leaves)
            numbers: list[Number] = [x for x in gradients if size_of(x) is not None]
            if len(numbers) == len(leaves):
                ends = dict.fromkeys([self._number(min(numbers)), self._number(max(numbers))])
                tags = [("gradient", key(leaf)) for leaf in leaves]
                yield Row(f"grad {' to '.join(ends)}", "", tags, 12, style.SOFT)

    def _edges(self) -> None:
        bundles: Counter[tuple[Value | str, Value | str]] = Counter()
        for node in self.recording.nodes:
            bundled = graph.inputs(node)
            if node not in self.boxes:
                folded = tuple(x for x in bundled if x in self.boxes)
                bundled = folded if len(folded) > _MOST_OPERANDS else ()
                for source, slope in self.recording.slopes(node):
                    if not (bundled and source in self.boxes):
                        self._edge(source, node, slope)
                self._constants(node)
            target = self.boxes.get(node, node)
            bundles.update((self.boxes.get(source, source), target) for source in bundled)
        self._bundles({ends: count for ends, count in bundles.items() if ends[0] != ends[1]})

    def _bundles(self, bundles: Mapping[tuple[Value | str, Value | str], int]) -> None:
        """A few say how many edges they stand for. Of many, the caption says it once."""
        counts = sorted(count for count in bundles.values() if count > 1)
        if many := len(counts) > _MOST_BUNDLES:
            ends = dict.fromkeys([f"{counts[0]:,}", f"{counts[-1]:,}"])
            self.notes.append(f"A thick line stands for {' to '.join(ends)} edges.")
        for (start, end), count in bundles.items():
            label = f"<{soft(f' {count:,} edges ', 12)}>" if count > 1 and not many else None
            self.drawn_edges += 1
            width = "2" if count > 1 else "1"
            self.picture.edge(self.ids[start], self.ids[end], label, penwidth=width, minlen="2")

    def _edge(self, source: Value, node: Value, slope: Number) -> None:
        """It runs through its number, which beside it might be as near to another edge."""
        ends = self.recording.key(source), self.recording.key(node)
        start, end = self.ids[self.boxes.get(source, source)], self.ids[node]
        rows = [] if self.options.blank else [Row(self._number(slope), "", [("slope", *ends)], 12)]
        if source in self.boxes:  # the formula names it, and no card does
            rows.insert(0, Row(symbol(self.recording.name(source))))
        self.drawn_edges += 1
        unit, tag = self.units.get(node), ("edge", *ends)
        enters_neuron = unit and unit != self.units.get(source)
        weight = "1" if enters_neuron else "8" if source._op else "2"  # heavy is straight
        if not rows:
            self.picture.edge(start, end, weight=weight, minlen="2", **self.picture.tag(tag))
            return
        middle = f"e{self.drawn_edges}"
        label = style.card(self.picture, rows, cellpadding="1", **style.ON_EDGE)
        with self.picture.subgraph(name=f"cluster_{unit.name}" if unit else None) as group:
            group.node(middle, label, **self.picture.tag(tag))
        self.picture.edge(start, middle, weight=weight, arrowhead="none", **self.picture.tag(tag))
        self.picture.edge(middle, end, weight="8", **self.picture.tag(tag))

    def _constants(self, node: Value) -> None:
        shown = [self._number(x) for x in written_operands(node) if not isinstance(x, Value)]
        if len(shown) > _MOST_OPERANDS:
            shown = [counted(len(shown), "constant")]
        # Where there is room, a constant sits in the column of its operation.
        beside = len(shown) == self.columns[self.recording.depths[node]] == 1
        for k, markup in enumerate(shown):
            id = f"{self.ids[node]}c{k}"
            self.picture.node(id, self._as("constant", [Row(markup, size=12, colour=style.SOFT)]))
            self.picture.edge(
                id, self.ids[node], minlen="0" if beside and node not in self.units else "1"
            )

    def _align_neurons(self) -> None:
        """Unseen edges that keep the inputs in order, and a layer clear of the one before."""
        units, is_parameter, inputs = self.units, self.recording.is_parameter, []
        for node in self.open:
            if node in units and node._op in ("dot", "*"):
                weights = [x for x in graph.inputs(node) if is_parameter(x)]
                read = [x for x in graph.inputs(node) if not is_parameter(x)]
                inputs += [x for x in read if not x._op and units[node].layer == 1]
                for weight, source in zip(weights, read, strict=False):
                    if source._op and units.get(source) != units[node]:
                        ends = self.ids[source], self.ids[weight]
                        self.picture.edge(*ends, style="invis", minlen="2")
        for above, below in pairwise(dict.fromkeys(inputs)):
            self.picture.edge(self.ids[above], self.ids[below], style="invis", minlen="0")
        self.picture.attr(remincross="false")  # a second pass would shuffle the weights

    def _caption(self) -> None:
        samples, notes = [], self.notes
        if fault := self.fault:
            name = self.recording.name(fault.node)
            notes.insert(
                0, f"In the red frame, the {fault.kind} of {name} is the first that is not finite."
            )
        if self.options.legend:
            units, root = self.recording.units, self.recording.roots[0]
            words = {"result": "loss"} if units and root not in units else {}
            kinds = (kind for kind in KINDS if kind in self.kinds)
            samples = [style.Sample(words.get(kind, kind), KINDS[kind]) for kind in kinds]
            notes += ["On each edge: the local derivative."] * (not self.options.blank)
            if any(size_of(g) for x, g in self.gradients.items() if x is not root):
                samples += style.gradient_samples("grad")
                notes.append("The deeper the colour, the larger the gradient.")
            if any(gradient is None for gradient in self.gradients.values()):
                notes.append("A gradient marked ? is not yet computed: call backward().")
        title = self.recording.title if self.options.legend else ""
        style.caption(self.picture, samples, filter(None, notes), title)
