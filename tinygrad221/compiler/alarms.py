"""Machine code never raises. Where Python would, it gives inf or NaN, which these look out for."""

from collections.abc import Sequence

from tinygrad221 import maths, rules
from tinygrad221.compiler.memory import View
from tinygrad221.compiler.programs import MachineProgram
from tinygrad221.engine import Value
from tinygrad221.recording import graph

_NEVER_RAISE = frozenset({
    rules.add, rules.subtract, rules.multiply, rules.negate, rules.identity, rules.dot,
    rules.relu, rules.leaky_relu, rules.absolute, rules.shift, maths.maximum.rule,
    maths.minimum.rule, maths.tanh.rule, maths.sech.rule, maths.sigmoid.rule,
    maths.sigmoid_slope.rule, maths.softplus.rule, maths.if_at_most.rule, maths.quiet_power.rule,
    maths.quiet_product.rule, maths.log_of_sum.rule,
})  # fmt: skip
_PASS_IT_ON = frozenset({
    rules.add, rules.subtract, rules.multiply, rules.negate, rules.identity, rules.dot,
    maths.log.rule,
})  # fmt: skip


def may_raise(node: Value) -> bool:
    rule = node._operation.rule
    if rule is rules.divide:
        return isinstance(graph.operands(node)[1], Value)  # a constant 0 raised in the tracing
    return rule not in _NEVER_RAISE and not isinstance(rule, rules.PowerDerivative)


def risks_in(program: MachineProgram, seen: Sequence[Value] = ()) -> list[Value]:
    """The nodes to look at. Those in `seen` are checked anyway, and answer for many others."""
    nodes = [node for found in program.bundles for node in found.nodes]
    covered = set(seen)
    for node in reversed(nodes):
        if node in covered:
            covered.update(_spoilt_by(node))
    return [node for node in nodes if node not in covered and may_raise(node)]


def sound_alarm(
    program: MachineProgram, risks: Sequence[Value], target: View, start: View | float
) -> None:
    """Emit `target = start + Σ 0 × risk`, which is NaN if any of them is not finite."""
    if risks:
        program.add_up(target, 0 * program.view(program.addresses_of(risks), program.rows), start)


def _spoilt_by(node: Value) -> Sequence[Value]:
    """The inputs whose being inf or NaN is sure to show in this node."""
    rule, (first, *others) = node._operation.rule, graph.operands(node)
    if rule is rules.divide or (rule is rules.fixed_power and others[0] > 0):
        return [first] if isinstance(first, Value) else []
    return graph.inputs(node) if rule in _PASS_IT_ON else []
