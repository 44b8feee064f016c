"""The catalogue of known mistakes. Each is other formulas for some lines of the working.

To add one, write a function under `@mistake` that yields one dict of formulas for each way of
making it. Marking, the reports and the choice of exercises all read this list.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.expressions import ONE, ZERO, Call, Expression, Ref
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.witness import Line, Plan
from tinygrad221.textbook.witness.model import ACTIVATION_FUNCTIONS

Formulas: TypeAlias = dict[str, Expression]
Ways: TypeAlias = Iterator[Formulas]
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
    proper: Formulas = {line.name: line.formula for line in plan.lines}
    found = []
    for known in CATALOGUE:
        seen: list[Formulas] = [{}]
        for way in known.ways(plan):
            if (changed := {k: f for k, f in way.items() if f != proper[k]}) not in seen:
                seen.append(changed)
                found.append(Variant((known,), changed))
    return found


@mistake("updated-weights", "you used the updated weight {used} where the old {proper} belongs")
def _(plan: Plan) -> Ways:
    # A weight that is used twice cannot be updated until the last of its uses is passed.
    uses = Counter(name for x in plan.model.forward if x.name.sample < 2 for name in x.reads)
    new: Formulas = {name: Ref(name.new) for name in plan.updated if uses[name] == 1}
    for lines in _by_layer(plan.phases("backward")):
        yield _substituted(lines, new)


@mistake("dropped-slope", "you left out the derivative of the activation")
def _(plan: Plan) -> Ways:
    yield from _with_slope(plan, lambda proper, z, a: ONE)


@mistake("slope-of-z", "you put z into the slope where the activation belongs")
def _(plan: Plan) -> Ways:
    yield from _with_slope(plan, lambda proper, z, a: proper.substitute({a: z}))


@mistake("extra-slope", "you multiplied by the output's slope, which cross-entropy has cancelled")
def _(plan: Plan) -> Ways:
    deltas = {plan.derivatives[z]: plan.model.activations[z] for z in plan.model.fused}
    yield {line.name: line.formula * output.slope for line, output in deltas.items()}


@mistake("raw-error", "you sent back the raw error where the output's delta belongs")
def _(plan: Plan) -> Ways:
    model = plan.model
    errors: Formulas = {}
    for loss in model.named_losses:
        errors |= {z: Ref(a) - Ref(y) for z, a, y in zip(*loss.operands, strict=False)}
    outputs = {z: a.name for z, a in model.activations.items() if a.position.is_output}
    slopes = {z: Ref(plan.derivatives[a].name) for z, a in outputs.items() if a in plan.derivatives}
    for raw in (errors, slopes) if not model.fused else ():
        deltas: Formulas = {
            plan.derivatives[z].name: error * _delta_sign(plan) for z, error in raw.items()
        }
        yield _substituted(_of_role(plan, "blame"), deltas)


@mistake("sign", "the sign is reversed, which sends the update uphill")
def _(plan: Plan) -> Ways:
    gradients = [plan.derivatives[name].name for name in plan.updated]
    yield _substituted(plan.phases("update"), {name: -Ref(name) for name in gradients})
    yield {name.new: Ref(name) - Ref(name.but(prefix="change")) for name in plan.updated}
    yield {line.name: -line.formula for line in plan.phases("gradient")}
    outputs = [x for x in plan.model.activations.items() if x[1].position.is_output]
    for names in ([z for z, _ in outputs], [a.name for _, a in outputs]):
        yield {x.name: -x.formula for x in map(plan.derivatives.get, names) if x}


@mistake("bias-skipped", "you left the bias out of the weighted sum")
def _(plan: Plan) -> Ways:
    absent: Formulas = {name: ZERO for bias in plan.model.offsets for name in (bias, bias.new)}
    for lines in _by_layer(plan.phases("forward", "after")):
        yield _substituted(lines, absent)
        yield _substituted((line for line in lines if line.phase == "forward"), absent)
    yield _substituted(plan.phases("after"), absent)


@mistake("bias-skipped", "you did not update the bias, which is a parameter like any other")
def _(plan: Plan) -> Ways:
    biases = [name for name in plan.updated if name in plan.model.offsets]
    yield {name.but(prefix="change"): ZERO for name in biases}
    yield {name.new: Ref(name) for name in biases}


@mistake("transposed", "you read the weights across instead of down")
def _(plan: Plan) -> Ways:
    for swap in _transpositions(plan):
        moved: Formulas = {a: Ref(b) for a, b in swap.items()}
        moved |= {a.new: Ref(b.new) for a, b in swap.items()}
        forward, backward, update, after = (
            _substituted(plan.phases(phase), moved)
            for phase in ("forward", "backward", "update", "after")
        )
        yield from (forward, backward, forward | backward | after, forward | backward | update)


@mistake("transposed", "you filled in the gradients across instead of down")
def _(plan: Plan) -> Ways:
    for swap in _transpositions(plan) if plan.objective else ():
        pairs = [(plan.derivatives[a], plan.derivatives[b]) for a, b in swap.items()]
        yield {a.name: b.formula for a, b in pairs}
        yield _substituted(plan.phases("update"), {a.name: Ref(b.name) for a, b in pairs})


@mistake("no-learning-rate", "you subtracted the whole gradient, without the learning rate")
def _(plan: Plan) -> Ways:
    if rule := plan.problem.update:
        yield {line.name: line.formula for line in plan.updates(replace(rule, learning_rate=ONE))}


@mistake("divided", "you divided where the chain rule multiplies")
def _(plan: Plan) -> Ways:
    if plan.objective:
        inverted = plan.chain_rule.with_slopes(
            lambda *node: [ONE / slope for slope in partials(*node)], plan.model.forward
        )
        yield inverted
        for role in ("delta", "gradient", "blame"):
            for lines in _by_layer(_of_role(plan, role)):
                yield {line.name: inverted[line.name] for line in lines if line.name in inverted}


def _delta_sign(plan: Plan) -> Expression:
    """Between dL/dz and delta."""
    return ONE if plan.model.delta_sign > 0 else -ONE


def _of_role(plan: Plan, role: str) -> list[Line]:
    return [line for line in plan.lines if line.role == role]


def _by_layer(lines: list[Line]) -> Iterator[list[Line]]:
    """Those of every layer, of the hidden layers alone, and of the output alone."""
    for outputs in ({True, False}, {False}, {True}):
        yield [line for line in lines if line.position.is_output in outputs]


def _substituted(lines: Iterable[Line], replacements: Mapping[str, Expression]) -> Formulas:
    altered = (line for line in lines if not replacements.keys().isdisjoint(line.reads))
    return {line.name: line.formula.substitute(replacements) for line in altered}


def _with_slope(plan: Plan, other: Callable[[Expression, Expression, str], Expression]) -> Ways:
    """With `other(slope, z, name of a)` for the slope of each activation."""

    def local(node: Expression, result: Ref | None) -> list[Expression]:
        slopes = partials(node, result)
        if isinstance(node, Call) and node.function in ACTIVATION_FUNCTIONS:
            slopes[0] = other(slopes[0], node.parts[0], result.name if result else "")
        return slopes

    model = plan.model
    for lines in _by_layer([x for x in model.forward if not x.whole]) if plan.objective else ():
        yield plan.chain_rule.with_slopes(local, lines)
    shares = {z: model.activations[z] for z in model.stated.keys() & model.activations.keys()}
    yield {  # a softmax, taken for so many sigmoids
        plan.derivatives[z].name: Ref(plan.derivatives[a.name].name)
        * other(a.slope, Ref(z), a.name)
        * _delta_sign(plan)
        for z, a in shares.items()
        if plan.objective and z not in model.fused
    }


def _transpositions(plan: Plan) -> Iterator[dict[Name, Name]]:
    """Each weight with the one that is read in its place: in one layer, then in all."""
    swaps = []
    for cells in plan.model.layers:
        across = [name for cell in cells for name in cell.weights]
        down = [name for column in zip(*(c.weights for c in cells), strict=True) for name in column]
        swaps.append({Name(a): Name(b) for a, b in zip(across, down, strict=True) if a != b})
    everywhere = {a: b for swap in swaps for a, b in swap.items()}
    for swap in [*swaps[:_LAYERS_TRIED], everywhere]:
        yield swap
        if (inverse := {b: a for a, b in swap.items()}) != swap:
            yield inverse
