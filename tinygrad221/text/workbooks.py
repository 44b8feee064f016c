"""Excel's .xlsx files, as rows of text."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator

import openpyxl

from tinygrad221.errors import InputError

_MARKUP = 10  # times the size of the same table as CSV


def first_sheet(data: bytes, source: str, limit: int) -> list[list[str]]:
    """The first visible sheet that holds a table. A formula gives the value last saved."""
    try:
        if sum(x.file_size for x in zipfile.ZipFile(io.BytesIO(data)).filelist) > _MARKUP * limit:
            raise InputError(f"{source} unpacks to more than {_MARKUP * limit:,} bytes.")
        with warnings.catch_warnings(action="ignore"):  # about styles and the like, which we skip
            narrow: list[list[str]] = []  # a cover, or a table of one column
            for rows in _sheets(data, source, limit):
                if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
                    return rows
                if not any(map(any, narrow)):
                    narrow = rows
            return narrow
    except InputError:
        raise
    except Exception:  # a damaged file can fail anywhere in openpyxl
        raise InputError(
            f"{source} is not a workbook that can be read. "
            "Save it as .xlsx with no password, or as CSV."
        ) from None


def _sheets(data: bytes, source: str, limit: int) -> Iterator[list[list[str]]]:
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs misstate them
            rows, cells = [], 0
            for row in sheet.iter_rows(values_only=True):
                if (cells := cells + len(row) + 1) > limit:
                    raise InputError(f"{source} has more than {limit:,} cells.")
                rows.append(list(map(_text, row)))
            yield rows


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # all that Excel keeps: 0.1 + 0.2 is 0.3 there
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
