"""Reading a table's columns as numbers, categories or classes. A gap is read as NaN."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, filterfalse, islice
from operator import itemgetter
from typing import NoReturn, TypeAlias

import numpy as np

from tinygrad221.compiler.memory import Floats
from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.text.numerals import OTHER_MARK, may_group, parse_number, reads_two_ways
from tinygrad221.text.tables import CsvFile

_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_NARROW = str.maketrans("０１２３４５６７８９．＋－", "0123456789.+-")
_GAPS = frozenset({"", "?", "NA", "N/A", "#N/A", "NAN", "NULL", "-", "--", "–", "—"})

Input: TypeAlias = tuple[int, str | None]  # a column, and the category to look for if any


def plain(name: str) -> str:
    """Names match whatever their letter case, spacing, full stop and way of encoding accents."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()
    return " ".join(words).removesuffix(".")


def is_number(cell: str) -> bool:
    return any(np.isfinite(_number(cell, mark)) for mark in OTHER_MARK)


def is_gap(cell: str) -> bool:
    return cell.upper() in _GAPS


def mostly_numbers(cells: list[str]) -> bool:
    """A few unreadable cells among numbers are mistakes to report, not categories."""
    spread = chain(cells[:: 1 + len(cells) // 100], cells)  # the rest, for a sparse column
    sample = list(islice(filterfalse(is_gap, spread), 100))
    return 2 * sum(map(is_number, sample)) >= len(sample) > 0


def spellings(cells: list[str]) -> list[str]:
    """The different names among them, each as it is most often written."""
    names: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        names.setdefault(plain(cell), cell)
    return [names[key] for key in sorted(names)]


class Cells:
    """A table's columns, by position. `decimal` is the decimal mark, if the user has said."""

    def __init__(self, table: CsvFile, decimal: str | None = None) -> None:
        self.table, self.decimal = table, decimal
        self.marks: set[str] = set()  # the decimal marks that `numbers` has met
        if not table.rows:
            raise InputError(f"{table.source} has a header but no rows.")

    def find(self, name: str) -> int:
        header = self.table.header
        found = [k for k, known in enumerate(header) if known == name] or [
            k for k, known in enumerate(header) if plain(known) == plain(name)
        ]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{self.table.source} has {len(found)} columns named {name!r}.")
        raise InputError(
            f"{self.table.source} has no column {name!r}.{did_you_mean(name, header)} "
            f"Its header starts: {', '.join(map(repr, header[:12]))}."
        )

    def text(self, column: int) -> list[str]:
        return list(map(itemgetter(column), self.table.rows))

    def numbers(self, columns: Sequence[int]) -> Floats:
        """1,234 is read as the other cells suggest: first in its column, then in the rest."""
        texts = [self.text(column) for column in columns]
        evidence = [self._evidence(cells) for cells in texts]
        self.marks = self.marks.union(*evidence)
        found = np.empty((len(self.table.rows), len(columns)))
        for k, (column, cells, marks) in enumerate(zip(columns, texts, evidence, strict=True)):
            found[:, k] = self._parse(cells, self._mark(column, cells, marks or self.marks))
        for row, k in np.argwhere(~np.isfinite(found)).tolist():
            if not is_gap(texts[k][row]):
                self.refuse(row, columns[k], "is not a number")
        return found

    def inputs(self, wanted: Sequence[Input]) -> Floats:
        """For each column its numbers or, given a category, 1 in the rows of that category.

        A cell that is in none of its column's categories is a gap.
        """
        found = np.empty((len(self.table.rows), len(wanted)))
        numeric = {k: column for k, (column, category) in enumerate(wanted) if category is None}
        found[:, list(numeric)] = self.numbers(list(numeric.values()))
        for column in {column for column, category in wanted if category is not None}:
            places = {plain(x or ""): k for k, (at, x) in enumerate(wanted) if at == column}
            cells = self.text(column)
            place_of = {cell: places.get(plain(cell), -1) for cell in set(cells)}
            chosen = np.array([place_of[cell] for cell in cells])
            for k in places.values():
                found[:, k] = np.where(chosen < 0, np.nan, chosen == k)
        return found

    def _evidence(self, cells: list[str]) -> set[str]:
        return _evident_marks([x for x in cells if "," in x] if self.table.is_workbook else cells)

    def _number(self, cell: str, mark: str) -> float:
        return _number(cell, "." if self.table.is_workbook and "," not in cell else mark)

    def _parse(self, cells: list[str], mark: str) -> list[float]:
        if OTHER_MARK[mark] not in "".join(cells):
            with suppress(ValueError):  # tidy numbers, at ten times the speed
                pointed = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
                return [np.nan if cell in _GAPS else float(cell) for cell in pointed]
        return [self._number(cell, mark) for cell in cells]

    def _mark(self, column: int, cells: list[str], marks: set[str]) -> str:
        if self.decimal or len(marks) == 1:
            return self.decimal or min(marks)
        # Semicolons come from countries where a point may group thousands.
        doubtful = ",." if self.table.separator == ";" else ","
        for row, cell in enumerate(cells):
            if any(reads_two_ways(cell, mark) for mark in doubtful):
                advice = "Say which mark is decimal: --decimal comma, or --decimal point"
                self.refuse(row, column, f"can be read in two ways. {advice}")
        return "."

    def classes(self, column: int, *, as_written: bool) -> tuple[list[str], Floats]:
        """The class names, each in its most common spelling, and each row's class."""
        cells = self.text(column)
        mark = self._mark(
            column, cells, self._evidence(list(filter(is_number, set(cells)))) or self.marks
        )
        keys: dict[str, tuple[float, str]] = {}  # numbers sort by size, and before words
        names: dict[tuple[float, str], str] = {}
        for cell, _ in Counter(cells).most_common():
            if not cell or (is_gap(cell) and not as_written):
                continue
            number = self._number(cell, mark)
            keys[cell] = (number, "") if np.isfinite(number) else (np.inf, plain(cell))
            names.setdefault(keys[cell], f"{number:.15g}" if np.isfinite(number) else cell)
        positions = {key: position for position, key in enumerate(sorted(names))}
        rows = np.array([positions[keys[x]] if x in keys else np.nan for x in cells], dtype=float)
        return [names[key] for key in positions], rows

    def refuse(self, row: int, column: int, reason: str, advice: str = "") -> NoReturn:
        table, cell = self.table, self.table.rows[row][column]
        where = f"{table.source}, row {table.lines[row]}, column {table.header[column]!r}"
        fault = f"{where}: {cell[:40]!r} {reason}." if cell else f"{where} is empty."
        raise InputError(f"{fault} {advice}".rstrip())


def _evident_marks(cells: list[str]) -> set[str]:
    """Those that appear where they cannot be grouping thousands."""
    whole = "".join(cells)
    return {
        mark
        for mark in OTHER_MARK
        if mark in whole and any(mark in cell and not may_group(mark, cell) for cell in cells)
    }


def _number(cell: str, mark: str) -> float:
    """NaN if the cell is no number."""
    try:
        return float(parse_number(_GROUPING_SPACE.sub("", cell.translate(_NARROW)), mark))
    except InputError:
        return np.nan
