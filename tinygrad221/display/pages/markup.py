"""The blocks of a document, equations and the chain rule, as HTML with MathML."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from html import escape

from tinygrad221.display.pages.quiz import Accepted, answer
from tinygrad221.documents import notation
from tinygrad221.documents.blocks import (
    Bullets,
    Heading,
    Numeral,
    Paragraph,
    Symbol,
    Table,
    Words,
    pieces,
)
from tinygrad221.documents.scripts import script
from tinygrad221.textbook.formulas.printing import latex_number
from tinygrad221.textbook.names import Name

MOST_ROWS = 40  # of a table
MOST_OPERANDS = 65  # spelt out in a formula: 32 weights, their inputs and a bias
ROW_LENGTH = 44  # characters. A longer formula is set without fractions, which cannot wrap
# Browsers leave gaps around brackets that stretch, so only a fraction or a matrix gets those.
_AROUND_NO_FRACTION = re.compile(r"\\left([(\[])((?:(?!\\frac|\\left|\\begin).)*?)\\right([)\]])")
_LONGEST_TERM = 28  # characters
_PAIRS = [("{", "}"), (r"\left", r"\right"), (r"\begin", r"\end")]
_BEFORE_TERM, _BEFORE_FACTOR = r"(?= [+-] )", r"(?= \\cdot | \\odot | \\geq? | > )|(?<=,)(?= )"

try:
    from math_core import LatexToMathML

    _to_mathml: Callable[[str], str] = partial(
        LatexToMathML().convert_with_local_state, displaystyle=False
    )
except ImportError:  # no wheel, as in a browser. This one is pure Python, but spaces less well
    from latex2mathml.converter import convert as _to_mathml


def literal(text: str) -> str:
    """LaTeX for any text. It crosses in hexadecimal, so that no character needs escaping."""
    return rf"\text{{hex{text.encode().hex()}}}"


@lru_cache(4096)  # most symbols come up again and again, and converting is most of a page's time
def math(latex: str, tall: bool = False) -> str:
    mathml = _to_mathml(rf"\displaystyle {latex}" if tall else latex)
    return re.sub(
        r"(?<=<mtext>)hex([0-9a-f]*)", lambda x: escape(bytes.fromhex(x[1]).decode()), mathml
    )


def symbol(name: str, stacked: bool = True) -> str:
    """As the other views set it, or letter for letter where LaTeX would alter it."""
    parts = Name.read(name)
    is_plain = re.fullmatch(r"[\w/\[\],]+", name) or script(parts)
    if is_plain and "(U+" not in (latex := notation.symbol(name, stacked)):
        return latex
    if parts.of:
        return derivative(symbol(parts.of), symbol(parts.but(of="")))
    return literal(name)


def derivative(of: str, toward: str) -> str:
    return rf"\frac{{\partial {of}}}{{\partial {toward}}}"


def local_derivative(of: str, toward: str) -> str:
    """Along one path. The gradient, with the same names, is the sum over all paths."""
    return rf"\left.{derivative(of, toward)}\right|_{{\text{{local}}}}"


def numeral(text: str) -> str:
    """A formula or a fraction that stands for a number comes in brackets."""
    is_decimal = re.fullmatch(r"-?([\d.]+(e[+-]?\d+)?|inf|nan)", text)
    return latex_number(text) if is_decimal or text[0] == "[" else rf"\left({literal(text)}\right)"


def equation(stages: Sequence[str], right: Accepted | None = None) -> str:
    """name = stage = … = result, in pieces that wrap to the width of the screen."""
    name, *middle, result = stages
    spans = []
    for stage in middle:
        while _AROUND_NO_FRACTION.search(stage):
            stage = _AROUND_NO_FRACTION.sub(r"\1\2\3", stage)
        terms = "<wbr>".join(map(_term, _parts(f"= {stage}", _BEFORE_TERM)))
        spans.append(f'<span class="stage">{terms}</span>')
    spans.append(f'<span class="result">{math("{}={}")}{answer(math(result), right)}</span>')
    return f'<div class="equation">{math(name, tall=True)}<div>{" ".join(spans)}</div></div>'


def _term(latex: str) -> str:
    """One too long for a phone's screen may break between its factors."""
    whole = math("{}" + latex, tall=True)
    if len(re.sub("<[^>]*>", "", whole)) <= _LONGEST_TERM:
        return whole
    return "<wbr>".join(math("{}" + x + "{}", tall=True) for x in _parts(latex, _BEFORE_FACTOR))


def _parts(latex: str, breaks: str) -> list[str]:
    """Cut at `breaks`, but not within a group, tall brackets, or the (1 - a) of a slope."""
    parts = [""]
    for piece in re.split(breaks, latex):
        last = parts[-1]
        is_open = any(last.count(start) > last.count(end) for start, end in _PAIRS)
        if is_open or not last or last.endswith("(1"):
            parts[-1] += piece
        else:
            parts.append(piece)
    return parts


def block(block: Heading | Paragraph | Bullets | Table) -> str:
    match block:
        case Heading(text):
            return f"<h3>{escape(text)}</h3>"
        case Paragraph(words):
            return f"<p>{_words(words)}</p>"
        case Bullets(items):
            return f"<ul>{''.join(f'<li>{_words(item)}</li>' for item in items)}</ul>"
        case Table(header, rows):
            sides = ["right" if block.is_numeric(k) else "left" for k in range(len(header))]
            columns = list(zip(header, sides, strict=True))
            lines = [_row("th", header, columns)]
            lines += (_row("td", row, columns) for row in rows[:MOST_ROWS])
            more = len(rows) - MOST_ROWS
            note = f'<p class="note">and {more:,} more rows</p>' if more > 0 else ""
            return f'<div class="table"><table>{"".join(lines)}</table></div>{note}'


def _row(tag: str, cells: Sequence[str], columns: Sequence[tuple[str, str]]) -> str:
    """Each cell knows its heading, to show beside it where the table is too wide for the screen."""
    written = (
        f'<{tag} class="{side}" data-heading="{escape(heading)}">{_words(cell)}</{tag}>'
        for cell, (heading, side) in zip(cells, columns, strict=True)
    )
    return f"<tr>{''.join(written)}</tr>"


def _words(words: Words) -> str:
    return "".join(map(_piece, pieces(words)))


def _piece(piece: str) -> str:
    if isinstance(piece, Symbol):
        return math(symbol(piece, stacked=False))
    return math(numeral(piece)) if isinstance(piece, Numeral) else escape(piece)
