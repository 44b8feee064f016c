"""The network: neurons in columns, and each weight with its gradient on its edge.

Everything is placed here, and Graphviz only draws it. Its own layout would reorder the neurons.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, product, starmap
from typing import NamedTuple

from tinygrad221.conventions import Cell, numbered
from tinygrad221.display.pictures import lettering, style
from tinygrad221.display.pictures.figures import Figures
from tinygrad221.display.pictures.lettering import symbol
from tinygrad221.display.pictures.rendering import Picture, Tag
from tinygrad221.display.pictures.style import KINDS, Options, Row, Scale, abridged, soft
from tinygrad221.maths import Number
from tinygrad221.textbook.names import Name

MOST_ROWS, MOST_COLUMNS = 8, 6  # past these, the middle ones are left out
MOST_LABELS = 12  # between two columns
_LETTER, _LINE = 6.9, 18  # the width of a digit and the height of a line of text, in points


class Point(NamedTuple):
    along: float  # from the inputs toward the loss
    across: float


def network_picture(
    layers: Sequence[Sequence[Cell]], figures: Figures, options: Options, sample: int = 0
) -> Picture:
    """`sample` is one of a batch, from 1."""
    return _NetworkView(layers, figures, options, sample).picture


class _NetworkView:
    def __init__(
        self, layers: Sequence[Sequence[Cell]], figures: Figures, options: Options, sample: int
    ) -> None:
        self.layers, self.figures, self.options, self.sample = layers, figures, options, sample
        self.widths = [len(layers[0][0].weights), *map(len, layers)]
        self.rows = [abridged(width, MOST_ROWS) for width in self.widths]
        self.columns = abridged(len(self.widths), MOST_COLUMNS)
        self.links = [(a, b) for a, b in pairwise(self.columns) if a is not None and b is not None]
        self.labelled = all(self.widths[a] * self.widths[b] <= MOST_LABELS for a, b in self.links)
        self.cells = [
            layers[k - 1][row] for k in self.columns if k for row in self.rows[k] if row is not None
        ]
        names = [name for cell in self.cells for name in (*cell.weights, cell.offset or "")]
        self.parameters = [name for name in names if name]
        graded = [*self.parameters, *(self._own(cell.unit.z) for cell in self.cells)]
        self.has_gradients = any(figures.gradients.get(name) is not None for name in graded)
        self.scale = Scale(map(figures.gradients.get, graded))
        # Without labels or gradients, the lines are all that can show the weights.
        self.lines = figures.gradients if self.has_gradients or self.labelled else figures.values
        self.line_scale = Scale(map(self.lines.get, self.parameters))
        self._measure()
        self.picture = style.canvas(options)
        self.picture.attr(layout="nop2", outputorder="edgesfirst", splines="line")
        self._draw()
        self._caption()

    def _own(self, stem: str) -> Name:
        """The quantity of the sample on show."""
        return Name(stem, sample=self.sample)

    def _measure(self) -> None:
        """Room for the longest label and the fullest neuron, in points."""
        shown = self.parameters if self.labelled else []
        lengths = [
            len(self.figures.shown(name)) * 0.8 + len(self._value(name)) + 3 for name in shown
        ]
        lengths += [len(self._number(self.figures.gradients.get(name))) + 5 for name in shown]
        width: float = _LETTER * max(lengths, default=0) + 12
        height: float = (
            _LINE * max((len(self._parameter_rows(name)) for name in shown), default=0) + 8
        )
        rows = [self._neuron_rows(cell) for cell in self.cells]
        longest = max(lettering.length(row.markup) for neuron in rows for row in neuron)
        self.diameter = max(_LETTER * longest + 26, _LINE * max(map(len, rows)) + 34, 56)
        sideways = self.options.direction == "TB"
        self.label_along, self.label_across = (height, width) if sideways else (width, height)
        self.pitch = self.diameter + 14
        if self.labelled:
            fan = max(min(self.widths[a], self.widths[b]) for a, b in self.links) + 1
            self.pitch = max(fan * (self.label_across + 14), self.diameter + self.label_across + 44)
        self.alongs = [0.0, *accumulate(starmap(self._gap, pairwise(self.columns)))]

    def _gap(self, before: int | None, after: int | None) -> float:
        """From one column to the next: enough for the labels, and for no line to be steep."""
        if before is None or after is None:
            return self.diameter + 70
        rise = (len(self.rows[before]) + len(self.rows[after]) - 2) / 2 * self.pitch
        if not self.labelled:
            return self.diameter + max(130, rise / 3)
        room, share = max(self.diameter, self.label_along), self._share(after)
        left = room if before else _LETTER * max(map(self._input_length, self.rows[0])) + 26
        clear = [
            (left + self.label_along + 16) / share,
            (room + self.label_along + 16) / (1 - share),
        ]
        return max(max(clear) / 2, rise * (1.1 if self.options.direction == "LR" else 0.5))

    def _share(self, column: int) -> float:
        """How far along its edge a label sits.

        With n edges from each neuron, all of them are evenly spaced 1/(n + 1) of the way along.
        The same holds from the other end, so take the side that has fewer.
        """
        sources, targets = self.widths[column - 1 : column + 1]
        return 1 / (targets + 1) if targets <= sources else sources / (sources + 1)

    def _input(self, row: int) -> str:
        name = self._own(f"x{row + 1}")
        return self._equation(name) if name in self.figures.values else symbol(name)

    def _input_length(self, row: int | None) -> int:
        gradient = self._gradient_row(self._own(f"x{(row or 0) + 1}"))
        return max(map(lettering.length, [self._input(row or 0), *(x.markup for x in gradient)]))

    def _number(self, number: Number | None) -> str:
        return lettering.numeral(number, self.options.digits)

    def _value(self, name: str) -> str:
        return self._number(self.figures.values.get(name))

    def _equation(self, name: str) -> str:
        return f"{symbol(self.figures.shown(name))} = {self._value(name)}"

    def _gradient_row(self, name: str) -> Iterator[Row]:
        if name in self.figures.gradients:
            gradient = self.figures.gradients[name]
            fill = self.scale.fill(gradient)
            yield Row(f"grad {self._number(gradient)}", fill, [("gradient", name)], size=12)

    def _parameter_rows(self, name: str) -> list[Row]:
        rows = [Row(self._equation(name), tags=[("value", name)])]
        rows += self._gradient_row(name)
        if self.options.for_page and name in self.figures.updated:
            new = self._number(self.figures.updated[name])
            rows.append(Row(f"new {new}", tags=[("new", name)], size=12))
        return rows

    def _neuron_rows(self, cell: Cell) -> list[Row]:
        unit, figures = cell.unit, self.figures
        z, a = self._own(unit.z), self._own(unit.a)
        rows = [Row(f"<b>{unit.name}</b>")]

        def short(name: str, ours: str) -> str:
            """The neuron's name is above: no need to repeat it, unless the book has its own."""
            return symbol(ours if figures.shown(name).startswith(name) else figures.shown(name))

        if z in figures.values:
            letter = "y_hat" if unit.is_output else "a"
            rows.append(Row(f"{short(unit.z, 'z')} = {self._value(z)}", tags=[("value", z)]))
            rows.append(Row(f"{short(unit.a, letter)} = {self._value(a)}", tags=[("value", a)]))
        if (delta := figures.gradients.get(z)) is not None:
            markup = f"{short(unit.delta, 'delta')} = {self._number(delta)}"
            rows.append(Row(markup, self.scale.fill(delta), [("gradient", z)]))
        return rows

    def _point(self, column: int, row: int | None) -> Point:
        rows = self.rows[column]
        across = (rows.index(row) - (len(rows) - 1) / 2) * self.pitch
        return Point(self.alongs[self.columns.index(column)], across)

    def _place(self, id: str, at: Point, label: str, *tags: Tag, **look: str) -> None:
        x, y = (at.along, -at.across) if self.options.direction == "LR" else (at.across, -at.along)
        self.picture.node(id, label, pos=f"{x:.1f},{y:.1f}", **look, **self.picture.tag(*tags))

    def _card(self, kind: str, rows: Sequence[Row]) -> str:
        return style.card(self.picture, rows, cellspacing="2", cellpadding="1", **KINDS[kind])

    def _draw(self) -> None:
        reach = self.diameter / 2 + (self.label_across + 20) * self.labelled
        tops = (
            self._point(k, 0).across - (reach if k else 20) for k in self.columns if k is not None
        )
        top = min(tops) - (20 if self.options.direction == "LR" else 50)
        for along, column in zip(self.alongs, self.columns, strict=True):
            if column is None:
                left_out = len(self.widths) - len(self.columns) + 1
                rows = [Row(f"… {left_out:,} layers …", colour=style.SOFT)]
                label = style.card(self.picture, rows, border="0", bgcolor=style.PAPER)
                others = (k for k in range(len(self.widths)) if k not in self.columns)
                tags = (tag for k in others for tag in self._tags(k, range(self.widths[k])))
                self._place("layers", Point(along, 0), label, *tags)
                continue
            what = self.layers[column - 1][0].activation if column else "inputs"
            count = f"{self.widths[column]:,} " * (None in self.rows[column])
            self._place(
                f"c{column}", Point(along, top), f"<{soft(count + lettering.text(what), 13)}>"
            )
            for row in self.rows[column]:
                self._node(column, row)
        for before, after in self.links:
            for source, target in product(self.rows[before], self.rows[after]):
                if source is not None and target is not None:
                    self._weight(after, source, target)
        if self._own("L") in self.figures.values:
            self._loss()

    def _tags(self, column: int, rows: Iterable[int]) -> Iterator[Tag]:
        """For a page. A neuron is lit with each of its parameters, which may have no label."""
        for row in rows if self.options.for_page else ():
            if column == 0:
                yield "node", self._own(f"x{row + 1}")
                continue
            cell = self.layers[column - 1][row]
            yield from (("node", self._own(name)) for name in (cell.unit.z, cell.unit.a))
            yield from (("node", name) for name in (*cell.weights, cell.offset) if name)

    def _node(self, column: int, row: int | None) -> None:
        id, at = f"c{column}r{row}", self._point(column, row)
        if row is None:
            left_out = self.widths[column] - len(self.rows[column]) + 1
            rows = [Row("⋮" if self.options.direction == "LR" else "…"), Row(f"{left_out:,} more")]
            label = style.card(self.picture, rows, border="0", bgcolor=style.PAPER)
            others = (k for k in range(self.widths[column]) if k not in self.rows[column])
            self._place(id, at, label, *self._tags(column, others))
        elif column == 0:
            rows = [Row(self._input(row)), *self._gradient_row(self._own(f"x{row + 1}"))]
            padding = "8" if len(rows) == 1 else "3"
            label = style.card(self.picture, rows, cellpadding=padding, **KINDS["input"])
            self._place(id, at, label, *self._tags(column, [row]))
        else:
            cell = self.layers[column - 1][row]
            self._place(
                id,
                at,
                style.card(self.picture, self._neuron_rows(cell), border="0", cellpadding="1"),
                *self._tags(column, [row]),
                **{"shape": "circle", "fixedsize": "true", "width": f"{self.diameter / 72:.2f}"},
                **{"style": "filled", "fillcolor": style.PAPER, "color": style.INK},
            )
            if cell.offset and self.labelled:
                above = at.across - (self.diameter + self.label_across) / 2 - 20
                self._parameter(f"{id}b", Point(at.along, above), cell.offset)
                self._line(f"{id}b", id, cell.offset, cell)

    def _parameter(self, id: str, at: Point, name: str) -> None:
        label = self._card("parameter", self._parameter_rows(name))
        self._place(id, at, label, ("node", name), comment=name)

    def _line(self, start: str, end: str, name: str, cell: Cell, *sources: str) -> None:
        tags: list[Tag] = [("edge", source, self._own(cell.unit.z)) for source in (name, *sources)]
        number = self.lines.get(name)
        look = {} if number is None else self.line_scale.stroke(number)
        if self.labelled:  # the label has the sign
            look["style"] = "solid"
        else:
            look["arrowhead"] = "none"
            tags.append(("node", name))
        self.picture.edge(start, end, **look, **self.picture.tag(*tags, ("gradient", name)))

    def _weight(self, column: int, source: int, target: int) -> None:
        cell = self.layers[column - 1][target]
        start, end, name = f"c{column - 1}r{source}", f"c{column}r{target}", cell.weights[source]
        before = [self.layers[column - 2][source].unit.z] if column > 1 else []  # from δ to δ
        self._line(start, end, name, cell, *map(self._own, [cell.sources[source], *before]))
        if self.labelled:
            share = self._share(column)
            ends = zip(self._point(column - 1, source), self._point(column, target), strict=True)
            self._parameter(start + end, Point(*(a + (b - a) * share for a, b in ends)), name)

    def _loss(self) -> None:
        last, loss = len(self.layers), self._own("L")
        targets = [self._own(name) for name in numbered("y", self.widths[-1])]
        names = [
            x
            for x in dict.fromkeys([loss] * bool(self.sample) + ["penalty", "L"])
            if x in self.figures.values
        ]
        rows = [Row("<b>loss</b>"), *(Row(self._equation(x), tags=[("value", x)]) for x in names)]
        width = _LETTER * max(lettering.length(row.markup) for row in rows)
        aside = (
            max(width, 90) / 2 + 38 if self.options.direction == "LR" else self.diameter / 2 + 24
        )
        aside += max(len(self.rows[last]) - 2, 0) * self.pitch / 4  # or the lines would be steep
        at = Point(self._point(last, 0).along + self.diameter / 2 + aside, 0)
        label = style.card(self.picture, rows, cellspacing="4", **KINDS["result"])
        self._place("loss", at, label, *(("node", name) for name in names))
        for row in self.rows[last]:
            if row is not None:
                tag = "edge", self._own(self.layers[-1][row].unit.a), loss
                self.picture.edge(f"c{last}r{row}", "loss", **self.picture.tag(tag))
        if targets[0] in self.figures.values:
            kept = [targets[row] for row in self.rows[last] if row is not None]
            rows = [Row(self._equation(name)) for name in kept]
            label = style.card(self.picture, rows, cellpadding="6", **KINDS["input"])
            aside = 64 + 12 * len(names) + 14 * len(kept) if self.options.direction == "LR" else 160
            self._place(
                "targets", at._replace(across=aside), label, *(("node", name) for name in kept)
            )
            tags = (("edge", name, loss) for name in kept)
            self.picture.edge("targets", "loss", **self.picture.tag(*tags))

    def _notes(self) -> Iterator[str]:
        if self.sample:
            yield f"Neurons show sample {self.sample}. A weight's gradient is for the batch."
        if not self.labelled:
            what = "gradient" if self.has_gradients else "value"
            yield "There are too many weights to label, and biases are not drawn."
            yield f"Each line shows a weight's {what}: thicker if larger, dashed if negative."
        elif self.has_gradients and self.options.legend:
            yield "The deeper the colour and the thicker the line, the larger the gradient."
        elif self.figures.gradients and not self.has_gradients:
            yield "A gradient marked ? is not yet computed: call backward()."

    def _caption(self) -> None:
        legend = self.options.legend
        samples = []
        if legend and (self.has_gradients or not self.labelled):
            samples = style.gradient_samples("grad" if self.has_gradients else "weight")
        style.caption(self.picture, samples, self._notes(), self.figures.title if legend else "")
