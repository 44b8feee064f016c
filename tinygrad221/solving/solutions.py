"""`solve`: a problem worked in full, and its views."""

import json
import math
from decimal import Decimal
from fractions import Fraction
from functools import cached_property

from tinygrad221.display.handouts.worked import Handout, require_digits
from tinygrad221.text.files import PathLike
from tinygrad221.textbook.problems import Problem, as_problem
from tinygrad221.workings.steps import Working


class Solution(Handout):
    """Print it, show it in a notebook, save it, or read a number: `solution["delta_o"]`."""

    def __init__(self, working: Working, digits: int = 6, step: int | None = None) -> None:
        super().__init__(working, digits, step)
        self._shown = working.values(1 if step is None else step)

    @property
    def ok(self) -> bool:
        """Whether autodiff agrees with every derivative of every step."""
        return self.working.ok

    @cached_property
    def steps(self) -> list[dict[str, float | Fraction]]:
        """Every quantity of every step, by name."""
        return [self._numbers(step + 1) for step in range(self.working.problem.steps)]

    def _numbers(self, step: int) -> dict[str, float | Fraction]:
        values = {str(name): _float(x) for name, x in self.working.values(step).items()}
        return values | self.working.fractions(step)

    def __getitem__(self, name: str) -> float | Fraction:
        """A quantity of the step on show, by our name or the book's."""
        ours = self.working.problem.by_spelling(self._shown)[name]
        return self.working.fractions(self.step or 1).get(ours, _float(self._shown[ours]))

    def render(self, format: str = "text") -> str:
        """The solution as text, markdown, latex, html or json."""
        if format == "json":
            return self._json()
        if format == "html":
            from tinygrad221.display.pages import solution_page

            return solution_page(self.working, self.digits, self.step or 1)
        return super().render(format)

    def _json(self) -> str:
        problem = self.working.problem
        steps = [
            {k: float(x) if math.isfinite(x) else None for k, x in s.items()} for s in self.steps
        ]
        content = {"title": problem.title, "names": problem.names, "ok": self.ok, "steps": steps}
        if self.working.exact:
            content["fractions"] = [
                {k: str(x) for k, x in step.items() if isinstance(x, Fraction)}
                for step in self.steps
            ]
        return json.dumps(content, indent=1) + "\n"


def _float(number: Decimal) -> float:
    return float(number) + 0.0  # which turns -0.0 into 0.0


def solve(
    problem: Problem | PathLike = "two-two-one",
    *,
    digits: int = 6,
    carry: int | None = None,
    step: int | None = None,
    exact: bool = False,
    notation: str | None = None,
) -> Solution:
    """Work a problem, showing `digits` decimals.

    `carry` rounds each line to so many decimals before the next uses it, and shows as many.
    `step` chooses the step to show in full. `exact` gives fractions where the working is rational.
    `notation` is "scalar" or "matrix".
    """
    require_digits(digits)
    working = Working(as_problem(problem).with_keys(notation=notation), carry, exact)
    return Solution(working, digits if carry is None else carry, step)
