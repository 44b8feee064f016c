"""The formula of a problem, as a list of named assignments."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.textbook.formulas.expressions import Expression, Negative, Ref, Sum
from tinygrad221.textbook.formulas.parser import NAME, parse, tidy
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import reading
from tinygrad221.textbook.problems.reading import Keys

KEYS = ["formula", "at", "parameters"]
MAX_LENGTH = 100_000
_ASSIGNMENT = re.compile(rf"\s*({NAME})\s*(?:\([^()=]*\)\s*)?=(.*)")  # y = …, or f(x) = …


@dataclass(frozen=True)
class Program:
    assignments: dict[Name, Expression]  # the last is differentiated
    start: dict[Name, Decimal]
    trained: list[Name]

    @property
    def output(self) -> Name:
        return next(reversed(self.assignments))

    @property
    def size(self) -> tuple[int, int]:
        """As many parameters as a network of that much work would have, and one sample."""
        operations = sum(1 for line in self.assignments.values() for _ in line.walk())
        return max(operations // 4, len(self.start)), 1

    @property
    def quantities(self) -> list[Name]:
        return [*self.start, *self.assignments]

    @property
    def givens(self) -> dict[Name, Decimal]:
        return self.start

    def keys_with(self, values: Mapping[str, Decimal]) -> dict[str, Any]:
        return {"at": values}


def read_program(keys: Keys) -> Program | None:
    """The program, or None after adding its mistakes to `keys`."""
    before, start = len(keys.mistakes), {}
    for written, value in (keys.get("at", reading.table) or {}).items():
        name = tidy(str(written))
        if not re.fullmatch(NAME, name) or name in start:
            keys.complain(f"at, {written}", "expected a name of its own, such as x1.")
        start[name] = keys.attempt(f"at, {name}", reading.number, value) or Decimal(0)
    lines = keys.require("formula", _lines, 'text such as "ln(x1) + x1*x2"') or []
    assignments: dict[str, Expression] = {}
    known = set(start)
    for position, line in enumerate(lines, 1):
        where = f"formula, line {position}" if len(lines) > 1 else "formula"
        if match := _ASSIGNMENT.fullmatch(tidy(line)):
            name, line = match.groups()
        elif position == len(lines):
            name = next(name for name in itertools.chain("yf", _numbered("y")) if name not in known)
        else:
            keys.complain(where, f"expected name = expression, found {line[:40]!r}.")
            continue
        if name in known:
            keys.complain(where, f"{name} already has a value. Give each line a new name.")
        assignments[name] = keys.attempt(where, parse, line, known) or Ref(name)
        known.add(name)
    trained = keys.get("parameters", _names, list(start)) or []
    for name in trained:
        if name not in start:
            keys.complain("parameters", f"{name} is not in [at].{did_you_mean(name, start)}")
    if "learning_rate" in keys:
        derived = {x for name in known for x in (Name(name).new, Name(name, prefix="change"))}
        for name in sorted(derived & known):
            keys.complain("formula", f"the update needs the name {name}. Choose another.")
    if len(keys.mistakes) > before or not assignments:
        return None
    if len(assignments) == 1:
        assignments = _one_operation_a_line(*assignments.popitem(), taken=known)
    refs: dict[str, Expression] = {name: Ref(Name(name)) for name in [*start, *assignments]}
    named = {Name(name): formula.substitute(refs) for name, formula in assignments.items()}
    return Program(named, {Name(x): value for x, value in start.items()}, list(map(Name, trained)))


def _lines(value: Any) -> list[str]:
    written = re.split(r"[;\n]", value) if isinstance(value, str) else value
    lines = [line for line in reading.each(reading.text, written, "a formula", "line") if line]
    if not lines:
        raise InputError("is empty.")
    if sum(map(len, lines)) > MAX_LENGTH:
        raise InputError(f"is longer than the limit of {MAX_LENGTH:,} characters.")
    return lines


def _names(value: Any) -> list[str]:
    return list(dict.fromkeys(map(tidy, reading.each(reading.text, value, "a list", "item"))))


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}{k}" for k in itertools.count(1))


def _one_operation_a_line(output: str, whole: Expression, taken: set[str]) -> dict[str, Expression]:
    """Name the result of each operation v1, v2, …, as a trace on paper does."""
    assignments: dict[str, Expression] = {}
    fresh = (name for name in _numbered("v") if name not in taken)

    def split(node: Expression) -> Expression:
        """`node` as one operation, on names and constants."""
        if not node.parts:
            return node
        return replace(node, parts=tuple(operand(part, node) for part in node.parts))

    def operand(part: Expression, parent: Expression) -> Expression:
        if not part.parts or not part.names():
            return part
        operation = split(part)
        if isinstance(parent, Sum) and isinstance(part, Negative):  # a - b is one operation
            return operation
        assignments[name := next(fresh)] = operation
        return Ref(name)

    last = split(whole)
    return {**assignments, output: last}
