"""Where an inf or a NaN began."""

from dataclasses import dataclass
from typing import Literal

from tinygrad221.derivatives import sweeps
from tinygrad221.engine import Value, written_call
from tinygrad221.maths import Number, is_finite
from tinygrad221.recording import graph


@dataclass(frozen=True, repr=False)
class Fault:
    """The `node` whose value or gradient was the first not to be finite. Print it for the cause."""

    node: Value
    kind: Literal["value", "gradient"]
    number: Number
    cause: str

    def __repr__(self) -> str:
        return f"The {self.kind} of {_named(self.node)} is {self.number}: {self.cause}."


def first_non_finite(root: Value) -> Fault | None:
    """The first value on the way to `root` that is inf or NaN, or else the first such gradient.

    What did no harm is passed over, such as a logit of -inf. No `.grad` is read or changed.
    """
    if not is_finite(root.data):
        return _first_value(root)
    nodes = graph.nodes(root)
    grads = dict(zip(nodes, sweeps.gradients(root, nodes), strict=True))
    harmful = {x for x in nodes if not graph.inputs(x) and not is_finite(grads[x])}
    for node in nodes:  # those from which such a gradient goes on to a leaf
        if not is_finite(grads[node]) and any(x in harmful for x, _ in sweeps.open_edges(node)):
            harmful.add(node)
    first = next((node for node in reversed(nodes) if node in harmful), None)
    if first is None:
        return None
    for reader in filter(sweeps.reached(root).__contains__, reversed(nodes)):
        for source, slope in sweeps.open_edges(reader):
            if source is first and not is_finite(slope):
                if not is_finite(reader.data):  # it began on the way forward after all
                    return _first_value(reader)
                cause = f"the slope of {_named(reader)} toward it is {slope}"
                return Fault(first, "gradient", grads[first], cause)
    return Fault(first, "gradient", grads[first], "finite slopes overflowed on the way back")


def _first_value(node: Value) -> Fault:
    while sources := [x for x in graph.inputs(node) if not is_finite(x.data)]:
        node = next((x for x in sources if x.data != x.data), sources[0])  # a NaN spoils all
    given = not all(map(is_finite, graph.operands(node) or [node.data]))
    cause = "that number was given" if given else "it came from finite numbers"
    return Fault(node, "value", node.data, cause)


def _named(node: Value) -> str:
    if not graph.operands(node):
        return str(node.label or f"Value({node.data})")
    return f"{node.label} = {_call(node)}" if node.label else _call(node)


def _call(node: Value) -> str:
    operands = graph.operands(node)
    return written_call(node._op, *operands) if len(operands) <= 4 else f"{node._op}(…)"
