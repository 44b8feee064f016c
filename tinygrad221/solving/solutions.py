"""`solve`: a problem worked in full, and its views."""

import json
import math
from decimal import Decimal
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
    def steps(self) -> list[dict[str, float]]:
        """Every quantity of every step, by name."""
        numbers = range(1, self.working.problem.steps + 1)
        return [
            {str(name): _float(x) for name, x in self.working.values(k).items()} for k in numbers
        ]

    def __getitem__(self, name: str) -> float:
        """A quantity of the step on show, by our name or the book's."""
        problem = self.working.problem
        ours = problem.by_spelling(self._shown)
        if (
            name not in ours
            and problem.with_keys(ask=[name]).has_input_gradients > problem.has_input_gradients
        ):
            return Solution(
                Working(problem.with_keys(input_gradients=True), self.working.carry), step=self.step
            )[name]
        return _float(self._shown[ours[name]])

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
        steps = [{k: x if math.isfinite(x) else None for k, x in s.items()} for s in self.steps]
        content = {"title": problem.title, "names": problem.names, "ok": self.ok, "steps": steps}
        return json.dumps(content, indent=1) + "\n"


def _float(number: Decimal) -> float:
    return float(number) + 0.0  # which turns -0.0 into 0.0


def solve(
    problem: Problem | PathLike = "two-two-one",
    *,
    digits: int = 6,
    carry: int | None = None,
    step: int | None = None,
) -> Solution:
    """Work a problem, showing `digits` decimals.

    `carry` rounds each line to so many decimals before the next uses it, and shows as many.
    `step` chooses the step to show in full.
    """
    require_digits(digits)
    return Solution(Working(as_problem(problem), carry), digits if carry is None else carry, step)
