"""`gradcheck`: autodiff, or a gradient of your own, beside finite differences."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tinygrad221.derivatives.differences import Estimate, Verdict, central_difference, tally
from tinygrad221.derivatives.sweeps import gradients
from tinygrad221.derivatives.transforms import Function, grad
from tinygrad221.derivatives.trees import Tree, flatten, names_of, rebuild
from tinygrad221.derivatives.yours import YourGradient, judge
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Numeral, Paragraph, Table
from tinygrad221.engine import Value
from tinygrad221.recording import graph

_ROUNDING = 4 * sys.float_info.epsilon
_CANCELLING = 100  # how much larger than a result its terms may be, where they cannot be seen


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


def gradcheck(f: Function, *args: Tree, yours: Any = None) -> GradientCheck | YourGradient:
    """Autodiff beside finite differences, for each number in each argument of a scalar `f`.

    With `yours`, it judges that gradient instead. It is shaped as the one argument, or is a tuple
    with one for each, or a function of the arguments that returns that.
    """
    point = [float(x.data if isinstance(x, Value) else x) for x in flatten(args)]
    if yours is None:
        pairs = zip(names_of("args", args), *_both_ways(f, args, point), strict=True)
        return GradientCheck([TwoWays(name, g, e.slope, e.verdict(g)) for name, g, e in pairs])
    truths = _truths(f, args, point)
    given = yours(*rebuild(args, point)) if callable(yours) else yours
    return judge(args, (given,) if len(args) == 1 else given, truths)


def _truths(f: Function, args: Tree, point: list[float]) -> list[Estimate]:
    """Autodiff's, where differences bear it out. Code that needs plain floats has only those."""
    try:
        gradient, estimates = _both_ways(f, args, point)
    except (TypeError, AttributeError):
        (value,) = flatten(f(*rebuild(args, point)))
        return _differences(f, args, point, float, _ROUNDING * _CANCELLING * (1 + abs(value)))
    return [
        e._replace(slope=g) if math.isfinite(g) and e.verdict(g) != "DISAGREE" else e
        for g, e in zip(gradient, estimates, strict=True)
    ]


def _both_ways(f: Function, args: Tree, point: list[float]) -> tuple[list[float], list[Estimate]]:
    gradient = grad(f, range(len(args)))(*rebuild(args, point))
    noise = _ROUNDING * _size_of_terms(f, rebuild(args, map(Value, point)))
    return [*map(float, flatten(gradient))], _differences(f, args, point, Value, noise)


def _differences(
    f: Function, args: Tree, point: list[float], number: Callable[[float], Any], noise: float
) -> list[Estimate]:
    def at(index: int, t: float) -> float:
        moved = [number(x + t * (k == index)) for k, x in enumerate(point)]
        try:
            (result,) = flatten(f(*rebuild(args, moved)))
        except (ArithmeticError, ValueError):  # the step left the domain
            return math.nan
        return float(result.data if isinstance(result, Value) else result)

    def estimate(index: int) -> Estimate:
        step = 2**-17 * max(1.0, abs(point[index]))
        return central_difference(lambda t: at(index, t) - value, step, noise)

    value = at(0, 0)
    return list(map(estimate, range(len(point))))


def _size_of_terms(f: Function, args: Tree) -> float:
    """Each node's rounding, as it reaches the result. It is large where terms cancel."""
    (result,) = flatten(f(*args))
    if not isinstance(result, Value):
        return 0.0
    nodes = graph.nodes(result)
    reaching = (abs(n.data * g) for n, g in zip(nodes, gradients(result, nodes), strict=True))
    return float(sum(filter(math.isfinite, reaching)))
