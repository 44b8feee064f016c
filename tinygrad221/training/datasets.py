"""Tables to learn from: a user's file, or a built-in one."""

import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from tinygrad221.compiler.memory import Floats
from tinygrad221.errors import InputError
from tinygrad221.text.phrases import counted, first_few
from tinygrad221.text.tables import CsvFile, parse_table, read_table, to_csv
from tinygrad221.training import tidying
from tinygrad221.training.cells import Cells, Input, is_gap, is_number, mostly_numbers, spellings

MAX_CLASSES, MAX_CATEGORIES, MAX_NUMBERS = 200, 100, 100_000_000
_FEW_GAPS = 0.25  # the share of rows that may be left out for them
_FEW_CLASSES = 10  # whole numbers with more values than this are taken for quantities
_AMOUNT = re.compile(r"[^\w]{0,3}(\d[\d.,\s]*)\D{0,5}")  # $1,200, 45% or 3.5 kg

Notes: TypeAlias = list[tuple[str, str]]


class Dataset(NamedTuple):
    inputs: list[str]
    target: str
    classes: list[str]  # none if the target is a quantity
    X: Floats
    y: Floats  # the quantity, or a position in `classes`
    categories: Mapping[int, str] = {}  # these inputs are 1 where their column holds the category
    notes: Sequence[tuple[str, str]] = ()  # what was done to the table


def _xor() -> list[tuple[float, ...]]:
    return [(a, b, a ^ b) for a in (0, 1) for b in (0, 1)]


def _moons() -> list[tuple[float, ...]]:
    """Two half circles that interlock, of 100 noisy points each."""
    draw, rows = random.Random(221), []
    for k in range(200):
        angle, lower = math.pi * (k // 2) / 99, k % 2
        x1, x2 = math.cos(angle), math.sin(angle)
        centre = (1 - x1, 0.5 - x2) if lower else (x1, x2)
        rows.append((*(round(draw.gauss(x, 0.1), 4) for x in centre), lower))
    return rows


BUILT_IN = {"xor": _xor, "moons": _moons}


def open_table(source: str) -> CsvFile:
    """The file of that name, or else the built-in table."""
    if source.lower() in BUILT_IN and not Path(source).is_file():
        return parse_table(to_csv([("x1", "x2", "y"), *BUILT_IN[source.lower()]()]), source)
    return read_table(source)


def load_dataset(
    source: str,
    target: str | None = None,
    *,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    task: Literal["classes", "numbers"] | None = None,
    decimal: str | None = None,
) -> Dataset:
    """The `target` is the last column unless named. The others are inputs, if they can be.

    Row numbers are left out, unless they are named in `keep`. `notes` says what was done.
    """
    table = tidying.with_header(open_table(source), [target] if target else [])
    notes = [] if table.header_line else [("header", "none, so the columns are numbered")]
    if foot := tidying.foot(table):
        notes.append(_rows_left_out(table.lines[foot[0] :], "of totals or notes"))
        table = replace(table, rows=table.rows[: foot[0]], lines=table.lines[: foot[0]])
    cells = Cells(table, decimal)
    columns, last = _columns(cells, target, ignore, keep, notes)
    inputs = [(k, category) for k in columns for category in _encoding(cells, k, notes)]
    if not inputs:
        reasons = "".join(f"\n{what}: {text}" for what, text in notes)
        raise InputError(f"{source} has no column that can be an input.{reasons}")
    if len(inputs) * len(table.rows) > MAX_NUMBERS:
        raise InputError(f"{source} makes more than {MAX_NUMBERS:,} numbers. Use --ignore.")
    X, y, classes = _usable_rows(cells, inputs, last, task, notes)
    names = [table.header[column] for column, _ in inputs]
    categories = {k: category for k, (_, category) in enumerate(inputs) if category is not None}
    return Dataset(names, table.header[last], classes, X, y, categories, notes)


def _usable_rows(
    cells: Cells, inputs: list[Input], target: int, task: str | None, notes: Notes
) -> tuple[Floats, Floats, list[str]]:
    """X, y and the classes, without a last row of sums or the rows that have gaps."""
    is_numeric = task == "numbers" or (task is None and mostly_numbers(cells.text(target)))
    wanted = [*inputs, (target, None)] if is_numeric else inputs
    numbers, lines = cells.inputs(wanted), np.array(cells.table.lines)
    used = np.ones(len(lines), dtype=bool)
    if tidying.ends_in_sums(numbers[:, [category is None for _, category in wanted]]):
        notes.append(_rows_left_out(lines[-1:].tolist(), "that adds up the others"))
        used[-1] = False
    X, y = numbers[:, : len(inputs)], numbers[:, -1]
    classes: list[str] = []
    if not is_numeric or (task is None and _look_like_classes(y[used & ~np.isnan(y)])):
        classes, y = cells.classes(target, as_written=task == "classes")
    gaps = np.isnan(np.column_stack([X, y])) & used[:, None]
    if (has_gap := gaps.any(axis=1)).any():
        _require_few(cells, gaps, [*(column for column, _ in inputs), target])
        notes.append(_rows_left_out(lines[has_gap].tolist(), "with gaps"))
    X, y = X[used & ~has_gap], y[used & ~has_gap]
    if classes:  # one may have gone with the rows left out
        present, positions = np.unique(y, return_inverse=True)
        classes, y = [classes[int(k)] for k in present], positions.astype(float)
        _require_classes(classes, cells.table, target, stated=bool(task))
    return X, y, classes


def _columns(
    cells: Cells, target: str | None, ignore: Sequence[str], keep: Sequence[str], notes: Notes
) -> tuple[list[int], int]:
    """Those that may be inputs, and the target."""
    header, ignored = cells.table.header, set(map(cells.find, ignore))
    kept = set(map(cells.find, [*keep, target] if target else keep))
    columns: list[int] = []
    for k, name in enumerate(header):
        if k in ignored:
            continue
        may_count = not columns and len(header) - len(ignored) > 2  # the first of several inputs
        if not name:
            notes.append(("left out", "a column with no name"))
        elif k not in kept and tidying.numbers_rows(name, cells.text(k), may_count):
            notes.append(("left out", f"column {name!r} only tells rows apart; --keep keeps it"))
        else:
            columns.append(k)
    if not columns or (len(columns) < 2 and not notes):
        raise InputError(
            f"{cells.table.source} needs two named columns or more: inputs, and a target."
        )
    last = cells.find(target) if target else columns[-1]
    return [cells.find(header[k]) for k in columns if k != last], last


def _encoding(cells: Cells, column: int, notes: Notes) -> Sequence[str | None]:
    """A column's inputs: None for its numbers, or one for each category, or none at all."""
    name, texts = cells.table.header[column], cells.text(column)
    if mostly_numbers(texts) and not _are_grades(texts):
        return [None]
    filled = [text for text in texts if not is_gap(text)]
    categories = spellings(filled)
    if categories and len(filled) < (1 - _FEW_GAPS) * len(texts):  # perhaps NA is North America
        categories = spellings(texts)
    if 2 <= len(categories) <= min(MAX_CATEGORIES, max(2, len(texts) // 2)):
        shown = "".join(first_few([category or "(empty)" for category in categories], 8))
        notes.append(("encoded", f"column {name!r} gives an input for each of {shown}"))
        return categories
    amounts = [text for text in categories if (x := _AMOUNT.fullmatch(text)) and is_number(x[1])]
    if 2 * len(amounts) > len(categories):
        advice = "Remove the unit, or leave the column out with --ignore."
        cells.refuse(texts.index(amounts[0]), column, "is not a plain number", advice)
    holds = counted(len(categories), "text", "different texts") if categories else "nothing"
    notes.append(("left out", f"column {name!r} holds {holds}"))
    return []


def _are_grades(texts: list[str]) -> bool:
    """A few numbers beside a word that recurs, as in 0, 1, 2, 3+. A slip would not recur."""
    counts = Counter(texts)
    words = (text for text, count in counts.items() if count > 2 and not is_gap(text))
    return len(counts) <= _FEW_CLASSES and not all(map(is_number, words))


def _rows_left_out(lines: Sequence[int], why: str) -> tuple[str, str]:
    shown = "".join(first_few(list(map(str, lines)), 8))
    return "left out", f"{counted(len(lines), 'row')} {why}: {shown}"


def _require_few(cells: Cells, gaps: Any, columns: list[int]) -> None:
    """Leaving out many rows would change what is learnt. The target's column is the last."""
    if (count := gaps.any(axis=1).sum()) <= _FEW_GAPS * len(gaps):
        return
    worst = gaps.sum(axis=0).argmax()
    cure = "Fill them, or leave the column out with --ignore."
    if worst == len(columns) - 1:
        cure = "Fill them, choose another --target, or add --task classes if NA is a class."
    advice = f"{count:,} of {len(gaps):,} rows have gaps, too many to leave out. {cure}"
    cells.refuse(gaps[:, worst].argmax(), columns[worst], "looks like a missing value", advice)


def _require_classes(classes: list[str], table: CsvFile, column: int, *, stated: bool) -> None:
    most = MAX_CLASSES if stated else min(MAX_CLASSES, max(_FEW_CLASSES, len(table.rows) // 2))
    if not 2 <= len(classes) <= most:
        raise InputError(
            f"{table.source}: the target {table.header[column]!r} must hold plain numbers, or 2 "
            f"to {most} classes, but has {len(classes)}, such as {classes[0][:40]!r}. "
            "Correct it, or choose another column with --target."
        )


def _look_like_classes(y: Floats) -> bool:
    values = np.unique(y)
    return bool((values % 1 == 0).all()) and len(values) <= min(_FEW_CLASSES, len(y) / 2)
