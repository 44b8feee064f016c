"""Numbers as people type them, and as they are printed."""

import re
import unicodedata
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_HALF_UP, Context, Decimal

from tinygrad221.errors import InputError

_SIGNS = str.maketrans("−–—‑‐×·⋅∙÷", "-----****/")
_NUMERAL = re.compile(
    r"""(?P<digits> [+-]? (?: \d+ [.,]? \d* | [.,] \d+ ) )
        (?: (?: e | [*x] 10 (?: \^ | \*\* ) ) [({]? (?P<exponent> [+-]? \d{1,3} ) [)}]? )?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
MAX_LENGTH = 400
OTHER_MARK = {".": ",", ",": "."}
_GROUPED_BY = {
    mark: re.compile(rf"[+−–—‑‐-]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other}]\d*)?")
    for mark, other in OTHER_MARK.items()
}


def _context(digits: int) -> Context:
    return Context(prec=digits, rounding=ROUND_HALF_UP, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])


_EXACT = _context(MAX_PREC)


def form_of(character: str) -> str:
    """How Unicode says that it is set: "super", "sub", "fraction", "font", … or else nothing."""
    return unicodedata.decomposition(character).rpartition(">")[0].removeprefix("<")


def plain_signs(text: str) -> str:
    """Typographic signs as ASCII: `−2×10⁻³` becomes `-2*10^-3`, and `2ˣ⁺¹` becomes `2^(x+1)`."""
    if raised := "".join(c for c in set(text) if form_of(c) == "super"):
        # In x²^3 the ² binds first, and in x^2^3 last. So that one is left, to be refused.
        exponent = rf"[{raised}](?:\s*[{raised}])*+(?!\s*(?:\^|\*\*))"
        text = re.sub(exponent, lambda run: f"^({unicodedata.normalize('NFKC', run[0])})", text)
    # A whole exponent needs no brackets, unless it would run into what follows.
    return re.sub(r"\^\(([+-]?\d+)\)(?![\w.]|,\d)", r"^\1", text.translate(_SIGNS))


def may_group(mark: str, text: str) -> bool:
    """Whether `mark` stands where it could group thousands, as the comma of 1,234.5 does."""
    return bool(_GROUPED_BY[mark].fullmatch(text.strip()))


def reads_two_ways(text: str, mark: str = ",") -> bool:
    """Whether `mark` could group thousands and could be decimal, as in 1,234."""
    return text.count(mark) == 1 and OTHER_MARK[mark] not in text and may_group(mark, text)


def parse_number(text: str, decimal: str | None = None) -> Decimal:
    """`.85`, `0,44`, `2.4e-3`, `−2.4×10^-3`. The result keeps the digits that were typed.

    Either mark is decimal. But once the `decimal` mark is known, the other may group thousands.
    """
    if decimal and may_group(OTHER_MARK[decimal], text):
        text = text.replace(OTHER_MARK[decimal], "")
    compact = re.sub(r"(?<!\d)\s+|\s+(?!\d)", "", plain_signs(text[: MAX_LENGTH + 1]))
    match = _NUMERAL.fullmatch(compact)
    if not match or len(text) > MAX_LENGTH:
        raise InputError(f"{text.strip()[:40]!r} is not a number.")
    return Decimal(f"{match['digits'].replace(',', '.')}e{match['exponent'] or 0}")


def to_decimal(number: float | Decimal) -> Decimal:
    """The decimal that a float prints as: 0.1, not its binary neighbour."""
    return number if isinstance(number, Decimal) else Decimal(repr(float(number)))


def rounded(number: Decimal, decimals: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    """To so many decimals. A tie goes away from zero, as taught in school."""
    if not number.is_finite() or number.adjusted() > MAX_LENGTH:  # it has no decimals to round
        return number
    return number.quantize(Decimal(1).scaleb(-decimals), rounding, _EXACT)


def show(number: float | Decimal, digits: int = 6) -> str:
    """To `digits` decimals, or as `1.23e-09` where decimals would hide or swamp the number."""
    number = to_decimal(number)
    if not number.is_finite():
        return str(float(number))
    if not number:
        return f"{0:.{digits}f}"
    if number.adjusted() >= 12 or not (fixed := rounded(number, digits)):
        kept = _context(max(digits, 2)).normalize(number)
        return f"{kept:e}"
    return f"{fixed:f}"


def is_typed(number: Decimal) -> bool:
    """Whether it is short enough to have been typed, unlike the result of `1+sin(pi/4)`."""
    return len(number.normalize(_EXACT).as_tuple().digits) <= 15


def show_given(number: Decimal, digits: int = 6) -> str:
    """A typed number with all its digits; any other like a result."""
    if not (number.is_finite() and is_typed(number)):
        return show(number, digits)
    return format(number.normalize(_EXACT), "f" if -9 < number.adjusted() < 12 else "e")
