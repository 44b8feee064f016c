"""Tools for writing a mistake: each rewrites some lines of a plan."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.expressions import (
    ONE,
    Constant,
    Expression,
    Negative,
    Power,
    Quotient,
    Ref,
    Sum,
    replaced,
    total,
)
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.witness import Line, Plan
from tinygrad221.textbook.witness.chain_rule import ChainRule
from tinygrad221.textbook.witness.model import is_activation

Formulas: TypeAlias = dict[str, Expression]
Ways: TypeAlias = Iterator[Formulas]
_LAYERS_TRIED, _PATHS_TRIED = 4, 4


def is_square(node: Expression) -> bool:
    return isinstance(node, Power) and node.parts[1] == Constant(2)


def is_total(node: Expression) -> bool:
    return type(node) is Sum and not any(isinstance(term, Negative) for term in node.parts)


def is_mean(node: Expression) -> bool:
    return (
        isinstance(node, Quotient)
        and node.parts[1] == Constant(len(node.parts[0].parts))
        and is_total(node.parts[0])
    )


def ways_to_drop(count: int) -> Iterator[tuple[slice, slice]]:
    """The terms that stay, when one goes, or when all go but the first or the last."""
    for k in sorted({*range(min(count, _PATHS_TRIED)), count - 1}):
        yield slice(k), slice(k + 1, None)
    yield from [(slice(1), slice(0)), (slice(0), slice(-1, None))]


def rewritten(
    plan: Plan, lines: Iterable[Line], change: Callable[[Expression], Expression]
) -> Ways:
    formulas = ((line, replaced(line.formula, change)) for line in lines)
    if changed := {line.name: new for line, new in formulas if new != line.formula}:
        yield from reworked(plan, changed)


def loss_times(plan: Plan, factor: Expression) -> Ways:
    """Each sample's loss; not the penalty."""
    model, penalty = plan.model, [Ref(x.name) for x in of_role(plan, "penalty")]
    if not plan.loss:
        return
    losses = {}
    names = {plan.loss.but(sample=k) for k in plan.samples}
    for line in (x for x in model.forward if x.name in names):
        is_penalised = penalty and not line.name.sample
        own = total(line.formula.parts[:-1]) if is_penalised else line.formula
        losses[line.name] = total([own * factor, *penalty]) if is_penalised else own * factor
    seeds = [x for x in model.stated if x in model.outputs or x in model.fused]
    stated = model.stated | {x: (model.stated[x][0] * factor, None) for x in seeds}
    yield from reworked(plan, losses, stated=stated)


def reworked(plan: Plan, formulas: Mapping[Name, Expression], **changes: Any) -> Ways:
    """With other forward `formulas` or `changes` to the model: forward, backward, and both."""
    forward: Formulas = dict(formulas.items())
    forward |= {
        name.new: x.substitute(plan.renewed) for name, x in formulas.items() if plan.updated
    }
    yield forward
    if plan.objective:
        lines = [replace(x, formula=formulas.get(x.name, x.formula)) for x in plan.model.forward]
        chain_rule = ChainRule(replace(plan.model, forward=lines, **changes), plan.objective)
        backward: Formulas = {line.name: line.formula for line in chain_rule.lines()}
        yield from (backward, forward | backward)


def delta_sign(plan: Plan) -> Expression:
    """Between dL/dz and delta."""
    return ONE if plan.model.delta_sign > 0 else -ONE


def of_role(plan: Plan, role: str) -> list[Line]:
    return [line for line in plan.lines if line.role == role]


def by_layer(lines: list[Line]) -> Iterator[list[Line]]:
    """Those of every layer, of the hidden layers alone, and of the output alone."""
    for outputs in ({True, False}, {False}, {True}):
        yield [line for line in lines if line.position.is_output in outputs]


def substituted(lines: Iterable[Line], replacements: Mapping[str, Expression]) -> Formulas:
    altered = (line for line in lines if not replacements.keys().isdisjoint(line.reads))
    return {line.name: line.formula.substitute(replacements) for line in altered}


def with_slope(plan: Plan, other: Callable[..., Expression]) -> Ways:
    """With `other(slope, z, a, f(z))` for the slope of each activation."""

    def local(node: Expression, result: Ref | None) -> list[Expression]:
        slopes = partials(node, result)
        if is_activation(node):
            slopes[0] = other(slopes[0], node.parts[0], result or node, node)
        return slopes

    model = plan.model
    for lines in by_layer([x for x in model.forward if not x.whole]) if plan.objective else ():
        yield plan.chain_rule.with_slopes(local, lines)
    shares = {z: model.activations[z] for z in model.stated.keys() & model.activations.keys()}
    yield {  # a formula of one's own; or a softmax, taken for so many sigmoids
        plan.derivatives[z].name: Ref(plan.derivatives[a.name].name)
        * other(a.slope, Ref(z), Ref(a.name), a.formula)
        * delta_sign(plan)
        for z, a in shares.items()
        if plan.objective and z not in model.fused
    }


def transpositions(plan: Plan) -> Iterator[dict[Name, Name]]:
    """Each weight with the one that is read in its place: in one layer, then in all."""
    swaps = []
    for matrix in plan.problem.written.arrays.values():
        if len(matrix.shape) == 2 and matrix.items[0] in plan.model.start:
            pairs = zip(matrix.items, matrix.transposed.items, strict=True)
            swaps.append({across: down for across, down in pairs if across != down})
    everywhere = {a: b for swap in swaps for a, b in swap.items()}
    for swap in [*swaps[:_LAYERS_TRIED], everywhere]:
        yield swap
        if (inverse := {b: a for a, b in swap.items()}) != swap:
            yield inverse
