"""`gradcheck`: autodiff, or a gradient of your own, beside finite differences."""

import math
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tinygrad221.derivatives.differences import Estimate, Verdict, central_difference, tally
from tinygrad221.derivatives.sweeps import gradients
from tinygrad221.derivatives.transforms import Function, grad
from tinygrad221.derivatives.trees import Tree, describe, flatten, names_of, rebuild
from tinygrad221.derivatives.yours import YourGradient, judge
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Numeral, Paragraph, Table
from tinygrad221.engine import Value
from tinygrad221.maths import as_number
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
    with one for each (None to skip it), or a function of the arguments that returns that.
    """
    if yours is None:
        gradient, noise = _by_autodiff(f, args, point := _point(args))
        estimates = _differences(f, args, point, Value, noise)
        pairs = zip(names_of("args", args), gradient, estimates, strict=True)
        return GradientCheck([TwoWays(name, g, e.slope, e.verdict(g)) for name, g, e in pairs])
    given = yours(*args) if callable(yours) else yours
    given = [given] if len(args) == 1 else given
    if not isinstance(given, list | tuple) or len(given) != len(args):
        raise ValueError(f"Your gradient must be a tuple of {len(args)}, one for each argument.")
    chosen = [k for k, gradient in enumerate(given) if gradient is not None]

    def of_chosen(*moved: Tree) -> Any:
        changed = dict(zip(chosen, moved, strict=True))
        return f(*(changed.get(k, arg) for k, arg in enumerate(args)))

    truths = _truths(of_chosen, tuple(args[k] for k in chosen))
    return judge({f"args[{k}]": (args[k], given[k]) for k in chosen}, truths)


def _point(args: Tree) -> list[float]:
    numbers = [getattr(x, "_number", x) for x in flatten(args)]
    for x in numbers:
        if as_number(x) is None:
            raise TypeError(
                f"gradcheck takes numbers, lists, dicts and NumPy arrays, not {describe(x)}."
            )
    return list(map(float, numbers))


def _truths(f: Function, args: Tree) -> list[Estimate]:
    """Autodiff's, unless differences contradict it. Code that needs floats has only those."""
    point = _point(args)
    try:
        number: Callable[[float], Any] = float
        first = _result(f, args, point, number)
    except AttributeError:  # it calls a Value's methods
        first = _result(f, args, point, number := Value)
    if _result(f, args, point, number) != first:
        raise ValueError(
            f"The function gave {first}, and then another number. Seed what is random."
        )
    try:
        gradient, noise = _by_autodiff(f, args, point)
    except (TypeError, AttributeError):
        return _differences(f, args, point, number, _ROUNDING * _CANCELLING * (1 + abs(first)))
    return [
        Estimate(g, _CANCELLING * noise, e.kink)
        if math.isfinite(g) and e.verdict(g) != "DISAGREE"
        else e
        for g, e in zip(gradient, _differences(f, args, point, number, noise), strict=True)
    ]


def _result(
    f: Function, args: Tree, point: Iterable[float], number: Callable[[float], Any]
) -> float:
    result = f(*rebuild(args, map(number, point)))
    if len(numbers := flatten(result)) != 1:
        raise ValueError(f"The function must return one number, not {describe(result)}.")
    return float(getattr(numbers[0], "_number", numbers[0]))


def _by_autodiff(f: Function, args: Tree, point: list[float]) -> tuple[list[float], float]:
    """The gradient, and the rounding error of `f`."""
    gradient = grad(f, range(len(args)))(*rebuild(args, point))
    noise = _ROUNDING * _size_of_terms(f, rebuild(args, map(Value, point)))
    return [*map(float, flatten(gradient))], noise


def _differences(
    f: Function, args: Tree, point: list[float], number: Callable[[float], Any], noise: float
) -> list[Estimate]:
    def at(index: int, t: float) -> float:
        try:
            with warnings.catch_warnings(action="ignore"):  # NumPy's, outside the domain
                return _result(f, args, (x + t * (k == index) for k, x in enumerate(point)), number)
        except (ArithmeticError, ValueError):  # the step left the domain
            return math.nan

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
