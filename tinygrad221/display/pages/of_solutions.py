"""A worked solution as a page: the same document as in every view, one line at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from tinygrad221.display.handouts import worked
from tinygrad221.display.handouts.numbers import Numbers
from tinygrad221.display.handouts.opening import opening
from tinygrad221.display.pages import markup
from tinygrad221.display.pages.assembly import Step, assemble
from tinygrad221.display.pages.chain_rule import LineTables
from tinygrad221.display.pages.quiz import Accepted, accepted, answer
from tinygrad221.display.pages.routes import Routes, page_graph, routes_of_lines
from tinygrad221.display.pictures.array_view import array_picture, has_arrays
from tinygrad221.display.pictures.figures import Figures, after_update, figures_of
from tinygrad221.display.pictures.lettering import digits_of
from tinygrad221.display.pictures.network_view import network_picture
from tinygrad221.display.pictures.recordings import ProblemRecording
from tinygrad221.display.pictures.rendering import Picture, Tag
from tinygrad221.display.pictures.style import Options
from tinygrad221.documents.blocks import (
    ArrayEquation,
    Block,
    Equation,
    Equations,
    Heading,
    Paragraph,
    Table,
)
from tinygrad221.errors import InputError
from tinygrad221.text.phrases import counted
from tinygrad221.textbook.formulas.printing import FLAT_LATEX, LATEX, PLAIN
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.witness import Line
from tinygrad221.workings.steps import Working

MOST_SAMPLES = 4  # each has a picture of its own
MOST_BOXES = 16  # that a quiz has for the elements of an array
MOST_LINES = 120  # of a section
LINES_A_LAYER = 8  # in a longer section


def solution_page(working: Working, digits: int, step: int) -> str:
    """One training step: forward, backward and through the update."""
    return assemble(*solution_steps(working, digits, step))


def solution_steps(
    working: Working, digits: int, step: int
) -> tuple[str, list[Step], list[Picture]]:
    """The title, steps and pictures of the page, which the workbench shows too."""
    page = _SolutionPage(working, digits, step)
    title, *blocks = worked.document(working, digits, step)
    assert isinstance(title, Heading)
    if step > 1:
        first = len(list(opening(working.problem, digits)))
        blocks[:first] = _later_opening(working, digits, step)
    steps = list(page.steps(blocks))
    return title.text, steps, page.pictures


def _later_opening(working: Working, digits: int, step: int) -> Iterator[Block]:
    """The problem as the step before left it, which is what the picture shows."""
    plan, numbers = working.plan, Numbers(working, step, digits)
    left = {str(name): numbers.values[name] for name in plan.updated}
    yield Paragraph(f"This is step {step:,}, which starts from what step {step - 1:,} left.")
    yield from opening(working.problem.with_values(left), digits)
    sample = plan.model.samples[0] if len(plan.model.samples) > 1 else ()
    if others := [name for name in (*sample, *plan.carried_over) if name not in left]:
        rows = [[numbers.symbol(name), numbers.numeral(name)] for name in others]
        yield Table([f"also in step {step:,}", "value"], rows)


class _SolutionPage:
    def __init__(self, working: Working, digits: int, step: int) -> None:
        self.plan = working.plan
        self.lines: dict[str, Line] = {line.name: line for line in self.plan.lines}
        self.figures = replace(figures_of(working, step), title="")
        self.options = Options(digits, legend=False, for_page=True)
        self.tables = LineTables(working, self.figures.values, digits)
        self.samples = self.plan.samples[:MOST_SAMPLES]
        self.pictures: list[Picture] = []
        self._routes: list[Routes] = []
        self._places: dict[tuple[int, bool], int] = {}
        self.showing = self._picture(self.samples[0], after=False)

    def _picture(self, sample: int, after: bool) -> int:
        """The place among `pictures` of a sample's, before or after the update."""
        if (sample, after) not in self._places:
            try:
                picture, routes = self._draw(
                    after_update(self.figures) if after else self.figures, sample
                )
            except InputError:  # a formula may be undefined at the new values
                if not after:
                    raise
                return self.showing
            if after and picture.tags:  # it has the same names, for numbers worked out afresh
                picture.tags = {
                    ("new" if kind == "value" else kind, *names): ids
                    for (kind, *names), ids in picture.tags.items()
                }
            self._places[sample, after] = len(self.pictures)
            self.pictures.append(picture)
            self._routes.append(routes)
        return self._places[sample, after]

    def _draw(self, figures: Figures, sample: int) -> tuple[Picture, Routes]:
        if layers := self.plan.model.layers:
            return network_picture(layers, figures, self.options, sample), Routes()
        if has_arrays(self.plan):
            return array_picture(self.plan, figures, self.options), Routes()
        recording = ProblemRecording(self.plan, figures)
        picture, drawn = page_graph(recording, self.options)
        return picture, routes_of_lines(recording, drawn)

    def steps(self, blocks: Sequence[Block]) -> Iterator[Step]:
        """Each equation is a step, and so is all that stands between two lists of them."""
        section = "The problem"
        between: list[str] = []
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            if isinstance(block, Equations):
                first, *others = self._rows(block.rows)
                yield from (replace(first, section=section), *others)
                section = ""
            elif isinstance(block, Heading) and isinstance(following, Equations):
                if between:
                    yield Step("".join(between), section, self.showing)
                section, between = block.text, []
            else:
                between.append(markup.block(block))
        if between:
            yield Step("".join(between), section, self.showing)

    def _rows(self, rows: Sequence[Equation | ArrayEquation]) -> Iterator[Step]:
        if len(scalars := [x for x in rows if isinstance(x, Equation)]) == len(rows):
            return self._section(scalars)
        return (self._step(x) if isinstance(x, Equation) else self._array_step(x) for x in rows)

    def _array_step(self, equation: ArrayEquation) -> Step:
        """All the elements at once."""
        lines = [self.lines[name] for name in equation.lines]
        self.showing = self._picture(self.samples[0], lines[-1].phase == "after")
        step = Step(written(equation), "", self.showing, [], [], equation.name)
        for line in lines:
            self._connect(step, line)
        own = set(step.reveals)
        step.needs = [tag for tag in step.needs if tag not in own]
        elements = [line.name for line in lines if line.role == lines[-1].role]
        if len(elements) <= MOST_BOXES:
            step.html += f'<div class="elements">{"".join(map(self._box, elements))}</div>'
        return step

    def _box(self, name: Name) -> str:
        """Where a quiz takes one element of an array."""
        number = markup.numeral(digits_of(self.figures.values[name], self.options.digits))
        symbol = markup.math(markup.symbol(self.plan.problem.shown(name)) + " = {}", tall=True)
        return f"<span>{symbol}{answer(markup.math(number), self._accepted(name))}</span>"

    def _accepted(self, name: Name) -> Accepted | None:
        old = self.figures.values[name.but(is_new=False)] if name.is_new else None
        return accepted(self.figures.values[name], self.options.digits, old)

    def _section(self, equations: Sequence[Equation]) -> Iterator[Step]:
        """A long section shows the first lines of each layer, for the first few samples."""
        lines = [self.lines[equation.name] for equation in equations]
        lines = [line for line in lines if line.name.sample in (0, *self.samples)]
        if len(lines) > MOST_LINES:
            lines = [*islice(_first_of_each_layer(lines, self.samples[0]), MOST_LINES), lines[-1]]
        kept = {line.name for line in lines}
        for is_kept, run in groupby(equations, lambda equation: equation.name in kept):
            if is_kept:
                yield from map(self._step, run)
            else:
                yield self._left_out([self.lines[equation.name] for equation in run])

    def _left_out(self, lines: Sequence[Line]) -> Step:
        words = f"{counted(len(lines), 'line')} of the same kind: see the text or Markdown view."
        reveals = [_result(line) for line in lines]
        return Step(f'<p class="note">Left out here: {words}</p>', "", self.showing, [], reveals)

    def _step(self, equation: Equation) -> Step:
        line = self.lines[equation.name]
        if line.name.sample or line.phase != "after" or self.samples == [0]:
            self.showing = self._picture(line.name.sample or self.samples[0], line.phase == "after")
        html = written(equation, self._accepted(line.name))
        if line.phase in ("backward", "gradient"):
            html += self.tables.table(line)
        step = Step(html, "", self.showing, [], [], line.name)
        self._connect(step, line)
        return step

    def _connect(self, step: Step, line: Line) -> None:
        """Says what the line lights in the picture, what it finds, and what it needs."""
        routes, (kind, name) = self._routes[self.showing], _result(line)
        step.reveals.append((kind, name))
        if line.phase == "update":
            step.lights.append(("node", line.about))
        elif line.about:
            routes.backward(step, line.about, self.tables.readers(line))
        else:
            routes.forward(step, self.lines[name].reads, name, kind)
        reads = line.formula_for(self.figures.values).names()
        needs = [_result(self.lines[x]) if x in self.lines else ("value", x) for x in reads]
        if line.phase == "after":  # whose picture has every value under "new"
            needs = [("new", name) for _, name in needs]
        step.needs += needs
        step.lights += [(kind, name), *needs]  # the cells of arrays


def written(equation: Equation | ArrayEquation, right: Accepted | None = None) -> str:
    if isinstance(equation, ArrayEquation):
        return markup.equation(equation.stages(LATEX, markup.symbol))
    equation = replace(equation, shares=())  # the table of the chain rule has them
    long = max(map(len, equation.stages(PLAIN, str))) > markup.ROW_LENGTH
    stages = equation.stages(FLAT_LATEX if long else LATEX, markup.symbol)
    if (count := len(equation.formula.names())) > markup.MOST_OPERANDS:
        stages[1:-1] = [markup.literal(f"a formula in {count:,} quantities")]
    return markup.equation(stages, right)


def _first_of_each_layer(lines: Sequence[Line], sample: int) -> Iterator[Line]:
    """An array counts as a layer."""
    seen: Counter[int | str] = Counter()
    for line in (line for line in lines if line.name.sample in (0, sample)):
        array = line.name.stem if line.name.element else ""
        layer = unit.layer if (unit := line.position.unit) else array
        seen[layer] += 1
        if seen[layer] <= LINES_A_LAYER or not layer:
            yield line


def _result(line: Line) -> Tag:
    """The number in the picture that a line works out."""
    if line.name.is_new:
        return "new", line.name.but(is_new=False)
    return (
        ("gradient", line.about) if line.phase in ("backward", "gradient") else ("value", line.name)
    )
