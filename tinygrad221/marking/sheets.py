"""A sheet of answers, read at its own precision."""

import functools
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from tinygrad221.marking.answers import Answer
from tinygrad221.marking.places import Place
from tinygrad221.marking.rounding import FLOAT_FIGURES, Precision

Answers: TypeAlias = Mapping[Place, Answer]
FEWEST_DIGITS = 2  # rounding to fewer shows no work


class Leeway(NamedTuple):
    """The coarsest precision at which each number behind an answer may have been cut."""

    lines: Precision  # that are not written down
    parts: Precision  # within a line
    last: Precision  # the answer itself, and the change that a new weight shows


class Sheet(NamedTuple):
    """Answers in the order of the calculation, and the sheet's own precision."""

    answers: Answers
    decimals: int
    figures: int = FLOAT_FIGURES  # fewer only if it may be a sheet of significant figures
    lenient: int = 0  # digits that unwritten lines may lack, in working at mixed precision

    @property
    def is_computed(self) -> bool:
        """By a program, which rounds nothing on purpose."""
        return any(answer.is_computed for answer in self.answers.values())

    def leeway(self, answer: Answer) -> Leeway:
        lines = parts = last = max(answer.decimals, min(self.decimals, FEWEST_DIGITS))
        if not self.lenient or answer.is_idle:
            return _leeway(lines, parts, last, self.figures if self.lenient else FLOAT_FIGURES)
        # The sheet's own precision within lines, and fewer digits in those not written down.
        parts = min(parts, self.decimals)
        last = short.decimals if is_telling(short := unpadded(answer)) else last
        lines = max(min(max(last, parts) - self.lenient, parts), FEWEST_DIGITS)
        return _leeway(lines, parts, last, self.figures)


@functools.cache
def _leeway(lines: int, parts: int, last: int, figures: int) -> Leeway:
    return Leeway(*(Precision(decimals, figures) for decimals in (lines, parts, last)))


def throughout(precision: Precision) -> Leeway:
    return Leeway(precision, precision, precision)


def unpadded(answer: Answer) -> Answer:
    return answer.held_to(min(answer.decimals, max(answer.needed_decimals, FEWEST_DIGITS)))


def shows_work(answer: Answer) -> bool:
    """Its trailing zeros may be padding, so they do not count."""
    return is_telling(answer.held_to(answer.needed_decimals) if answer.error else answer)


def is_telling(answer: Answer) -> bool:
    """No zero or copy, and not so short that it might be a guess."""
    enough = FEWEST_DIGITS + (answer.decimals < FEWEST_DIGITS)
    return answer.figures >= enough and not answer.is_idle


def read_sheet(typed: Answers, asked_decimals: int | None) -> Sheet:
    """Hold each answer to the decimals that were asked for, or else to those of its sheet."""
    if asked_decimals is not None:
        held = {place: x.held_to(max(x.decimals, asked_decimals)) for place, x in typed.items()}
        return Sheet(held, asked_decimals)
    telling = [x for x in typed.values() if shows_work(x)]
    figures = _own_figures([x for x in typed.values() if not x.is_idle and x.figures > 1])
    most = figures or max([FEWEST_DIGITS, *(_without_end_zeros(x).figures for x in telling)])
    decimals = max(_own_decimals(typed.values(), telling, most), FEWEST_DIGITS)

    def read(answer: Answer) -> Answer:
        least = Precision(decimals if answer.is_idle else FEWEST_DIGITS, most)
        if most > 2 or answer.error % 1:  # 518000 may mean three figures, where 120 means 120
            answer = _without_end_zeros(answer)
        return answer.held_to(max(answer.decimals, least.decimals_at(float(answer.value))))

    held = {place: read(answer) for place, answer in typed.items()}
    return Sheet(held, decimals, min(figures or FLOAT_FIGURES, FLOAT_FIGURES))


def _own_figures(answers: list[Answer]) -> int | None:
    """If most answers share their significant figures, and no more share their decimals."""
    by_figures = Counter(_without_end_zeros(x).figures for x in answers).most_common(1)
    same_decimals = max(Counter(x.decimals for x in answers).values(), default=1)
    enough = max(same_decimals, len(answers) // 2 + 1)
    return next((max(x, FEWEST_DIGITS) for x, count in by_figures if count >= enough), None)


def _without_end_zeros(answer: Answer) -> Answer:
    return answer.held_to(answer.needed_decimals) if answer.decimals == 0 else answer


def _own_decimals(answers: Iterable[Answer], telling: list[Answer], figures: int) -> int:
    """Those of most answers; or of the coarsest, unless it merely ends early, as 0.11 may."""
    if not telling:
        return 0
    finest = min(x.unit for x in telling)
    short = (x for x in answers if x.figures < figures and x.decimals >= FEWEST_DIGITS)
    cut = [x.decimals for x in short if finest / 2 < x.error < 2 * x.unit and not x.is_idle]
    return min([statistics.median_high(unpadded(x).decimals for x in telling), *cut])
