"""The catalogue of known mistakes. Each is other formulas for some lines of the working.

To add one, write a function under `@mistake` that yields one dict of formulas for each way of
making it. Marking, the reports and the choice of exercises all read this list.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.expressions import ONE, ZERO, Call, Expression, Product, Ref
from tinygrad221.textbook.problems.networks import Cell, Network
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.witness import Line, Plan, traces
from tinygrad221.textbook.witness.deltas import signed, slope

Formulas: TypeAlias = dict[str, Expression]
Ways: TypeAlias = Iterator[Formulas]
_ACTIVATIONS = ("sigmoid", "tanh", "relu", "leaky_relu", "softplus")
_LAYERS_TRIED = 4


@dataclass(frozen=True)
class Mistake:
    name: str
    sentence: str  # may use {used} and {proper}: the first numbers in which the formulas differ
    ways: Callable[[Plan], Ways]


@dataclass(frozen=True, eq=False)
class Variant:
    """One way of making a mistake, or two, on one problem."""

    mistakes: tuple[Mistake, ...]
    formulas: Formulas
    halves: tuple["Variant", ...] = ()
    _pairs: dict["Variant", "Variant"] = field(default_factory=dict)

    def __or__(self, other: "Variant") -> "Variant":
        """Both at once. It is always the same object, so what is known of it is remembered."""
        both = Variant(
            self.mistakes + other.mistakes, self.formulas | other.formulas, (self, other)
        )
        return self._pairs.setdefault(other, both)


FAULTLESS = Variant((), {})
CATALOGUE: list[Mistake] = []


def mistake(name: str, sentence: str) -> Callable[[Callable[[Plan], Ways]], None]:
    return lambda ways: CATALOGUE.append(Mistake(name, sentence, ways))


def variants(plan: Plan) -> list[Variant]:
    """Every distinct way of going wrong that applies to this problem."""
    proper, found = {line.name: line.formula for line in plan.lines}, []
    for known in CATALOGUE:
        seen: list[Formulas] = [{}]
        for way in known.ways(plan):
            if (changed := {k: f for k, f in way.items() if f != proper[k]}) not in seen:
                seen.append(changed)
                found.append(Variant((known,), changed))
    return found


@mistake("updated-weights", "you used the updated weight {used} where the old {proper} belongs")
def _(plan: Plan) -> Ways:
    new: Formulas = {name: Ref(f"{name}_new") for name in plan.updated}
    for lines in _by_layer(plan, "blame"):
        yield _substituted(lines, new)


@mistake("dropped-slope", "you left out the derivative of the activation")
def _(plan: Plan) -> Ways:
    yield from _with_slope(plan, lambda blame, proper, z, a: blame)


@mistake("slope-of-z", "you put z into the slope where the activation belongs")
def _(plan: Plan) -> Ways:
    yield from _with_slope(plan, lambda blame, proper, z, a: blame * proper.substitute({a: z}))


@mistake("extra-slope", "you multiplied by the output's slope, which cross-entropy has cancelled")
def _(plan: Plan) -> Ways:
    outputs = [
        (x, Ref(cell.unit.a + x.mark)) for x, cell in _lines(plan, "delta") if _fused(plan, cell)
    ]
    yield {line.name: line.formula * y_hat * (1 - y_hat) for line, y_hat in outputs}


@mistake("raw-error", "you sent back the raw error where the output's delta belongs")
def _(plan: Plan) -> Ways:
    if isinstance(network := plan.problem.model, Network) and network.targets:
        outputs = list(zip(network.cells[-1], network.target_names, strict=True))
        errors: list[Callable[[str, str], Expression]] = [
            lambda y_hat, y: Ref(y_hat) - Ref(y),
            lambda y_hat, y: Ref(f"dL/d{y_hat}"),
        ]
        for error in errors if not _fused(plan, outputs[0][0]) else ():
            raw = {
                cell.unit.delta + mark: signed(network, error(cell.unit.a + mark, y + mark))
                for cell, y in outputs
                for mark in network.marks
            }
            yield _substituted((line for line, _ in _lines(plan, "blame")), raw)


@mistake("sign", "the sign is reversed, which sends the update uphill")
def _(plan: Plan) -> Ways:
    gradients = [line for line in plan.phases("gradient") if line.about in plan.updated]
    yield _substituted(plan.phases("update"), {x.name: -Ref(x.name) for x in gradients})
    yield {f"{name}_new": Ref(name) - Ref(f"change_{name}") for name in plan.updated}
    yield {line.name: -line.formula for line in plan.phases("gradient")}
    for kind in ("delta", "blame"):
        yield {x.name: -x.formula for x, cell in _lines(plan, kind) if cell.unit.is_output}


@mistake("bias-skipped", "you left the bias out of the weighted sum")
def _(plan: Plan) -> Ways:
    absent: Formulas = {name + new: ZERO for name in _offsets(plan) for new in ("", "_new")}
    for lines in _by_layer(plan, "z"):
        yield _substituted(lines, absent)
        yield _substituted((line for line in lines if line.phase == "forward"), absent)
    yield _substituted(plan.phases("after"), absent)


@mistake("bias-skipped", "you did not update the bias, which is a parameter like any other")
def _(plan: Plan) -> Ways:
    trained = _offsets(plan) & set(plan.updated)
    yield {f"change_{name}": ZERO for name in trained}
    yield {f"{name}_new": Ref(name) for name in trained}


@mistake("transposed", "you read the weights across instead of down")
def _(plan: Plan) -> Ways:
    for swap in _transpositions(plan):
        moved: Formulas = {a + new: Ref(b + new) for a, b in swap.items() for new in ("", "_new")}
        yield _substituted(plan.phases("forward"), moved)
        yield _substituted(plan.phases("backward"), moved)
        yield _substituted(plan.phases("forward", "backward", "after"), moved)
        yield _substituted(plan.phases("forward", "backward", "update"), moved)


@mistake("transposed", "you filled in the gradients across instead of down")
def _(plan: Plan) -> Ways:
    gradients = {line.about: line.formula for line in plan.phases("gradient")}
    for swap in _transpositions(plan) if gradients else ():
        yield {f"dL/d{a}": gradients[b] for a, b in swap.items()}
        yield _substituted(
            plan.phases("update"), {f"dL/d{a}": Ref(f"dL/d{b}") for a, b in swap.items()}
        )


@mistake("no-learning-rate", "you subtracted the whole gradient, without the learning rate")
def _(plan: Plan) -> Ways:
    if plan.updated:
        whole = Plan(plan.problem.with_values({"learning_rate": 1}))
        yield {line.name: line.formula for line in whole.phases("update")}


@mistake("divided", "you divided where the chain rule multiplies")
def _(plan: Plan) -> Ways:
    yield from _with_slope(plan, lambda blame, proper, z, a: blame / proper)
    if isinstance(program := plan.problem.model, Program):
        inverted = traces.backward(program, lambda *node: [ONE / x for x in partials(*node)])
        yield {line.name: line.formula for line in inverted}
    for kind in ("gradient", "blame"):
        for lines in _by_layer(plan, kind):
            yield {line.name: _dividing(line.formula) for line in lines}


def _lines(plan: Plan, kind: str) -> list[tuple[Line, Cell]]:
    return [(line, line.cell) for line in plan.lines if line.kind == kind and line.cell]


def _by_layer(plan: Plan, kind: str) -> Iterator[list[Line]]:
    """The lines of a kind in every layer, in the hidden layers alone, and in the output alone."""
    lines = _lines(plan, kind)
    for outputs in ({True, False}, {False}, {True}):
        yield [line for line, cell in lines if cell.unit.is_output in outputs]


def _substituted(lines: Iterable[Line], replacements: Formulas) -> Formulas:
    altered = (line for line in lines if not replacements.keys().isdisjoint(line.reads))
    return {line.name: line.formula.substitute(replacements) for line in altered}


def _fused(plan: Plan, cell: Cell) -> bool:
    model = plan.problem.model
    return isinstance(model, Network) and model.is_fused(cell)


def _offsets(plan: Plan) -> set[str]:
    return {cell.offset for _, cell in _lines(plan, "z") if cell.offset}


def _with_slope(
    plan: Plan, combine: Callable[[Expression, Expression, Expression, str], Expression]
) -> Ways:
    """Each step back through an activation as `combine(upstream, slope, z, name of a)`."""
    model = plan.problem.model
    if isinstance(model, Program):

        def local(node: Expression, result: Ref | None) -> list[Expression]:
            slopes = partials(node, result)
            if isinstance(node, Call) and node.function in _ACTIVATIONS:
                slopes[0] = combine(ONE, slopes[0], node.parts[0], result.name if result else "")
            return slopes

        yield {line.name: line.formula for line in traces.backward(model, local)}
        return
    for lines in _by_layer(plan, "delta"):
        formulas = {}
        for line in lines:
            if (cell := line.cell) and not _fused(plan, cell):
                a, z = cell.unit.a + line.mark, Ref(line.about)
                proper = (
                    Ref(a) * (1 - Ref(a))
                    if cell.activation == "softmax"
                    else slope(cell, line.mark)
                )
                formulas[line.name] = signed(model, combine(Ref(f"dL/d{a}"), proper, z, a))
        yield formulas


def _dividing(formula: Expression) -> Expression:
    """Each `delta × something` in it as `delta / something`."""
    match formula:
        case Product(parts=(Ref(name=name) as delta, other)) if name.startswith("delta_"):
            return delta / other
    return (
        replace(formula, parts=tuple(map(_dividing, formula.parts))) if formula.parts else formula
    )


def _transpositions(plan: Plan) -> Iterator[dict[str, str]]:
    """Each weight with the one that is read in its place: in one layer, then in all."""
    if not isinstance(network := plan.problem.model, Network):
        return
    swaps = []
    for cells in network.cells:
        across = [name for cell in cells for name in cell.weights]
        down = [name for column in zip(*(c.weights for c in cells), strict=True) for name in column]
        swaps.append({a: b for a, b in zip(across, down, strict=True) if a != b})
    everywhere = {a: b for swap in swaps for a, b in swap.items()}
    for swap in [*swaps[:_LAYERS_TRIED], everywhere]:
        yield swap
        if (inverse := {b: a for a, b in swap.items()}) != swap:
            yield inverse
