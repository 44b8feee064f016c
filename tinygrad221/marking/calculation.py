"""All the steps of a problem as one calculation, in which any line can be looked up."""

import functools
from collections.abc import Callable, Iterable, MutableMapping
from decimal import Decimal
from typing import NamedTuple, TypeVar

from tinygrad221.formulas.calculus import partials
from tinygrad221.formulas.decimals import calculate
from tinygrad221.formulas.expressions import (
    Call,
    Constant,
    Expression,
    Power,
    Quotient,
    Ref,
    Sum,
    total,
)
from tinygrad221.marking.mistakes import Variant
from tinygrad221.numerals import is_typed
from tinygrad221.problems.networks import Network
from tinygrad221.problems.programs import Program
from tinygrad221.witness import Plan, traces
from tinygrad221.witness.deltas import signed, slope

T = TypeVar("T")


class Place(NamedTuple):
    step: int
    name: str


class Recipe(NamedTuple):
    """How one number is worked out."""

    formula: Expression
    spare: Expression | None
    kind: str  # as of a line; or "factor", "given", or "" for what no habit would round
    operands: dict[str, Place]
    within: frozenset[str] = frozenset()  # what a habit could round inside the line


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
        if isinstance(model := plan.problem.model, Network):
            self._set_slopes_apart(model)
            self._set_squares_apart()
        else:
            self._set_local_derivatives_apart(model)

    def _factor(self, formula: Expression) -> Ref:
        """Make part of a line a number of its own, which a habit may round."""
        name = f"factor {len(self._formulas)}"
        self._formulas[name] = formula, None, "factor"
        return Ref(name)

    def _set_slopes_apart(self, network: Network) -> None:
        """Many people work out a(1 - a), and round it, before they multiply."""
        for line in self.plan.phases("backward"):
            cell = line.cell
            curved = cell and cell.activation in ("sigmoid", "tanh") and not network.is_fused(cell)
            if line.kind == "delta" and cell and curved:
                blame = Ref(f"dL/d{cell.unit.a}{line.mark}")
                delta = signed(network, blame * self._factor(slope(cell, line.mark)))
                self._formulas[line.name] = delta, None, "delta"

    def _set_squares_apart(self) -> None:
        """Some round each squared error before they halve it, and some round each half."""
        for line in self.plan.lines:
            if line.kind == "loss" and isinstance(line.formula, Quotient):
                top, count = line.formula.parts
                if squares := [self._factor(x) for x in top.walk() if isinstance(x, Power)]:
                    self._formulas[line.name] = total(x / count for x in squares), None, "loss"

    def _set_local_derivatives_apart(self, program: Program) -> None:
        """In a circuit, each gate's own derivative is written down before it is multiplied."""

        def local(node: Expression, result: Ref | None) -> list[Expression]:
            return [self._factor(x) if x.parts else x for x in partials(node, result)]

        for line in traces.backward(program, local):
            self._formulas[line.name] = line.formula, None, line.kind

    @functools.cached_property
    def regroupings(self) -> list[Variant]:
        """No mistakes: three numbers multiplied in another order, with a stop after two."""
        network, rate = self.plan.problem.model, self.plan.problem.learning_rate
        if not isinstance(network, Network):
            return []
        deltas = [line for line in self.plan.lines if line.kind == "delta"]
        weight_first, rate_first = {}, {}
        for line in deltas:
            if (cell := line.cell) and not cell.unit.is_output:
                blame, steep = self.lines[f"dL/d{cell.unit.a}{line.mark}"], slope(cell, line.mark)
                weights = (x for x in blame.formula.names() if x in network.start)
                scaled = {x: self._factor(steep * Ref(x)) for x in weights}
                weight_first[line.name] = signed(network, blame.formula.substitute(scaled))
        if rate:
            eta = Constant(rate)
            steps = {x.name: self._factor(eta * Ref(x.name)) / eta for x in deltas}
            gradients = {x.name: x.formula.substitute(steps) for x in self.plan.phases("gradient")}
            rate_first = {
                x.name: x.formula.substitute(gradients) for x in self.plan.phases("update")
            }
        return [Variant((), x) for x in (weight_first, rate_first, weight_first | rate_first)]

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
            within = frozenset(filter(None, map(_stop_within, formula.walk())))
            return Recipe(formula, spare, kind, {x: Place(step, x) for x in names}, within)
        if step > 1 and (source := self._carried_over.get(name)):
            return Recipe(Ref(source), None, "", {source: Place(step - 1, source)})
        given = self._givens(step)[name]
        return Recipe(Constant(given), None, "" if is_typed(given) else "given", {})


def _stop_within(node: Expression) -> str | None:
    if isinstance(node, Call) and node.function in ("exp", "sigmoid"):
        return "exp"
    return "terms" if isinstance(node, Sum) else None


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
