"""A formula on arrays: a card for each array, with a grid of its values and one of its gradients.

The graph of its single numbers would be a thicket: a 2×2 kernel on a 3×3 image has 36 edges.
"""

from collections.abc import Iterator, Mapping

from tinygrad221.display.pictures import lettering, style
from tinygrad221.display.pictures.figures import Figures
from tinygrad221.display.pictures.lettering import symbol
from tinygrad221.display.pictures.rendering import Picture
from tinygrad221.display.pictures.style import KINDS, Options, Row, Scale, abridged
from tinygrad221.maths import Number
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.witness import Plan

MOST_ARRAYS = 40
MOST_ROWS = 8  # and columns. Past that, the middle ones are left out


def has_arrays(plan: Plan) -> bool:
    """And few enough to draw. Of more, the graph of single numbers is folded."""
    written = plan.problem.written
    return isinstance(written, Program) and 0 < len(written.arrays) <= MOST_ARRAYS


def array_picture(plan: Plan, figures: Figures, options: Options) -> Picture:
    return _ArrayView(plan, figures, options).picture


class _ArrayView:
    def __init__(self, plan: Plan, figures: Figures, options: Options) -> None:
        program, self.parameters = plan.problem.written, set(plan.updated)
        assert isinstance(program, Program)
        self.program, self.figures, self.options = program, figures, options
        self.scale = Scale(figures.gradients.values())
        self.picture = style.canvas(options)
        self.picture.attr(rankdir=options.direction, nodesep="0.25", ranksep="0.35")
        self.ids = {name: f"n{k}" for k, name in enumerate(program.elements)}
        kinds = {self._node(name, elements) for name, elements in program.elements.items()}
        for name in program.lines:
            self._edges(name)
        samples, notes = [], []
        if options.legend:
            samples = [style.Sample(kind, KINDS[kind]) for kind in KINDS if kind in kinds]
            if figures.gradients:
                samples += style.gradient_samples("grad")
                notes.append("The deeper the colour, the larger the gradient.")
        style.caption(self.picture, samples, notes, figures.title if options.legend else "")

    def _shown(self, name: str) -> Name:
        """After the update an array is new if its elements are."""
        first = self.figures.shown(self.program.elements[Name.read(name)].items[0])
        return Name.read(self.figures.shown(name)).but(is_new=Name.read(first).is_new)

    def _node(self, name: Name, elements: Array[Name]) -> str:
        """Draws it, and says of which kind it is."""
        title, first = symbol(self._shown(name)), elements.items[0]
        if formula := self.program.lines.get(name):
            title += f" = {lettering.formula(formula, self._shown)}"
            kind = "result" if first in self.program.outputs else "operation"
        else:
            kind = "parameter" if first in self.parameters else "input"
        numbers = {"value": self.figures.values, "gradient": self.figures.gradients}
        numbers |= {"new": self.figures.updated} if self.options.for_page else {}
        grids = {
            "grad" if what == "gradient" else what: [*self._grid(what, x, elements)]
            for what, x in numbers.items()
            if first in x
        }
        label = style.grid_card(self.picture, title, grids, **KINDS[kind])
        tags = (("node", element) for element in elements.items)
        self.picture.node(self.ids[name], label, comment=name, **self.picture.tag(*tags))
        return kind

    def _grid(
        self, what: str, numbers: Mapping[str, Number | None], elements: Array[Name]
    ) -> Iterator[list[Row]]:
        def cell(row: int | None, column: int | None) -> Row:
            if row is None or column is None:
                return Row("⋮" if column is not None else "…", style.PAPER)
            name = elements.items[row * width + column]
            fill = self.scale.fill(numbers[name]) if what == "gradient" else ""
            numeral = lettering.numeral(numbers[name], self.options.digits)
            return Row(numeral, fill or style.PAPER, [(what, name)], 12)

        height, width = (*elements.shape, 1, 1)[:2]  # a vector is a column
        for row in abridged(height, MOST_ROWS):
            yield [cell(row, column) for column in abridged(width, MOST_ROWS)]

    def _edges(self, name: Name) -> None:
        program = self.program
        reads = [
            (x, y) for y in program.elements[name].items for x in program.assignments[y].names()
        ]
        for source in map(Name.read, program.lines[name].names()):
            elements = set(program.elements[source].items)
            tags = (("edge", *ends) for ends in reads if ends[0] in elements)
            self.picture.edge(self.ids[source], self.ids[name], **self.picture.tag(*tags))
