"""What a model's outputs mean to a cross-entropy: logits, probabilities, or nobody can tell.

It is read from the graph, so any model will do. Taking one for the other trains without
complaint towards the wrong answer, so each reading needs a proof.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from tinygrad221 import maths, rules
from tinygrad221.compiler.lookups import TAKE
from tinygrad221.compiler.tapes import needed
from tinygrad221.conventions import OUTPUT_FOR, require_pairing
from tinygrad221.engine import Value, dot
from tinygrad221.errors import InputError
from tinygrad221.losses import loss_of
from tinygrad221.maths import Number
from tinygrad221.nn import as_values
from tinygrad221.recording import graph
from tinygrad221.training.bounds import are_probabilities

_SUMS = rules.add, rules.subtract, rules.negate, rules.identity


class Outputs(NamedTuple):
    nodes: list[Value]
    inputs: list[Value]
    weights: set[Value]  # all nodes that were there before
    trained: set[Value]
    is_stated: bool  # by a last layer of ours: if linear it gives logits, whatever its weights are
    are_logits: bool = False  # as a longer row showed. An empty row's 0 does not tell

    def loss(self, name: str) -> Callable[[Sequence[Value]], Value]:
        """The named loss of these outputs, as a function of the targets."""
        nodes, width = self.nodes, len(self.nodes)
        if name not in OUTPUT_FOR or (name == "cross-entropy" and width == 1):
            require_pairing(name, _last_operation(nodes), width)
            return partial(loss_of, name, nodes, nodes)
        for activation, logits in ("sigmoid", _in_sigmoids(nodes)), ("softmax", _in_softmax(nodes)):
            if logits:
                require_pairing(name, activation, width)
                return partial(loss_of, name, logits, nodes)
        if self.are_logits or self.give_logits(name):
            return partial(loss_of, name, nodes, nodes)
        if self._are_bounded() and self._are_complete(name):
            return partial(_loss_of_probabilities, name, nodes)
        raise InputError(
            f"The loss {name!r} needs a {OUTPUT_FOR[name]} output, logits from a linear layer, "
            f"or probabilities, but the last layer is {width} × {_last_operation(nodes)} and is "
            f"not certain to give either. If these are logits, end the model with a "
            f"{OUTPUT_FOR[name]}. If they are probabilities, pass the loss as a function, "
            f"such as {_BY_HAND[name]}."
        )

    def give_logits(self, name: str) -> bool:
        if name not in OUTPUT_FOR or _last_operation(self.nodes) != "linear" or self._are_bounded():
            return False
        is_activated = _in_sigmoids(self.nodes) or _in_softmax(self.nodes)
        return not is_activated and (not self._are_complete(name) or self._are_scores())

    def _are_bounded(self) -> bool:
        variables = {*self.inputs, *self.trained}
        return not self.is_stated and are_probabilities(self.nodes, variables, self.weights)

    def _are_complete(self, name: str) -> bool:
        return name != "cross-entropy" or _add_up_to_one(self.nodes)

    def _are_scores(self) -> bool:
        """Whether each output is a weighted sum, which its weights can move anywhere."""
        inner = needed(self.nodes, self.weights)
        unweighted: set[Value] = set()  # such as a bare sigmoid, and sums that include one
        for node in inner:
            terms = _terms(node)
            if not (terms and all(self._is_weighted(term, unweighted) for term in terms)):
                unweighted.add(node)
        doubtful = unweighted.intersection(self.nodes)
        return all(self._has_own_bias(node) for node in doubtful)

    def _is_weighted(self, factors: Sequence[Number], unweighted: set[Value]) -> bool:
        if unweighted.isdisjoint(factors) or not self.weights.isdisjoint(factors):
            return True
        taken = (
            graph.inputs(x)[1:] for x in factors if isinstance(x, Value) and x._operation is TAKE
        )
        return len(factors) > 1 and any(items and self.trained.issuperset(items) for items in taken)

    def _has_own_bias(self, output: Value) -> bool:
        """Whether a trained number is added to the output, and reaches it in no other way."""
        inner, added = needed([output], self.weights), {output}
        for node in reversed(inner):
            if node in added:
                terms = ([x for x in term if isinstance(x, Value)] for term in _terms(node))
                added.update(term[0] for term in terms if len(term) == 1)
        paths = Counter([output])
        for node in reversed(inner):
            for source in graph.inputs(node):
                paths[source] += paths[node]
        return any(paths[bias] == 1 for bias in added & self.trained)


_BY_HAND = {
    "cross-entropy": "lambda p, y: -sum(t * q.log() for q, t in zip(p, y))",
    "binary-cross-entropy": "lambda p, y: -y * p.log() - (1 - y) * (1 - p).log()",
}


def _loss_of_probabilities(name: str, outputs: list[Value], targets: Sequence[Value]) -> Value:
    if len(targets) != len(outputs):
        raise ValueError(f"Got {len(targets)} targets for {len(outputs)} outputs.")
    if name == "binary-cross-entropy":
        outputs = [*outputs, *(1 - p for p in outputs)]
        targets = [*targets, *(1 - y for y in targets)]
    # Where the target is 0, a probability of 0 is just right, and 0 × log(0) counts as 0.
    logs = [maths.if_at_most(y, 0, 1, p).log() for p, y in zip(outputs, targets, strict=True)]
    return -dot(logs, targets)


def _terms(node: Value) -> list[Sequence[Number]]:
    """The node as a sum of products, signs and constant divisors aside. Nothing if it is curved."""
    rule, operands = node._operation.rule, graph.operands(node)
    if rule is rules.dot:
        count = len(operands) // 2
        return [*zip(operands[:count], operands[count:-1], strict=True), operands[-1:]]
    if rule is rules.multiply or (rule is rules.divide and not isinstance(operands[1], Value)):
        return [operands]
    return [(x,) for x in operands] if rule in _SUMS else []


def _last_operation(outputs: list[Value]) -> str:
    chosen = (x for y in outputs for x in (graph.inputs(y)[1:] if y._operation is TAKE else [y]))
    return next((node._op for node in chosen if graph.inputs(node) and not _terms(node)), "linear")


def _add_up_to_one(outputs: list[Value]) -> bool:
    return math.isclose(sum(y._number for y in outputs), 1)


def _in_sigmoids(outputs: list[Value]) -> list[Value]:
    """Each z, if the outputs are sigmoid(z), or 1 / (1 + exp(-z)) written out."""
    if logits := _operands(maths.sigmoid.rule, outputs):
        return logits
    sums = _operands(rules.divide, outputs, 1, other=1) or _operands(
        rules.fixed_power, outputs, 0, other=-1
    )
    exps = _operands(rules.add, sums, 1, other=1) or _operands(rules.add, sums, 0, other=1)
    return [-u for u in _operands(maths.exp.rule, exps)]


def _in_softmax(outputs: list[Value]) -> list[Value]:
    """Each z, if the outputs are exp(z) times one shared number, which makes them add up to 1."""
    for rule in rules.divide, rules.multiply:
        logits = _operands(maths.exp.rule, _operands(rule, outputs))
        if logits[1:] and _add_up_to_one(outputs):
            is_shifted = _operands(rules.shift, _operands(rules.subtract, logits, 1))
            return _operands(rules.subtract, logits) if is_shifted else logits
    return []


def _operands(
    rule: rules.Rule, nodes: Sequence[Value], position: int = 0, other: float | None = None
) -> list[Value]:
    """One operand of each node, if `rule` made them all, with `other` as the other operand."""
    if any(node._operation.rule != rule for node in nodes):
        return []
    others = (graph.operands(node)[1 - position] for node in nodes)
    if other is not None and any(isinstance(x, Value) or x != other for x in others):
        return []
    return as_values([graph.operands(node)[position] for node in nodes])
