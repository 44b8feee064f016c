"""NumPy's whole numbers are no floats: 200 + 100 is 44 in a uint8, and True + True is True."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from tinygrad221 import rules
from tinygrad221.compiler.arguments import with_nodes
from tinygrad221.compiler.type_tests import agree, outcome
from tinygrad221.derivatives.trees import Tree, map_parts
from tinygrad221.engine import Value
from tinygrad221.recording import graph

_STAY_WHOLE: dict[Any, Callable[..., Any]] = {
    rules.add: operator.add, rules.subtract: operator.sub, rules.multiply: operator.mul,
    rules.power: operator.pow, rules.fixed_power: operator.pow, rules.negate: operator.neg,
    rules.absolute: operator.abs,
}  # fmt: skip


def is_numpy_whole(x: object) -> bool:
    return isinstance(x, np.integer | np.bool_)


class Integers:
    """The steps of a graph that NumPy would take in whole numbers, given inputs like `example`."""

    def __init__(self, outputs: Sequence[Value], inputs: Sequence[Value], example: Sequence[Any]):
        self.inputs, self.steps = inputs, list[Value]()
        if not any(map(is_numpy_whole, example)):
            return
        pairs = zip(inputs, example, strict=True)
        whole = {node for node, x in pairs if isinstance(x, int) or is_numpy_whole(x)}
        for node in graph.inner_nodes(*outputs):
            if node._operation.rule in _STAY_WHOLE and all(
                x in whole if isinstance(x, Value) else type(x) is int for x in graph.operands(node)
            ):
                whole.add(node)
                self.steps.append(node)

    def doubtful_rows(self, columns: Iterable[Any]) -> list[int]:
        """For each step, the first and the last row in which NumPy would not give the float."""
        known, rows = dict(zip(self.inputs, columns, strict=True)), set()
        with np.errstate(all="ignore"):
            for node in self.steps:
                step = _STAY_WHOLE[node._operation.rule]
                operands = [known[x] if isinstance(x, Value) else x for x in graph.operands(node)]
                exact = step(*map(np.float64, operands))
                try:
                    known[node] = step(*operands)
                    differs = abs(known[node] - exact) > 1e-9 * abs(exact)
                except (ArithmeticError, TypeError, ValueError):  # such as True - True, or 2**-1
                    known[node], differs = exact, (exact % 1 != 0) | (not np.any(exact % 1))
                if (found := np.flatnonzero(differs | np.isinf(exact))).size:
                    rows.update(found[[0, -1]].tolist())
        return sorted(rows)


def _copied(part: Any) -> Any:
    return part.copy() if isinstance(part, np.ndarray) else part


def require_float_arithmetic(f: Callable[..., Tree], arguments: Sequence[Tree]) -> None:
    """Only Python can settle a doubt: `row.sum()` and `grad`, for example, do not wrap around."""
    plain = outcome(f, map_parts(_copied, arguments))
    on_nodes = outcome(f, with_nodes(arguments)[0])
    needs_nodes = isinstance(plain, AttributeError)  # as x.exp() does
    fails = isinstance(plain, BaseException) and not isinstance(on_nodes, BaseException)
    if (fails and not needs_nodes) or not agree(plain, on_nodes):
        raise TypeError(
            "This code computes with NumPy's integers or booleans, which here give another result "
            "than floats: they wrap around, add as `or`, or have no negative powers. Compiled code "
            "has only floats. Convert the numbers first, with .astype(float)."
        )
