"""Worksheets and reports as one HTML file, which a browser prints a student to a page."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources

from tinygrad221.display.pages import markup
from tinygrad221.display.pages.of_solutions import written
from tinygrad221.documents import notation
from tinygrad221.documents.blocks import (
    Boxes,
    Equation,
    Equations,
    Figure,
    Page,
    Printed,
    Table,
)
from tinygrad221.textbook.formulas.printing import FLAT_LATEX


def section(blocks: Iterable[Printed]) -> str:
    """One student's part of a file. The first block is its `Page`."""
    page, *rest = blocks
    assert isinstance(page, Page)
    name = escape(page.name) or '<span class="line"></span>'
    code = f"<span>Sheet: <b>{escape(page.code)}</b></span>" * bool(page.code)
    head = f"<header><div><span>Name: {name}</span>{code}</div></header>"
    return f"<section>{head}<article>{''.join(_parts(rest))}</article></section>"


def paper(title: str, sections: Iterable[str]) -> str:
    style = resources.files(__package__).joinpath("paper.css").read_text("utf-8")
    head = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>\n{style}</style>"
    )
    return "\n".join([head, *sections, "</html>\n"])


def _parts(blocks: Sequence[Printed]) -> list[str]:
    """Equations stay with what leads up to them, so that two workings can stand side by side."""
    parts: list[str] = []
    for block in blocks:
        if isinstance(block, Equations):
            parts[-1] = f'<div class="working">{parts[-1]}{_html(block)}</div>'
        else:
            parts.append(_html(block))
    return parts


def _in_symbols(equation: Equation) -> str:
    terms = notation.terms(" = ".join(equation.stages(FLAT_LATEX, markup.symbol)))
    return f"<p>{'<wbr>'.join(markup.math('{}' + term, tall=True) for term in terms)}</p>"


def _html(block: Printed) -> str:
    match block:
        case Equations(rows):
            return "".join(
                _in_symbols(row) if isinstance(row, Equation) and not row.numeral else written(row)
                for row in rows
            )
        case Figure(description):
            size = f'style="width: {block.width:.0f}pt"'
            return f'<img alt="{description}" {size} src="{block.address}">' if block.scale else ""
        case Boxes(title, names):
            boxes = "".join(
                f"<label><small>{k}.</small>{markup.math(markup.symbol(name), tall=True)}"
                '<span class="box"></span></label>'
                for k, name in names.items()
            )
            grid = f'<div style="--across: {block.across}">{boxes}</div>'
            return f'<div class="boxes"><h4>{escape(title)}</h4>{grid}</div>'
        case Table():  # in pieces, since the stepping page cuts a long one short
            table, most = block.on_paper(), markup.MOST_ROWS
            pieces = (table.rows[k : k + most] for k in range(0, len(table.rows), most))
            return "".join(markup.block(Table(table.header, rows)) for rows in pieces)
        case Page():
            raise ValueError("A page starts a section, and cannot stand within one.")
    return markup.block(block)
