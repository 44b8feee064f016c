"""The catalogue of known mistakes. Each is other formulas for some lines of the working.

To add one, write a function under `@mistake` that yields one dict of formulas for each way of
making it. Marking, the reports and the choice of exercises all read this list.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice

from tinygrad221.marking.rewriting import (
    Formulas,
    Ways,
    by_layer,
    delta_sign,
    is_mean,
    is_square,
    is_total,
    loss_times,
    of_role,
    reworked,
    rewritten,
    substituted,
    transpositions,
    ways_to_drop,
    with_slope,
)
from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.expressions import (
    ONE,
    ZERO,
    Constant,
    Expression,
    Ref,
    Sum,
    call,
    is_call,
    replaced,
    total,
)
from tinygrad221.textbook.witness import Line, Plan

_SHARED_TRIED = 8  # layers or arrays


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


def mistake(
    name: str, sentence: str, also: bool = False
) -> Callable[[Callable[[Plan], Ways]], None]:
    """It replaces any of that name, unless it is `also` called so."""

    def register(ways: Callable[[Plan], Ways]) -> None:
        CATALOGUE[:] = [known for known in CATALOGUE if also or known.name != name]
        CATALOGUE.append(Mistake(name, sentence, ways))

    return register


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
    once = (x for x in plan.model.forward if x.name.sample < 2 and x.role != "penalty")
    uses = Counter(name for line in once for name in line.reads)
    new: Formulas = {name: Ref(name.new) for name in plan.updated if uses[name] == 1}
    for lines in by_layer(plan.phases("backward")):
        yield substituted(lines, new)


@mistake("dropped-slope", "you left out the derivative of the activation")
def _(plan: Plan) -> Ways:
    yield from with_slope(plan, lambda slope, z, a, f: ONE)


@mistake("slope-of-z", "you put z into the slope where the activation belongs")
def _(plan: Plan) -> Ways:
    yield from with_slope(
        plan, lambda slope, z, a, f: replaced(slope, lambda x: z if x == a != f else x)
    )


@mistake("activated-twice", "you applied the activation again inside its slope, to a instead of z")
def _(plan: Plan) -> Ways:
    def twice(slope: Expression, z: Expression, a: Expression, f: Expression) -> Expression:
        again = replaced(f, lambda node: a if node == z else node)
        return replaced(slope, lambda node: again if node == a else a if node == z else node)

    yield from with_slope(plan, twice)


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
            plan.derivatives[z].name: error * delta_sign(plan) for z, error in raw.items()
        }
        yield substituted(of_role(plan, "blame"), deltas)


@mistake("sign", "the sign is reversed, which sends the update uphill")
def _(plan: Plan) -> Ways:
    gradients = [plan.derivatives[name].name for name in plan.updated]
    yield substituted(plan.phases("update"), {name: -Ref(name) for name in gradients})
    yield {name.new: Ref(name) - Ref(name.but(prefix="change")) for name in plan.updated}
    yield {line.name: -line.formula for line in plan.phases("gradient")}
    outputs = [x for x in plan.model.activations.items() if x[1].position.is_output]
    for names in ([z for z, _ in outputs], [a.name for _, a in outputs]):
        yield {x.name: -x.formula for x in map(plan.derivatives.get, names) if x}


@mistake("bias-skipped", "you left the bias out of the weighted sum")
def _(plan: Plan) -> Ways:
    absent: Formulas = {name: ZERO for bias in plan.model.offsets for name in (bias, bias.new)}
    for lines in by_layer(plan.phases("forward", "after")):
        yield substituted(lines, absent)
        yield substituted((line for line in lines if line.phase == "forward"), absent)
    yield substituted(plan.phases("after"), absent)


@mistake(
    "bias-skipped", "you did not update the bias, which is a parameter like any other", also=True
)
def _(plan: Plan) -> Ways:
    biases = [name for name in plan.updated if name in plan.model.offsets]
    yield {name.but(prefix="change"): ZERO for name in biases}
    yield {name.new: Ref(name) for name in biases}


@mistake("transposed", "you read the weights across instead of down")
def _(plan: Plan) -> Ways:
    for swap in transpositions(plan):
        moved: Formulas = {a: Ref(b) for a, b in swap.items()}
        moved |= {a.new: Ref(b.new) for a, b in swap.items()}
        forward, backward, update, after = (
            substituted(plan.phases(phase), moved)
            for phase in ("forward", "backward", "update", "after")
        )
        yield from (forward, backward, forward | backward | after, forward | backward | update)


@mistake("transposed", "you filled in the gradients across instead of down", also=True)
def _(plan: Plan) -> Ways:
    for swap in transpositions(plan) if plan.objective else ():
        pairs = [(plan.derivatives[a], plan.derivatives[b]) for a, b in swap.items()]
        yield {a.name: b.formula for a, b in pairs}
        yield substituted(plan.phases("update"), {a.name: Ref(b.name) for a, b in pairs})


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
            for lines in by_layer(of_role(plan, role)):
                yield {line.name: inverted[line.name] for line in lines if line.name in inverted}


@mistake("forgot-half", "the half before the squared error is dropped, or added")
def _(plan: Plan) -> Ways:
    named = {loss.operation for loss in plan.model.named_losses}
    if any(name.endswith("squared") for name in named):
        yield from loss_times(plan, Constant(2) if "half-squared" in named else ONE / 2)
    elif not named and any(
        is_square(x) for line in plan.model.forward for x in line.formula.walk()
    ):
        yield from loss_times(plan, Constant(2))
        yield from loss_times(plan, ONE / 2)


@mistake("sum-for-mean", "you took a sum where a mean belongs, or a mean where a sum does")
def _(plan: Plan) -> Ways:
    model, samples = plan.model, len(plan.samples)
    if samples > 1 and plan.objective:
        averaged = samples if model.averaged == 1 else 1
        losses = total(Ref(plan.objective.but(sample=k)) for k in plan.samples) / averaged
        whole = total([losses, *(Ref(x.name) for x in of_role(plan, "penalty"))])
        yield from reworked(plan, {plan.objective: whole}, averaged=averaged)
        if model.penalties:  # the penalty is divided too, as some courses have it
            yield from reworked(
                plan, {}, penalties={w: x / samples for w, x in model.penalties.items()}
            )
    if model.layers and plan.objective and (outputs := len(model.layers[-1])) > 1:
        is_averaged = any(loss.operation == "mean-squared" for loss in model.named_losses)
        yield from loss_times(plan, Constant(outputs) if is_averaged else ONE / outputs)
    if not model.layers:
        yield from rewritten(plan, model.forward, lambda x: x.parts[0] if is_mean(x) else x)
        yield from rewritten(
            plan, model.forward[-1:], lambda x: x / len(x.parts) if is_total(x) else x
        )


@mistake("log10", "you took the logarithm to base 10 where the natural one, ln, belongs")
def _(plan: Plan) -> Ways:
    yield from rewritten(
        plan, plan.model.forward, lambda x: call("log10", *x.parts) if is_call(x, "ln") else x
    )


@mistake("sigmoid-sign", "you took 1/(1 + e^z) for the sigmoid, which is 1/(1 + e^-z)")
def _(plan: Plan) -> Ways:
    def mirrored(node: Expression) -> Expression:
        return (
            node.with_parts(-node.parts[0]) if is_call(node, "sigmoid", "bipolar_sigmoid") else node
        )

    for lines in by_layer(plan.phases("forward", "after")):
        yield {line.name: replaced(line.formula, mirrored) for line in lines}


@mistake("missed-path", "you left out a path: the gradient is a sum over every use")
def _(plan: Plan) -> Ways:
    alike: dict[object, list[Line]] = {}  # the lines of one layer, or of one array
    for line in plan.derivatives.values():
        is_shared = (
            not plan.model.layers or line.role == "blame" or line.about in plan.model.offsets
        )
        if is_shared and type(line.formula) is Sum and line.about not in plan.model.stated:
            unit = line.position.unit
            alike.setdefault((unit.layer, line.role) if unit else line.about.stem, []).append(line)
    for lines in islice(alike.values(), _SHARED_TRIED):
        for head, tail in ways_to_drop(max(len(line.formula.parts) for line in lines)):
            yield {x.name: total(x.formula.parts[head] + x.formula.parts[tail]) for x in lines}


@mistake("no-penalty", "you left out the L2 penalty")
def _(plan: Plan) -> Ways:
    if plan.model.penalties and plan.objective:
        rest = total(plan.model.forward[-1].formula.parts[:-1])
        yield from reworked(plan, {plan.objective: rest}, penalties={})


@mistake("no-bias-correction", "you left out Adam's correction, the division by 1 - beta^step")
def _(plan: Plan) -> Ways:
    for corrected in (["m_hat", "s_hat"], ["m_hat"], ["s_hat"]):
        lines = (line for line in plan.lines if line.name.prefix in corrected)
        yield {line.name: line.formula.parts[0] for line in lines}
