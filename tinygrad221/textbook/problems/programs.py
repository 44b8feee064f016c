"""The formula of a problem, as a list of named assignments."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.textbook.formulas.arrays import Array, describe
from tinygrad221.textbook.formulas.expressions import Expression
from tinygrad221.textbook.formulas.parser import NAME, tidy
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import reading
from tinygrad221.textbook.problems.reading import Keys
from tinygrad221.textbook.problems.traces import Trace, split_line

KEYS = ["formula", "at", "parameters", "upstream"]
MAX_LENGTH = 100_000


@dataclass(frozen=True)
class Program:
    lines: dict[Name, Expression]  # on whole arrays
    assignments: dict[Name, Expression]  # the same, element by element
    elements: dict[Name, Array[Name]]  # of each given and each line
    start: dict[Name, Decimal]
    trained: list[Name]
    upstream: dict[Name, Decimal]  # the gradient that arrives at the last line, if it is given

    @property
    def outputs(self) -> list[Name]:
        return [*self.elements[next(reversed(self.lines))].items]

    @property
    def size(self) -> tuple[int, int]:
        """As many parameters as a network of that much work would have, and one sample."""
        operations = sum(1 for line in self.assignments.values() for _ in line.walk())
        return max(operations // 4, len(self.start)), 1

    @cached_property
    def objective(self) -> Name | None:
        """What is differentiated: the last line, or the unseen loss behind it."""
        if self.upstream:
            return Name(next(x for x in ("L", "J", "loss", "L'") if x not in self.elements))
        return None if self.outputs[1:] else self.outputs[0]

    @property
    def quantities(self) -> list[Name]:
        unseen = [self.objective] if self.upstream and self.objective else []
        return [*self.start, *self.assignments, *unseen]

    @property
    def arrays(self) -> dict[Name, Array[Name]]:
        return {name: array for name, array in self.elements.items() if array.shape}

    @property
    def givens(self) -> dict[Name, Decimal]:
        return self.start

    def keys_with(self, values: Mapping[str, Decimal]) -> dict[str, Any]:
        given = (name for name in self.elements if name not in self.lines)
        return {"at": {x: self.elements[x].map(values.__getitem__).nested() for x in given}}


def read_program(keys: Keys) -> Program | None:
    """The program, or None after adding its mistakes to `keys`."""
    before, given = len(keys.mistakes), {}
    for written, value in (keys.get("at", reading.table) or {}).items():
        name = Name(tidy(str(written)))
        if not re.fullmatch(NAME, name) or name in given:
            keys.complain(f"at, {written}", "expected a name of its own, such as x1.")
        given[name] = keys.attempt(f"at, {name}", reading.array, value)
    lines = keys.require("formula", read_lines, 'text such as "ln(x1) + x1*x2"') or []
    trace = Trace({name: x.shape if x else None for name, x in given.items()}, lines)
    for position, line in enumerate(lines, 1):
        where = f"formula, line {position}" if len(lines) > 1 else "formula"
        keys.attempt(where, trace.add, *split_line(line), position == len(lines))
    trained = keys.get("parameters", _names, list(given)) or []
    for name in trained:
        if name not in given:
            keys.complain("parameters", f"{name} is not in [at].{did_you_mean(name, given)}")
    upstream = keys.get("upstream", reading.array)
    if len(keys.mistakes) > before or not lines:
        return None
    start: dict[Name, Decimal] = {}
    for name, array in given.items():
        start.update(zip(trace.elements[name].items, array.items if array else (), strict=True))
    output = trace.elements[last := next(reversed(trace.lines))]
    if upstream and upstream.squeezed != output.squeezed:
        shapes = f"{describe(output.shape)}, as {last} is, found {describe(upstream.shape)}"
        keys.complain("upstream", f"expected {shapes}.")
        return None
    if "learning_rate" in keys and len(output.items) > 1 and not upstream:
        keys.complain(
            "formula",
            f"the last line is {describe(output.shape)}, so there is nothing to descend. "
            "End with a loss, or give the gradient that arrives there as upstream.",
        )
    arriving = dict(zip(output.items, upstream.items, strict=True)) if upstream else {}
    parameters = [x for name in trained for x in trace.elements[name].items]
    return Program(trace.lines, trace.assignments, trace.elements, start, parameters, arriving)


def read_lines(value: Any) -> list[str]:
    written = re.split(r"[;\n]", value) if isinstance(value, str) else value
    lines = [line for line in reading.each(reading.text, written, "a formula", "line") if line]
    if not lines:
        raise InputError("is empty.")
    if sum(map(len, lines)) > MAX_LENGTH:
        raise InputError(f"is longer than the limit of {MAX_LENGTH:,} characters.")
    return lines


def _names(value: Any) -> list[Name]:
    written = reading.each(reading.text, value, "a list", "item")
    return list(dict.fromkeys(Name(tidy(name)) for name in written))
