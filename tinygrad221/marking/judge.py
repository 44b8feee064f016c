"""From replays to verdicts: which lines are wrong, and which mistakes would explain them."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, TypeAlias

from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer
from tinygrad221.marking.calculation import Calculation, Place
from tinygrad221.marking.diagnosis import diagnose
from tinygrad221.marking.habits import habits_for
from tinygrad221.marking.mistakes import FAULTLESS, Variant, variants
from tinygrad221.marking.replay import Replayer, Run, Sheet
from tinygrad221.problems import Problem
from tinygrad221.problems.networks import Network
from tinygrad221.workings import Working

Verdict: TypeAlias = Literal["right", "rounding", "convention", "follows", "wrong"]
Answers: TypeAlias = Mapping[Place, Answer]
MAX_OPERATIONS = 500_000  # from the start of the problem to the last answer


@dataclass(frozen=True)
class Mark:
    step: int
    name: str
    verdict: Verdict
    answer: Answer  # as typed
    fits: tuple[Run, ...] = ()  # for a wrong line: the replays of known mistakes that produce it

    @property
    def place(self) -> Place:
        return Place(self.step, self.name)

    @property
    def mistakes(self) -> list[str]:
        names = [mistake.name for run in self.fits for mistake in run.variant.mistakes]
        return list(dict.fromkeys(names)) or ["slip"] * (self.verdict == "wrong")


@dataclass(frozen=True)
class Judgement:
    marks: list[Mark]
    sheet: Sheet  # with any opposite convention undone
    honest: Run | None  # None where every answer is right, and nothing had to be replayed

    def among(self, names: frozenset[str]) -> list[Mark]:
        return [mark for mark in self.marks if mark.name in names]

    def wrong(self, names: frozenset[str] | None = None) -> list[Mark]:
        marks = self.marks if names is None else self.among(names)
        return [mark for mark in marks if mark.verdict == "wrong"]


class Judge:
    """Marks any number of sheets for one problem."""

    def __init__(self, problem: Problem) -> None:
        self.working = Working(problem)
        self.calculation = Calculation(self.working.plan)
        self.replayer = Replayer(self.calculation)
        self.values = functools.lru_cache(maxsize=100)(self.working.values)

    @functools.cached_property
    def variants(self) -> list[Variant]:
        return variants(self.working.plan)

    def exact(self, place: Place) -> Decimal:
        return self.values(place.step)[place.name]

    def judge(self, answers: Answers) -> Judgement:
        self.replayer.forget_if_full()
        answers = {place: answers[place] for place in sorted(answers, key=self.calculation.order)}
        flipped, best = frozenset[str](), self._judge(answers, frozenset())
        for alternatives in self._conventions:
            start = flipped
            for names in alternatives:
                if any(map(_looks_reversed, best.among(names))):
                    other = self._judge(answers, start | names)
                    if self._is_convention(names, other, best):
                        flipped, best = start | names, other
        return best

    @functools.cached_property
    def _conventions(self) -> list[list[frozenset[str]]]:
        """The sets of lines whose signs a book may reverse together."""
        plan, model = self.working.plan, self.working.problem.model

        def names(kind: str, outputs: bool = True) -> frozenset[str]:
            lines = (line for line in plan.lines if line.kind == kind)
            return frozenset(
                x.name for x in lines if outputs or (x.cell and not x.cell.unit.is_output)
            )

        deltas, blames = names("delta"), names("blame", outputs=False)
        opposite = isinstance(model, Network) and model.delta_sign != "y_hat - y"
        return [[deltas, blames if opposite else deltas | blames], [names("change")]]

    def _is_convention(self, names: frozenset[str], other: Judgement, so_far: Judgement) -> bool:
        """All of them have the opposite sign, that explains something, and nothing goes uphill."""
        opposite = all(mark.answer.sign_against_exact <= 0 for mark in other.among(names))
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
                "sign" in mark.mistakes and lines[mark.name].kind != "change" for mark in updates
            )
        )

    def _judge(self, typed: Answers, flipped: frozenset[str]) -> Judgement:
        answers = {place: -x if place.name in flipped else x for place, x in typed.items()}
        operations = self.calculation.operations * max(place.step for place in answers)
        sheet, honest = Sheet(self.replayer, answers, habits_for(operations)), None
        wrong: dict[Place, tuple[Run, ...]] = {}
        if not all(answer.is_right for answer in answers.values()):
            if operations > MAX_OPERATIONS:
                raise InputError(f"Marking is limited to {MAX_OPERATIONS:,} operations of working.")
            honest, wrong = diagnose(sheet, self.variants)
            sheet.forget()
        marks = []
        tainted: set[Place] = set()
        for place, answer in answers.items():
            verdict: Verdict = "right" if answer.is_right else "rounding"
            if place in wrong:
                verdict = "wrong"
            elif not answer.is_right and tainted & set(
                sheet.route(FAULTLESS).stretch(place).sources
            ):
                verdict = "follows"
            elif place.name in flipped and answer.value:
                verdict = "convention"
            if verdict in ("wrong", "follows"):
                tainted.add(place)
            marks.append(Mark(*place, verdict, typed[place], wrong.get(place, ())))
        return Judgement(marks, sheet, honest)


def _looks_reversed(mark: Mark) -> bool:
    reversed_sign = mark.answer.sign_against_exact < 0 or "sign" in mark.mistakes
    return reversed_sign and mark.verdict == "wrong"


def _faults(wrong: list[Mark]) -> int:
    """A named mistake is a better account of a line than a slip."""
    return sum(1 if mark.fits else 2 for mark in wrong)
