"""Running a network and its delta formulas on symbols, and holding one against the other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sympy import Add, Rational, Symbol

from tinygrad221.display.handouts.opening import counted
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Equation, Equations, Heading, Paragraph
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.solving.proofs.algebra import Algebra
from tinygrad221.solving.proofs.symbolic import SYMBOLIC
from tinygrad221.text.files import PathLike
from tinygrad221.textbook.formulas.expressions import Expression
from tinygrad221.textbook.problems import Problem, as_problem
from tinygrad221.textbook.problems.networks import Network
from tinygrad221.textbook.witness import Plan
from tinygrad221.workings import graphs

MAX_PARAMETERS, MAX_TERMS = 60, 1_000
_READABLE_TERMS = 40


class Identity(NamedTuple):
    name: str
    formula: Expression  # the delta formula
    autodiff: Expression | None  # what backpropagation gave, unless it is too long to read
    holds: bool


@dataclass(frozen=True, repr=False)
class Proof(Printable):
    """`ok` if the forward passes agree and each of the `identities` holds."""

    plan: Plan
    identities: list[Identity]  # one for each gradient
    forward_faults: list[str]
    assumption: str

    @property
    def ok(self) -> bool:
        return not self.forward_faults and all(identity.holds for identity in self.identities)

    def __bool__(self) -> bool:
        return self.ok

    def blocks(self) -> Iterator[Block]:
        problem, shown = self.plan.problem, self.plan.problem.shown
        yield Heading(problem.title or "A proof of the delta formulas", 1)
        yield Paragraph(f"Every parameter, input and target is a symbol here.{self.assumption}")
        yield Heading("The delta formulas")
        backward = self.plan.phases("backward")
        blames = {line.name: line.formula for line in backward if line.kind == "blame"}
        deltas = [(x.name, x.formula.substitute(blames)) for x in backward if x.kind == "delta"]
        gradients = [(identity.name, identity.formula) for identity in self.identities]
        yield Equations([Equation(name, formula, shown) for name, formula in deltas + gradients])
        yield Heading("What autodiff gives")
        short = [Equation(x.name, x.autodiff, shown) for x in self.identities if x.autodiff]
        if short:
            yield Equations(short)
        if long := len(self.identities) - len(short):
            yield Paragraph(
                f"Too long to print, but compared in full: {counted(long, 'gradient')}."
            )
        yield Heading("Verdict")
        failed = self.forward_faults + [x.name for x in self.identities if not x.holds]
        if failed:
            yield Paragraph(f"NOT PROVED: the two differ for {', '.join(map(shown, failed))}.")
        else:
            yield Paragraph(
                f"Proved: {counted(len(self.identities), 'identity', 'identities')}. For each "
                "gradient, autodiff minus the delta formula reduces to exactly 0, whatever the "
                "weights and inputs."
            )


def prove(problem: Problem | PathLike = "two-two-one") -> Proof:
    """Prove the delta formulas of a network problem. Its numbers play no part."""
    problem = as_problem(problem)
    network = _provable(problem)
    plan = Plan(problem)
    givens: dict[str, Any] = {name: Symbol(name) for name in plan.givens()}
    assumption = _assume(network, givens)
    algebra = Algebra(network)

    # Each z is checked once, and then stands for itself: what holds for any z holds for this one.
    sums: dict[str, Any] = {}

    def name_sum(z: Value, name: str) -> None:
        sums[name], z.data = z.data, Symbol(name)

    nodes = graphs.record_network(network, givens, _exactly, on_sum=name_sum)
    found, values, faults = graphs.derivatives(plan, nodes), dict(givens), []
    for line in plan.phases("forward", "backward", "gradient"):
        values[line.name] = line.formula.evaluate(values, SYMBOLIC)
        if line.name in sums:
            faults += [line.name] * (algebra.lowest_form(values[line.name] - sums[line.name]) != 0)
            values[line.name] = Symbol(line.name)
    identities = []
    for line in plan.phases("gradient"):
        ours, theirs = (algebra.lowest_form(x[line.name]) for x in (found, values))
        holds = ours == theirs or algebra.lowest_form(ours - theirs) == 0
        written = algebra.written(ours) if len(Add.make_args(ours)) <= _READABLE_TERMS else None
        identities.append(Identity(line.name, line.formula, written, holds))
    return Proof(plan, identities, faults, assumption)


def _exactly(given: Any) -> Any:
    return given if hasattr(given, "free_symbols") else Rational(str(given))


def _provable(problem: Problem) -> Network:
    network = problem.model
    if not isinstance(network, Network):
        raise InputError("A formula has no delta formulas to prove. For its trace, use grad.")
    if not network.loss:
        raise InputError("There is nothing to prove: the problem has no targets or loss.")
    # Multiplied out, a first weight's gradient has a few terms for every path to the loss.
    paths = math.prod(2 * width for width in network.shape[2:]) * len(network.marks)
    paths *= math.prod(len(x.weights) ** 2 for x in network.layers if x.activation == "softmax")
    for what, size, limit in [
        ("parameters", len(network.start), MAX_PARAMETERS),
        ("terms in a gradient", 4 * paths, MAX_TERMS),
    ]:
        if size > limit:
            raise InputError(
                f"Too large to prove: about {size:,} {what}, where the limit is {limit:,}. "
                "compare checks any size in numbers."
            )
    return network


def _assume(network: Network, givens: dict[str, Any]) -> str:
    """ŷ - y is the delta of a softmax only if the targets sum to 1."""
    if network.loss != "cross-entropy" or any(sum(row) != 1 for row in network.targets):
        return ""
    *others, last = network.target_names
    for mark in network.marks:
        givens[last + mark] = 1 - sum(givens[name + mark] for name in others)
    return " The targets are taken to sum to 1."
