"""Replaying a learner's working: each typed number is predicted from their own earlier ones."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tinygrad221.marking.answers import Answer
from tinygrad221.marking.calculation import Calculation, Place, Recipe, settle
from tinygrad221.marking.habits import Habit, standing_for
from tinygrad221.marking.intervals import UNDEFINED, Interval, hull
from tinygrad221.marking.mistakes import FAULTLESS, Variant

_MEMORY = 20_000  # stretches remembered from one student of a class to the next


class Stretch(NamedTuple):
    """The working between a number and the typed numbers that it comes from."""

    sources: tuple[Place, ...]
    kinds: frozenset[str]  # what a habit could round on the way
    altered: bool  # the variant changes a formula on the way


class Route:
    """A calculation with one variant's formulas, in which certain places are typed."""

    def __init__(self, replayer: "Replayer", typed: frozenset[Place], variant: Variant) -> None:
        self.variant, self.predictions = variant, replayer.predictions
        self._recipe = replayer.calculation.recipe
        self._unwritten = {place: Stretch((place,), frozenset(), False) for place in typed}
        self.stretch = functools.cache(self._stretch)

    def recipe(self, place: Place) -> Recipe:
        return self._recipe(
            place, self.variant if place.name in self.variant.formulas else FAULTLESS
        )

    def _stretch(self, place: Place) -> Stretch:
        recipe = self.recipe(place)
        settle(recipe.operands.values(), self._unwritten, self.recipe, self._through)
        before = [self._unwritten[operand] for operand in recipe.operands.values()]
        return Stretch(
            tuple(dict.fromkeys(source for part in before for source in part.sources)),
            frozenset(["terms"] * recipe.has_terms).union(*(part.kinds for part in before)),
            place.name in self.variant.formulas or any(part.altered for part in before),
        )

    def _through(self, place: Place) -> Stretch:
        stretch = self._stretch(place)
        return stretch._replace(kinds=stretch.kinds | {self.recipe(place).kind})

    def remembered(self, place: Place, known: Mapping[Place, Interval]) -> dict[Habit, Interval]:
        """Predictions made so far from these same sources, for this student or another."""
        sources, _, altered = self.stretch(place)
        key = place, altered and self.variant, sources, *[known[source] for source in sources]
        return self.predictions.setdefault(key, {})

    def predict(self, place: Place, habit: Habit, known: dict[Place, Interval]) -> Interval:
        """What the calculator shows for `place`. Unwritten numbers are added to `known`."""

        def unwritten(place: Place) -> Interval:
            result = _work_out(recipe := self.recipe(place), habit, known)
            return habit.shorten(result) if recipe.kind in habit.stops else result

        recipe = self.recipe(place)
        settle(recipe.operands.values(), known, self.recipe, unwritten)
        return _work_out(recipe, habit, known)


def _work_out(recipe: Recipe, habit: Habit, known: Mapping[Place, Interval]) -> Interval:
    values = {name: known[place] for name, place in recipe.operands.items()}
    result = UNDEFINED
    for formula in filter(None, (recipe.formula, recipe.spare)):
        try:
            result = formula.evaluate(values, habit.arithmetic)
        except (ArithmeticError, ValueError):
            continue
        if math.isfinite(result.low + result.high):
            break
    return result


class Replayer:
    """What the sheets of one problem have in common."""

    def __init__(self, calculation: Calculation) -> None:
        self.calculation = calculation
        self.predictions: dict[object, dict[Habit, Interval]] = {}
        self.route = functools.lru_cache(maxsize=2_000)(functools.partial(Route, self))

    def forget_if_full(self) -> None:
        if len(self.predictions) > _MEMORY:
            self.predictions.clear()


class Run(NamedTuple):
    variant: Variant
    habit: Habit
    misses: list[Place]  # the typed numbers that this habit and variant do not produce
    known: dict[Place, Interval]


class Sheet:
    """One learner's answers, in the order of the calculation."""

    def __init__(
        self, replayer: Replayer, answers: Mapping[Place, Answer], habits: Sequence[Habit]
    ) -> None:
        self.replayer, self.answers, self.habits = replayer, answers, habits
        self.typed = frozenset(answers)
        self._windows = {place: answer.window for place, answer in answers.items()}
        self._probed: dict[tuple[Variant, Habit], dict[Place, Interval]] = {}

    def route(self, variant: Variant) -> Route:
        return self.replayer.route(self.typed, variant)

    def run(self, variant: Variant, habit: Habit) -> Run:
        route, known, misses = self.route(variant), dict(self._windows), []
        for place, answer in self.answers.items():
            remembered = route.remembered(place, known)
            alike = standing_for(route.stretch(place).kinds)[habit]
            if alike not in remembered:
                remembered[alike] = route.predict(place, habit, known)
            if answer.fits(remembered[alike]):
                known[place] = answer.carried(remembered[alike])
            else:
                misses.append(place)
                if answer.value == answer.exact:  # 5 is not 4.5 to 5.5
                    known[place] = hull(float(answer.value))
        return Run(variant, habit, misses, known)

    def could_explain(
        self,
        place: Place,
        variant: Variant,
        habits: Sequence[Habit],
        carried: Mapping[Place, Interval] | None = None,
    ) -> list[bool]:
        """For each habit, whether it produces `place` from what was, or may have been, carried."""
        route, answer = self.route(variant), self.answers[place]
        remembered = route.remembered(place, carried or self._windows)
        alike = list(map(standing_for(route.stretch(place).kinds).__getitem__, habits))
        for habit in set(alike).difference(remembered):
            known = dict(carried or self._windows)
            if not carried:  # one probe's unwritten numbers serve the next
                known = self._probed.setdefault((variant, habit), known)
            remembered[habit] = route.predict(place, habit, known)
        fitting = {habit for habit in set(alike) if answer.fits(remembered[habit])}
        return [habit in fitting for habit in alike]

    def best_run(
        self, variant: Variant, below: float, suspects: Iterable[Place] = ()
    ) -> Run | None:
        """The habit that misses the fewest answers, if fewer than `below`.

        Few habits need a whole run: each line that one run misses is put to all the others.
        """
        best, probed = None, set()
        at_least = dict.fromkeys(self.habits, 0)  # misses, for each habit still in the race
        while True:
            for place in suspects:
                if at_least and place not in probed:
                    probed.add(place)
                    verdicts = self.could_explain(place, variant, list(at_least))
                    counts = zip(at_least.items(), verdicts, strict=True)
                    at_least = {
                        h: n + (not fits) for (h, n), fits in counts if n + (not fits) < below
                    }
            if not at_least:
                return best
            run = self.run(variant, habit := min(at_least, key=at_least.__getitem__))
            del at_least[habit]
            if len(run.misses) < below:
                best, below = run, len(run.misses)
                at_least = {h: n for h, n in at_least.items() if n < below}
            suspects = run.misses
