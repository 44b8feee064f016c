"""Answers files: one `name = number` a line, as people type them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer
from tinygrad221.marking.arrays import OPENS_ARRAY, read_array, take_array
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.names import NEAR, Names
from tinygrad221.marking.places import Place

MAX_BYTES, MAX_LINE = 2_000_000, 2_000
_SHOWN_MISTAKES, _LONGEST_NAME = 20, 60
_STEP = re.compile(r"[\s#\[*=-]*step[\s=:]*(\d{1,9})(?:\s+of\s+\d+)?[\s\]*:.=-]*", re.IGNORECASE)
_NOUN = "(?:step|iteration|epoch)"
_LIKE_STEP = re.compile(rf"\W*(?:{_NOUN}\s*(\w+)|(\d+|\w+)(?:st|nd|rd|th)?\s+{_NOUN})", re.I)
_COUNTS = {"one": 1, "first": 1, "two": 2, "second": 2, "three": 3, "third": 3}
_SEPARATOR = re.compile(r"\s*(?::=|[=:≈≃＝])+\s*")
_STAGE = re.compile(r"\s*(?<!dtype)(?<!_grad)(?<!_fn)(?<!device)(?<!shape)(?::=|[=≈≃＝]|:\s)+\s*")
_ROW = re.compile(r"\s*(?:array\(|tensor\()?\[[\s\[]*[-−+.]*\d")
_ROW_GOES_ON = re.compile(r"[\s\[]*(?:[-−+.]*\d|\]|\.\.\.|$)")
_NEXT_ANSWER = re.compile(
    r"""(?<=\d) \.? (?: \s*(?:[,;&→⇒]|[=-]>)\s* | \s+ )          # the end of a number
        (?: (?:and|so|then)\s+ )? (?: \(?\w\)\s* )?             # "and", or "(b)"
        (?= (?!x\s) (?:[^\W\d]|[∂∆\\$]) (?: [^=:≈+*×.,;] | ,\s?\d+\] )* [=:≈] )   # a name and =
    """,
    re.VERBOSE,
)
_NEXT_ARRAY = re.compile(
    r"""(?: (?<=[\d\])T]) \s*[,;]\s* | (?<=\]) \s+ ) (?: and \s+ )?     # the end of an answer
        (?! dtype | grad_fn | requires_grad | device | shape )
        (?= (?:[^\W\d]|[∂∆∇\\]) (?: [^\s=,;] | ,\d+\] )* \s* = )          # a name and =
    """,
    re.VERBOSE,
)
_LIST = re.compile(r";|\d\)?,\s(?![^(]*\))")  # outside the brackets of max(a, b)
_GOES_ON = re.compile(r"[=≈][^=]*\d")
_HAS_NUMBER = re.compile(r"\W*\d")
_BARE_NUMBER = re.compile(r"[^\w#]*\d[\W\dex]*", re.IGNORECASE)
_DATE = re.compile(r"\d+([-./])\d+\1\d+")
_DECIMAL = re.compile(r"(?<![\d.])\d*[.,]\d+(?![.,]?\d)")
_REFERENCE = re.compile(  # the 6.5 of "section 6.5", or of the heading "6.5 Backward pass"
    r"(\b(section|chapter|page|question|exercise|problem|homework|sheet|part|task|q)\W*|^)"
    r"[1-9]\d?\.\d\d?\b",
    re.IGNORECASE,
)


class _Reader:
    """Collects answers, and every mistake in them, to report at once."""

    def __init__(self, judge: Judge) -> None:
        self.judge, self.step = judge, 1
        self.answers: dict[Place, Answer] = {}
        self.mistakes: list[str] = []

    def add(self, where: str, answers: Iterable[tuple[Place, Answer]]) -> None:
        try:
            for place, answer in answers:
                if (first := self.answers.setdefault(place, answer)).value != answer.value:
                    raise InputError(f"{place.name} was already given, as {first.value}.")
        except InputError as error:
            self.mistakes.append(f"{where}: {error}")
            if len(self.mistakes) == _SHOWN_MISTAKES:
                raise InputError(*self.mistakes) from None

    def open_step(self, number: int) -> None:
        self.judge.calculation.require_step(number)
        self.step = number

    def in_line(self, line: str) -> Iterator[tuple[Place, Answer]]:
        names = self.judge.names
        bare = line.partition("#")[0]
        has_array = any(map(OPENS_ARRAY.match, _STAGE.split(bare)[1:]))
        for part in _NEXT_ARRAY.split(bare) if has_array else [line]:
            if array := _array_in(part, names):
                yield from read_array(self.judge, self.step, *array)
            else:
                yield from self._single_numbers(part)

    def _single_numbers(self, line: str) -> Iterator[tuple[Place, Answer]]:
        if len(line) > MAX_LINE:
            raise InputError(f"is longer than the limit of {MAX_LINE:,} characters.")
        if opened := _STEP.fullmatch(line) or _STEP.fullmatch(line.partition("#")[0]):
            return self.open_step(int(opened[1]))
        hinted = _hinted_step(line)
        if hinted and hinted != self.step and hinted <= self.judge.problem.steps:
            raise InputError(f"to open a step, write 'step {hinted}' alone. Or reword this.")
        for name, value in _pairs(line, self.judge.names):
            yield (place := Place(self.step, name)), self.judge.answer(place, value)


def read_answers(text: str, judge: Judge) -> dict[Place, Answer]:
    reader = _Reader(judge)
    for number, line in _joined_lines(text, judge.names):
        reader.add(f"Line {number}", reader.in_line(line))
    return _finished(reader)


def take_answers(steps: Iterable[Mapping[str, Any]], judge: Judge) -> dict[Place, Answer]:
    """From Python: one dict for each step."""
    reader = _Reader(judge)
    for number, step in enumerate(steps, 1):
        reader.open_step(number)
        for name, given in step.items():
            if isinstance(given, list | tuple) or hasattr(given, "tolist"):
                reader.add(name, take_array(judge, number, name, given))
            else:
                reader.add(name, reader.in_line(f"{name} = {getattr(given, '_number', given)}"))
    return _finished(reader)


def _finished(reader: _Reader) -> dict[Place, Answer]:
    answers, judge = reader.answers, reader.judge
    if reader.mistakes:
        raise InputError(*reader.mistakes)
    if not any(place.name in judge.calculation.lines for place in answers):
        updated = [x.new for x in judge.calculation.plan.updated if Place(1, x) in answers]
        example = judge.problem.shown([*updated, *judge.calculation.lines][0])
        raise InputError(
            f"There are no answers to mark{', only given numbers' * bool(answers)}. "
            f"Write one a line, as in {example} = 0.25"
        )
    return answers


def _array_in(line: str, names: Names) -> tuple[str, str] | None:
    """The name and the last stage of a line whose answer is an array, or fills one."""
    first, *rest = line.split("\n", 1)
    start = _uncommented(first[:MAX_LINE]) + first[MAX_LINE:] * ("#" not in first[:MAX_LINE])
    typed, *stages = _STAGE.split("\n".join([start, *rest]))
    if not stages:  # as from print("dW1", dW1)
        typed, *stages = re.split(r"\s+(?=\[)", typed, maxsplit=1)
    if not stages or len(typed) > _LONGEST_NAME:
        return None
    is_one = not names.find(typed) and names.is_array(typed) and _HAS_NUMBER.match(stages[-1])
    is_array = OPENS_ARRAY.match(stages[-1]) and re.search(r"\d", stages[-1])
    return (typed, stages[-1]) if is_array or is_one else None


def _array_lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines. An array runs on while a bracket is open, or while its rows follow."""
    held: list[str] = []
    first = depth = 0
    for number, line in enumerate(text.splitlines(), 1):
        starts_row = held and _ROW.match(line) and re.search(r"[]=:]\s*$", held[-1])
        if held and not (depth > 0 and _ROW_GOES_ON.match(line)) and not starts_row:
            yield first, "\n".join(held)
            held, depth = [], 0
        first = first if held else number
        held.append(line.partition("#")[0] if held or "[" in line.partition("#")[0] else line)
        depth += held[-1].count("[") - held[-1].count("]")
    yield from [(first, "\n".join(held))] * bool(held)


def _joined_lines(text: str, names: Names) -> list[tuple[int, str]]:
    """Numbered lines. An answer goes on in a line that starts with `=`, or is only a number."""
    lines: list[tuple[int, str]] = []
    for number, line in _array_lines(text):
        first, before = lines[-1] if lines else (number, "")
        if len(before + line) <= MAX_LINE and (start := _uncommented(before)):
            rest, name = _uncommented(line), start.rstrip("=:≈ ")
            if _GOES_ON.match(rest) or (
                _BARE_NUMBER.fullmatch(rest) and (name != start or names.find(name))
            ):
                lines[-1] = first, f"{name} = {rest.lstrip('=≈ ')}"
                continue
        lines += [(number, line)] * bool(line.strip())
    return lines


def _uncommented(line: str) -> str:
    return re.sub(r"(#|//).*|^\s*%.*|^\s*([-*•]|\d+[.)])\s(?!\s*[\d.])", "", line).strip()


def _hinted_step(line: str) -> int | None:
    """A heading such as `## Step 2: deltas` may open a training step, or only a part of one."""
    word = (like[1] or like[2]).lower() if (like := _LIKE_STEP.match(line)) else ""
    return int(word) if word.isdecimal() else _COUNTS.get(word)


def _pairs(line: str, names: Names) -> Iterator[tuple[str, str]]:
    """Our name and the typed number. Comments, headings and blanks give nothing."""
    for item in _NEXT_ANSWER.split(_uncommented(line)):
        typed, *values = _SEPARATOR.split(item)  # in z = 0.2 × 0.6 = 0.12, the last counts
        separated = bool(values)
        if not separated:
            typed, *values = re.split(r"[\s,;]+(?=\W*\d)", item, maxsplit=1)
        value, name = values[-1] if values else "", names.find(typed)
        if name and any(map(_LIST.search, values[:-1])):
            raise InputError("seems to hold two answers. Give each a line of its own.")
        if name and len(values) > 1 and not value:
            raise InputError(f"the working of {typed} ends without its result.")
        if name and value.strip(" ?_"):
            yield name, value
        elif not name and _HAS_NUMBER.match(value) and (separated or names.suggest(typed, NEAR)):
            raise names.unknown(typed)
        elif not name and _may_be_answer(item, names):
            raise InputError(f"expected name = number, or a # comment, found {item[:40]!r}.")


def _may_be_answer(text: str, names: Names) -> bool:
    if _BARE_NUMBER.fullmatch(text):
        return not _DATE.search(text)
    if _DECIMAL.search(_REFERENCE.sub("", text)):
        return True
    if not (_DECIMAL.search(text) or re.search(r"\s-?\d+\W*$|^-?\d+\s*=", text)):
        return False
    return bool(names.within(text)) or any(names.suggest(word, NEAR) for word in text.split()[:9])
