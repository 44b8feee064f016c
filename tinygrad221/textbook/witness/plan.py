"""The lines of one step of a problem. Every step has the same lines, and other givens."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from tinygrad221.textbook.formulas.calculus import jumps
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import Expression, Ref, opposite
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.networks import Network
from tinygrad221.textbook.updates import Descent, Rule
from tinygrad221.textbook.witness.chain_rule import ChainRule
from tinygrad221.textbook.witness.model import Line, Phase, Role
from tinygrad221.textbook.witness.of_formulas import model_of_formula
from tinygrad221.textbook.witness.of_networks import model_of_network


class Plan:
    """`lines` in the order of calculation, and the givens that each step starts from."""

    def __init__(self, problem: Problem, input_gradients: bool = False) -> None:
        self.problem, written, rule = problem, problem.written, problem.update
        if isinstance(written, Network):
            model = model_of_network(written, input_gradients or problem.has_input_gradients)
        else:
            model = model_of_formula(written)
        self.model = model
        self.objective, self.lines = model.objective, list(model.forward)
        if model.objective:
            self.chain_rule = ChainRule(model, model.objective)
            backward = list(self.chain_rule.lines())
            self.lines += backward if model.delta_sign > 0 else _with_direct_deltas(backward)
        self.loss = None if model.unseen else model.objective  # the objective, if it has a value
        self.results = [self.loss] if self.loss else model.outputs
        # By the quantity that each is taken toward.
        self.derivatives: dict[str, Line] = {
            line.about: line for line in self.phases("backward", "gradient")
        }
        self.updated = model.trained if rule else []
        # What each step takes from the one before.
        self.carried_over: dict[str, Name] = {name: name.new for name in self.updated}
        if rule:
            self.lines += [*self.updates(rule), *self._after()]
            for name in self.updated:
                self.carried_over.update(rule.state(name).items())

    def phases(self, *phases: Phase) -> list[Line]:
        return [line for line in self.lines if line.phase in phases]

    def sign_of(self, line: Line) -> int:
        """-1 for a delta that the problem takes to be minus the derivative."""
        return self.chain_rule.sign_of(line.about)

    def updates(self, rule: Rule) -> Iterator[Line]:
        """After all the gradients, so that none of them sees a new weight."""
        for parameter in self.updated:
            gradient = self.derivatives[parameter]
            is_direct = self.model.delta_sign < 0 and isinstance(rule, Descent)  # Δw = η δ x
            direct = dict(rule.lines(parameter, gradient.formula)) if is_direct else {}
            for name, formula in rule.lines(parameter, Ref(gradient.name)):
                role: Role = "moment" if name.is_moment else "change"
                yield Line(
                    name,
                    formula,
                    "update",
                    role,
                    gradient.position,
                    parameter,
                    direct=direct.get(name),
                )
            new = Ref(parameter) + Ref(name)
            yield Line(parameter.new, new, "update", "new", gradient.position, parameter)

    @cached_property
    def renewed(self) -> dict[str, Expression]:
        """What stands for each parameter and forward line in the pass after the update."""
        names = [*self.updated, *(line.name for line in self.model.forward)]
        return {name: Ref(name.new) for name in names}

    def _after(self) -> Iterator[Line]:
        new = self.renewed
        for line in self.model.forward:
            formula, spare = line.formula.substitute(new), line.spare and line.spare.substitute(new)
            yield replace(line, name=line.name.new, formula=formula, spare=spare, phase="after")

    def givens(
        self, step: int = 1, before: Mapping[str, Decimal] | None = None
    ) -> dict[str, Decimal]:
        """What a step starts from: its samples, and what the step `before` left."""
        values: dict[str, Decimal] = {}
        for numbers in (self.model.start, self.model.samples[(step - 1) % len(self.model.samples)]):
            values.update(numbers.items())
        if rule := self.problem.update:
            values.update(rule.givens(step).items())
        for name, source in self.carried_over.items():
            values[name] = before[source] if before else values.get(name, Decimal(0))
        return values

    @cached_property
    def samples(self) -> list[int]:
        """Those of a batch, from 1. Without a batch, only 0."""
        return sorted({line.name.sample for line in self.model.forward} - {0}) or [0]

    def objective_of(self, line: Line) -> Name:
        """A sample's lines are derivatives of its own loss."""
        assert self.objective
        return self.objective.but(sample=line.name.sample)

    @cached_property
    def _jumps(self) -> list[tuple[Line, Expression]]:
        lines = self.phases("backward", "gradient", "forward")
        return [(line, gap) for line in lines for gap in jumps(line.formula)]

    def kinks(self, values: Mapping[str, Decimal]) -> list[Line]:
        """The lines that take a slope exactly where there is none, as of ReLU at 0."""
        tied = (line for line, gap in self._jumps if not calculate(gap, values))
        return list({line.name: line for line in tied}.values())


def _with_direct_deltas(lines: list[Line]) -> Iterator[Line]:
    """δ = (y - ŷ) f' and δ = (Σ δ w) f', rather than minus a derivative that is minus those."""
    errors: dict[str, Expression] = {
        x.name: opposite(x.formula) for x in lines if x.role == "blame"
    }
    for line in lines:
        if line.role == "delta" and not errors.keys().isdisjoint(line.reads):
            line = replace(line, direct=opposite(line.formula).substitute(errors))
        yield line
