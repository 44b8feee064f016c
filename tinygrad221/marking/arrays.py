"""A whole vector or matrix as an answer: as people type it, or as a program holds or prints it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tinygrad221.derivatives import floats
from tinygrad221.derivatives.floats import FLOAT32, FLOAT64, FloatType
from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer, Source
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.places import Place
from tinygrad221.textbook.formulas.arrays import Array, describe
from tinygrad221.textbook.names import Name

Answers = Iterator[tuple[Place, Answer]]
_MAKER = r"[\w.]*(?:array|tensor|matrix|float\d+)\s*"
OPENS_ARRAY = re.compile(rf"{_MAKER}\(|[-−]?\s*\[|\([^()]*[,;]\s", re.IGNORECASE)
_NOT_NUMBERS = re.compile(rf",?\s*\b\w+=[^,)]*|{_MAKER}(?=\()", re.IGNORECASE)
_TRANSPOSED = re.compile(r"\s*(?:\^\{?T\}?|ᵀ|\.T|['′])$")
_NEXT_ROW = re.compile(r"[\])]\s*,?\s*[\[(]|;|\n(?=\s*[\[(])")
_PRINTED_FIGURES = range(6, 10)  # NumPy prints 8 decimals, and does not say of which type


def read_array(judge: Judge, step: int, typed: str, text: str) -> Answers:
    """An answer for each element of the array that `typed` names, or for its one number."""
    bare = re.sub(r"^[-−]\s*(?=\[)", "", text.strip())
    numerals = _numerals(bare, len(judge.names.array(typed).elements.items))
    sign = 1 if bare == text.strip() else -1
    return _placed(judge, step, typed, numerals, floats.named_in(text), sign)


def take_array(judge: Judge, step: int, typed: str, given: Any) -> Answers:
    """The same from Python: an array, a tensor, a `Value`, or lists of those."""
    kinds: list[FloatType | None] = []

    def numerals(part: Any, figures: int = FLOAT64.figures) -> Array[str]:
        part = getattr(part, "_number", part)
        if hasattr(part, "tolist"):
            kinds.append(kind := floats.named_in(getattr(part, "dtype", "")))
            return numerals(part.tolist(), (kind or FLOAT64).figures)
        if not isinstance(part, list | tuple):
            return Array((), [str(float(f"{part:.{figures}g}") if type(part) is float else part)])
        rows = [numerals(x, figures) for x in part]
        if len({row.shape for row in rows}) != 1 or len(rows[0].shape) > 1:
            raise InputError("expected a number, a vector, or rows that are all of one length.")
        return Array((len(rows), *rows[0].shape), [x for row in rows for x in row.items])

    array = numerals(given)
    yield from _placed(judge, step, typed, array, max(filter(None, kinds), default=None))


def _placed(
    judge: Judge, step: int, typed: str, given: Array[str], kind: FloatType | None, sign: int = 1
) -> Answers:
    elements, own_sign = judge.names.array(typed)
    places = [Place(step, name) for name in elements.items]

    def read(numerals: Array[str]) -> list[Answer]:
        answers = map(judge.answer, places, numerals.items)
        return [answer if sign == own_sign else -answer for answer in answers]

    is_turned = len(given.shape) == 2 and given.shape[::-1] == elements.shape
    is_fine = given.shape in (elements.shape, (len(places),))
    if not (is_fine or is_turned or given.squeezed == elements.squeezed):
        shapes = describe(elements.squeezed), describe(given.squeezed)
        raise InputError("{} is {}, but this is {}.".format(typed, *shapes))
    answers = read(given if is_fine or not is_turned else given.transposed)
    # Books and libraries differ on whether a sample is a row, and a vector a column.
    is_free = not _is_matrix(judge, elements)
    if is_free and is_fine and is_turned:
        answers = min(answers, read(given.transposed), key=lambda xs: sum(x.error for x in xs))
    source = Source(typed, len(answers), is_transposed=is_turned and not (is_fine or is_free))
    for place, answer in _as_computed(judge, dict(zip(places, answers, strict=True)), kind):
        yield place, replace(answer, source=source)


def _as_computed(judge: Judge, answers: dict[Place, Answer], kind: FloatType | None) -> Answers:
    """If a program left them unrounded, a 0.5 among them is no 0.54, and a 0 is 0."""
    most = max(answer.figures for answer in answers.values())
    if not kind and most in _PRINTED_FIGURES:
        yield from ((place, judge.as_computed(place, x, FLOAT32)) for place, x in answers.items())
    elif most >= 0.7 * (kind or FLOAT64).figures or (kind and not most):
        for place, x in answers.items():
            decimals = (most or FLOAT64.figures) - 1 - x.value.adjusted() * bool(x.value)
            held = x.held_to(max(x.decimals, decimals))
            yield place, judge.as_computed(place, held, kind or FLOAT64)
    else:
        yield from answers.items()


def _is_matrix(judge: Judge, elements: Array[Name]) -> bool:
    if network := judge.problem.network:
        return elements.items[0].base in network.weights
    return len(elements.squeezed) == 2


def _numerals(text: str, count: int) -> Array[str]:
    """A comma with no space after it may be decimal. The `count` that is due tells."""
    if re.search(r"(?<![\d.])(\.\.\.|…)", text):
        raise InputError("part of this array is left out. Pass the array itself, from Python.")
    text = _NOT_NUMBERS.sub("", text).strip(" $").rstrip(".")
    if _TRANSPOSED.search(text):
        return _numerals(_TRANSPOSED.sub("", text), count).transposed
    lines = [re.sub(r"[][()]", " ", line).strip() for line in _NEXT_ROW.split(text)]
    for separator in (r",?\s+|,$", r"[,\s]+"):
        rows = [row for line in lines if (row := [*filter(None, re.split(separator, line))])]
        if sum(map(len, rows)) == count:
            break
    if len(set(map(len, rows))) != 1:
        raise InputError("expected rows of numbers that are all of one length.")
    is_flat = len(rows) == 1 and not re.search(r"\[\s*\[", text)
    return Array.vector(rows[0]) if is_flat else Array.of_rows(rows)
