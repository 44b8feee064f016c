"""All the steps of a problem as one calculation, in which any line can be looked up."""

import functools
from collections.abc import Callable, Iterable, MutableMapping
from decimal import Decimal
from typing import NamedTuple, TypeVar

from tinygrad221.formulas.decimals import calculate
from tinygrad221.formulas.expressions import Constant, Expression, Ref, Sum
from tinygrad221.marking.mistakes import Variant
from tinygrad221.numerals import is_typed
from tinygrad221.problems.networks import Network
from tinygrad221.witness import Plan
from tinygrad221.witness.deltas import signed, slope

T = TypeVar("T")


class Place(NamedTuple):
    step: int
    name: str


class Recipe(NamedTuple):
    """How one number is worked out."""

    formula: Expression
    spare: Expression | None
    kind: str  # as of a line; or "slope", "given", or "" for what no habit would round
    operands: dict[str, Place]
    has_terms: bool


class Calculation:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.lines = {line.name: line for line in plan.lines}
        self.positions = {name: k for k, name in enumerate([*plan.givens(), *self.lines])}
        self.operations = sum(1 for line in plan.lines for _ in line.formula.walk())  # a step
        self.recipe = functools.cache(self._recipe)
        self._givens = functools.cache(plan.givens)
        self._carried_over = {name: f"{name}_new" for name in plan.updated}
        self._carried_over |= {f"last_change_{name}": f"change_{name}" for name in plan.updated}
        self._formulas = {x.name: (x.formula, x.spare, str(x.kind)) for x in plan.lines}
        if isinstance(network := plan.problem.model, Network):
            self._set_slopes_apart(network)

    def _set_slopes_apart(self, network: Network) -> None:
        """Many people work out a(1 - a), and round it, before they multiply."""
        for line in self.plan.phases("backward"):
            cell, name = line.cell, f"slope of {line.name}"
            curved = cell and cell.activation in ("sigmoid", "tanh") and not network.is_fused(cell)
            if line.kind == "delta" and cell and curved:
                delta = signed(network, Ref(f"dL/d{cell.unit.a}{line.mark}") * Ref(name))
                self._formulas[name] = slope(cell, line.mark), None, "slope"
                self._formulas[line.name] = delta, None, "delta"

    def order(self, place: Place) -> tuple[int, int]:
        return place.step, self.positions.get(place.name, 0)

    def worked(self, places: Iterable[Place], variant: Variant) -> dict[Place, Decimal]:
        """What someone gets who makes this mistake, and never rounds."""
        known: dict[Place, Decimal] = {}

        def work_out(place: Place) -> Decimal:
            recipe = self.recipe(place, variant)
            return calculate(recipe.formula, {k: known[x] for k, x in recipe.operands.items()})

        settle(places, known, lambda x: self.recipe(x, variant).operands.values(), work_out)
        return known

    def _recipe(self, place: Place, variant: Variant) -> Recipe:
        step, name = place
        if name in self._formulas:
            formula, spare, kind = self._formulas[name]
            if name in variant.formulas:
                formula, spare = variant.formulas[name], None
            names = formula.names() + (spare.names() if spare else [])
            has_terms = kind in ("activation", "value") or any(
                type(x) is Sum for x in formula.walk()
            )
            return Recipe(formula, spare, kind, {x: Place(step, x) for x in names}, has_terms)
        if step > 1 and (source := self._carried_over.get(name)):
            return Recipe(Ref(source), None, "", {source: Place(step - 1, source)}, False)
        given = self._givens(step)[name]
        return Recipe(Constant(given), None, "" if is_typed(given) else "given", {}, False)


def settle(
    places: Iterable[Place],
    known: MutableMapping[Place, T],
    operands_of: Callable[[Place], Iterable[Place]],
    work_out: Callable[[Place], T],
) -> None:
    """Add `places` to `known`, each after all that it needs. No recursion: steps may be many."""
    waiting = [place for place in places if place not in known]
    while waiting:
        place = waiting[-1]
        if missing := [x for x in operands_of(place) if x not in known]:
            waiting += missing
        elif waiting.pop() not in known:
            known[place] = work_out(place)
