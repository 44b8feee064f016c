"""One exercise: its worksheet and its key."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import replace

from tinygrad221.display.figure import figure_of
from tinygrad221.display.handouts.opening import opening
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import (
    Boxes,
    Equation,
    Equations,
    Heading,
    Page,
    Paragraph,
    Printed,
    Symbol,
    Table,
)
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.questions import by_part
from tinygrad221.text.numerals import rounded
from tinygrad221.textbook.formulas.expressions import Call, Expression
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.problems.sources import parse_keys
from tinygrad221.workings.steps import Working

SECRET = "NOT FOR STUDENTS: this file holds the answers."
_CONVENTIONS = {
    "conv": "conv has no padding, and does not flip its kernel. Its stride is 1 unless given.",
    "maxpool": "The windows of maxpool do not overlap, unless a stride is given.",
}


class Exercise(Printable):
    """Prints as the worksheet. All of it is read from `toml`, as the marking will be."""

    def __init__(self, code: str, toml: str, student: str = "") -> None:
        self.code, self.toml, self.student = code, toml, student
        self.problem = Problem(**parse_keys(toml, code))
        judge = Judge(self.problem)
        self.asked = by_part(judge.calculation, judge.asked)
        self.working, self.digits = Working(self.problem), self.problem.decimals or 0
        self.figure = figure_of(self.working, self.digits)

    def blocks(self) -> Iterator[Printed]:
        problem = self.problem
        yield Page(self.student, self.code)
        yield Heading(problem.title, 1)
        yield self.figure
        if isinstance(problem.written, Program):
            yield from self._stated("The formula:", problem.written.lines.items())
        for block in opening(problem, self.digits, question=True):
            yield replace(block, saves_paper=True) if isinstance(block, Table) else block
        yield from self._rules()
        steps = "one training step" if problem.steps == 1 else f"{problem.steps} training steps"
        work = f"Work {steps}. " * bool(problem.update)
        yield Paragraph(f"{work}Carry {self.digits} decimals or more, and answer to {self.digits}.")
        numbers = itertools.count(1)
        for title, places in self.asked.items():
            yield Boxes(title, {next(numbers): Symbol(problem.shown(x.name)) for x in places})

    def _rules(self) -> Iterator[Printed]:
        """Those that books write in more than one way."""
        plan = self.working.plan
        if isinstance(written := self.problem.written, Program):
            nodes = (node for formula in written.lines.values() for node in formula.walk())
            used = {node.function for node in nodes if isinstance(node, Call)}
            yield from (Paragraph(words) for name, words in _CONVENTIONS.items() if name in used)
        else:
            penalty = (x for x in plan.phases("forward") if x.name == "penalty")
            yield from self._stated("The penalty:", [(x.name, x.formula) for x in penalty])
        if len(plan.carried_over) > len(plan.updated):
            lines = [x for x in plan.phases("update") if x.about == plan.updated[0]]
            words = "Each parameter is updated like this one. What is carried over starts at 0."
            if any(x.role == "moment" for x in lines):  # which so few decimals would erase
                words += f" Keep {self.digits} significant figures of a small number."
            yield from self._stated(words, [(x.name, x.formula) for x in lines])

    def _stated(self, words: str, lines: Collection[tuple[Name, Expression]]) -> Iterator[Printed]:
        if lines:
            yield Paragraph(words)
            yield Equations([Equation(*line, self.problem.shown) for line in lines])

    def answers(self, filled: bool) -> str:
        """An answers file: the key, or blanks to fill in."""
        lines, step = [f"# {SECRET}"] * filled + [f"# {self.problem.title}"], 1
        for title, places in self.asked.items():
            lines += ["", f"step {places[0].step}"] * (places[0].step != step)
            lines += ["", f"# {title.rpartition(': ')[2].capitalize()}, to {self.digits} decimals"]
            values = self.working.values(step := places[0].step)
            for _, name in places:
                answer = f"{rounded(values[name], self.digits):zf}"
                lines.append(f"{self.problem.shown(name)} = {answer * filled}")
        return "\n".join(lines) + "\n"
