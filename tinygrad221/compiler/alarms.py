"""Machine code never raises. Where Python would, it gives inf or NaN, which these look out for."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from tinygrad221 import maths, rules
from tinygrad221.compiler.circuits import Circuit, Shapes, Step
from tinygrad221.compiler.lookups import TAKE
from tinygrad221.compiler.noise import uniform
from tinygrad221.engine import Value

_NEVER_RAISE = frozenset({
    None, rules.add, rules.subtract, rules.multiply, rules.negate, rules.identity, rules.dot,
    rules.relu, rules.leaky_relu, rules.absolute, rules.shift, maths.maximum.rule,
    maths.minimum.rule, maths.tanh.rule, maths.sech.rule, maths.sigmoid.rule,
    maths.sigmoid_slope.rule, maths.softplus.rule, maths.if_at_most.rule, maths.quiet_power.rule,
    maths.quiet_product.rule, maths.log_of_sum.rule, TAKE.rule, uniform.rule,
})  # fmt: skip
_PASS_IT_ON = frozenset({
    rules.add, rules.subtract, rules.multiply, rules.negate, rules.identity, rules.dot,
    maths.log.rule,
})  # fmt: skip


def may_raise(node: Value) -> bool:
    return _may_raise(node._operation.rule, not isinstance(node._second, Value))


def _may_raise(rule: rules.Rule | None, by_constant: bool) -> bool:
    if rule is rules.divide:
        return not by_constant  # a constant 0 raised in the tracing
    return rule not in _NEVER_RAISE and not isinstance(rule, rules.PowerDerivative)


def risks_in(circuit: Circuit, checks_outputs: bool) -> dict[Shapes, list[int]]:
    """The steps to look at, by the shapes in which to look. One answers for many others."""
    covered = [0] * (len(circuit.steps) + len(circuit.leaves))  # in which shapes
    for shape, outputs in enumerate(circuit.outputs if checks_outputs else ()):
        for output in outputs:
            covered[output] |= 1 << shape
    risks = defaultdict(list)
    for k, step in reversed(list(enumerate(circuit.steps))):
        if step.rule and _may_raise(step.rule, step.operands[-1][0] in circuit.constants):
            risks[circuit.needed_by[k] & ~covered[k]].append(k)
            covered[k] = circuit.needed_by[k]
        if shapes := covered[k]:
            for source in _spoilt_by(step, circuit):
                covered[source] |= shapes
    return {shapes: risks[shapes][::-1] for shapes in sorted(risks) if shapes}


def _spoilt_by(step: Step, circuit: Circuit) -> Iterable[int]:
    """The operands whose being inf or NaN is sure to show in this step."""
    if step.rule is rules.fixed_power:
        exponent = circuit.leaves[~step.operands[1][0]]
        return step.operands[0] if isinstance(exponent, float) and exponent > 0 else ()
    if step.rule is rules.divide:
        return step.operands[0]
    if step.rule in _PASS_IT_ON:
        return chain.from_iterable(x for x in step.operands if x[0] >= 0)
    return ()
