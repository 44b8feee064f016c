"""Any `Value` as a page: a step for each operation, then one for each gradient."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tinygrad221.derivatives import sweeps
from tinygrad221.display.pages import markup
from tinygrad221.display.pages.assembly import Step, assemble
from tinygrad221.display.pages.chain_rule import MOST_USES, Use, table
from tinygrad221.display.pages.quiz import accepted
from tinygrad221.display.pages.routes import Routes, page_graph
from tinygrad221.display.pictures.lettering import digits_of
from tinygrad221.display.pictures.recordings import Recording
from tinygrad221.display.pictures.style import Options
from tinygrad221.engine import Value
from tinygrad221.maths import Number
from tinygrad221.recording import graph
from tinygrad221.textbook.formulas.expressions import Call
from tinygrad221.textbook.formulas.printing import FLAT_LATEX, LATEX, Printer

_MOST_TERMS = 8  # of a sum that is written out above its table


class _FreshRecording(Recording):
    """With the gradients of a pass of its own, whether or not `backward` has run."""

    def gradient(self, node: Value) -> Number:
        return self.true_gradients[node]


def value_page(root: Value, digits: int) -> str:
    """No `.grad` is changed."""
    recording = _FreshRecording([root])
    picture, drawn = page_graph(recording, Options(digits, legend=False, for_page=True))
    page = _ValuePage(recording, drawn, digits)
    steps = [page.opening()]
    for section, found in [("Forward pass", page.forward()), ("Backward pass", page.backward())]:
        steps += (replace(step, section="" if k else section) for k, step in enumerate(found))
    return assemble(f"Backpropagation from {recording.name(root)}", steps, [picture])


class _ValuePage:
    def __init__(self, recording: _FreshRecording, drawn: Sequence[Value], digits: int) -> None:
        self.recording, self.drawn, self.digits = recording, drawn, digits
        self.root, self.routes = recording.roots[0], Routes()
        self.reached = sweeps.reached(self.root)

    def _symbol(self, node: Value) -> str:
        return markup.symbol(self.recording.name(node))

    def _numeral(self, number: Number) -> str:
        return markup.numeral(digits_of(number, self.digits))

    def _factor(self, number: Number) -> str:
        return f"({latex})" if (latex := self._numeral(number)).startswith("-") else latex

    def _gradient_name(self, node: Value) -> str:
        return markup.derivative(self._symbol(self.root), self._symbol(node))

    def opening(self) -> Step:
        leaves = [node for node in self.drawn if not graph.operands(node)]
        givens = (markup.math(f"{self._symbol(x)} = {self._numeral(x.data)}") for x in leaves)
        html = f"<p>Given: {', '.join(givens)}.</p>" if leaves else ""
        html += f"<p>Results are shown to {self.digits} decimals, but carried unrounded.</p>"
        if folded := len(self.recording.nodes) - len(self.drawn):
            html += f"<p>The {folded:,} nodes in the grey boxes have no steps here.</p>"
        return Step(html, "The problem")

    def forward(self) -> Iterator[Step]:
        key = self.recording.key
        for node in (node for node in self.drawn if graph.operands(node)):
            step = Step(self._equation(node), reveals=[("value", key(node))])
            step.needs = [("value", key(source)) for source in graph.inputs(node)]
            self.routes.forward(step, map(key, graph.inputs(node)), key(node))
            yield step

    def _equation(self, node: Value) -> str:
        count, result = len(graph.operands(node)), self._numeral(node.data)
        right = accepted(node.data, self.digits)
        if count > markup.MOST_OPERANDS:
            formula = markup.literal(f"{node._op} of {count:,} operands")
            return markup.equation([self._symbol(node), formula, result], right)
        sources = {self.recording.key(source): source for source in graph.inputs(node)}
        expression, long = self.recording.expression(node), count > 2
        style = replace(FLAT_LATEX if long else LATEX, number=markup.numeral)
        if isinstance(expression, Call) and expression.function not in style.special:
            expression = replace(expression, function=markup.literal(expression.function))
            style = replace(style, function="{}({})")
        symbols = {key: self._symbol(source) for key, source in sources.items()}
        numbers = {key: digits_of(source.data, self.digits) for key, source in sources.items()}
        in_symbols = Printer(style, lambda key: symbols.get(key) or markup.numeral(key))
        in_numbers = Printer(style, lambda key: numbers.get(key, key), numbers=True)
        stages = [self._symbol(node), in_symbols(expression), in_numbers(expression), result]
        return markup.equation(stages, right)

    def backward(self) -> Iterator[Step]:
        key, uses = self.recording.key, self._uses()
        for node in reversed(self.drawn):
            gradient = self.recording.gradient(node)
            paths = [self._path(node, *use) for use in uses[node][:MOST_USES]]
            stages = [
                " + ".join(rf"{path.upstream_name} \cdot {path.local_name}" for path in paths),
                " + ".join(
                    rf"{self._factor(x.upstream)} \cdot {self._factor(x.local)}" for x in paths
                ),
            ] * (0 < len(uses[node]) <= _MOST_TERMS)
            stages = [self._gradient_name(node), *stages, self._numeral(gradient)]
            html = markup.equation(stages, accepted(gradient, self.digits))
            step = Step(html + table(paths, len(uses[node]), gradient, self.digits))
            step.reveals.append(("gradient", key(node)))
            for reader, _ in uses[node][:MOST_USES]:
                step.needs += (("value", key(x)) for x in (reader, *graph.inputs(reader)))
                step.needs.append(("gradient", key(reader)))
            self.routes.backward(step, key(node), (key(reader) for reader, _ in uses[node]))
            yield step

    def _uses(self) -> dict[Value, list[tuple[Value, Number]]]:
        """For each node on show: those that read it, each with its slope toward that node."""
        uses: dict[Value, list[tuple[Value, Number]]] = {node: [] for node in self.drawn}
        for reader in self.recording.nodes:
            if any(source in uses for source in graph.inputs(reader)):
                for source, slope in self.recording.slopes(reader):
                    uses.get(source, []).append((reader, slope))
        return uses

    def _path(self, node: Value, reader: Value, slope: Number) -> Use:
        upstream = self.recording.gradient(reader)
        is_open = reader in self.reached and node in dict(sweeps.open_edges(reader))
        return Use(
            self._gradient_name(reader),
            upstream,
            markup.local_derivative(self._symbol(reader), self._symbol(node)),
            slope,
            slope * upstream if is_open else 0,  # as `backward` does
        )
