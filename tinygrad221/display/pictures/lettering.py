"""Users' text, names, numbers and formulas, in the markup of Graphviz's HTML labels."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from tinygrad221.documents.scripts import script
from tinygrad221.maths import Number
from tinygrad221.text.numerals import rounded, show, show_given, to_decimal
from tinygrad221.textbook.formulas.decimals import CONTEXT
from tinygrad221.textbook.formulas.expressions import Constant, Expression, Power
from tinygrad221.textbook.formulas.printing import PLAIN, Printer
from tinygrad221.textbook.names import Name

LONGEST = 40  # characters of a label
HUGE = 1e300  # stands for all that is larger, so that a colour can be worked out
_ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303", "": ""}
_STYLE = replace(PLAIN, special={"sigmoid": "σ({})", "bipolar_sigmoid": "σ±({})"})
_TYPED_DECIMALS = 8
_SURE_DIGITS = 14  # of a float that has been through a few operations


class Given(Decimal):
    """A number that the reader typed. It keeps its decimals, within reason."""


def printable(words: object, longest: int = LONGEST) -> str:
    """On one line, cut to length, with a control character spelt out as in Python."""
    whole = words if isinstance(words, str) else str(words)
    if len(whole) <= longest and whole.isprintable():
        return whole  # and a `Name` keeps its parts
    kept = whole if len(whole) <= longest else whole[: longest - 1] + "…"
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in kept)


def text(words: object, longest: int = LONGEST) -> str:
    """Text that appears as it is. Graphviz would read `\\N` as a node's name."""
    doubled = printable(words, longest).replace("\\", "\\\\")
    return re.sub(r"""[&<>"'\[\]]""", lambda sign: f"&#{ord(sign[0])};", doubled)


def _small(place: str, markup: str) -> str:
    return f'<font point-size="10"><{place}>{markup}</{place}></font>' if markup else ""


def symbol(name: str) -> str:
    """`w_x1h1` with its subscript, `y_hat[2]` with its hat. Any other name is left as it is."""
    name = Name.read(printable(name))
    parts = None if name.of or name.prefix else script(name)
    if not parts:
        return text(name)
    letters = unicodedata.normalize("NFC", parts.letters + _ACCENTS[parts.accent])
    below, above = (text(",".join(x)) for x in (parts.below, parts.above))
    return letters + _small("sub", below) + _small("sup", above)


def digits_of(number: Number, digits: int) -> str:
    """To `digits` decimals, less the zeros that end an exact number. A formula stays a formula."""
    if type(number) is Fraction and max(abs(number.numerator), number.denominator) < 10**6:
        return str(number)
    if isinstance(number, Given) and number == rounded(number, _TYPED_DECIMALS):
        return show_given(number)
    if isinstance(number, int | Fraction):
        number = CONTEXT.divide(number.numerator, number.denominator)
    elif isinstance(number, float):
        # Rounding error must not decide a tie: 0.35 × 0.35 is 0.1225, not 0.12249999999999998.
        sure = Decimal(f"{number:.{_SURE_DIGITS}g}")
        number = sure if sure.adjusted() + digits < _SURE_DIGITS - 1 else to_decimal(number)
    elif not isinstance(number, Decimal):
        return printable(number)
    shown = show(number, digits)
    is_exact = number.is_finite() and Decimal(shown) == number
    return re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", shown) if is_exact else shown


def numeral(number: Number | None, digits: int) -> str:
    """None is a number not yet computed."""
    return "?" if number is None else text(digits_of(number, digits), 60).replace("-", "−")


def size_of(number: Number | None) -> float | None:
    """As a float, to choose a colour by. A formula has none."""
    if not isinstance(number, int | float | Fraction | Decimal) or number != number:
        return None
    return float(number) if -HUGE < number < HUGE else HUGE if number > 0 else -HUGE


def formula(expression: Expression, name_of: Callable[[str], str]) -> str:
    """The names go in last, so that nothing in one is taken for a sign."""
    places: dict[str, int] = {}
    written = Printer(_STYLE, lambda x: f"\0{places.setdefault(x, len(places))}\0")(expression)
    names = list(places)
    signed = re.sub(r"(?<!\w)-", "−", written)
    markup = "".join(
        symbol(name_of(names[int(piece)])) if k % 2 else text(piece, 2 * LONGEST)
        for k, piece in enumerate(signed.split("\0"))
    )
    if isinstance(expression, Power) and isinstance(expression.parts[1], Constant):
        base, _, exponent = markup.rpartition("^")
        return base + _small("sup", exponent.strip("()"))
    return markup


def length(markup: str) -> int:
    """How many characters it shows."""
    return len(re.sub(r"&#\d+;", "x", re.sub("<[^>]*>", "", markup)))
