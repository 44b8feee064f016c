"""Tables as people and spreadsheets save them: CSV files and workbooks."""

import csv
import io
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from tinygrad221.errors import InputError
from tinygrad221.text import files
from tinygrad221.text.phrases import printable

MAX_BYTES = 100_000_000
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
SEPARATORS = "\t;|,"  # in a tie the comma comes last, since text and numbers hold commas too
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 50, 20_000  # enough to see the layout of any table
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_SEPARATING = re.compile(r"[\t;|]|,(?! )")
_FORMULA = re.compile(rf"\s*(?=[=+@-])(?!{_NUMBER.pattern}\Z)", re.IGNORECASE)
_SUMMARY = re.compile(
    r"\W*((class|overall|grand|group) )?(totals?|averages?|avg|mean|median|sum|maximum|minimum"
    r"|st(d|andard)?\W*dev(iation)?|points possible)( \(.*\)| score| mark| of .*)?\W*",
    re.IGNORECASE,
)
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip file; Excel's older container

Cells: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class CsvFile:
    """Cells without their surrounding spaces. Every row is as wide as the header."""

    source: str  # what to call the file in a message
    header: Cells
    rows: list[Cells]
    lines: list[int]  # where each row starts in the file, from 1
    separator: str
    header_line: int = 1
    is_workbook: bool = False  # then numbers have a decimal point, and only typed text has commas


def read_table(path: files.PathLike, limit: int = MAX_BYTES) -> CsvFile:
    """The table in a CSV file or a workbook of at most `limit` bytes."""
    data, source = files.read_bytes(path, limit), str(path)
    if not data.startswith(_WORKBOOK_STARTS):
        return parse_table(files.decode(data, source), source)
    from tinygrad221.text.workbooks import first_sheet  # slow to import

    sheet = enumerate(first_sheet(data, source, limit), 1)
    rows = {line: tuple([printable(cell).strip() for cell in row]) for line, row in sheet}
    lines = [line for line, row in rows.items() if any(row)]
    return replace(_table([rows[line] for line in lines], lines, source, ","), is_workbook=True)


def parse_table(text: str, source: str) -> CsvFile:
    """Find the separator and the header. Title rows, empty rows and empty columns are left out."""
    text = printable(text)
    separator = _separator(text)
    return _table(*_filled_rows(text, separator, source), source, separator)


def _table(rows: list[Cells], lines: list[int], source: str, separator: str) -> CsvFile:
    if not rows:
        raise InputError(f"{source} is empty.")
    start = _header_position(rows[:_SAMPLE_ROWS])
    header, header_line = rows[start], lines[start]
    rows, lines, width = rows[start + 1 :], lines[start + 1 :], _span(header)
    if width * len(rows) > MAX_BYTES:
        raise InputError(f"{source} has more than {MAX_BYTES:,} cells.")
    for position, row in enumerate(rows):
        if len(row) != width:
            if _span(row) > width:
                raise InputError(
                    f"{source}, line {lines[position]}: {_span(row)} cells, "
                    f"but the header names {width} columns."
                )
            rows[position] = row[:width] + ("",) * (width - len(row))
    used = [k for k in range(width) if header[k] or any(row[k] for row in rows)]
    if len(used) < width:
        rows = [tuple([row[k] for k in used]) for row in rows]
    return CsvFile(source, tuple(header[k] for k in used), rows, lines, separator, header_line)


def _separator(text: str) -> str:
    """The one that cuts the most rows well, and to one width."""
    sample = [line for line in text[:_SAMPLE_CHARACTERS].splitlines() if line.strip()]

    def merit(separator: str) -> int:
        by_width = Counter[int]()
        for row in csv.reader(sample[:_SAMPLE_ROWS], delimiter=separator, skipinitialspace=True):
            words = [cell for cell in row if not _NUMBER.fullmatch(cell.strip())]
            # A separator left in a word counts against the cut. A title can pass for a header, but
            # not for a row with numbers.
            worth = 1 if any(map(_SEPARATING.search, words)) else 2 if words == row else 4
            by_width[len(row)] += worth * (len(row) > 1)
        return max(by_width.values(), default=0)

    best = max(SEPARATORS, key=merit)
    return best if merit(best) else ","


def _filled_rows(text: str, separator: str, source: str) -> tuple[list[Cells], list[int]]:
    padded = itertools.chain(io.StringIO(text), ["\n"])  # an empty row, unless a quote swallows it
    reader = csv.reader(padded, delimiter=separator, skipinitialspace=True)
    rows, lines, line = [], [], 1
    try:
        for cells in reader:
            row = tuple(map(str.strip, cells))
            if any(row) and not row[0].startswith("```"):  # a fence, copied along with the table
                rows.append(row)
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: {error}. Is a quote left open?") from None
    if cells and rows:
        raise InputError(f"{source}, line {lines[-1]}: a quote is left open.")
    return rows, lines


def _span(row: Cells) -> int:
    """How far the filled cells reach."""
    return max(position for position, cell in enumerate(row, 1) if cell)


def _header_position(rows: Sequence[Cells]) -> int:
    """The header is the first row as wide as the table. Titles are narrower."""
    spans = [_span(row) for row in rows]
    width = max(statistics.median_high(spans), min(2, max(spans)))
    first = next(position for position, span in enumerate(spans) if span >= width)
    holds_data = any(map(_NUMBER.fullmatch, rows[first]))
    if holds_data and first and spans[first - 1] > 1:
        return first - 1  # a header that is too short, which the caller will hear about
    return first


def is_summary(row: Cells) -> bool:
    """Its only words are a label such as "Total", so a student called Mean Sok stays."""
    words = [cell for cell in row if re.search(r"[^\W\d]{2}", cell) and not cell.startswith("#")]
    return len(set(words)) == 1 and bool(_SUMMARY.fullmatch(words[0]))


def to_csv(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """CSV text in which no cell can run as a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    for row in rows:  # a leading apostrophe tells a spreadsheet that the cell is text
        writer.writerow([f"'{x}" if isinstance(x, str) and _FORMULA.match(x) else x for x in row])
    return printable(text.getvalue())
