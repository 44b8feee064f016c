"""Where problems come from: TOML files, and the built-in examples."""

import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.text.files import PathLike, read_text

MAX_BYTES = 2_000_000
_EXAMPLES = Path(__file__).with_name("examples")
_TYPING_SLIPS = {  # what people type, and TOML refuses
    r"=\s*-?\d+,\d": "Write decimals with a point: 0.5.",
    r"(?<![\d\w])\.\d|\d\.(?!\d)": "Write a digit on each side of the point: 0.5.",
    r"[−–—]": "Use the plain minus sign, -.",
    r"[“”‘’]": 'Use straight quotes, ".',
    r"\d\s*/\s*\d": 'Put a fraction in quotes: "1/4".',
    r"\d\s*;|\d\s+-?\d": "Separate numbers with commas.",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in small letters.",
    r"=\s*[^\W\d]": 'Put words in quotes: "sigmoid".',
    r"^[^=\[]*$": "Expected key = value. Start a comment with #.",
}


def example_names() -> list[str]:
    return sorted(path.stem for path in _EXAMPLES.glob("*.toml"))


def example_text(name: str) -> str:
    if name.lower() not in example_names():
        hint = did_you_mean(name, example_names())
        raise InputError(f"There is no file or built-in example {name!r}.{hint}")
    return (_EXAMPLES / f"{name.lower()}.toml").read_text("utf-8")


def read_keys(source: PathLike) -> dict[str, Any]:
    """The keys of a file or, where there is none of that name, of a built-in example."""
    is_name = re.fullmatch(r"[\w-]{1,100}", str(source)) and not Path(source).is_file()
    text = example_text(str(source)) if is_name else read_text(source, MAX_BYTES)
    return parse_keys(text, source)


def parse_keys(text: str, source: PathLike) -> dict[str, Any]:
    """`source` is only what messages call the text."""
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text)  # as it is copied from a page of Markdown
    if re.search(r"(?:\.[\w\"' -]+){100}\s*[=\]]", text):  # tomllib is quadratic in a key's depth
        raise InputError(f"{source} nests its keys too deeply.")
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}{_advice(text, error)}") from None
    except RecursionError:
        raise InputError(f"{source} nests its brackets too deeply.") from None
    except (ValueError, ArithmeticError):
        raise InputError(f"{source} holds a number that is far too long.") from None


def _advice(text: str, error: Exception) -> str:
    place = re.search(r"at line (\d+)", str(error))
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip()[:200]
    hints = (hint for slip, hint in _TYPING_SLIPS.items() if re.search(slip, line))
    return f"\n  {line!r}\n{next(hints, '')}".rstrip()
