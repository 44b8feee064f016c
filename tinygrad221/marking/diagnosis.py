"""Finding the faulty lines of a sheet, and the known mistakes that produce them."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tinygrad221.marking.answers import Answer
from tinygrad221.marking.calculation import Calculation
from tinygrad221.marking.calculator import Calculator, reproduce
from tinygrad221.marking.habits import EVERY_LINE, Habit, habits
from tinygrad221.marking.intervals import hull
from tinygrad221.marking.mistakes import FAULTLESS, Variant
from tinygrad221.marking.places import CircularError, Place
from tinygrad221.marking.replay import Replay
from tinygrad221.marking.rounding import FLOAT_FIGURES, Precision
from tinygrad221.marking.sheets import FEWEST_DIGITS, Answers, Sheet, throughout, unpadded

_CONVINCING = 30  # the odds against rounding landing on a mistake's numbers by chance
_MAX_UNWRITTEN = 300  # lines behind an answer. Nobody works more by hand, so no cause is sought
_MAX_COMPUTED = 10_000  # the same, where a program did the work
_MOST_DIGITS = 9  # of a habit
_LINES_TRIED = 8  # so that a sheet of random numbers costs no more than one with a few faults


class Finding(NamedTuple):
    """A known mistake that a sheet shows."""

    variant: Variant
    places: frozenset[Place]  # the wrong answers that it accounts for
    misses: int  # the answers that it does not give
    proof: Place  # one of `places`, which `calculator` gives to the last digit
    calculator: Calculator


class Diagnosis(NamedTuple):
    wrong: dict[Place, tuple[Finding, ...]]  # with no finding, it is a slip
    imprecise: set[Place]


def diagnose(calculation: Calculation, sheet: Sheet, typed: Answers) -> Diagnosis:
    strict = Replay(calculation, sheet).run()
    honest, findings = _best_account(strict)
    wrong = {place: _best_fits(place, findings) for place in honest.wrong}
    for place in _after_miscopy(honest, [place for place in wrong if not wrong[place]]):
        del wrong[place]
    coarse = {x for x in wrong if not typed[x].is_computed and _is_coarse(honest, x, typed[x])}
    telling = (x for x in findings if 1 < len(x.places) <= len(honest.misses) - x.misses)
    if any(coarse <= finding.places for finding in telling):  # such as biases left as they were
        coarse = set()
    if habit := honest.habit:  # which does not excuse what it erased
        idle = (x for x in strict.wrong if sheet.answers[x].is_idle and x not in wrong)
        coarse.update(x for x in idle if habit.digits < sheet.answers[x].decimals)
    return Diagnosis({place: x for place, x in wrong.items() if place not in coarse}, coarse)


def _best_account(strict: Replay) -> tuple[Replay, list[Finding]]:
    """The way of rounding that, with or without a mistake, leaves the fewest answers over."""

    def left_over(account: tuple[Replay, list[Finding]]) -> int:
        return min([len(account[0].misses), *(finding.misses for finding in account[1])])

    findings = _findings(strict)
    plain = strict, [finding for finding in findings if _is_convincing(finding, strict)]
    if not strict.wrong or not left_over(plain) or strict.sheet.is_computed:
        return strict, findings
    honest = _best_honest(strict)
    accounts = [plain, (honest, findings if honest is strict else _findings(honest))]
    lenient = None if honest.sheet.lenient else _lenient(strict)
    if lenient and _suspects(honest, honest.wrong):  # a mistake may show only at mixed precision
        accounts.append((lenient, _findings(lenient.run())))
    best = min(accounts, key=left_over)
    return (strict, findings) if best is plain else best


def _lenient(strict: Replay, digits: int = 1) -> Replay | None:
    """Where the problem states no decimals, the working may have been at mixed precision."""
    if strict.calculation.problem.decimals is not None:
        return None
    return Replay(strict.calculation, strict.sheet._replace(lenient=digits))


def _suspects(replay: Replay, places: Iterable[Place]) -> list[Place]:
    first = islice(places, 2 if replay.sheet.is_computed else _LINES_TRIED)  # it makes no slips
    return [x for x in first if not is_out_of_reach(replay.calculation, replay.sheet, x)]


def is_out_of_reach(calculation: Calculation, sheet: Sheet, place: Place) -> bool:
    most = _MAX_COMPUTED if sheet.is_computed else _MAX_UNWRITTEN
    return calculation.hides(most, place, sheet.answers)


def _best_honest(strict: Replay) -> Replay:
    best = strict
    for other in _honest_accounts(strict):
        if other.explains_any(best.wrong[:_LINES_TRIED]):
            other.run(give_up=len(best.misses))
            best = other if len(other.misses) < len(best.misses) else best
        if not best.wrong:
            break
    return best


def _honest_accounts(strict: Replay) -> Iterator[Replay]:
    """Other ways to work without a mistake, the likeliest first."""
    calculation, sheet = strict.calculation, strict.sheet
    stated, suspects = calculation.problem.decimals, _suspects(strict, strict.wrong)
    if not suspects:  # only a machine carries numbers so far, and it rounds every line alike
        yield strict.instead(FAULTLESS, Habit(EVERY_LINE, sheet.decimals))
        return
    yield from (strict.instead(x, None) for x in calculation.regroupings)
    if lenient := _lenient(strict):
        yield from (lenient.instead(x, None) for x in [FAULTLESS, *calculation.regroupings])
    # Coarse working far back moves many answers, where a slip moves one.
    if len(strict.wrong) > 2 and (lenient := _lenient(strict, digits=2)):
        yield lenient
    finest = min(max(sheet.answers[place].decimals for place in suspects), _MOST_DIGITS)
    for digits in range(FEWEST_DIGITS if stated is None else stated, finest + 1):
        widest = throughout(Precision(digits, digits if stated is None else FLOAT_FIGURES))
        if not any(sheet.answers[x].fits(strict.predict(x, widest)) for x in suspects):
            return  # nor will any habit with more digits
        for habit in habits(digits):
            if stated is None or not habit.significant:
                yield strict.instead(FAULTLESS, habit)


def _findings(honest: Replay) -> list[Finding]:
    """The mistakes that give a wrong answer; and then pairs, where the best leaves some over."""
    if not _suspects(honest, honest.wrong):
        return []
    variants = honest.calculation.variants
    found = list(_tried(honest, variants, honest.wrong))
    if found and (best := min(found, key=lambda x: x.misses)).misses < len(honest.misses):
        first = best.variant
        pairs = (first | x for x in variants if x.formulas.keys().isdisjoint(first.formulas))
        rest = [place for place in honest.wrong if place not in best.places]
        found += [x for x in _tried(honest, pairs, rest) if x.misses < best.misses]
    return found


def _tried(honest: Replay, variants: Iterable[Variant], wrong: list[Place]) -> Iterator[Finding]:
    suspects = _suspects(honest, wrong)
    for variant in variants if suspects else ():
        with contextlib.suppress(CircularError):
            if finding := _finding(honest, variant, wrong, suspects):
                yield finding


def _finding(
    honest: Replay, variant: Variant, wrong: list[Place], suspects: list[Place]
) -> Finding | None:
    replay = honest.instead(variant, honest.habit)
    if not replay.explains_any(suspects):
        return None
    misses = replay.run().misses
    if _LINES_TRIED * sum(place not in misses for place in wrong) < len(wrong):
        return None  # among many wrong numbers, a few will fit by chance
    is_better = len(misses) < len(honest.misses)  # if not, two digits are too little to go by
    for place in suspects:
        if place not in misses and (is_better or honest.sheet.answers[place].figures > 2):
            calculator = reproduce(honest.calculation, honest.sheet, variant, honest.habit, place)
            if calculator:
                places = frozenset(x for x in honest.wrong if x not in misses)
                return Finding(variant, places, len(misses), place, calculator)
    return None


def _is_convincing(finding: Finding, strict: Replay) -> bool:
    """Whether it moves the answers too far, or too many of them, to fit them by chance."""

    def odds(place: Place) -> float:
        answer = strict.sheet.answers[place]
        return max(abs(float(answer.value) - strict.misses[place].middle) / answer.unit, 1)

    return math.prod(map(odds, finding.places)) >= _CONVINCING


def _best_fits(place: Place, findings: list[Finding]) -> tuple[Finding, ...]:
    fits = [finding for finding in findings if place in finding.places]
    best = [x for x in fits if x.misses == min(other.misses for other in fits)]
    # Of two mistakes that the sheet shows, this line may show only one.
    halves = [x for x in fits if any(x.variant in pair.variant.halves for pair in best)]
    return tuple(halves or best)


def _after_miscopy(honest: Replay, slips: list[Place]) -> Iterator[Place]:
    """Lines that go on from the right number, where only its written copy was wrong."""
    for suspect in _suspects(honest, slips[:-1][:3]):
        misses = honest.instead(honest.variant, honest.habit).run(skip=[suspect]).misses
        if misses.keys() < honest.misses.keys():
            slips, excused = [x for x in slips if x in misses], slips
            yield from (x for x in excused if x not in misses)


def _is_coarse(honest: Replay, place: Place, typed: Answer) -> bool:
    """Right as far as its digits go, or a zero or a copy that two decimals would have left."""
    short = unpadded(typed)
    if not (typed.value or typed.decimals):  # a bare 0 would be right for all that is under 0.5
        short = short.held_to(FEWEST_DIGITS)
    if typed.is_idle and short.fits(honest.predict(place, throughout(Precision(FEWEST_DIGITS)))):
        return True
    return short.is_right or short.fits(hull(honest.misses[place].middle))
