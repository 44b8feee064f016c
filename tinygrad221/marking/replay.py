"""Replaying a learner's working: each typed number is predicted from their own earlier ones."""

import functools
import math
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from tinygrad221.marking.answers import Answer
from tinygrad221.marking.calculation import Calculation, Place, Recipe, settle
from tinygrad221.marking.habits import UNROUNDED, Habit, Habits, first_of, likeness
from tinygrad221.marking.intervals import UNDEFINED, Interval, hull
from tinygrad221.marking.mistakes import FAULTLESS, Variant

_MEMORY = 20_000  # stretches remembered from one student of a class to the next


class Stretch(NamedTuple):
    """The working between a number and the typed numbers that it comes from."""

    sources: tuple[Place, ...]
    kinds: frozenset[str]  # what a habit could round on the way
    lines: frozenset[str]  # the names of the lines on the way


class Route:
    """A calculation with one variant's formulas, in which certain places are typed."""

    def __init__(self, replayer: "Replayer", typed: frozenset[Place], variant: Variant) -> None:
        self.variant, self._typed, self._replayer = variant, typed, replayer
        self._faultless = None if variant is FAULTLESS else replayer.route(typed, FAULTLESS)
        self._stretches: dict[Place, Stretch] = {}
        self._unwritten: dict[Place, Stretch] = {}
        self._from_givens: dict[Habit, dict[Place, Interval]] = {}

    def recipe(self, place: Place) -> Recipe:
        variant = self.variant if place.name in self.variant.formulas else FAULTLESS
        return self._replayer.calculation.recipe(place, variant)

    def alters(self, place: Place) -> bool:
        """Whether the variant changes any formula between `place` and its sources."""
        if self._faultless is None:
            return False
        return not self._faultless.stretch(place).lines.isdisjoint(self.variant.formulas)

    @functools.cached_property
    def kinds(self) -> frozenset[str]:
        return frozenset().union(*(self.stretch(place).kinds for place in self._typed))

    def stretch(self, place: Place) -> Stretch:
        if place not in self._stretches:
            same = self._faultless if not self.alters(place) else None
            self._stretches[place] = same.stretch(place) if same else self._traced(place)
        return self._stretches[place]

    def _traced(self, place: Place) -> Stretch:
        recipe = self.recipe(place)
        operands = recipe.operands.values()
        hidden = [operand for operand in operands if operand not in self._typed]
        settle(hidden, self._unwritten, self._hidden_operands, self._through)
        before = [self._unwritten[operand] for operand in hidden]
        sources = self._typed.intersection(operands).union(*(part.sources for part in before))
        return Stretch(
            tuple(sorted(sources)),
            recipe.within.union(*(part.kinds for part in before)),
            frozenset([place.name]).union(*(part.lines for part in before)),
        )

    def _operands(self, place: Place) -> Iterable[Place]:
        return self.recipe(place).operands.values()

    def _hidden_operands(self, place: Place) -> Iterable[Place]:
        return (operand for operand in self._operands(place) if operand not in self._typed)

    def _through(self, place: Place) -> Stretch:
        sources, kinds, lines = self.stretch(place)
        return Stretch(sources, kinds | {self.recipe(place).kind}, lines)

    def remembered(self, place: Place, known: Mapping[Place, Interval]) -> dict[Habit, Interval]:
        """Predictions made so far from these same sources, for this student or another."""
        sources = self.stretch(place).sources
        key = place, self.alters(place) and self.variant, sources, *[known[x] for x in sources]
        return self._replayer.predictions.setdefault(key, {})

    def predict(self, place: Place, habit: Habit, known: dict[Place, Interval]) -> Interval:
        """What the calculator shows for `place`. Unwritten numbers are added to `known`."""

        def unwritten(place: Place) -> Interval:
            result = _work_out(recipe := self.recipe(place), habit, known)
            return habit.shorten(result) if recipe.kind in habit.stops else result

        if not self.stretch(place).sources:  # then it is the same for everybody
            known = self._from_givens.setdefault(habit, {})
        settle(self._operands(place), known, self._operands, unwritten)
        return _work_out(self.recipe(place), habit, known)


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
        self.route = functools.lru_cache(maxsize=500)(functools.partial(Route, self))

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

    def __init__(self, replayer: Replayer, answers: Mapping[Place, Answer], habits: Habits) -> None:
        self.replayer, self.answers, self.habits = replayer, answers, habits
        self.typed = frozenset(answers)
        self._windows = {place: answer.window for place, answer in answers.items()}
        self._unwritten: dict[tuple[Variant, Habit], dict[Place, Interval]] = {}
        self._probes: dict[tuple[Place, Variant], tuple[Habits, Habits]] = {}

    def forget(self) -> None:
        """Free what only the search needed: a class keeps a thousand sheets."""
        self._unwritten.clear()
        self._probes.clear()

    def route(self, variant: Variant) -> Route:
        return self.replayer.route(self.typed, variant)

    def run(self, variant: Variant, habit: Habit, give_up: float = math.inf) -> Run:
        """Replay the whole sheet, or as far as `give_up` misses."""
        route, known, misses = self.route(variant), dict(self._windows), []
        for place, answer in self.answers.items():
            remembered = route.remembered(place, known)
            leader = likeness(route.stretch(place).kinds).leader[habit]
            if leader not in remembered:
                remembered[leader] = route.predict(place, habit, known)
            carried = answer.carried(remembered[leader])
            if carried and not self._falls_between_ties(place, route, leader, known):
                known[place] = carried
                continue
            misses.append(place)
            if len(misses) >= give_up:
                break
            if answer.value == answer.exact:  # 5 is not 4.5 to 5.5
                known[place] = hull(float(answer.value))
        return Run(variant, habit, misses, known)

    def _falls_between_ties(
        self, place: Place, route: Route, habit: Habit, known: Mapping[Place, Interval]
    ) -> bool:
        """A tie goes up or down. A number typed more finely shows if it went neither way."""
        answer = self.answers[place]
        if not habit.stops or answer.decimals <= habit.digits:
            return False
        remembered = route.remembered(place, known)
        for decided in habit.with_ties_decided:
            if decided not in remembered:
                sources = {source: known[source] for source in route.stretch(place).sources}
                remembered[decided] = route.predict(place, decided, sources)
            if answer.fits(remembered[decided]):
                return False
        return True

    def explainers(self, place: Place, variant: Variant, among: Habits) -> Habits:
        """Those habits that might produce `place`, whatever they made of the earlier answers."""
        if not self.route(variant).alters(place):
            variant = FAULTLESS
        asked, found = self._probes.get((place, variant), (0, 0))
        if among & ~asked:
            found |= self._probe(place, variant, among & ~asked)
            self._probes[place, variant] = asked | among, found
        return found & among

    def _probe(self, place: Place, variant: Variant, among: Habits) -> Habits:
        route, answer = self.route(variant), self.answers[place]
        remembered = route.remembered(place, self._windows)

        def fits(habit: Habit) -> bool:
            if habit not in remembered:
                if (variant, habit) not in self._unwritten:
                    self._unwritten[variant, habit] = dict(self._windows)
                remembered[habit] = route.predict(place, habit, self._unwritten[variant, habit])
            return answer.fits(remembered[habit])

        alike = likeness(route.stretch(place).kinds)
        found = alike.members[UNROUNDED] if (plain := fits(UNROUNDED)) else 0
        for envelope, groups in alike.levels:
            wanted = [(habit, members) for habit, members in groups.items() if members & among]
            if plain and envelope.digits > answer.decimals:  # not worth ruling out
                found |= sum(members for _, members in wanted)
            elif wanted and not plain and not fits(envelope):
                break
            else:
                found |= sum(members for habit, members in wanted if fits(habit))
        return found

    def best_run(self, variant: Variant, below: int, suspects: Iterable[Place] = ()) -> Run | None:
        """The habit that misses the fewest answers, if fewer than `below`.

        Few habits need a run of their own: each line that one run misses is put to all the others.
        """
        best, probed = None, set()
        within = [self.habits] * below  # within[k]: the habits not yet known to miss more than k
        while within and within[-1]:
            for place in suspects:
                if within[-1] and place not in probed:
                    probed.add(place)
                    fitting = self.explainers(place, variant, within[-1])
                    within = [now & fitting | less for less, now in pairwise([0, *within])]
            if not within[-1]:
                break
            run = self.run(variant, first_of(next(filter(None, within))), give_up=len(within))
            if len(run.misses) < len(within):
                best, within = run, within[: len(run.misses)]
            alike = likeness(self.route(variant).kinds)
            within = [habits & ~alike.members[alike.leader[run.habit]] for habits in within]
            suspects = run.misses
        return best
