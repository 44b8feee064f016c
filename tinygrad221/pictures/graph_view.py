"""The computation graph: a card for each node, and the local derivative on each edge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import graphviz

from tinygrad221 import graph
from tinygrad221.engine import Value
from tinygrad221.formulas.expressions import Call
from tinygrad221.formulas.printing import Printer
from tinygrad221.maths import Number
from tinygrad221.pictures import lettering, style
from tinygrad221.pictures.folding import Folding
from tinygrad221.pictures.lettering import size_of, symbol, text
from tinygrad221.pictures.neurons import ACTIVATIONS, is_parameter
from tinygrad221.pictures.recordings import Recording, written_operands
from tinygrad221.pictures.rendering import Picture
from tinygrad221.pictures.style import KINDS, Options, Row, Scale, soft
from tinygrad221.views.setup import counted

_MOST_OPERANDS = 3  # spelt out in a card
_SIGNS = {"*": "×", "-": "−", "**": "power", "dot": "weighted sum", "log": "ln"}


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
        self.gradients = {x: recording.gradient(x) for x in self.open if recording.has_gradient(x)}
        # The root's gradient is 1 by definition, and would make all others pale.
        self.scale = Scale(
            g for node, g in self.gradients.items() if node is not recording.roots[0]
        )
        self.kinds: set[str] = set()
        self.picture = style.blank(options)
        self.picture.attr(rankdir=options.direction, nodesep="0.18", ranksep="0.2")
        self._nodes()
        self._edges()
        if recording.units and not self.boxes:
            self._align_neurons()
        self._caption(folding.note)

    def _number(self, number: Number | None) -> str:
        return lettering.numeral(number, self.options.digits)

    def _nodes(self) -> None:
        groups: dict[str, list[Value]] = {}
        for node in self.open:
            unit = self.recording.units.get(node)
            groups.setdefault(unit.name if unit else "", []).append(node)
        for name, nodes in groups.items():
            group = graphviz.Digraph(f"cluster_{name}" if name else None)
            if name:
                group.attr(label=f"<{soft(f'neuron {name}', 12)}>", labelloc="t", labeljust="l")
                group.attr(style="rounded,filled", color=style.PANEL, margin="10")
            for node in nodes:
                group.node(self.ids[node], self._card(node), **self._marks(node))
            self.picture.subgraph(group)
        for title, nodes in self.members.items():
            rows = [Row(f"<b>{title}</b>"), *map(Row, self._summary(nodes))]
            self.picture.node(self.ids[title], self._as("folded", rows))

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
        name, value = symbol(recording.name(node)), self._number(recording.value(node))
        if graph.operands(node):
            kind = "result" if node in set(recording.roots) else "operation"
            rows = [Row(f"{name} = {self._formula(node)}"), Row(value, tag=("value", key))]
        else:
            kind = "parameter" if is_parameter(node) else "input"
            rows = [Row(f"{name} = {value}")]
        if node in self.gradients:
            gradient = self.gradients[node]
            fill = "" if node is recording.roots[0] else self.scale.fill(gradient)
            markup = f'<font point-size="12">grad {self._number(gradient)}</font>'
            rows.append(Row(markup, fill, ("gradient", key)))
        return self._as(kind, rows)

    def _formula(self, node: Value) -> str:
        if node._op == "dot" or len(graph.operands(node)) > _MOST_OPERANDS:
            return text(_SIGNS.get(node._op, node._op) or "f")
        self.names |= {self.recording.key(x): self.recording.name(x) for x in graph.inputs(node)}
        return lettering.formula(self.recording.expression(node), self.names.__getitem__)

    def _summary(self, nodes: Sequence[Value]) -> Iterator[str]:
        """What a box holds, and how large its numbers are."""
        leaves = [node for node in nodes if not graph.inputs(node)]
        operations = Counter(node._op for node in nodes if graph.inputs(node))
        if leaves:
            yield counted(len(leaves), "parameter" if is_parameter(leaves[0]) else "value")
        for name, count in operations.most_common(4):
            yield f"{text(_SIGNS.get(name, name) or 'f')} {soft(counted(count, 'time'), 12)}"
        if len(operations) > 4:
            yield soft(f"and {counted(len(operations) - 4, 'other kind')}")
        if leaves and self.recording.has_gradient(leaves[0]):
            gradients = [self.recording.gradient(node) for node in leaves]
            if all(size_of(gradient) is not None for gradient in gradients):
                low, high = (self._number(end(gradients, key=size_of)) for end in (min, max))
                yield soft(f"grad {low} to {high}", 12)

    def _edges(self) -> None:
        bundles: Counter[tuple[str, str]] = Counter()
        for node in self.recording.nodes:
            target = self.ids[self.boxes.get(node, node)]
            if node in self.boxes:
                sources = graph.inputs(node)
            else:
                sources = tuple(x for x in graph.inputs(node) if x in self.boxes)
                self._edges_into(node, with_boxes=len(sources) <= _MOST_OPERANDS)
                sources = () if len(sources) <= _MOST_OPERANDS else sources
            for source in sources:
                bundles[self.ids[self.boxes.get(source, source)], target] += 1
        for (start, end), count in bundles.items():
            if start != end:
                label = f"<{soft(f' {count:,} edges ')}>" if count > 1 else None
                self.picture.edge(start, end, label, penwidth="2.5" if count > 1 else "1")

    def _edges_into(self, node: Value, with_boxes: bool) -> None:
        recording, target = self.recording, self.ids[node]
        for source, slope in recording.slopes(node):
            if source in self.boxes and not with_boxes:
                continue
            ends = recording.key(source), recording.key(node)
            row = Row(soft(self._number(slope), 12), tag=("slope", *ends))
            unit, other = recording.units.get(node), recording.units.get(source)
            self.picture.edge(
                self.ids[self.boxes.get(source, source)],
                target,
                style.card(self.picture, [row], border="0", cellpadding="1"),
                weight="1" if unit and unit != other else "8" if source._op else "2",
                **self.picture.tag(("edge", *ends)),
            )
        constants = [x for x in written_operands(node) if not isinstance(x, Value)]
        shown = [self._number(constant) for constant in constants]
        if len(shown) > _MOST_OPERANDS:
            shown = [counted(len(shown), "constant")]
        for k, markup in enumerate(shown):
            self.picture.node(f"{target}c{k}", self._as("constant", [Row(soft(markup, 12))]))
            # One constant sits beside its operation, where it takes no column of its own.
            beside = len(shown) == 1 and node not in recording.units
            self.picture.edge(f"{target}c{k}", target, minlen="0" if beside else "1")

    def _align_neurons(self) -> None:
        """Unseen edges that keep the inputs in order, and a weight beside the neuron it reads."""
        units, inputs = self.recording.units, []
        for node in self.open:
            if node in units and node._op in ("dot", "*"):
                weights = [x for x in graph.inputs(node) if is_parameter(x)]
                read = [x for x in graph.inputs(node) if not is_parameter(x)]
                inputs += [x for x in read if not x._op and units[node].layer == 1]
                for weight, source in zip(weights, read, strict=False):
                    if source in units and source._op in ACTIVATIONS:
                        z = graph.inputs(source)[0]
                        self.picture.edge(self.ids[z], self.ids[weight], style="invis")
        for above, below in pairwise(dict.fromkeys(inputs)):
            self.picture.edge(self.ids[above], self.ids[below], style="invis", minlen="0")
        self.picture.attr(remincross="false")  # a second pass would shuffle the weights

    def _caption(self, folded: str) -> None:
        samples, notes = [], [folded]
        if self.options.legend:
            is_loss = self.recording.units and len(self.recording.roots) == 1
            words = {"result": "loss"} if is_loss and self.recording.roots[0] not in self.recording.units else {}
            samples = [style.Sample(words.get(kind, kind), KINDS[kind]) for kind in KINDS if kind in self.kinds]
            notes.append("On each edge: the local derivative.")
            if any(size_of(gradient) for gradient in self.gradients.values()):
                samples += style.gradient_samples("grad")
                notes.append("The deeper the colour, the larger the gradient.")
            if any(gradient is None for gradient in self.gradients.values()):
                notes.append("A gradient marked ? is not yet computed: call backward().")
        title = self.recording.title if self.options.legend else ""
        style.caption(self.picture, samples, filter(None, notes), title)
