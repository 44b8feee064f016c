"""A learner's working as one could key it in: every number is definite, and can be shown."""

import random
from collections.abc import Callable, Iterator, Sequence
from decimal import ROUND_DOWN, Decimal

from tinygrad221.marking.answers import decimals_of
from tinygrad221.marking.calculation import Calculation
from tinygrad221.marking.habits import EVERY_LINE, Habit
from tinygrad221.marking.mistakes import Variant
from tinygrad221.marking.places import Place, settle
from tinygrad221.marking.sheets import Answers, Sheet
from tinygrad221.text.numerals import rounded
from tinygrad221.textbook.formulas.decimals import calculate

_MIXED_TRIES = 3_000  # divided by the size of the working


class Calculator:
    """Goes on from each answer as typed, or from its own longer number where `keeps` says so."""

    def __init__(
        self,
        calculation: Calculation,
        answers: Answers,
        variant: Variant,
        cut: Callable[[Decimal, str], Decimal] = lambda number, role: number,
        keeps: Callable[[], bool] = lambda: False,
    ) -> None:
        self.calculation, self.answers, self.variant, self._cut = calculation, answers, variant, cut
        self._known = {place: x.value for place, x in answers.items() if not keeps()}

    def operands(self, place: Place) -> list[Place]:
        return self.calculation.recipe(place, self.variant)[1]

    def result(self, place: Place) -> Decimal:
        """What the display shows for a line."""
        recipe, operands = self.calculation.recipe(place, self.variant)
        numbers = dict(zip(recipe.names, map(self.carried, operands), strict=True))
        results = (calculate(formula, numbers) for formula in recipe.formulas)
        return next((x for x in results if x.is_finite()), Decimal("NaN"))

    def carried(self, place: Place) -> Decimal:
        """The number that later lines use."""
        return settle(place, self._known, self.operands, self._carry)

    def _carry(self, place: Place) -> Decimal:
        number, role = self.result(place), self.calculation.recipe(place, self.variant)[0].role
        if role and number.is_finite() and number.adjusted() < 300:
            number = self._cut(number, role)
        answer = self.answers.get(place)
        return answer.value if answer and not answer.stands_for(number) else number


def long_enough(number: Decimal, decimals: int) -> Decimal:
    """Short enough to show, and long enough to give so many decimals in the next line."""
    return rounded(
        number, min(decimals_of(number), max(decimals + 2, min(3 - number.adjusted(), 300)))
    )


def reproduce(
    calculation: Calculation, sheet: Sheet, variant: Variant, habit: Habit | None, place: Place
) -> Calculator | None:
    """A way to make this mistake that gives the very number typed, if one can be found."""
    answer = sheet.answers[place]
    for calculator in _calculators(calculation, sheet, variant, habit, place):
        if answer.stands_for(calculator.result(place)):
            return calculator
    return None


def _calculators(
    calculation: Calculation, sheet: Sheet, variant: Variant, coarse: Habit | None, place: Place
) -> Iterator[Calculator]:
    """Each way of rounding throughout, and then mixtures of them."""
    decimals = sheet.answers[place].decimals
    unrounded = Habit(frozenset(), decimals)
    habits = [coarse, unrounded] if coarse else [
        unrounded,
        Habit(EVERY_LINE, decimals),
        Habit(EVERY_LINE, decimals, ROUND_DOWN),
        Habit(EVERY_LINE, sheet.decimals),
        Habit(EVERY_LINE, sheet.figures, significant=True),
    ]  # fmt: skip
    choose = random.Random(0).choice

    def calculator(ways: Sequence[Habit], keeps: Sequence[bool]) -> Calculator:
        def cut(number: Decimal, role: str) -> Decimal:
            habit = choose(ways)
            return long_enough(habit.cut(number, role) if role in habit.stops else number, decimals)

        return Calculator(calculation, sheet.answers, variant, cut, lambda: choose(keeps))

    for habit in habits:
        yield from (calculator([habit], [keeps]) for keeps in (False, True))
    for _ in range(min(_MIXED_TRIES // (calculation.problem.work * place.step), 30)):
        yield calculator(habits, [False, True])
