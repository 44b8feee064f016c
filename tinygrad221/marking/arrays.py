"""A whole vector or matrix as an answer: as people type it, or as NumPy and PyTorch print it."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer, Source
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.places import Place
from tinygrad221.textbook.formulas.arrays import Array, describe
from tinygrad221.textbook.names import Name

OPENS_ARRAY = re.compile(r"(?:[\w.]*(?:array|tensor|matrix|float\d+)\s*\(|\[|\([^()]*[,;]\s)", re.I)
# The rounding error of each type of float, and the figures that it holds.
_TYPES = {"bfloat16": (2**-7, 3), "float16": (2**-10, 4), "float32": (2**-23, 7)}
_FLOAT64 = sys.float_info.epsilon, 17
_NOT_NUMBERS = re.compile(
    r",?\s*\b\w+=[^,)]*|[\w.]*(?:array|tensor|matrix|float\d+)\s*(?=\()", re.I
)
_TRANSPOSED = re.compile(r"\s*(?:\^\{?T\}?|ᵀ|\.T|['′])$")
_NEXT_ROW = re.compile(r"[\])]\s*,?\s*[\[(]|;|\n(?=\s*[\[(])")


def as_text(answer: Any) -> str:
    """A Python answer as it could stand in a file. An array keeps its type of float."""
    answer = getattr(answer, "_number", answer)
    if hasattr(answer, "tolist"):
        kind = str(getattr(answer, "dtype", "")).rpartition(".")[2]
        figures = _TYPES.get(kind, _FLOAT64)[1]
        return f"array({_listed(answer.tolist(), figures)}, dtype={kind})"
    if not isinstance(answer, list | tuple):
        return str(answer)
    # A list of an array's rows or numbers is that array.
    parts = [as_text(part) for part in answer]
    kinds = re.findall(r", dtype=\w+", "".join(parts))
    items = (re.sub(r"array\(|, dtype=\w*\)", "", part) for part in parts)
    return f"array([{', '.join(items)}]{''.join(kinds[:1])})"


def _listed(numbers: Any, figures: int) -> str:
    if isinstance(numbers, list):
        return f"[{', '.join(_listed(x, figures) for x in numbers)}]"
    return as_text(float(f"{numbers:.{figures}g}") if isinstance(numbers, float) else numbers)


def read_array(judge: Judge, step: int, typed: str, text: str) -> Iterator[tuple[Place, Answer]]:
    """An answer for each element of the array that `typed` names, or for its one number."""
    elements, sign = judge.names.array(typed)
    kind = re.search(r"b?float\d+", text)
    epsilon, figures = _TYPES.get(kind[0] if kind else "", _FLOAT64)
    places = [Place(step, name) for name in elements.items]

    def read(numerals: Array[str]) -> list[Answer]:
        answers = map(judge.answer, places, numerals.items)
        return [answer if sign > 0 else -answer for answer in answers]

    given = _numerals(text, len(elements.items))
    is_turned = len(given.shape) == 2 and given.shape[::-1] == elements.shape
    is_fine = given.shape == elements.shape or (len(elements.items),) == given.shape
    if not (is_fine or is_turned or given.squeezed == elements.squeezed):
        raise InputError(f"{typed} is {_describe(elements)}, but this is {_describe(given)}.")
    answers = read(given if is_fine or not is_turned else given.transposed)
    # Books and libraries differ on whether a sample is a row, and a vector a column.
    is_free = not _is_matrix(judge, elements)
    if is_free and is_fine and is_turned:
        answers = min(answers, read(given.transposed), key=lambda xs: sum(x.error for x in xs))
    source = Source(typed, len(answers), is_transposed=is_turned and not (is_fine or is_free))
    most = max(answer.figures for answer in answers)
    for place, answer in zip(places, answers, strict=True):
        if most >= 0.7 * figures:  # it was computed, so a 0.5 in it is no 0.54
            decimals = max(answer.decimals, most - 1 - answer.value.adjusted() * bool(answer.value))
            answer = judge.as_computed(place, answer.held_to(decimals), epsilon)
        yield place, replace(answer, source=source)


def _is_matrix(judge: Judge, elements: Array[Name]) -> bool:
    if not (network := judge.problem.network):
        return len(elements.squeezed) == 2
    return network.as_elements[elements.items[0].base].stem == "W"


def _describe(array: Array[Any]) -> str:
    return describe(array.squeezed)


def _numerals(text: str, count: int) -> Array[str]:
    """A comma with no space after it may be decimal. The `count` that is due tells."""
    if "..." in text.replace("…", "...") and not re.search(r"\d(\.\.\.|…)", text):
        raise InputError("part of this array is left out. Pass the array itself, from Python.")
    text = _NOT_NUMBERS.sub("", text).strip(" $.")
    if _TRANSPOSED.search(text):
        return _numerals(_TRANSPOSED.sub("", text), count).transposed
    lines = [re.sub(r"[][()]", " ", line) for line in _NEXT_ROW.split(text)]
    for separator in (r",?\s+|,$", r"[,\s]+"):
        rows = [
            row for line in lines if (row := [*filter(None, re.split(separator, line.strip()))])
        ]
        if sum(map(len, rows)) == count:
            break
    if len(set(map(len, rows))) != 1:
        raise InputError("expected rows of numbers that are all of one length.")
    is_flat = len(rows) == 1 and not re.search(r"\[\s*\[", text)
    return Array.vector(rows[0]) if is_flat else Array.of_rows(rows)
