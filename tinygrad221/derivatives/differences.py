"""Central differences that know when they cannot be trusted, and `gradcheck`."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

from tinygrad221.derivatives.sweeps import gradients
from tinygrad221.derivatives.transforms import Function, value_and_grad
from tinygrad221.derivatives.trees import Tree, flatten, is_array, rebuild
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Numeral, Paragraph, Table
from tinygrad221.engine import Value
from tinygrad221.recording import graph

Verdict: TypeAlias = Literal["agree", "kink", "inconclusive", "undefined", "DISAGREE"]
_AGREEMENT = 1e-6  # relative: what a central difference can be expected to reach


class Estimate(NamedTuple):
    slope: float
    doubt: float  # how far rounding and curvature may have moved it
    kink: bool

    def verdict(self, gradient: float) -> Verdict:
        if self.kink:
            return "kink"
        if not math.isfinite(self.slope + self.doubt):
            return "inconclusive"
        size = max(abs(gradient), abs(self.slope))
        if not abs(gradient - self.slope) <= _AGREEMENT * size + self.doubt or math.isinf(size):
            return "DISAGREE"
        return "inconclusive" if self.doubt > 1e3 * _AGREEMENT * size > 0 else "agree"


def central_difference(rise: Callable[[float], float], h: float, noise: float) -> Estimate:
    """The slope from `rise(t)` = f(x + t) - f(x), in which rounding is as large as `noise`."""
    right, left, far_right, far_left = (rise(t) / t for t in (h, -h, 2 * h, -2 * h))
    slope, far_slope = (right + left) / 2, (far_right + far_left) / 2
    # Where f is smooth, the gap between its one-sided slopes grows with the step. At a kink, not.
    gap, far_gap = right - left, far_right - far_left
    jump, curvature = abs(far_gap - 2 * gap), abs(far_slope - slope)
    sharp = jump > 100 * noise / h + 1e-9 * abs(slope) and abs(far_gap) < 1.7 * abs(gap)
    return Estimate(slope, 2 * (curvature + jump) + 4 * noise / h, sharp)


class TwoWays(NamedTuple):
    name: str
    autodiff: float
    finite_difference: float
    verdict: Verdict


@dataclass(frozen=True, repr=False)
class GradientCheck(Printable):
    """True if no derivative disagrees. Print it for the table."""

    rows: list[TwoWays]

    @property
    def ok(self) -> bool:
        return all(row.verdict != "DISAGREE" for row in self.rows)

    def __bool__(self) -> bool:
        return self.ok

    def blocks(self) -> list[Block]:
        cells = [
            [name, *map(Numeral, [f"{a:.10g}", f"{b:.10g}", f"{abs(a - b):.0e}"]), verdict]
            for name, a, b, verdict in self.rows
        ]
        header = ["argument", "autodiff", "finite difference", "difference", "verdict"]
        return [Table(header, cells), Paragraph(tally([row.verdict for row in self.rows]))]


def tally(verdicts: list[Verdict]) -> str:
    notes = {
        "agree": "agree",
        "kink": "at a kink, where a finite difference means nothing",
        "inconclusive": "too small or too curved for a finite difference to resolve",
        "undefined": "undefined or infinite, so that nothing can be checked",
        "DISAGREE": "DISAGREE",
    }
    found = [f"{n} {note}" for name, note in notes.items() if (n := verdicts.count(name))]  # type: ignore[arg-type]
    return f"Of {len(verdicts)}: {'; '.join(found)}."


def gradcheck(f: Function, *args: Tree) -> GradientCheck:
    """Autodiff beside finite differences, for each number in each argument of a scalar `f`."""
    point = [float(x.data if isinstance(x, Value) else x) for x in flatten(args)]
    value, gradient = value_and_grad(f, range(len(args)))(*rebuild(args, point))

    def estimate(index: int) -> Estimate:
        def rise(t: float) -> float:
            moved = [Value(x + t * (k == index)) for k, x in enumerate(point)]
            try:
                (result,) = flatten(f(*rebuild(args, moved)))
            except (ArithmeticError, ValueError):  # the step left the domain
                return math.nan
            return float(result.data if isinstance(result, Value) else result) - float(value)

        return central_difference(rise, 2**-17 * max(1.0, abs(point[index])), noise)

    noise = 4 * sys.float_info.epsilon * _size_of_terms(f, rebuild(args, map(Value, point)))
    names = [name for k, arg in enumerate(args) for name in _names(f"args[{k}]", arg)]
    estimates = map(estimate, range(len(point)))
    rows = zip(names, map(float, flatten(gradient)), estimates, strict=True)
    return GradientCheck([TwoWays(name, g, e.slope, e.verdict(g)) for name, g, e in rows])


def _size_of_terms(f: Function, args: Tree) -> float:
    """Each node's rounding, as it reaches the result. It is large where terms cancel."""
    (result,) = flatten(f(*args))
    if not isinstance(result, Value):
        return 0.0
    nodes = graph.nodes(result)
    reaching = (abs(n.data * g) for n, g in zip(nodes, gradients(result, nodes), strict=True))
    return float(sum(filter(math.isfinite, reaching)))


def _names(stem: str, tree: Any) -> list[str]:
    tree = tree.tolist() if is_array(tree) else tree
    if not isinstance(tree, dict | list | tuple):
        return [stem]
    keys = tree if isinstance(tree, dict) else range(len(tree))
    return [name for key in keys for name in _names(f"{stem}[{key!r}]", tree[key])]
