"""From a diagnosis to verdicts and points."""

import functools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from tinygrad221.derivatives.floats import FLOAT32, FLOAT64, FloatType, was_float32
from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer, Source
from tinygrad221.marking.calculation import Calculation
from tinygrad221.marking.calculator import Calculator
from tinygrad221.marking.diagnosis import Diagnosis, Finding, diagnose
from tinygrad221.marking.mistakes import FAULTLESS
from tinygrad221.marking.names import Names, split_step
from tinygrad221.marking.places import Place, settle
from tinygrad221.marking.rounding import FLOAT_FIGURES
from tinygrad221.marking.sheets import Answers, Sheet, is_telling, read_sheet, shows_work
from tinygrad221.text.numerals import rounded
from tinygrad221.textbook.problems import Problem

Verdict: TypeAlias = Literal[
    "right", "rounding", "convention", "follows", "wrong", "imprecise", "missing"
]
_ROUNDINGS = 16  # on the way to a number that a mistake made larger than the right one
FAULTS = ("wrong", "imprecise", "missing")


@dataclass(frozen=True)
class Mark:
    step: int
    name: str
    verdict: Verdict
    answer: Answer | None = None  # as typed
    findings: tuple[Finding, ...] = ()  # for a wrong line: the known mistakes that produce it
    is_trivial: bool = False  # an earlier error left nothing to work out
    is_only_misshapen: bool = False  # a good number, in an array of the transposed shape

    @property
    def place(self) -> Place:
        return Place(self.step, self.name)

    @property
    def mistakes(self) -> list[str]:
        names = [mistake.name for x in self.findings for mistake in x.variant.mistakes]
        names = names or ["slip"] * (self.verdict == "wrong" and not self.is_only_misshapen)
        return list(dict.fromkeys(["transposed"] * self.is_transposed + names))

    @property
    def source(self) -> Source | None:
        return self.answer.source if self.answer else None

    @property
    def is_transposed(self) -> bool:
        return bool(self.source and self.source.is_transposed)

    @property
    def earns_point(self) -> bool:
        return self.verdict not in FAULTS and not self.is_trivial


@dataclass(frozen=True)
class Judgement:
    marks: list[Mark]
    sheet: Sheet  # with any opposite convention undone
    flipped: frozenset[str]
    shared_out: frozenset[str]  # given as shares of the batch's mean loss

    def among(self, names: frozenset[str]) -> list[Mark]:
        return [mark for mark in self.marks if mark.name in names]

    def wrong(self, names: frozenset[str] | None = None) -> list[Mark]:
        marks = self.marks if names is None else self.among(names)
        return [mark for mark in marks if mark.verdict == "wrong"]


class Judge:
    """Marks any number of sheets for one problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.calculation = problem, Calculation(problem, input_gradients=True)
        self.names = Names(self.calculation.plan, self.calculation.positions)
        try:
            self.asked = frozenset(x for written in problem.ask for x in self.questions(written))
        except InputError as error:
            raise InputError(f"ask: {error}") from None

    def questions(self, written: str) -> list[Place]:
        """As `question`, or all the elements of an array such as `dW1`."""
        step, typed = split_step(written)
        if self.names.find(typed) or not self.names.is_array(typed):
            return [self.question(written)]
        return [
            self._to_work_out(step, name, typed) for name in self.names.array(typed).elements.items
        ]

    def question(self, written: str) -> Place:
        """The line that a teacher means by `delta_o`, or by `L (step 2)`."""
        step, typed = split_step(written)
        if (name := self.names.find(typed)) is None:
            raise self.names.unknown(typed)
        return self._to_work_out(step, name, typed)

    def _to_work_out(self, step: int, name: str, typed: str) -> Place:
        self.calculation.require_step(step)
        if name not in self.calculation.lines:
            raise InputError(f"{typed} is given, so there is nothing to work out.")
        return Place(step, name)

    def answer(self, place: Place, text: str) -> Answer:
        exact = self.calculation.values(place.step)[place.name]
        answer = Answer.read(text, exact, *self.calculation.old(place))
        if answer.figures <= FLOAT_FIGURES:
            return answer
        return self.as_computed(
            place, answer, FLOAT32 if was_float32(float(answer.value)) else FLOAT64
        )

    def as_computed(self, place: Place, answer: Answer, kind: FloatType) -> Answer:
        """Held to the rounding error of a program that has this `kind` of float."""
        if answer.is_right:
            return answer
        size = float(self.calculation.sizes(place.step).get(place.name, 0))
        size = (size if math.isfinite(size) else 0) + _ROUNDINGS * abs(float(answer.value))
        return replace(answer, drift=kind.epsilon * place.step * size)

    def judge(self, answers: Answers) -> Judgement:
        answers = {place: answers[place] for place in sorted(answers, key=self.calculation.order)}
        best = self._judge(answers, frozenset(), frozenset())
        if best.wrong(self._of_samples):
            other = self._judge(answers, frozenset(), self._of_samples)
            best = min(best, other, key=lambda x: _faults(x.wrong(self._of_samples)))
        for alternatives in self._conventions:
            start = best.flipped
            for names in alternatives:
                if any(map(_looks_reversed, best.among(names))):
                    other = self._judge(answers, start | names, best.shared_out)
                    best = other if self._is_convention(names, other, best) else best
        return best

    @functools.cached_property
    def _of_samples(self) -> frozenset[str]:
        """Derivatives of one sample's own loss, which others divide by the size of the batch."""
        plan = self.calculation.plan
        lines = plan.phases("backward", "gradient") if plan.model.averaged > 1 else ()
        return frozenset(line.name for line in lines if line.name.sample)

    @functools.cached_property
    def _conventions(self) -> list[list[frozenset[str]]]:
        """The sets of lines whose signs a book may reverse together."""
        plan = self.calculation.plan
        of_neurons = [line for line in plan.phases("backward") if line.position.unit]
        deltas = frozenset(x.name for x in of_neurons if x.role == "delta")
        blames = frozenset(
            x.name for x in of_neurons if x.role == "blame" and not x.position.is_output
        )
        changes = frozenset(line.name for line in plan.lines if line.role == "change")
        return [[deltas, deltas | blames if plan.model.delta_sign > 0 else blames], [changes]]

    def _is_convention(self, names: frozenset[str], other: Judgement, so_far: Judgement) -> bool:
        """All of them have the opposite sign, that explains something, and nothing goes uphill."""
        opposite = all(_sign(mark) <= 0 for mark in other.among(names))
        lines = self.calculation.lines
        updates = [
            x
            for x in other.wrong()
            if x.name in lines and lines[x.name].phase in ("update", "after")
        ]
        return (
            (opposite or not other.wrong(names))
            and _faults(other.wrong(names)) < _faults(so_far.wrong(names))
            and not any(
                "sign" in mark.mistakes and lines[mark.name].role != "change" for mark in updates
            )
        )

    def _judge(
        self, typed: Answers, flipped: frozenset[str], shared_out: frozenset[str]
    ) -> Judgement:
        answers = {place: -x if place.name in flipped else x for place, x in typed.items()}
        count = self.calculation.plan.model.averaged
        answers |= {
            place: x.times(count) for place, x in answers.items() if place.name in shared_out
        }
        sheet, diagnosis = read_sheet(answers, self.problem.decimals), Diagnosis({}, set())
        if not all(answer.is_right for answer in sheet.answers.values()):
            diagnosis = diagnose(self.calculation, sheet, answers)
        unworked = self._unworked(answers)
        faulty = diagnosis.wrong.keys() | diagnosis.imprecise
        following = dict(self._following(sheet, faulty))
        marks = []
        for place, answer in sheet.answers.items():
            verdict: Verdict = "right" if answer.is_right else "rounding"
            as_asked = answer.is_right and self.problem.decimals is not None
            if place in diagnosis.wrong:
                verdict = "wrong"
            elif place in diagnosis.imprecise:
                verdict = "imprecise"
            elif place in following and diagnosis.wrong:
                verdict = "follows"
            elif answer.error and not as_asked and (place in unworked or following.get(place)):
                verdict = "imprecise"
            elif place in following:
                verdict = "follows"
            elif (place.name in flipped or place.name in shared_out) and answer.value:
                verdict = "convention"
            findings = diagnosis.wrong.get(place, ())
            is_trivial = place in following and (following[place] or place in unworked)
            marks.append(Mark(*place, verdict, typed[place], findings, is_trivial))
        return Judgement(marks, sheet, flipped, shared_out)

    def _unworked(self, answers: Answers) -> Collection[Place]:
        """All, if none shows work; or all past the forward pass, if those are zeros and copies."""
        lines = self.calculation.lines
        results = {place: x for place, x in answers.items() if place.name in lines}
        if not any(map(shows_work, results.values())) and not self._ends_in_true_zeros(results):
            return results
        later = {x for x in results if lines[x.name].phase not in ("forward", "after")}
        return later if all(results[place].is_idle for place in later) else ()

    def _ends_in_true_zeros(self, answers: Answers) -> bool:
        """0.20 and 0.060 are no padded guesses if honest working gives all of them."""
        decimals = min(answer.decimals for answer in answers.values())
        carried = Calculator(self.calculation, {}, FAULTLESS, lambda x, role: rounded(x, decimals))
        return any(map(is_telling, answers.values())) and all(
            x.is_right or (x.decimals > 2 and x.error < x.unit) or x.rounds(carried.carried(place))
            for place, x in answers.items()
        )

    def _following(self, sheet: Sheet, faulty: Collection[Place]) -> Iterator[tuple[Place, bool]]:
        """Each answer that goes on from a faulty one, and whether that left it trivial."""
        # For each number: whether it comes from a fault, and whether from any number worked for.
        origins: dict[Place, tuple[bool, bool]] = {}

        def operands(place: Place) -> list[Place]:
            return self.calculation.recipe(place)[1]

        def inherited(place: Place) -> tuple[bool, bool]:
            parts = [settle(x, origins, operands, inherited) for x in operands(place)]
            return any(spoilt for spoilt, _ in parts), any(worked for _, worked in parts)

        for place, answer in sheet.answers.items() if faulty else ():
            spoilt, worked = inherited(place)
            if place in faulty:
                origins[place] = True, not answer.is_idle
            elif spoilt and not answer.is_right:
                origins[place] = True, worked and not answer.is_idle
                yield place, not origins[place][1]
            else:
                origins[place] = False, True


def _sign(mark: Mark) -> float:
    return mark.answer.sign_against_exact if mark.answer else 0


def _looks_reversed(mark: Mark) -> bool:
    return mark.verdict == "wrong" and (_sign(mark) < 0 or "sign" in mark.mistakes)


def _faults(wrong: list[Mark]) -> int:
    """A named mistake is a better account of a line than a slip."""
    return sum(1 if mark.findings else 2 for mark in wrong)
