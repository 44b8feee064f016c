"""What in a table is not data: its header if it has one, totals and notes, and row numbers."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from tinygrad221.compiler.memory import Floats
from tinygrad221.text.tables import CsvFile, is_summary
from tinygrad221.training.cells import is_gap, is_number, mostly_numbers, plain

_FOOT = 10  # the last rows, where totals and notes stand
_SURE = 10  # in fewer rows, numbers may count up or add up by chance
_ID = re.compile(
    r"(?i:(.*[ _.-])?id|index|idx|#|n[°º]|unnamed:.*|row"
    r"|(row|serial|sr|sl?)?[ _.]{0,2}(no|nr|number)\.?)|.*[a-z]I[dD]"
)
_COUNTING_QUANTITY = re.compile(r"[xt] ?\d*|(time|step|epoch|hour|day|week|month|year|age)s?\b.*")


def with_header(table: CsvFile, names: Sequence[str] = ()) -> CsvFile:
    """If its first row is data, the table with the header `column 1`, `column 2` and so on.

    A first row is a header, whatever it looks like, if it holds all of the expected `names`.
    """
    header, rows = table.header, table.rows
    numbered = tuple(map(str, range(len(header))))
    by_pandas = len(header) > 2 and header in (numbered, ("", *numbered[:-1]))
    if by_pandas or (names and {*map(plain, names)} <= {*map(plain, header)}):
        return table
    sample = rows[:: 1 + len(rows) // 1000]
    signs = {_is_data(cell, [row[k] for row in sample]) for k, cell in enumerate(header)}
    if False in signs or True not in signs:
        return table
    made_up = tuple(f"column {k}" for k in range(1, len(header) + 1))
    lines = [table.header_line, *table.lines]
    return replace(table, header=made_up, rows=[header, *rows], lines=lines, header_line=0)


def _is_data(top: str, below: list[str]) -> bool | None:
    """Whether a column's first cell is like the others. None if that cannot be told."""
    if is_gap(top):
        return None
    if mostly_numbers(below):
        return is_number(top)
    words = set(map(plain, below))
    if is_number(top) or plain(top) in words:
        return True
    return False if 2 * len(words) <= len(below) > 0 else None


def foot(table: CsvFile, categories: Container[str] = ()) -> list[int]:
    """The rows of totals or notes. A word is no label if it recurs or is one of `categories`."""

    def is_label(column: int, cell: str) -> bool:
        is_word = not (is_gap(cell) or is_number(cell) or plain(cell) in categories)
        return is_word and sum(row[column] == cell for row in table.rows) == 1

    found = []
    for position in reversed(range(1, len(table.rows))[-_FOOT:]):
        row = table.rows[position]
        is_note = sum(map(bool, row)) == 1 < len(row)
        if not ((is_note or is_summary(row)) and any(map(is_label, range(len(row)), row))):
            break
        found.append(position)
    return found[::-1]


def ends_in_sums(numbers: Floats) -> bool:
    """Whether the last row adds up the others: a total with no label, or in another language."""
    if len(numbers) < _SURE or (np.nan_to_num(numbers[:-1]) != 0).sum(axis=0).max(initial=0) < 5:
        return False
    with np.errstate(over="ignore"):
        return bool(np.allclose(np.nansum(numbers[:-1], axis=0), numbers[-1], rtol=1e-4, atol=0))


def numbers_rows(name: str, cells: list[str], may_count: bool) -> bool:
    """Whether it is named as an ID and hardly repeats, or counts from 0 or 1 and is no day or x."""
    if _ID.fullmatch(name):
        has_fractions = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell) for cell in cells)
        return not has_fractions and len(set(cells)) >= 0.9 * len(cells)
    return (
        may_count
        and len(cells) >= _SURE
        and cells[0] in ("0", "1")
        and not _COUNTING_QUANTITY.fullmatch(plain(name))
        and all(cell in (str(k), "") for k, cell in enumerate(cells, int(cells[0])))
    )
