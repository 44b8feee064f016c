"""`compare`: each derivative by autodiff, by the delta formulas and by finite differences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal, localcontext
from typing import Any, NamedTuple

from tinygrad221.derivatives.differences import Estimate, Verdict, central_difference, tally
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Heading, Numeral, Paragraph, Symbol, Table
from tinygrad221.errors import InputError
from tinygrad221.losses import loss_of
from tinygrad221.nn import MLP, wiring_of
from tinygrad221.text.files import PathLike
from tinygrad221.text.numerals import show
from tinygrad221.textbook.formulas.decimals import CONTEXT, DECIMAL, DIGITS
from tinygrad221.textbook.problems import Problem, as_problem
from tinygrad221.textbook.witness import Line, Plan, evaluate
from tinygrad221.workings import graphs
from tinygrad221.workings.agreement import Pair, pair_up, term_sizes

STEP = 2**-20  # about 1e-6, and the same in binary and in decimal


class ThreeWays(NamedTuple):
    name: str
    autodiff: float
    formula: float
    finite_difference: float
    verdict: Verdict


@dataclass(frozen=True, repr=False)
class Comparison(Printable):
    """`ok` unless a derivative disagrees. `report["delta_o"]` is one of its `rows`."""

    problem: Problem
    rows: list[ThreeWays]
    digits: int = 6

    @property
    def ok(self) -> bool:
        return all(row.verdict != "DISAGREE" for row in self.rows)

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, name: str) -> ThreeWays:
        return {row.name: row for row in self.rows}[name]

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.problem.title or "Three ways to each derivative", 1)
        cells = []
        for name, ours, formula, difference, verdict in self.rows:
            numbers = [show(number, self.digits) for number in (ours, formula, difference)]
            gaps = [f"{gap:.0e}" if (gap := abs(x - ours)) else "0" for x in (formula, difference)]
            cells.append([Symbol(self.problem.shown(name)), *map(Numeral, numbers + gaps), verdict])
        yield Table(["", "autodiff", "formula", "central", "|a-f|", "|a-c|", "verdict"], cells)
        yield Paragraph(
            "Autodiff (a) is held against the closed-form formulas (f) and central differences "
            f"(c). {tally([row.verdict for row in self.rows])}"
        )


def compare(
    subject: MLP | Problem | PathLike = "two-two-one",
    inputs: Any = None,
    targets: Any = None,
    loss: str = "half-squared",
    *,
    digits: int = 6,
) -> Comparison:
    """Compare on a network with one sample, or on the first step of a problem.

    The network's `.grad` is ignored; it and `.data` are left as they were.
    """
    net = subject if isinstance(subject, MLP) else None
    if isinstance(subject, MLP):
        subject = _problem_of(subject, inputs, targets, loss)
    elif inputs is not None or targets is not None:
        raise TypeError("Inputs and targets go with an MLP. A problem has its own.")
    plan = Plan(as_problem(subject))
    if plan.objective is None:
        raise InputError("There is nothing to differentiate: the problem has no targets or loss.")
    values = evaluate(plan.phases("forward", "backward", "gradient"), plan.givens())
    nodes = graphs.record_step(plan, values)
    if net and plan.model.named_losses and not plan.kinks(values):  # only fractions hit kinks
        nodes = _own_pass(net, plan, nodes)
    found = graphs.derivatives(plan, nodes)
    lines: dict[str, Line] = {line.name: line for line in plan.lines}
    nudger = _Nudger(plan, values)
    rows = [_row(pair, nudger.estimate(lines[pair.name])) for pair in pair_up(plan, values, found)]
    return Comparison(plan.problem, rows, digits)


def _own_pass(net: MLP, plan: Plan, recorded: graphs.Nodes) -> graphs.Nodes:
    """The same nodes, as the user's own network makes them."""
    (loss,), first = plan.model.named_losses, plan.model.layers[0][0]
    nodes = {name: parameter for name, parameter, _ in wiring_of(net)}
    traces = net.trace([recorded[name] for name in first.sources])
    for cells, trace in zip(plan.model.layers, traces, strict=True):
        for cell, z, a in zip(cells, *trace, strict=True):
            nodes |= {cell.unit.z: z, cell.unit.a: a}
    targets = [recorded[name] for name in loss.operands[-1]]
    return nodes | {"L": loss_of(loss.operation, *traces[-1], targets)}


def _row(pair: Pair, estimate: Estimate) -> ThreeWays:
    # Where the two agree, the formula's value stands for both: it has no float rounding in it.
    verdict = estimate.verdict(pair.formula) if pair.agrees else "DISAGREE"
    verdict = "undefined" if pair.is_undefined else verdict
    return ThreeWays(pair.name, pair.autodiff, pair.formula, estimate.slope, verdict)


class _Nudger:
    """Moves one quantity a little, and works again the lines that depend on it."""

    def __init__(self, plan: Plan, values: Mapping[str, Decimal]) -> None:
        self.plan, self.values, self.sizes = plan, dict(values), term_sizes(plan, values)
        self.forward = plan.phases("forward")
        if unseen := plan.model.unseen:
            self.forward.append(unseen)
            self.values = evaluate([unseen], values)
            self.sizes[unseen.name] = sum(
                (self.sizes[x] for x in unseen.reads), abs(self.values[unseen.name])
            )
        self.readers: dict[str, list[int]] = {}
        for position, line in enumerate(self.forward):
            for name in line.reads + (line.spare.names() if line.spare else []):
                self.readers.setdefault(name, []).append(position)

    def downstream(self, name: str) -> list[Line]:
        found: set[int] = set()
        waiting = [name]
        while waiting:
            new = set(self.readers.get(waiting.pop(), [])) - found
            found |= new
            waiting += [self.forward[position].name for position in new]
        return [self.forward[position] for position in sorted(found)]

    def estimate(self, line: Line) -> Estimate:
        values, objective = self.values, self.plan.objective_of(line)
        lines = self.downstream(line.about)
        before: dict[str, Decimal] = {
            name: values[name] for name in [objective, line.about, *(x.name for x in lines)]
        }

        def rise(step: float) -> float:
            with localcontext(CONTEXT):
                values[line.about] += Decimal(step)
                for later in lines:
                    values[later.name] = later.formula_for(values).evaluate(values, DECIMAL)
                change = values[objective] - before[objective]
            values.update(before)
            return float(change) * self.plan.sign_of(line)

        noise = float(self.sizes[objective]) * 10.0 ** (2 - DIGITS)
        return central_difference(rise, STEP * max(1, abs(float(values[line.about]))), noise)


def _problem_of(net: MLP, inputs: Any, targets: Any, loss: str) -> Problem:
    if inputs is None:
        raise TypeError("compare needs the network's inputs: compare(net, inputs, targets).")
    return Problem.from_network(net, inputs, targets, loss=loss)
