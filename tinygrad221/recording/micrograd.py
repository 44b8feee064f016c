"""micrograd's view of a node, which its drawing code and users' own operations rely on."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from tinygrad221.engine import Value, extend, link, pass_back
from tinygrad221.recording import graph


class _Closure:
    """It hides its slopes, so it counts as reaching all of the node's inputs."""

    def __init__(self, step: Callable[[], None]) -> None:
        self.step = step

    def __call__(self, node: Value) -> None:
        self.step()
        for source in graph.inputs(node):
            source._reached = True


def _set_inputs(node: Value, children: Iterable[Value]) -> None:
    children = tuple(children)
    if not all(isinstance(child, Value) for child in children):
        raise TypeError(f"The children of a Value must be Values, not {children!r}.")
    node._operation = replace(node._operation, rule=None)
    link(node, children, [None] * len(children))


def _set_name(node: Value, name: str) -> None:
    node._operation = replace(node._operation, name=name)


def _step(node: Value) -> Callable[[], None]:
    """Pass this node's `grad` one step back: what `backward` does at every node."""
    if isinstance(closure := node._operation.closure, _Closure):
        return closure.step
    frozen = Value(0)  # so that a user's closure may wrap the step that it replaces
    link(frozen, graph.operands(node), graph.operand_slopes(node))

    def step() -> None:
        frozen.grad, frozen._reached = node.grad, True
        pass_back([frozen])

    return step


def _set_step(node: Value, step: Callable[[], None]) -> None:
    node._operation = replace(node._operation, closure=_Closure(step))
    _set_inputs(node, graph.inputs(node))


extend(
    _prev=property(graph.inputs, _set_inputs),
    _op=property(lambda node: node._operation.name, _set_name),
    _backward=property(_step, _set_step),
)
