"""A worked solution as a document: every line in symbols, then in numbers, then its result."""

import math
from collections.abc import Iterator, Sequence

from tinygrad221.display.figure import figure_of
from tinygrad221.display.handouts.numbers import Numbers
from tinygrad221.display.handouts.opening import opening
from tinygrad221.display.handouts.remarks import remarks
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import (
    Block,
    Bullets,
    Equations,
    Heading,
    Numeral,
    Paragraph,
    Printed,
    Symbol,
    Table,
)
from tinygrad221.errors import InputError
from tinygrad221.text.numerals import show
from tinygrad221.text.phrases import counted, first_few
from tinygrad221.textbook.formulas.expressions import Call
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.problem import MAX_DECIMALS
from tinygrad221.textbook.witness import Line, Plan, evaluate
from tinygrad221.textbook.witness.model import Role
from tinygrad221.workings.steps import Working

_STEPS_IN_FULL, _SAMPLES_IN_FULL, _SUMMARY_ROWS, _NAMED = 3, 8, 10, 5


class Handout(Printable):
    """A working, and how to show it: to `digits` decimals, with `step` in full."""

    def __init__(self, working: Working, digits: int = 6, step: int | None = None) -> None:
        self.working, self.digits, self.step = working, digits, step

    def blocks(self) -> Iterator[Printed]:
        blocks = document(self.working, self.digits, self.step)
        yield next(blocks)  # the title
        yield figure_of(self.working, self.digits)
        yield from blocks


def require_digits(digits: int) -> None:
    if not 0 <= digits <= MAX_DECIMALS:
        raise InputError(f"digits must be from 0 to {MAX_DECIMALS}, not {digits}.")


def numbers_of(working: Working, step: int, digits: int) -> Numbers:
    values = working.values(step)
    return Numbers(working.problem, values, working.summaries[step - 1].givens, digits)


def document(working: Working, digits: int, step: int | None = None) -> Iterator[Block]:
    """With more than three steps, a summary and only one in full: `step`, or the first."""
    problem = working.problem
    yield Heading(problem.title or "Worked solution", 1)
    yield from opening(problem, digits)
    yield Paragraph(_precision(working, digits))
    every = step is None and problem.steps <= (
        _STEPS_IN_FULL if problem.update else _SAMPLES_IN_FULL
    )
    for number in range(1, problem.steps + 1) if every else [step or 1]:
        if problem.steps > 1:
            yield Heading(f"Step {number:,} of {problem.steps:,}")
        yield from _step(working.plan, numbers_of(working, number, digits), 2 + (problem.steps > 1))
    if problem.steps > 1:
        yield from _summary(working, digits, offer=not every)
    if working.checked:
        yield Heading("Agreement with autodiff")
        yield from _agreement(working)


def _precision(working: Working, digits: int) -> str:
    if working.carry is None:
        words = f"Results are shown to {counted(digits, 'decimal')}, but carried unrounded."
    else:
        words = (
            f"Each line is rounded to {counted(working.carry, 'decimal')} before the next uses "
            "it. A tie rounds away from zero."
        )
    nodes = (
        node for line in working.plan.phases("backward", "gradient") for node in line.formula.walk()
    )
    if any(isinstance(node, Call) and node.function in (">", ">=") for node in nodes):
        words += " A comparison in square brackets is 1 if true, and 0 if false."
    return words


def _step(plan: Plan, numbers: Numbers, level: int) -> Iterator[Block]:
    def section(title: str, lines: Sequence[Line]) -> Iterator[Block]:
        if lines:
            yield Heading(title, level)
            yield Equations([numbers.equation(line) for line in lines])

    if plan.model.layers:
        yield from section("Forward pass", plan.phases("forward"))
        backward = [x for x in plan.phases("backward") if x.role in _backward_roles(plan)]
        yield from section("Backward pass: the deltas", backward)
        yield from section("Gradients", plan.phases("gradient"))
        yield Heading("Each neuron", level)
        yield _neuron_table(plan, numbers)
    else:
        yield from section("Forward trace", plan.phases("forward"))
        yield from section("Reverse trace", plan.phases("backward", "gradient"))
    if plan.updated:
        yield from section("Update", plan.phases("update"))
        yield _update_table(plan, numbers)
        yield from section("After the update", plan.phases("after"))
        yield from [Paragraph(_outcome(plan, plan.loss, numbers))] if plan.loss else ()
    if found := list(remarks(plan, numbers)):
        yield Heading("What the numbers show", level)
        yield Bullets(found)


def _backward_roles(plan: Plan) -> list[Role]:
    """A book whose delta is (y - ŷ) f' has no dL/da, which would only bring in a minus sign."""
    return ["blame", "delta"] if plan.model.delta_sign > 0 else ["delta"]


def _neuron_table(plan: Plan, numbers: Numbers) -> Table:
    header = ["neuron", Symbol("z"), "activation"]
    roles = _backward_roles(plan) if plan.objective else []
    titles = {"blame": Name("a", of=numbers.symbol("L")), "delta": "delta"}
    header += [Symbol(titles[role]) for role in roles]
    rows = []
    for z, a in plan.model.activations.items():
        assert a.position.unit
        back = [plan.derivatives[x] for x in (a.name, z) if plan.objective]
        names = [z, a.name, *(line.name for line in back if line.role in roles)]
        rows.append([str(a.name.but(stem=a.position.unit.name)), *map(numbers.numeral, names)])
    return Table(header, rows)


def _update_table(plan: Plan, numbers: Numbers) -> Table:
    rows = []
    for x in plan.updated:
        names = x, plan.derivatives[x].name, x.but(prefix="change"), x.new
        rows.append([numbers.symbol(x), *map(numbers.numeral, names)])
    return Table(["parameter", "old value", "gradient", "change", "new value"], rows)


def _outcome(plan: Plan, old: Name, numbers: Numbers) -> list[str]:
    new = old.new
    before, after = numbers.values[old], numbers.values[new]
    subject = "The loss" if plan.model.layers else numbers.symbol(old)
    if not after.is_finite():
        return [subject, " is undefined at the new values."]
    if after == before:
        return [subject, " stays at ", numbers.numeral(old), "."]
    verb = "falls" if after < before else "rises"
    return [subject, f" {verb} from ", numbers.numeral(old), " to ", numbers.numeral(new), "."]


def _summary(working: Working, digits: int, offer: bool) -> Iterator[Block]:
    plan, count = working.plan, working.problem.steps
    last = numbers_of(working, count, digits)
    spaced = {1, 2, 3, *(round(count * k / _SUMMARY_ROWS) for k in range(1, _SUMMARY_ROWS + 1))}
    names = [*plan.results[:_NAMED]]
    names += [name.new for name in names if plan.updated]
    rows = []
    for step in sorted(step for step in spaced if 1 <= step <= count):
        values = working.values(step)
        rows.append([Numeral(step), *(Numeral(show(values[name], digits)) for name in names)])
    yield Heading(f"All {count:,} steps")
    yield Table(["step", *map(last.symbol, names)], rows)
    if plan.updated:
        final = [[last.symbol(name), last.numeral(name.new)] for name in plan.updated]
        yield Table(["parameter", "final value"], final)
    if offer:
        yield Paragraph("To see any step in full, use --step N, or step=N in Python.")


def _unchecked(working: Working, step: int) -> Paragraph:
    lines = working.plan.phases("forward", "backward", "gradient")
    values = evaluate(lines, working.summaries[step - 1].givens)
    names = [line.name for line in lines if not math.isfinite(values[line.name])]
    symbols = [Symbol(working.problem.shown(name)) for name in names]
    words = ["No finite value comes out for ", *first_few(symbols, _NAMED)]
    words.append(
        f" in step {step}"
        * (len(working.summaries) > 1)
        + ", by the formulas or by autodiff, so that cannot be checked. The chain rule meets a "
        "slope that is undefined, infinite or too large for a float. The function as a whole may "
        "still have a derivative there: simplify it, or move the point."
    )
    return Paragraph(words)


def _agreement(working: Working) -> Iterator[Block]:
    what = counted(working.checked, "derivative")
    what += f" of each of the {len(working.summaries):,} steps" * (len(working.summaries) > 1)
    what += ", worked without rounding" * (working.carry is not None)
    differences = [summary.largest_difference for summary in working.summaries]
    largest = max(differences)
    if working.ok and math.isinf(largest):
        yield _unchecked(working, differences.index(largest) + 1)
        return
    if working.ok:
        yield Paragraph(
            [
                f"Autodiff agrees with the {what}. The largest difference is ",
                Numeral(f"{largest:.1e}" if largest else "0"),
                ".",
            ]
        )
        return
    step, summary = next(x for x in enumerate(working.summaries, 1) if x[1].disagreements)
    yield Paragraph(f"Autodiff DISAGREES with the formulas, first in step {step}.")
    rows = [
        [Symbol(working.problem.shown(x.name)), Numeral(x.formula), Numeral(x.autodiff)]
        for x in summary.disagreements
    ]
    yield Table(["derivative", "formula", "autodiff"], rows)
