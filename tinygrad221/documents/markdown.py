"""Markdown with mathematics, as Jupyter and GitHub show it."""

import re
from collections.abc import Iterable, Sequence

from tinygrad221.documents import notation
from tinygrad221.documents.blocks import (
    Boxes,
    Bullets,
    Equations,
    Figure,
    Heading,
    Numeral,
    Page,
    Paragraph,
    Printed,
    Symbol,
    Table,
    Words,
    pieces,
)
from tinygrad221.textbook.formulas.printing import latex_number

_ROWS_PER_BLOCK = 12  # renderers limit the size of one formula


def render(blocks: Iterable[Printed]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Printed) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_words(text)}"
        case Paragraph(words):
            return _words(words)
        case Bullets(items):
            return "\n".join(f"- {_words(item)}" for item in items)
        case Equations(rows):
            starts = range(0, len(rows), _ROWS_PER_BLOCK)
            return "\n\n".join(_aligned(Equations(rows[k : k + _ROWS_PER_BLOCK])) for k in starts)
        case Table(header, table_rows):
            rule = "|".join("--:" if block.is_numeric(k) else ":--" for k in range(len(header)))
            return "\n".join([_row(header), f"|{rule}|", *map(_row, table_rows)])
        case Figure(description):
            return f"![{description}]({block.address})" if block.scale else ""
        case Page(name, code):
            return _words(f"Name: {name or '_' * 40} Sheet: {code}")
        case Boxes(title, names):
            boxes = (f"{k}. {_words([name, ' = ', '_' * 12])}" for k, name in names.items())
            return "\n".join([f"{_words(title)}:", "", *boxes])


def _aligned(block: Equations) -> str:
    rows = " \\\\\n".join(row.strip() for x in block.rows for row in notation.aligned_rows(x))
    return f"$$\n\\begin{{aligned}}\n{rows}\n\\end{{aligned}}\n$$"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_words, cells))} |"


def _words(words: Words) -> str:
    return "".join(map(_piece, pieces(words)))


def _piece(piece: str) -> str:
    if isinstance(piece, Symbol):
        return f"${notation.symbol(piece, stacked=False)}$"
    if isinstance(piece, Numeral):
        return f"${latex_number(piece)}$"
    # Entities, since a backslash before a bracket would open a formula in some renderers.
    escaped = re.sub(r"[&<>\[\]\\]", lambda sign: f"&#{ord(sign[0])};", piece)
    return re.sub(r"(?<!&)#|[`*_|~$]", r"\\\g<0>", escaped)
