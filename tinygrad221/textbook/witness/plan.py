"""The lines of one step of a problem. Every step has the same lines, and other givens."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from tinygrad221.textbook.formulas.calculus import jumps
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import Constant, Expression, Ref
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.networks import Network
from tinygrad221.textbook.witness import deltas, traces
from tinygrad221.textbook.witness.lines import Line, Phase


class Plan:
    """`lines` in the order of calculation, and the givens that each step starts from."""

    def __init__(self, problem: Problem) -> None:
        self.problem, model = problem, problem.model
        if isinstance(model, Network):
            self.objective = "L" if model.loss else None  # what is differentiated
            self.lines = list(deltas.forward(model))
            if model.loss:
                self.lines += [*deltas.backward(model), *deltas.gradients(model)]
        else:
            self.objective = model.output
            self.lines = [*traces.forward(model), *traces.backward_with_limits(model)]
        self.updated = [] if problem.learning_rate is None else model.trained
        if problem.learning_rate is not None:
            self.lines += [*self._update(problem.learning_rate), *self._after()]

    def phases(self, *phases: Phase) -> list[Line]:
        return [line for line in self.lines if line.phase in phases]

    def sign_of(self, line: Line) -> int:
        """-1 for a delta that the problem takes to be minus the derivative."""
        model = self.problem.model
        opposite = isinstance(model, Network) and model.delta_sign != "y_hat - y"
        return -1 if opposite and line.kind == "delta" else 1

    def _update(self, learning_rate: Decimal) -> Iterator[Line]:
        """After all the gradients, so that none of them sees a new weight."""
        rate, momentum = Constant(learning_rate, "eta"), Constant(self.problem.momentum, "mu")
        gradients = {line.about: line for line in self.phases("gradient")}
        for name in self.updated:
            step, cell = rate * Ref(gradients[name].name), gradients[name].cell
            change = momentum * Ref(f"last_change_{name}") - step if momentum.value else -step
            yield Line(f"change_{name}", change, "update", "change", name, cell)
            yield Line(
                f"{name}_new", Ref(name) + Ref(f"change_{name}"), "update", "new", name, cell
            )

    def _after(self) -> Iterator[Line]:
        forward = self.phases("forward")
        new = {name: Ref(f"{name}_new") for name in self.updated}
        new |= {x.name: Ref(f"{x.name.removesuffix(x.mark)}_new{x.mark}") for x in forward}
        for line in forward:
            formula, spare = line.formula.substitute(new), line.spare and line.spare.substitute(new)
            yield replace(
                line, name=new[line.name].name, formula=formula, spare=spare, phase="after"
            )

    def givens(
        self, step: int = 1, before: Mapping[str, Decimal] | None = None
    ) -> dict[str, Decimal]:
        """What a step starts from: its samples, and the parameters that the step `before` left."""
        model = self.problem.model
        values = dict(model.start)
        for name in self.updated:
            if before:
                values[name] = before[f"{name}_new"]
            if self.problem.momentum:
                values[f"last_change_{name}"] = before[f"change_{name}"] if before else Decimal(0)
        if isinstance(model, Network):
            for index, mark in enumerate(model.marks):
                values |= model.sample(index if mark else (step - 1) % len(model.inputs), mark)
        return values

    @cached_property
    def _jumps(self) -> list[tuple[Line, Expression]]:
        lines = self.phases("backward", "gradient", "forward")
        return [(line, gap) for line in lines for gap in jumps(line.formula)]

    def kinks(self, values: Mapping[str, Decimal]) -> list[Line]:
        """The lines that take a slope exactly where there is none, as of ReLU at 0."""
        tied = (line for line, gap in self._jumps if not calculate(gap, values))
        return list({line.name: line for line in tied}.values())
