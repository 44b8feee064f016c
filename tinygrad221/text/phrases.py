"""Counts, lists and users' words, as a sentence says them."""

import re
from collections.abc import Sequence


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def first_few(names: Sequence[str], most: int) -> list[str]:
    """`a, b and 3 more`, in pieces, so that a name can still be set as a symbol."""
    pieces = [piece for name in names[:most] for piece in (", ", name)]
    return [*pieces[1:], f" and {len(names) - most} more" * (len(names) > most)]


def printable(text: str) -> str:
    """With a space for each colour code or control character, which a terminal would obey."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"\x1b\[[\d;]*m|[\0-\x08\x0b-\x1f\x7f-\x9f]", " ", text)
