"""A LaTeX document that pdflatex compiles with its standard packages."""

from collections.abc import Iterable, Sequence

from tinygrad221.documents import notation, tikz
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

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern, amsmath, booktabs, longtable, parskip}
\usepackage[margin=2.2cm]{geometry}
\setcounter{LTchunksize}{200}
\allowdisplaybreaks
\sloppy
"""
_FOR_PAGES = r"""\usepackage{fancyhdr}
\geometry{top=2.2cm, bottom=1.5cm, headheight=16pt, headsep=10pt}
\pagestyle{fancy}
\fancyhf{}
\renewcommand{\headrulewidth}{0pt}
\AtBeginDocument{\setlength{\abovedisplayskip}{-12pt}\setlength{\belowdisplayskip}{0pt}}
\setlength{\LTpre}{2pt}
\setlength{\LTpost}{2pt}
\setlength{\tabcolsep}{4pt}
\newcommand{\answer}[3]{\makebox[#1\linewidth]{\hfill{\scriptsize #2.}~$\displaystyle #3$~%
  \framebox[2cm]{\rule[-4pt]{0pt}{14pt}}}\hspace{0pt}\ignorespaces}
"""
_TIGHT = r"\setlength{\arraycolsep}{3pt}\vspace{-\baselineskip}"  # around matrices
_ROWS_PER_BLOCK = 100  # TeX holds a whole alignment in its fixed memory


def render(blocks: Iterable[Printed]) -> str:
    printed = [(type(block), text) for block in blocks if (text := _block(block))]
    kinds = {kind for kind, _ in printed}
    preamble = _PREAMBLE + "\\geometry{margin=1.8cm}\n" * any(_TIGHT in text for _, text in printed)
    preamble += "\\usepackage{tikz}\n" * (Figure in kinds) + _FOR_PAGES * (Page in kinds)
    return preamble + _environment("document", ["\n\n".join(text for _, text in printed)]) + "\n"


def _environment(name: str, lines: Iterable[str], options: str = "") -> str:
    return "\n".join([rf"\begin{{{name}}}{options}", *lines, rf"\end{{{name}}}"])


def _block(block: Printed) -> str:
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
            text = "\n".join(
                _environment("flalign*", [" && \\\\\n".join(g) + " &&"]) for g in groups
            )
            return _environment("small", [_TIGHT, text]) if "bmatrix" in text else text
        case Table():
            table = block.on_paper()
            columns = "".join("r" if table.is_numeric(k) else "l" for k in range(len(table.header)))
            # A repeating header would line up only after a second run of pdflatex.
            lines = [r"\toprule", _row(table.header), r"\midrule", *map(_row, table.rows)]
            return _environment("longtable", [*lines, r"\bottomrule"], f"[l]{{{columns}}}")
        case Figure(_, svg):
            return rf"\centerline{{{tikz.picture(svg(), block.scale)}}}" if block.scale else ""
        case Page(name, code):
            line = notation.text(name) or r"\rule[-2pt]{8cm}{0.4pt}"
            return rf"\clearpage\lhead{{Name: {line}}}\rhead{{Sheet: \textbf{{{_words(code)}}}}}"
        case Boxes(title, names):
            share = 0.249 if block.across == 4 else 0.499
            boxes = (
                rf"\answer{{{share}}}{{{k}}}{{{notation.symbol(name)}}}"
                for k, name in names.items()
            )
            start = rf"{{\raggedright\lineskip=3pt\textbf{{{_words(title)}}}\\*"
            return "\n".join([start, *boxes, r"\par}"])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(_words, cells)) + r" \\"


def _words(words: Words) -> str:
    return "".join(map(_piece, pieces(words)))


def _piece(piece: str) -> str:
    if isinstance(piece, Symbol):
        return f"${notation.symbol(piece, stacked=False)}$"
    return f"${latex_number(piece)}$" if isinstance(piece, Numeral) else notation.text(piece)
