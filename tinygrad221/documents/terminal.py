"""Plain text for a terminal of 80 columns."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from tinygrad221.documents import matrices
from tinygrad221.documents.blocks import (
    Boxes,
    Bullets,
    Equation,
    Equations,
    Heading,
    Page,
    Paragraph,
    Printed,
    Table,
    Words,
    pieces,
)
from tinygrad221.textbook.formulas.printing import PLAIN

WIDTH = 80


def render(blocks: Iterable[Printed]) -> str:
    texts = ("\n".join(_lines(block)).rstrip("\n") for block in blocks)
    return "\n\n".join(filter(None, texts)) + "\n"


def _lines(block: Printed) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield from _wrapped(text)
            yield "=-."[level - 1] * min(len(text), WIDTH)
        case Paragraph(words):
            yield from _wrapped(words)
        case Bullets(items):
            for item in items:
                yield from _wrapped(item, "  - ", "    ")
        case Equations(rows):
            margin = min(max(len(row.shown(row.name)) for row in rows), 20)
            for row in rows:
                yield from (
                    _equation(row, margin)
                    if isinstance(row, Equation)
                    else matrices.rows(row, margin, WIDTH)
                )
        case Table():
            yield from _table(block)
        case Page(name, code):
            yield from _wrapped(f"Name: {name or '_' * 40}    Sheet: {code}")
        case Boxes(title, names):
            yield f"{title}:"
            margin = max(map(len, names.values()))
            yield from (f"{k:>5}. {name:<{margin}} = {'_' * 12}" for k, name in names.items())


def _wrapped(words: Words, first: str = "", later: str = "") -> list[str]:
    text = "".join(pieces(words))
    return textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )


def _equation(equation: Equation, margin: int) -> Iterator[str]:
    """On one row if it fits. Otherwise each stage that does not fit starts a row."""
    name, *stages = equation.stages(PLAIN, str)
    row, indent = f"  {name:<{margin}}", " " * (margin + 2)
    short = len(row) + sum(len(stage) + 3 for stage in stages) <= WIDTH
    for position, stage in enumerate(stages):
        if not short and position and (position == 1 or len(row) + len(stage) + 3 > WIDTH):
            yield row
            row = indent
        for index, term in enumerate(_breakable(f"= {stage}", WIDTH - len(indent) - 3)):
            if index and len(row) + len(term) + 1 > WIDTH:
                yield row
                row = indent + "  "
            row += " " + term
    yield row


def _breakable(text: str, room: int) -> Iterator[str]:
    """A formula in pieces that fit a row, cut at the loosest operators that will do."""
    for term in _outside_brackets(text, r"[+-]"):
        for factor in [term] if len(term) <= room else _outside_brackets(term, r"[×/]"):
            yield from [factor] if len(factor) <= room else re.split(r" (?=[+-] )", factor)


def _outside_brackets(text: str, operators: str) -> Iterator[str]:
    held, depth = [], 0
    for piece in re.split(rf" (?={operators} )", text):
        held.append(piece)
        depth += piece.count("(") - piece.count(")")
        if depth <= 0:
            yield " ".join(held)
            held = []
    if held:
        yield " ".join(held)


def _table(table: Table) -> Iterator[str]:
    """Columns that do not fit continue below, beside the first column again."""
    rows = [table.header, *table.rows]
    widths = [max(len(row[column]) for row in rows) for column in range(len(table.header))]
    align = [">" if table.is_numeric(column) else "<" for column in range(len(widths))]
    groups = [[0]]
    for column in range(1, len(widths)):
        if len(groups[-1]) > 1 and sum(widths[k] + 2 for k in [*groups[-1], column]) > WIDTH:
            groups.append([0])
        groups[-1].append(column)
    for group in groups:
        if group is not groups[0]:
            yield ""
        for row in [table.header, ["-" * width for width in widths], *table.rows]:
            yield "".join(f"  {row[k]:{align[k]}{widths[k]}}" for k in group).rstrip()
