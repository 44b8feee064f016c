"""Names, equations and users' text in LaTeX, for every view that sets mathematics."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from tinygrad221.documents.blocks import ArrayEquation, Equation
from tinygrad221.documents.scripts import GREEK, script, with_places
from tinygrad221.textbook.formulas.printing import FLAT_LATEX, LATEX, PLAIN
from tinygrad221.textbook.names import Name

ROW_LENGTH = 68  # in characters of plain text: about what a printed page takes
_SMALL_ROW_LENGTH = 84  # where there are matrices, which are set small
_GREEK_WORDS = {letter: word for word, letter in GREEK.items()}
_MATH_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_"},
    **{"\\": r"\backslash ", "{": r"\lbrace ", "}": r"\rbrace ", "|": r"\vert ", " ": r"\ "},
    **{"^": r"\wedge ", "~": r"\sim ", "<": "{ < }", ">": "{ > }", "*": r"\ast ", "`": "{}'"},
    **{"'": "{}'", '"': "{}''", "[": r"\lbrack ", "]": r"\rbrack ", "−": "-", "×": r"\times "},
    **{"ŷ": r"\hat{y}", "→": r"\to ", "∂": r"\partial ", "≈": r"\approx ", "√": r"\surd "},
    **{"≤": r"\leq ", "≥": r"\geq ", "∞": r"\infty ", "∑": r"\Sigma "},
}
_TEXT_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"[": "{[}", "]": "{]}", "-": "-{}", "`": r"\textasciigrave{}", "*": "{*}"},
    **{"<": "<{}", ">": ">{}", ",": ",{}"},  # two of these would join into a quotation mark
}
_MATRIX = re.compile(r"\\begin\{bmatrix\} (.*?) \\end\{bmatrix\}")
_IN_LATIN_FONTS = re.compile(r"[ -~¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-ž–—‘’“”„…€]")


def _math_character(character: str) -> str:
    if character in _MATH_SIGNS:
        return _MATH_SIGNS[character]
    if character.isascii():
        return character
    if character in _GREEK_WORDS:
        return f"\\{_GREEK_WORDS[character]} "
    kind = unicodedata.name(character, "")
    if (simpler := unicodedata.normalize("NFKC", character)) != character:
        place = "_" if "SUBSCRIPT" in kind else "^" if "SUPERSCRIPT" in kind else ""
        return f"{{}}{place}{{{_math(simpler)}}}"
    known = _IN_LATIN_FONTS.match(character)
    return rf"\text{{{character if known else f'(U+{ord(character):04X})'}}}"


def _math(text: str) -> str:
    return "".join(map(_math_character, text))


def text(words: str) -> str:
    """Users' text as pdflatex prints it. A character that its fonts lack shows its code."""
    return "".join(
        _TEXT_SIGNS.get(c, c) if _IN_LATIN_FONTS.match(c) else f"${_math_character(c)}$"
        for c in unicodedata.normalize("NFC", words)
    )


def _word(letters: str) -> str:
    return _math(letters) if len(letters) == 1 else rf"\mathit{{{_math(letters)}}}"


def _index(text: str) -> str:
    """The x1h2 of a weight has subscripts of its own."""
    if text in ("new", "last"):
        return rf"\mathrm{{{text}}}"
    return re.sub(r"(?<=[xho])(\d+)", r"_{\1}", _math(GREEK.get(text.lstrip("\\"), text)))


def _scripted(head: str, below: Sequence[str], above: Sequence[str]) -> str:
    scripts = {"_": below, "^": above}
    return head + "".join(f"{sign}{{{','.join(x)}}}" for sign, x in scripts.items() if x)


def _quantity(name: Name, later: Sequence[str] = ()) -> str:
    if parts := script(name):
        head, below, above = _word(parts.letters).strip(), parts.below, parts.above
        head = rf"\{parts.accent}{{{head}}}" if parts.accent else head
    else:
        head, (below, above) = rf"\mathrm{{{_math(name.stem)}}}", with_places(name, [], [])
    return _scripted(head, [*map(_index, below)], [*map(_index, [*above, *later])])


def symbol(name: str, stacked: bool = True) -> str:
    """`dL/dw_x1h1` as a partial derivative, `y_hat_new[2]` with its hat and superscripts."""
    parts = Name.read(name)
    last, kept = ["last"] * parts.prefix.startswith("last_"), parts.prefix.removeprefix("last_")
    if parts.of:
        top, bottom = (rf"\partial {_quantity(x)}" for x in (Name.read(parts.of), parts))
        latex = rf"\frac{{{top}}}{{{bottom}}}" if stacked else f"{top}/{bottom}"
    elif parts.is_moment:
        latex = _scripted(_quantity(Name(kept)), [_quantity(parts)], [*map(_index, last)])
    else:
        latex = r"\Delta " * bool(kept) + _quantity(parts, last)
    # In Markdown, a _ between two signs would begin emphasis. One before a space cannot.
    return re.sub(r"(?<![A-Za-z0-9\\])_", "_ ", latex)


def aligned_rows(equation: Equation | ArrayEquation) -> Iterator[str]:
    """Rows for an `aligned` environment, broken so that none runs off the page."""
    room = ROW_LENGTH if isinstance(equation, Equation) else _SMALL_ROW_LENGTH
    is_flat = isinstance(equation, Equation) and any(
        _length(stage) > room for stage in equation.stages(PLAIN, str)[1:]
    )
    name, *stages = equation.stages(FLAT_LATEX if is_flat else LATEX, symbol)
    if isinstance(equation, ArrayEquation):  # matrices in one bracket cannot break across rows
        stages[:-1] = [
            x for x in stages[:-1] if max(map(_length, terms(x))) <= room or not _MATRIX.search(x)
        ]
    row, used = f"{name} &", 0
    for stage in stages:
        if used and used + _length(stage) > room:
            yield row
            row, used = "&", 0
        is_long = is_flat or _length(stage) > room
        for index, term in enumerate(terms(f"= {stage}") if is_long else [f"= {stage}"]):
            if index and used + _length(term) > room:
                yield row
                row, used = r"&\quad ", 0
            row, used = f"{row}{term} ", used + _length(term) + 1
    yield row


def _length(formula: str) -> int:
    """Roughly how many characters wide it is when set."""
    formula = _MATRIX.sub(lambda matrix: "0" * _width(matrix[1]), formula)
    bare = re.sub(r"\\left|\\right|\\math\w+|\\text|\\frac|\\[, ]|dL/|change|_new", "", formula)
    return len(re.sub(r"[{}_^]| (?![+-])", "", re.sub(r"\\[a-zA-Z]+", "x", bare)))


def _width(matrix: str) -> int:
    columns = zip(*(row.split(" & ") for row in matrix.split(r" \\ ")), strict=True)
    return 1 + sum(max(map(_length, column)) + 1 for column in columns)


def terms(formula: str) -> Iterator[str]:
    """Pieces that start at an operator, and that leave no brace or tall bracket open."""
    term, is_sum = "", " + " in formula and not _MATRIX.search(formula)
    for piece in re.split(r"(?= [+-] )" if is_sum else r"(?= [+-] | \\(?:cdot|odot|,) )", formula):
        term += piece
        if term.count("{") == term.count("}") and term.count(r"\left") == term.count(r"\right"):
            yield term
            term = ""
