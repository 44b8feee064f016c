"""Tables to learn from: a user's CSV file, or a built-in one."""

import math
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from tinygrad221.compiler.memory import Floats
from tinygrad221.errors import InputError
from tinygrad221.text.tables import CsvFile, parse_table, read_table, to_csv
from tinygrad221.training.cells import Cells, is_number

MAX_CLASSES = 200
_FEW_CLASSES = 10  # whole numbers with more values than this are taken for quantities


class Dataset(NamedTuple):
    inputs: list[str]
    target: str
    classes: list[str]  # none if the target is a quantity
    X: Floats
    y: Floats  # the quantity, or a position in `classes`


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
    task: Literal["classes", "numbers"] | None = None,
    decimal: str | None = None,
) -> Dataset:
    """The `target` is the last column unless named. Every other named column is an input."""
    table = open_table(source)
    header, cells = table.header, Cells(table, decimal)
    if target is None and all(map(is_number, header[:-1] or header)):
        raise InputError(
            f"{source} seems to have no header: add a first row that names the columns. "
            "If numbers are their names, choose one with --target."
        )
    ignored = set(map(cells.find, ignore))
    named = [k for k, name in enumerate(header) if name and k not in ignored]
    if len(named) < 2:
        raise InputError(f"{source} needs two named columns or more: inputs, and a target.")
    last = named[-1] if target is None else cells.find(target)
    inputs = [cells.find(header[k]) for k in named if k != last]
    for column in inputs:
        if not _mostly_numbers(cells.text(column)):
            raise InputError(
                f"{source}, column {header[column]!r}, holds text such as "
                f"{next(c for c in cells.text(column) if c and not is_number(c))[:40]!r}, but an "
                "input must be a number. Leave it out with --ignore, or make it the --target."
            )
    if task == "numbers" or (task is None and _mostly_numbers(cells.text(last))):
        numbers = cells.numbers([*inputs, last])
        X, y = numbers[:, :-1], numbers[:, -1]
        if task == "numbers" or not _look_like_classes(y):
            return Dataset([header[k] for k in inputs], header[last], [], X, y)
    else:
        X = cells.numbers(inputs)
    classes, y = cells.classes(last, as_written=task == "classes")
    most = MAX_CLASSES if task else min(MAX_CLASSES, max(_FEW_CLASSES, len(y) // 2))
    if not 2 <= len(classes) <= most:
        raise InputError(
            f"{source}: the target {header[last]!r} must hold plain numbers, or 2 to {most} "
            f"classes, but has {len(classes)}, such as {classes[0][:40]!r}. "
            "Correct it, or choose another column with --target."
        )
    return Dataset([header[k] for k in inputs], header[last], classes, X, y)


def _mostly_numbers(cells: list[str]) -> bool:
    """A few unreadable cells among numbers are mistakes to report, not class names."""
    sample = [cell for cell in cells[:: 1 + len(cells) // 100] if cell]
    return 2 * sum(map(is_number, sample)) >= len(sample)


def _look_like_classes(y: Floats) -> bool:
    values = np.unique(y)
    return bool((values % 1 == 0).all()) and len(values) <= min(_FEW_CLASSES, len(y) / 2)
