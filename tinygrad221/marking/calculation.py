"""All the steps of a problem as one calculation, in which any line can be looked up."""

import functools
import itertools
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from decimal import Decimal

from tinygrad221.errors import InputError
from tinygrad221.marking.mistakes import FAULTLESS, Variant, variants
from tinygrad221.marking.places import Place
from tinygrad221.marking.rewriting import Formulas
from tinygrad221.text.numerals import is_typed
from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.expressions import (
    Constant,
    Expression,
    Ref,
    Sum,
    total,
)
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.witness import Line, Plan, evaluate
from tinygrad221.workings.agreement import term_sizes

MAX_WORK = 40_000  # parameters × samples × steps, up to the last answer


@dataclass(frozen=True, eq=False)
class Recipe:
    """How one number is worked out."""

    formulas: tuple[Expression, ...]  # a second is for where the first is undefined
    role: str  # as of a line; or "given"; or "" for a number that nobody would round
    names: tuple[str, ...]
    reads_moment: bool

    @classmethod
    def of(cls, role: str, *formulas: Expression | None) -> "Recipe":
        given = tuple(filter(None, formulas))
        names = tuple(dict.fromkeys(x for f in given for x in f.names()))
        return cls(given, role, names, any(Name.read(name).is_moment for name in names))


class Calculation:
    def __init__(self, problem: Problem, input_gradients: bool = False) -> None:
        self.problem = problem
        self.require_step(1)
        self.plan = plan = Plan(problem, input_gradients)
        self.lines: dict[str, Line] = {line.name: line for line in plan.lines}
        self.positions = {name: k for k, name in enumerate([*plan.givens(), *self.lines])}
        self.values = functools.lru_cache(maxsize=100)(self._values)
        self.sizes = functools.lru_cache(
            lambda step: term_sizes(plan, self.values(step), plain=True)
        )
        self._givens = [plan.givens()]
        self._lines, self._given = functools.cache(self._line), functools.cache(_given)
        self._placed = functools.lru_cache(maxsize=50_000)(self._place)
        self._gates: dict[str, Expression] = {}
        if plan.objective:  # outside a neuron, each gate's own derivative is written down
            gates = (line for line in plan.model.forward if not line.position.unit)
            self._gates = plan.chain_rule.with_slopes(
                lambda *x: [*map(_apart, partials(*x))], gates
            )

    def require_step(self, step: int) -> None:
        if not 1 <= step <= self.problem.steps:
            raise InputError(f"There is no step {step}: the problem has {self.problem.steps}.")
        if (work := self.problem.work * step) > MAX_WORK:
            raise InputError(
                f"Marking is limited to {MAX_WORK:,} parameters × samples × steps, "
                f"and the working up to step {step} has {work:,}."
            )

    def givens(self, step: int) -> dict[str, Decimal]:
        while (done := len(self._givens)) < step:
            self._givens.append(self.plan.givens(done + 1, self.values(done)))
        return self._givens[step - 1]

    def _values(self, step: int) -> dict[str, Decimal]:
        """The exact value of everything in a step."""
        self.require_step(step)
        values = evaluate(self.plan.lines, self.givens(step))
        for line in self.plan.phases("forward"):
            if not math.isfinite(values[line.name]):
                why = "too large for a float" if values[line.name].is_finite() else "undefined"
                raise InputError(f"{self.problem.shown(line.name)} is {why} in step {step}.")
        return values

    def old(self, place: Place) -> tuple[Decimal, Decimal]:
        """For a new weight: the one that it replaces, and the question's. Otherwise 0 and 0."""
        line = self.lines.get(place.name)
        if line is None or line.role != "new":
            return Decimal(0), Decimal(0)
        return self.givens(place.step)[line.about], self.givens(1)[line.about]

    def order(self, place: Place) -> tuple[int, int]:
        return place.step, self.positions[place.name]

    def recipe(self, place: Place, variant: Variant = FAULTLESS) -> tuple[Recipe, list[Place]]:
        """The recipe for someone who makes this mistake, and the place of each of its names."""
        return self._placed(place, variant if place.name in variant.formulas else FAULTLESS)

    def unwritten(self, place: Place, known: Container[Place]) -> Iterator[Place]:
        """The lines that lie between a number and those that are `known`, the nearest first."""
        queue, seen = [place], {place}
        for line in queue:
            for operand in self.recipe(line)[1]:
                if operand not in seen and operand not in known:
                    seen.add(operand)
                    queue.append(operand)
                    yield from [operand] * (operand.name in self.lines)

    def hides(self, count: int, place: Place, known: Container[Place]) -> bool:
        """Whether more than `count` lines are `unwritten`."""
        return any(itertools.islice(self.unwritten(place, known), count, None))

    def _line(self, name: str, variant: Variant) -> Recipe:
        line = self.lines[name]
        if name in variant.formulas:
            return Recipe.of(line.role, variant.formulas[name])
        return Recipe.of(line.role, self._gates.get(name, line.formula), line.spare)

    def _place(self, place: Place, variant: Variant) -> tuple[Recipe, list[Place]]:
        step, name = place
        if name in self.lines:
            recipe = self._lines(name, variant)
            return recipe, [Place(step, x) for x in recipe.names]
        if step > 1 and name in self.plan.carried_over:
            return _COPY, [Place(step - 1, self.plan.carried_over[name])]
        return self._given(self.givens(step)[name]), []

    @functools.cached_property
    def variants(self) -> list[Variant]:
        return variants(self.plan)

    @functools.cached_property
    def regroupings(self) -> list[Variant]:
        """No mistakes: the factors of two lines, multiplied in another order."""
        plan, rule = self.plan, self.problem.update
        path_by_path: Formulas = {}
        for z, a in plan.model.activations.items() if plan.objective else ():
            if a.position.unit and not a.position.is_output and z not in plan.model.stated:
                delta, blame = plan.derivatives[z], plan.derivatives[a.name].formula
                blame = blame if plan.sign_of(delta) > 0 else -blame
                paths = blame.parts if isinstance(blame, Sum) else [blame]
                path_by_path[delta.name] = total(path * a.slope for path in paths)
        rate_first: Formulas = {}
        if rule and (eta := rule.learning_rate).value:
            deltas = (line.name for line in plan.lines if line.role == "delta")
            steps: Formulas = {name: _apart(eta * Ref(name)) / eta for name in deltas}
            scaled: Formulas = {
                x.name: x.formula.substitute(steps) for x in plan.phases("gradient")
            }
            rate_first = {x.name: x.formula.substitute(scaled) for x in plan.phases("update")}
        return [Variant((), x) for x in (path_by_path, rate_first, path_by_path | rate_first)]


_COPY = Recipe.of("", Ref("the step before"))


def _given(number: Decimal) -> Recipe:
    return Recipe.of("" if is_typed(number) else "given", Constant(number))


def _apart(formula: Expression) -> Expression:
    """In brackets, which keep it a number of its own within a product."""
    return Sum((formula,)) if formula.parts else formula
