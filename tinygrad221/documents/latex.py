"""A LaTeX document that pdflatex compiles with its standard packages."""

from collections.abc import Iterable, Sequence

from tinygrad221.documents import notation
from tinygrad221.documents.blocks import (
    Block,
    Bullets,
    Equations,
    Heading,
    Numeral,
    Paragraph,
    Symbol,
    Table,
    Words,
    pieces,
)
from tinygrad221.textbook.formulas.printing import latex_number

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern, amsmath, booktabs, longtable, parskip}
\usepackage[margin=2.2cm]{geometry}
\setcounter{LTchunksize}{200}
\allowdisplaybreaks
\sloppy
\begin{document}
"""
_ROWS_PER_BLOCK = 100  # TeX holds a whole alignment in its fixed memory


def render(blocks: Iterable[Block]) -> str:
    return _PREAMBLE + "\n\n".join(map(_block, blocks)) + "\n\\end{document}\n"


def _environment(name: str, lines: Iterable[str], options: str = "") -> str:
    return "\n".join([rf"\begin{{{name}}}{options}", *lines, rf"\end{{{name}}}"])


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return rf"\{'sub' * (level - 1)}section*{{{notation.text(text)}}}"
        case Paragraph(words):
            return _words(words)
        case Bullets(items):
            return _environment("itemize", (rf"\item {_words(item)}" for item in items))
        case Equations(equations):
            rows = [row for equation in equations for row in notation.aligned_rows(equation)]
            groups = (rows[k : k + _ROWS_PER_BLOCK] for k in range(0, len(rows), _ROWS_PER_BLOCK))
            return "\n".join(
                _environment("flalign*", [" && \\\\\n".join(g) + " &&"]) for g in groups
            )
        case Table(header, table_rows):
            columns = "".join("r" if block.is_numeric(k) else "l" for k in range(len(header)))
            # A repeating header would line up only after a second run of pdflatex.
            lines = [r"\toprule", _row(header), r"\midrule", *map(_row, table_rows)]
            return _environment("longtable", [*lines, r"\bottomrule"], f"[l]{{{columns}}}")


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(_words, cells)) + r" \\"


def _words(words: Words) -> str:
    return "".join(map(_piece, pieces(words)))


def _piece(piece: str) -> str:
    if isinstance(piece, Symbol):
        return f"${notation.symbol(piece, stacked=False)}$"
    return f"${latex_number(piece)}$" if isinstance(piece, Numeral) else notation.text(piece)
