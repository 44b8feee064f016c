"""Replaying a sheet: each typed number is predicted, as a range, from the learner's own."""

import functools
import math
from collections.abc import Collection
from decimal import Decimal

from tinygrad221.marking.calculation import Calculation, Recipe
from tinygrad221.marking.calculator import Calculator
from tinygrad221.marking.habits import Habit
from tinygrad221.marking.intervals import UNDEFINED, Interval, hull
from tinygrad221.marking.mistakes import FAULTLESS, Variant
from tinygrad221.marking.places import Place, settle
from tinygrad221.marking.rounding import Loosen, Precision, reach
from tinygrad221.marking.sheets import Leeway, Sheet

# A range is the worst case, which after many unwritten lines would excuse anything. So there an
# answer may drift only by some units of its last digit, and a share of its size.
_MANY_LINES, _DRIFT, _SHARE = 20, 20, 0.1
_SLIGHT_DRIFT = 2  # for a zero or a copy, and for factors taken in another order


class Replay:
    """One account of a sheet: someone with this habit, who makes this mistake or none."""

    def __init__(
        self,
        calculation: Calculation,
        sheet: Sheet,
        variant: Variant = FAULTLESS,
        habit: Habit | None = None,
    ) -> None:
        self.calculation, self.sheet, self.variant, self.habit = calculation, sheet, variant, habit
        self.misses: dict[Place, Interval] = {}  # what each should have been
        self._carried = {place: answer.window for place, answer in sheet.answers.items()}
        self._known: dict[Leeway, dict[Place, Interval]] = {}

    def run(self, give_up: float = math.inf, skip: Collection[Place] = ()) -> "Replay":
        """Judge each answer in turn. Later lines use the right number for those to `skip`."""
        for place, answer in self.sheet.answers.items():
            prediction = self.predict(place)
            if self._explains(place, prediction):
                carried = answer.carried(prediction)
            else:
                self.misses[place] = prediction
                if len(self.misses) >= give_up:
                    break
                carried = prediction if place in skip else answer.window
                carried = answer.carried(hull(float(answer.exact))) if answer.is_right else carried
            for known in (self._carried, *self._known.values()):
                known[place] = carried
        self._known.clear()
        return self

    @property
    def wrong(self) -> list[Place]:
        """A miss that is the exact value counts against this account, not the learner."""
        return [place for place in self.misses if not self.sheet.answers[place].is_right]

    def instead(self, variant: Variant, habit: Habit | None) -> "Replay":
        return Replay(self.calculation, self.sheet, variant, habit)

    def explains_any(self, places: Collection[Place]) -> bool:
        """A quick look before a whole run, with every answer standing for all that it may."""
        found = any(self._explains(place, self.predict(place)) for place in places)
        self._known.clear()
        return found

    def predict(self, place: Place, leeway: Leeway | None = None) -> Interval:
        answer = self.sheet.answers[place]
        lines, parts, last = leeway = leeway or self.sheet.leeway(answer)
        if leeway not in self._known:
            self._known[leeway] = dict(self._carried)
        known, habit = self._known[leeway], self.habit
        recipe_of = functools.partial(self.calculation.recipe, variant=self.variant)

        def unwritten(place: Place) -> Interval:
            recipe, operands = recipe_of(place)
            cut = last if recipe.role == "change" else lines
            return _work_out(recipe, habit, parts, cut, *map(known.__getitem__, operands))

        recipe, operands = recipe_of(place)
        ranges = [settle(x, known, lambda y: recipe_of(y)[1], unwritten) for x in operands]
        is_padded = self.sheet.lenient and last.decimals < answer.decimals
        return _work_out(recipe, None, parts, last if is_padded else None, *ranges)

    def _explains(self, place: Place, prediction: Interval) -> bool:
        answer = self.sheet.answers[place]
        if not answer.fits(prediction):
            return False
        is_regrouped = bool(self.variant.formulas and not self.variant.mistakes)
        drift = answer.unit * (_SLIGHT_DRIFT if answer.is_idle or is_regrouped else _DRIFT)

        def is_near(number: Decimal) -> bool:
            share = 0 if answer.is_idle else _SHARE * abs(float(number - answer.old))
            return number.is_finite() and abs(float(answer.value - number)) <= drift + share

        is_narrow = prediction.high - prediction.low <= drift
        if is_narrow or (self.variant is FAULTLESS and is_near(answer.exact)):
            return True
        is_long = self.calculation.hides(_MANY_LINES, place, self.sheet.answers)
        is_doubtful = answer.is_idle or is_regrouped or is_long or math.inf in prediction
        return not is_doubtful or is_near(self._unrounded.result(place))

    @functools.cached_property
    def _unrounded(self) -> Calculator:
        return Calculator(self.calculation, self.sheet.answers, self.variant)


@functools.lru_cache(maxsize=50_000)  # the accounts of a sheet, and a class's sheets, share much
def _work_out(
    recipe: Recipe, habit: Habit | None, parts: Precision, cut: Precision | None, *ranges: Interval
) -> Interval:
    """A line's result; and if it is unwritten, what may be carried on from it."""
    if not recipe.role:
        return _first_defined(recipe, ranges, lambda x: x)
    if habit and habit.covers(recipe.role):
        result = _first_defined(recipe, ranges, lambda x: x)
        return habit.cut_ends(result, recipe.role) if recipe.role in habit.stops else result
    if recipe.role == "moment":  # too small for decimals, so it is kept to significant figures
        result = _first_defined(recipe, ranges, lambda x: x)
        return cut.in_figures.loosen(result) if cut else result
    result = _first_defined(
        recipe, ranges, (parts.in_figures if recipe.reads_moment else parts).loosen
    )
    return cut.loosen(result) if cut else result


def _first_defined(recipe: Recipe, ranges: tuple[Interval, ...], loosen: Loosen) -> Interval:
    values, result = dict(zip(recipe.names, ranges, strict=True)), UNDEFINED
    for formula in recipe.formulas:
        try:
            result = reach(formula, values, loosen)
        except (ArithmeticError, ValueError):
            continue
        if math.isfinite(result.low + result.high):
            break
    return result
