"""Answers files: one `name = number` a line, as people type them."""

import re
from collections.abc import Iterator

from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.names import NEAR, Names
from tinygrad221.marking.places import Place

MAX_CHARACTERS, MAX_LINE = 2_000_000, 2_000
_SHOWN_MISTAKES = 20
_STEP = re.compile(r"[\s#\[*=-]*step[\s=:]*(\d{1,9})(?:\s+of\s+\d+)?[\s\]*:.=-]*", re.IGNORECASE)
_NOUN = "(?:step|iteration|epoch)"
_LIKE_STEP = re.compile(rf"\W*(?:{_NOUN}\s*(\w+)|(\d+|\w+)(?:st|nd|rd|th)?\s+{_NOUN})", re.I)
_COUNTS = {"one": 1, "first": 1, "two": 2, "second": 2, "three": 3, "third": 3}
_SEPARATOR = re.compile(r"\s*(?::=|[=:≈≃＝])+\s*")
_NEXT_ANSWER = re.compile(
    r"""(?<=\d) \.? (?: \s*(?:[,;&→⇒]|[=-]>)\s* | \s+ )          # the end of a number
        (?: (?:and|so|then)\s+ )? (?: \(?\w\)\s* )?             # "and", or "(b)"
        (?= (?!x\s) (?:[^\W\d]|[∂∆\\$]) [^=:≈+*×.,;]* [=:≈] )   # a name, and its sign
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


def read_answers(text: str, judge: Judge) -> dict[Place, Answer]:
    """Every mistake in the text is reported at once."""
    answers: dict[Place, Answer] = {}
    mistakes, step = [], 1
    for number, line in _joined_lines(text, judge.names):
        try:
            if len(line) > MAX_LINE:
                raise InputError(f"is longer than the limit of {MAX_LINE:,} characters.")
            if opened := _STEP.fullmatch(line) or _STEP.fullmatch(line.partition("#")[0]):
                judge.calculation.require_step(int(opened[1]))
                step = int(opened[1])
                continue
            hinted = _hinted_step(line)
            if hinted and hinted != step and hinted <= judge.problem.steps:
                raise InputError(f"to open a step, write 'step {hinted}' alone. Or reword this.")
            for name, value in _pairs(line, judge.names):
                place = Place(step, name)
                answer = judge.answer(place, value)
                if answers.setdefault(place, answer).value != answer.value:
                    raise InputError(f"{name} was already given, as {answers[place].value}.")
        except InputError as error:
            mistakes.append(f"Line {number}: {error}")
            if len(mistakes) == _SHOWN_MISTAKES:
                break
    if mistakes:
        raise InputError(*mistakes)
    if not any(place.name in judge.calculation.lines for place in answers):
        updated = [x.new for x in judge.calculation.plan.updated if Place(1, x) in answers]
        example = judge.problem.shown([*updated, *judge.calculation.lines][0])
        raise InputError(
            f"There are no answers to mark{', only given numbers' * bool(answers)}. "
            f"Write one a line, as in {example} = 0.25"
        )
    return answers


def _joined_lines(text: str, names: Names) -> list[tuple[int, str]]:
    """Numbered lines. An answer goes on in a line that starts with `=`, or is only a number."""
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(text.splitlines(), 1):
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
