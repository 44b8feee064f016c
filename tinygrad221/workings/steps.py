"""A problem worked through all its steps, each held against autodiff."""

from dataclasses import dataclass
from decimal import Decimal

from tinygrad221.errors import InputError
from tinygrad221.text.numerals import is_typed, rounded
from tinygrad221.textbook.formulas.fractions import Number, as_typed, exactly
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.problem import MAX_DECIMALS
from tinygrad221.textbook.witness import Plan, evaluate
from tinygrad221.workings import graphs
from tinygrad221.workings.agreement import Pair, pair_up


@dataclass(frozen=True, slots=True)
class Summary:
    """What is kept of a step. The rest is worked again when it is asked for."""

    givens: dict[str, Decimal]
    largest_difference: float
    disagreements: tuple[Pair, ...]


class Working:
    """Every number of a solution, with no thought yet of how to show it."""

    def __init__(self, problem: Problem, carry: int | None = None, exact: bool = False) -> None:
        if carry is not None and not 0 <= carry <= MAX_DECIMALS:
            raise InputError(f"carry must be from 0 to {MAX_DECIMALS} decimals, not {carry}.")
        if exact and carry is not None:
            raise InputError("Working is either exact or carried to so many decimals, not both.")
        self.problem, self.carry, self.exact, self.plan = problem, carry, exact, Plan(problem)
        self._fractions: list[dict[str, Number]] = []
        self.checked = 0  # derivatives held against autodiff in each step
        self.summaries: list[Summary] = []
        lines = self.plan.phases("forward", "backward", "gradient", "update")
        values = None
        for number in range(1, problem.steps + 1):
            givens = self._carried(self.plan.givens(number, values))
            values = evaluate(lines, givens, carry)
            try:
                pairs = self._check(values if carry is None else evaluate(lines, givens))
            except InputError as error:
                hint = f" That is in step {number}: try a smaller learning rate." * (number > 1)
                raise InputError(f"{error}{hint}") from None
            self.checked = len(pairs)
            self.summaries.append(
                Summary(
                    givens,
                    max((pair.difference for pair in pairs), default=0.0),
                    tuple(pair for pair in pairs if not pair.agrees),
                )
            )

    def _carried(self, givens: dict[str, Decimal]) -> dict[str, Decimal]:
        """A given such as 1+sin(pi/4) is itself a result, and is rounded like one."""
        if self.carry is None:
            return givens
        return {name: x if is_typed(x) else rounded(x, self.carry) for name, x in givens.items()}

    def _check(self, values: dict[str, Decimal]) -> list[Pair]:
        nodes = graphs.record_step(self.plan, values)
        return pair_up(self.plan, values, graphs.derivatives(self.plan, nodes))

    @property
    def ok(self) -> bool:
        """Whether autodiff agrees with every derivative of every step."""
        return not any(step.disagreements for step in self.summaries)

    def values(self, step: int = 1) -> dict[str, Decimal]:
        """The givens and the result of every line of a step, counted from 1."""
        if not 1 <= step <= len(self.summaries):
            raise InputError(f"There is no step {step}: the problem has {len(self.summaries)}.")
        return evaluate(self.plan.lines, self.summaries[step - 1].givens, self.carry)

    def fractions(self, step: int = 1) -> dict[str, Number]:
        """The same, as fractions where they are rational. Empty unless the working is `exact`."""
        while self.exact and (done := len(self._fractions)) < step:
            values = self.values(done + 1)
            exact = {name: as_typed(values[name]) for name in self.summaries[done].givens}
            for name, source in self.plan.carried_over.items() if done else ():
                exact[name] = self._fractions[-1][source]
            for line in self.plan.lines:
                exact[line.name] = exactly(line.formula_for(values), exact, values[line.name])
            self._fractions.append(exact)
        return self._fractions[step - 1] if self.exact else {}
