"""Setting exercises: drawing numbers until they are fair, and let no known mistake hide."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from tinygrad221.errors import InputError
from tinygrad221.marking import fresh
from tinygrad221.marking.calculation import Calculation
from tinygrad221.marking.calculator import Calculator
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.mistakes import Variant
from tinygrad221.marking.questions import by_part, label, usual_questions
from tinygrad221.marking.worksheets import Exercise
from tinygrad221.text.files import PathLike
from tinygrad221.text.numerals import rounded
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.sources import read_keys

MAX_COUNT = 1_000
MAX_WORK = 400  # parameters × samples × steps
_DRAWS, _EFFORT = 400, 4_000  # for a sheet: draws, and the work of those whose mistakes are tried
_FEW = 8  # draws, at the least
_LARGEST_Z = 2  # saturation hides everything
_MARGIN = 4  # units of the last digit that a mistake should move: well past rounding
# Whence the old numbers came, which is no longer true.
_CREDIT = re.compile(r"\s*\((numbers: [^()]*|exercise \d+-\d+)\)$|^Exercise \d+-\d+$")


class _Flaws(NamedTuple):
    """The worst kind first, so that the better of two draws is the smaller."""

    unlike: int = 0  # derivatives that are 0 here or in the teacher's problem, but not in both
    hidden: int = 0  # ways of going wrong that change no answer
    faint: int = 0  # or none by the margin

    @property
    def is_grave(self) -> bool:
        return bool(self.unlike or self.hidden)


class Setter:
    """Sets a series of exercises, no two of which have the same answers."""

    def __init__(
        self,
        shape: str = "2-2-1",
        digits: int | None = None,
        activation: str = "sigmoid",
        loss: str = "half-squared",
        like: PathLike | fresh.Keys | None = None,
        ask: Sequence[str] = (),
        count: int = 1,
    ) -> None:
        if not 1 <= count <= MAX_COUNT:
            raise InputError(f"The count must be from 1 to {MAX_COUNT:,}, not {count}.")
        if like is None:
            self._draw = fresh.of_shape(shape, activation, loss)
            keys = self._draw(random.Random(0))
            problem = Problem(**keys)
        else:
            keys = like if isinstance(like, dict) else read_keys(like)
            problem = Problem(**keys) if isinstance(like, dict) else Problem.load(like)
            self._draw = fresh.like(keys, variety=4 * max(count, 50))
        work = problem.work * problem.steps
        if work > MAX_WORK:
            raise InputError(
                f"The problem has {work:,} parameters × samples × steps, "
                f"past the limit of {MAX_WORK} to work by hand."
            )
        self.digits = (problem.decimals or 4) if digits is None else digits
        if not 2 <= self.digits <= 9:
            raise InputError(f"An exercise asks for 2 to 9 decimals, not {self.digits}.")
        if ask:
            problem = Problem(**fresh.plain(keys) | {"ask": ask})
        judge = Judge(problem)
        parts = by_part(judge.calculation, judge.asked or usual_questions(judge.calculation))
        self._asked = [place for places in parts.values() for place in places]
        self._ask = [label(problem, place) for place in self._asked]
        self._title = _CREDIT.sub("", problem.title)
        self._zeros = None if like is None else self._zero_derivatives(judge.calculation)
        self._has_kinks = like is not None and self._is_on_a_kink(judge.calculation)
        self._taken: set[tuple[Decimal, ...]] = set()
        draws = min(_EFFORT // work, _DRAWS)
        self._patience = {True: draws, False: max(draws // 10, _FEW)}  # by whether a flaw is grave
        self._trouble: Counter[int] = Counter()  # how often each way of going wrong has been faint
        self.hiding: Counter[str] = Counter()  # on how many sheets each mistake can hide

    def exercise(self, seed: int, number: int) -> Exercise:
        best: tuple[_Flaws, fresh.Keys, Calculation] | None = None
        draws = self._usable(random.Random(f"{seed}/{number}"))
        for count, (keys, calculation) in enumerate(draws, 1):
            if flaws := self._flaws(calculation, to_beat=best[0] if best else None):
                best = flaws, keys, calculation
            assert best
            if not any(best[0]) or count >= self._patience[best[0].is_grave]:
                break
        assert best
        flaws, keys, calculation = best
        if any(flaws):  # so a flawless draw is rare here, and later sheets wait less for one
            self._patience[flaws.is_grave] = max(self._patience[flaws.is_grave] // 2, _FEW)
        self._taken.add(self._answers(calculation))
        if flaws.hidden:
            hidden = (x for x in calculation.variants if not self._effect(calculation, x))
            self.hiding.update({variant.mistakes[0].name for variant in hidden})
        title = f"Exercise {seed}-{number}"
        title = f"{self._title} ({title.lower()})" if self._title else title
        stated = {"title": title, "decimals": self.digits, "ask": self._ask}
        return Exercise(f"exercise-{seed}-{number}", fresh.as_toml({"title": ""} | keys | stated))

    def _usable(self, dice: random.Random) -> Iterator[tuple[fresh.Keys, Calculation]]:
        """At least one draw, or an error with the commonest objection."""
        objections: Counter[str] = Counter()
        for _ in range(_DRAWS):
            keys = self._draw(dice)
            calculation = Calculation(Problem(**keys), input_gradients=True)  # as marking has it
            if objection := self._objection(calculation):
                objections[objection] += 1
            else:
                yield keys, calculation
        if objections.total() == _DRAWS:
            raise InputError(
                f"Found no numbers for sheet {len(self._taken) + 1} in {_DRAWS} draws. "
                f"In most, {objections.most_common(1)[0][0]}."
            )

    def _objection(self, calculation: Calculation) -> str:
        undefined = "an answer is undefined. Move the problem's numbers away from where it breaks"
        try:
            answers = self._answers(calculation)
        except InputError:
            return undefined
        if not all(answer.is_finite() for answer in answers):
            return undefined
        if self._zeros is None and not _is_lively(calculation):
            return "a neuron is saturated, or a layer's ReLUs are all alike. Try a smaller shape"
        if not self._has_kinks and self._is_on_a_kink(calculation):
            return "a slope is taken at a kink. Give the problem's numbers another decimal"
        idle = ((0, calculation.old(place)[0]) for place in self._asked)
        if all(answer in copies for answer, copies in zip(answers, idle, strict=True)):
            return "every answer is a zero or a copy. Ask for other quantities, or more --digits"
        if answers in self._taken:
            return "the answers are another sheet's. Ask for more quantities, or more --digits"
        return ""

    def _answers(self, calculation: Calculation) -> tuple[Decimal, ...]:
        exact = (calculation.values(step)[name] for step, name in self._asked)
        return tuple(rounded(number, self.digits) for number in exact)

    def _is_on_a_kink(self, calculation: Calculation) -> bool:
        steps = range(1, self._asked[-1].step + 1)
        return any(calculation.plan.kinks(calculation.values(step)) for step in steps)

    def _zero_derivatives(self, calculation: Calculation) -> set[str]:
        """As behind a ReLU that is off. A sheet with more of them would be less work."""
        values = calculation.values(1)
        return {x.name for x in calculation.plan.derivatives.values() if not values[x.name]}

    def _flaws(self, calculation: Calculation, to_beat: _Flaws | None) -> _Flaws | None:
        """None as soon as they are no fewer than those `to_beat`. So the likeliest come first."""
        unlike = (
            0 if self._zeros is None else len(self._zeros ^ self._zero_derivatives(calculation))
        )
        flaws = _Flaws(unlike)
        if to_beat and flaws >= to_beat:
            return None
        for k, variant in sorted(
            enumerate(calculation.variants), key=lambda x: -self._trouble[x[0]]
        ):
            if (effect := self._effect(calculation, variant)) < _MARGIN:
                self._trouble[k] += 1
                flaws = _Flaws(unlike, flaws.hidden + (not effect), flaws.faint + 1)
                if to_beat and flaws >= to_beat:
                    return None
        return flaws

    def _effect(self, calculation: Calculation, variant: Variant) -> int:
        """How far a mistake moves some answer, in units of the last digit, up to the margin."""
        mistaken, moves = Calculator(calculation, {}, variant), []
        for place in self._asked:
            made, exact = mistaken.carried(place), calculation.values(place.step)[place.name]
            if not made.is_finite():
                return _MARGIN
            if abs(made - exact) > 1e-20:
                move = rounded(made, self.digits) - rounded(exact, self.digits)
                moves.append(min(abs(move).scaleb(self.digits), Decimal(_MARGIN)))
                if moves[-1] == _MARGIN:
                    break
        # Some ways of going wrong change nothing here, such as dividing by a ReLU's slope of 1.
        return int(max(moves, default=_MARGIN))


def make_exercise(seed: int, number: int = 1, **recipe: Any) -> Exercise:
    """One exercise. The `recipe` is that of a `Setter`."""
    return Setter(**recipe).exercise(seed, number)


def _is_lively(calculation: Calculation) -> bool:
    """No neuron saturated or on a kink, and ReLUs both on and off, so that their slope matters."""
    values, layers = calculation.values(1), calculation.plan.model.layers
    sums = {cell: values[cell.unit.z] for cells in layers for cell in cells}
    gates: dict[int, list[bool]] = {}
    for cell, z in sums.items():
        if cell.activation.endswith("relu"):
            gates.setdefault(cell.unit.layer, []).append(z > 0)
    mixed = all(any(layer) and (len(layer) == 1 or not all(layer)) for layer in gates.values())
    return mixed and all(0 < abs(z) <= _LARGEST_Z for z in sums.values())
