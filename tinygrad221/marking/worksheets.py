"""One exercise: its worksheet and its key."""

import itertools
from collections.abc import Iterator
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
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.sources import parse_keys
from tinygrad221.workings.steps import Working

SECRET = "NOT FOR STUDENTS: this file holds the answers."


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
        if not self.working.plan.model.layers:
            lines = self.working.plan.phases("forward")
            yield Paragraph("The formula:")
            yield Equations([Equation(x.name, x.formula, problem.shown) for x in lines])
        for block in opening(problem, self.digits, question=True):
            yield replace(block, saves_paper=True) if isinstance(block, Table) else block
        steps = "one training step" if problem.steps == 1 else f"{problem.steps} training steps"
        work = f"Work {steps}. " * bool(problem.update)
        yield Paragraph(f"{work}Carry {self.digits} decimals or more, and answer to {self.digits}.")
        numbers = itertools.count(1)
        for title, places in self.asked.items():
            yield Boxes(title, {next(numbers): Symbol(problem.shown(x.name)) for x in places})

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
