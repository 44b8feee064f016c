"""Names, equations and users' text in LaTeX, for every view that sets mathematics."""

import re
import unicodedata
from collections.abc import Iterator

from tinygrad221.documents.blocks import Equation
from tinygrad221.textbook.formulas.printing import FLAT_LATEX, LATEX, PLAIN
from tinygrad221.textbook.names import Name

ROW_LENGTH = 68  # in characters of plain text: about what a printed page takes
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_GREEK_SMALL = {*_GREEK.split(), "upsilon", "phi", "chi", "psi", "omega"}
_GREEK_CAPITAL = {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"}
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
_IN_LATIN_FONTS = re.compile(r"[ -~¡-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-ž–—‘’“”„…€]")


def _math_character(character: str) -> str:
    if character in _MATH_SIGNS:
        return _MATH_SIGNS[character]
    if character.isascii():
        return character
    *kind, letter = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split() or [""]
    letter = letter.title() if "CAPITAL" in kind else letter.lower()
    if "GREEK" in kind and letter in _GREEK_SMALL | _GREEK_CAPITAL:
        return f"\\{letter} "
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


def _stem(name: str) -> str:
    if match := re.fullmatch(r"y_hat(\d*)", name):
        return rf"\hat{{y}}_{{{match[1]}}}" if match[1] else r"\hat{y}"
    match = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|([0-9]+))?", name)
    if not match:
        return rf"\mathrm{{{_math(name)}}}"
    letters, index = match[1], _math(match[2] or match[3] or "")
    if letters in _GREEK_SMALL | _GREEK_CAPITAL:
        head = f"\\{letters}"
    else:
        head = _math(letters) if len(letters) == 1 else rf"\mathit{{{_math(letters)}}}"
    index = re.sub(r"(?<=[xho])(\d+)", r"_{\1}", index)
    return f"{{{head}}}_{{{index}}}" if index else head


def symbol(name: str, stacked: bool = True) -> str:
    """`dL/dw_x1h1` as a partial derivative, `y_hat_new[2]` with its hat and superscripts."""
    parts = Name.read(name)
    above = [f"({parts.sample})"] * bool(parts.sample) + [r"\text{new}"] * parts.is_new
    above += [r"\text{last}"] * parts.prefix.startswith("last")
    stem = f"{{{_stem(parts.stem)}}}^{{{','.join(above)}}}" if above else _stem(parts.stem)
    if parts.of:
        top, bottom = rf"\partial {_stem(parts.of)}", rf"\partial {stem}"
        return rf"\frac{{{top}}}{{{bottom}}}" if stacked else f"{top}/{bottom}"
    return rf"\Delta {stem}" if parts.prefix else stem


def aligned_rows(equation: Equation) -> Iterator[str]:
    """Rows for an `aligned` environment, broken so that none runs off the page."""
    lengths = [_length(stage) for stage in equation.stages(PLAIN, str)[1:]]
    style = LATEX if max(lengths) <= ROW_LENGTH else FLAT_LATEX
    name, *stages = equation.stages(style, symbol)
    row, used = f"{name} &", 0
    for stage in stages:
        if used and used + _length(stage) > ROW_LENGTH:
            yield row
            row, used = "&", 0
        for index, term in enumerate([f"= {stage}"] if style is LATEX else terms(f"= {stage}")):
            if index and used + _length(term) > ROW_LENGTH:
                yield row
                row, used = r"&\quad ", 0
            row, used = f"{row}{term} ", used + _length(term) + 1
    yield row


def _length(formula: str) -> int:
    """Roughly how many characters wide it is when set."""
    bare = re.sub(
        r"\\left|\\right|\\operatorname|\\math\w+|\\text|\\frac|dL/|change|_new", "", formula
    )
    return len(re.sub(r"[{}_^]| (?![+-])", "", re.sub(r"\\[a-zA-Z]+", "x", bare)))


def terms(formula: str) -> Iterator[str]:
    """Pieces that start at an operator, and that leave no brace open."""
    term = ""
    for piece in re.split(
        r"(?= [+-] | \\cdot )" if " + " not in formula else r"(?= [+-] )", formula
    ):
        term += piece
        if term.count("{") == term.count("}"):
            yield term
            term = ""
