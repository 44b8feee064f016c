"""How things look. Shape and shade say what a node is; colour is kept for gradients."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import NamedTuple, TypeAlias

from tinygrad221.display.pictures.lettering import HUGE, printable, size_of, text
from tinygrad221.display.pictures.rendering import Picture, Tag
from tinygrad221.maths import Number

FONT = "Arial,sans-serif"  # on Linux this finds Liberation Sans, whose letters are as wide
INK, SOFT, LINE, FAINT, PAPER = "#1c2430", "#566170", "#8993a1", "#c9cfd8", "#ffffff"
PANEL = "#f4f6f9"
POSITIVE, NEGATIVE = "#e66a00", "#1778c9"  # orange and blue stay apart under colour blindness
ALARM = "#b3122e"
LEGEND_WIDTH = 100  # characters

KINDS = {
    "input": {"style": "rounded", "bgcolor": "#dfe4ea", "color": "#dfe4ea"},
    "parameter": {"bgcolor": "#fffbe8", "color": INK},
    "constant": {"style": "dashed", "bgcolor": PAPER, "color": LINE},
    "operation": {"style": "rounded", "bgcolor": PAPER, "color": SOFT},
    "result": {"style": "rounded", "bgcolor": PAPER, "color": INK, "border": "3"},
    "folded": {"bgcolor": PANEL, "color": FAINT, "border": "4"},
    "not finite": {"style": "rounded", "bgcolor": "#fff0f0", "color": ALARM, "border": "4"},
}
ON_EDGE = {"style": "rounded", "bgcolor": PAPER, "color": FAINT}


@dataclass(frozen=True)
class Options:
    """What the reader asked for."""

    digits: int = 4
    direction: str = "LR"
    legend: bool = True
    blank: bool = False  # the question's figure: what is given, and no result
    for_page: bool = False


class Row(NamedTuple):
    """One line of a card."""

    markup: str
    fill: str = ""
    tags: Sequence[Tag] = ()
    size: int = 13
    colour: str = INK


Grid: TypeAlias = Sequence[Sequence[Row]]


class Scale:
    """A hue for the sign of a number, and a depth for its size beside the largest."""

    def __init__(self, numbers: Iterable[Number | None]) -> None:
        sizes = (abs(size_of(number) or 0) for number in numbers)
        self.largest = max((size for size in sizes if size < HUGE), default=0) or 1

    def strength(self, number: Number | None) -> float:
        """From 0 to 1. The root spreads out the small gradients, which are most of them."""
        return float(min(abs(size_of(number) or 0) / self.largest, 1) ** 0.5)

    def colour(self, number: Number | None, least: float, most: float) -> str:
        if not (size := size_of(number)):
            return ""
        share = least + (most - least) * self.strength(number)
        hue = bytes.fromhex((POSITIVE if size > 0 else NEGATIVE)[1:])
        return "#" + bytes(round(255 + (channel - 255) * share) for channel in hue).hex()

    def fill(self, number: Number | None) -> str:
        """Pale enough to read black on."""
        return self.colour(number, 0.1, 0.6)

    def stroke(self, number: Number | None) -> dict[str, str]:
        """For a line, which has no room for a minus sign: negative is dashed."""
        return {
            "color": self.colour(number, 0.4, 1) or FAINT,
            "penwidth": f"{0.8 + 2.2 * self.strength(number):.2f}",
            "style": "dashed" if (size_of(number) or 0) < 0 else "solid",
        }


def canvas(options: Options) -> Picture:
    """On its own white ground, so that a dark theme cannot swallow the ink."""
    font = {"fontname": FONT, "fontcolor": INK, "fontsize": "13"}
    pad = "0.06" if options.for_page else "0.2"
    picture = Picture(
        graph_attr={**font, "bgcolor": PAPER, "pad": pad, "margin": "0"},
        node_attr={**font, "shape": "plain"},
        edge_attr={**font, "fontsize": "12", "color": LINE, "arrowsize": "0.65"},
    )
    picture.tags = {} if options.for_page else None
    return picture


def soft(markup: str, size: int = 11) -> str:
    return f'<font color="{SOFT}" point-size="{size}">{markup}</font>'


def _element(name: str, content: str, **attributes: str) -> str:
    written = "".join(f' {key}="{value}"' for key, value in attributes.items() if value)
    return f"<{name}{written}>{content}</{name}>"


def _table(rows: Iterable[str], **attributes: str) -> str:
    spacing = {"cellborder": "0", "cellspacing": "0", "cellpadding": "2"}
    return _element("table", "".join(f"<tr>{row}</tr>" for row in rows), **spacing | attributes)


def _cell(picture: Picture, row: Row, **look: str) -> str:
    found = picture.tag(*row.tags)
    link = {"href": "#"} if found else {}  # Graphviz keeps the id of a cell only with a link
    # Spaces give room at the sides alone, where cellpadding would add height too.
    line = f'<font point-size="{row.size}" color="{row.colour}">&#160;{row.markup}&#160;</font>'
    return _element("td", line, bgcolor=row.fill, **look, **found, **link)


def card(picture: Picture, rows: Sequence[Row], **look: str) -> str:
    """A label of one column."""
    cells = (_cell(picture, row, style="rounded" if row.fill else "") for row in rows)
    return f"<{_table(cells, **look)}>"


def grid_card(picture: Picture, title: str, grids: Mapping[str, Grid], **look: str) -> str:
    """A label with a title, and grids under their headings: columns abreast, matrices stacked."""
    parts = []
    for heading, grid in grids.items():
        cells = ("".join(_cell(picture, x, border="1", color=FAINT) for x in row) for row in grid)
        grid_cell = f"<td>{_table(cells, border='0')}</td>"
        parts.append(
            [f"<td>{soft(f'&#160;{heading}&#160;', 12)}</td>"] * (len(grids) > 1) + [grid_cell]
        )
    if all(len(grid[0]) == 1 for grid in grids.values()):
        body = _table(map("".join, zip(*parts, strict=True)), border="0", cellpadding="1")
    else:
        body = _table(map("".join, parts), border="0")
    rows = (_cell(picture, Row(title)), f"<td>{body}</td>")
    return f"<{_table(rows, cellspacing='3', cellpadding='1', **look)}>"


def abridged(count: int, most: int) -> list[int | None]:
    """The positions to draw. None stands for those left out."""
    return [*range(count)] if count <= most else [*range(most - 3), None, count - 1]


class Sample(NamedTuple):
    """An entry of the legend, which looks like what it explains."""

    words: str
    look: dict[str, str]


def gradient_samples(what: str) -> list[Sample]:
    return [
        Sample(
            f"{what} {sign} 0", {"bgcolor": Scale([1]).fill(x), "border": "0", "style": "rounded"}
        )
        for sign, x in (("<", -0.3), (">", 0.3))
    ]


def caption(picture: Picture, samples: Sequence[Sample], notes: Iterable[str], title: str) -> None:
    """Under the picture: its title, a row of samples, and the notes."""
    lines = wrap(printable(title, 200), LEGEND_WIDTH - 20)
    rows = [f"<b>{text(line, LEGEND_WIDTH)}</b>" for line in lines]
    if samples:
        entries = "".join(
            _element(
                "td",
                f'<font point-size="12">{text(words)}</font>',
                **{"border": "1", "width": "78"} | look,
            )
            for words, look in samples
        )
        size = {"fixedsize": "true", "width": str(86 * len(samples) + 8), "height": "42"}
        rows.append(_table([entries], border="0", cellspacing="8", **size))
    rows += [soft(text(line, LEGEND_WIDTH), 12) for line in wrap(" ".join(notes), LEGEND_WIDTH)]
    if rows:
        cells = ['<td height="20"></td>', *(f"<td>{row}</td>" for row in rows)]
        picture.attr(label=f"<{_table(cells, border='0')}>", labelloc="b")
