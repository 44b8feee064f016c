"""The derivatives of a formula as formulas, for `grad` with no values."""

import re
from collections.abc import Iterator
from itertools import islice

from tinygrad221.display.handouts.remarks import on_comparisons
from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Equation, Equations, Heading, Paragraph
from tinygrad221.errors import InputError
from tinygrad221.textbook.formulas.calculus import derivative
from tinygrad221.textbook.formulas.elements import is_on_arrays
from tinygrad221.textbook.formulas.expressions import ONE, ZERO, Expression, Ref
from tinygrad221.textbook.formulas.parser import parse, variables_of
from tinygrad221.textbook.formulas.simplifying import simplified
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.programs import read_lines
from tinygrad221.textbook.problems.traces import split_line, unused_name

MAX_SIZE = 3_000  # symbols in one derivative


class Derivatives(Printable):
    """A line's name stands for it in the derivatives, as on paper."""

    def __init__(self, text: str) -> None:
        self.lines: dict[str, Expression] = {}
        texts = [split_line(line) for line in read_lines(text)]
        assigned = [name for name, _ in texts]
        variables = [x for x in variables_of(";".join(x for _, x in texts)) if x not in assigned]
        for position, (name, formula) in enumerate(texts, 1):
            if name in self.lines or (not name and position < len(texts)):
                raise InputError(f"Line {position} needs a new name, as in z = w*x + b.")
            known = dict.fromkeys([*variables, *self.lines], ())
            self.lines[name or unused_name(known)] = parse(formula, known)
        nodes = (node for line in self.lines.values() for node in line.walk())
        if any(map(is_on_arrays, nodes)) or re.search(r"\w\[\s*\d+\s*\]", text):
            raise InputError("Arrays need their values, as in x=[1,2].")
        if not variables:
            raise InputError("The formula has no variable to differentiate by.")
        output = next(reversed(self.lines))
        toward: dict[str, Expression] = {output: ONE}
        for name, line in reversed(self.lines.items()):
            for source in line.names() if name in toward else ():
                path = toward[name] * derivative(line, source, Ref(name) if texts[1:] else None)
                toward[source] = _small(simplified(path + toward.get(source, ZERO)))
        self.formulas = {Name(x, of=output): toward.get(x, ZERO) for x in variables}

    def blocks(self) -> Iterator[Block]:
        yield Equations([Equation(*line) for line in self.lines.items()])
        yield Heading("Derivatives")
        yield Equations([Equation(*line) for line in self.formulas.items()])
        yield from map(Paragraph, on_comparisons(self.formulas.values()))


def _small(formula: Expression) -> Expression:
    if any(islice(formula.walk(), MAX_SIZE, None)):
        raise InputError(
            f"A derivative has over {MAX_SIZE:,} symbols. Give values, to get a trace."
        )
    return formula
