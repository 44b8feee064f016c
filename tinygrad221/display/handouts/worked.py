"""A worked solution as a document: every line in symbols, then in numbers, then its result."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from tinygrad221.display.figure import figure_of
from tinygrad221.display.handouts.matrices import MatrixWriter
from tinygrad221.display.handouts.numbers import Numbers
from tinygrad221.display.handouts.opening import opening
from tinygrad221.display.handouts.remarks import on_comparisons, remarks
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import (
    ArrayEquation,
    Block,
    Bullets,
    Equation,
    Equations,
    Heading,
    Numeral,
    Paragraph,
    Printed,
    Symbol,
    Table,
)
from tinygrad221.errors import InputError
from tinygrad221.text.phrases import counted, first_few
from tinygrad221.textbook.matrices import matrices_of
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.problem import MAX_DECIMALS
from tinygrad221.textbook.witness import Plan, evaluate
from tinygrad221.textbook.witness.model import Phase, Role
from tinygrad221.workings.steps import Working

_STEPS_IN_FULL, _SAMPLES_IN_FULL, _SUMMARY_ROWS, _NAMED = 3, 8, 10, 5


class Section(NamedTuple):
    title: str
    rows: Sequence[Equation | ArrayEquation]
    table: Table | None = None


class Handout(Printable):
    """A working, and how to show it: to `digits` decimals, with `step` in full."""

    def __init__(self, working: Working, digits: int = 6, step: int | None = None) -> None:
        self.working, self.digits, self.step = working, digits, step

    def blocks(self) -> Iterator[Printed]:
        blocks = document(self.working, self.digits, self.step)
        yield next(blocks)  # the title
        if self.working.problem.notation == "scalar":  # the figure names each weight
            yield figure_of(self.working, self.digits)
        yield from blocks


def require_digits(digits: int) -> None:
    if not 0 <= digits <= MAX_DECIMALS:
        raise InputError(f"digits must be from 0 to {MAX_DECIMALS}, not {digits}.")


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
        yield from _step(working.plan, Numbers(working, number, digits), 2 + (problem.steps > 1))
    if problem.steps > 1:
        yield from _summary(working, digits, offer=not every)
    if working.checked:
        yield Heading("Agreement with autodiff")
        yield from _agreement(working)


def _precision(working: Working, digits: int) -> str:
    if working.exact:
        words = (
            "Whole numbers and fractions are exact. What is not rational, or would be too long, "
            f"is shown to {counted(digits, 'decimal')}."
        )
    elif working.carry is None:
        words = f"Results are shown to {counted(digits, 'decimal')}, but carried unrounded."
    else:
        words = (
            f"Each line is rounded to {counted(working.carry, 'decimal')} before the next uses "
            "it. A tie rounds away from zero."
        )
    formulas = (line.formula for line in working.plan.phases("backward", "gradient"))
    return " ".join([words, *on_comparisons(formulas)])


def _step(plan: Plan, numbers: Numbers, level: int) -> Iterator[Block]:
    work = _in_matrices if plan.problem.notation == "matrix" else _in_scalars
    for title, rows, table in work(plan, numbers):
        if rows or table:
            yield Heading(title, level)
            yield from filter(None, [Equations(rows) if rows else None, table])
    if plan.updated and plan.loss:
        yield Paragraph(_outcome(plan, plan.loss, numbers))
    if found := list(remarks(plan, numbers)):
        yield Heading("What the numbers show", level)
        yield Bullets(found)


def _in_scalars(plan: Plan, numbers: Numbers) -> Iterator[Section]:
    def rows(*phases: Phase, roles: Sequence[Role] = get_args(Role)) -> list[Equation]:
        return [numbers.equation(line) for line in plan.phases(*phases) if line.role in roles]

    if plan.model.layers:
        yield Section("Forward pass", rows("forward"))
        yield Section("Backward pass: the deltas", rows("backward", roles=_backward_roles(plan)))
        yield Section("Gradients", rows("gradient"))
        yield Section("Each neuron", [], _neuron_table(plan, numbers))
    else:
        yield Section("Forward trace", rows("forward"))
        yield Section("Reverse trace", rows("backward", "gradient"))
    if plan.updated:
        yield Section("Update", rows("update"), _update_table(plan, numbers))
        yield Section("After the update", rows("after"))


def _in_matrices(plan: Plan, numbers: Numbers) -> Iterator[Section]:
    matrices = matrices_of(plan)
    rows = MatrixWriter(matrices, numbers).equations
    yield Section("Forward pass", rows(matrices.forward()))
    yield Section("Backward pass", rows(matrices.backward()))
    yield Section("Gradients", rows(matrices.gradients()))
    if rule := plan.problem.update:
        updates = matrices.updates(rule, apart=numbers.is_carried)
        yield Section("Update", rows([*updates, *matrices.after()]))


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
    last = Numbers(working, count, digits)
    spaced = {1, 2, 3, *(round(count * k / _SUMMARY_ROWS) for k in range(1, _SUMMARY_ROWS + 1))}
    names = [*plan.results[:_NAMED]]
    names += [name.new for name in names if plan.updated]
    rows = []
    for step in sorted(step for step in spaced if 1 <= step <= count):
        rows.append([Numeral(step), *map(Numbers(working, step, digits).numeral, names)])
    yield Heading(f"All {count:,} steps")
    yield Table(["step", *map(last.symbol, names)], rows)
    if plan.updated and working.problem.notation == "scalar":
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
