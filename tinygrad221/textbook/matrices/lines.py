"""What networks and formulas share in matrix notation: the arrays, and the update."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.formulas.expressions import (
    ONE,
    Expression,
    Product,
    Quotient,
    Ref,
    call,
    is_call,
    product,
    replaced,
)
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.updates import Rule
from tinygrad221.textbook.witness import Line, Plan


class ArrayLine(NamedTuple):
    """name = formula, on whole arrays."""

    name: Name
    formula: Expression | None  # without one, it only states the result
    slope: Expression | None = None  # what the f'(z) in the formula is
    halfway: Expression | None = None  # the formula again, from a result on the way
    includes: Sequence[Name] = ()  # the arrays that it works out on the way

    @property
    def spelt_out(self) -> Expression | None:
        if not (self.formula and (slope := self.slope)):
            return self.formula
        return replaced(self.formula, lambda node: slope if is_call(node, "f'") else node)


Rows: TypeAlias = Iterator[ArrayLine | Line]  # a single number keeps its own line


class Matrices:
    def __init__(self, plan: Plan, arrays: Mapping[Name, Array[Name]]) -> None:
        """`arrays` holds those from which the gradients, changes and new values are derived."""
        self.plan = plan
        self.lines: dict[str, Line] = {line.name: line for line in plan.lines}
        known = {*map(Name.read, plan.givens()), *(line.name for line in plan.lines)}
        forms = dict.fromkeys((x.of, x.prefix, x.is_new) for x in sorted(known))
        self.arrays: dict[str, Array[Name]] = {}
        for name, array in arrays.items():
            for of, prefix, is_new in forms:
                form = {"of": of, "prefix": prefix, "is_new": is_new}
                if array.items[0].but(**form) in known:
                    elements = [element.but(**form) for element in array.items]
                    self.arrays[name.but(**form)] = Array(array.shape, elements)
        trained = set(plan.updated)
        self.parameters = [name for name, array in arrays.items() if array.items[0] in trained]

    def forward(self) -> Rows:
        raise NotImplementedError

    def backward(self) -> Rows:
        raise NotImplementedError

    def gradients(self) -> Rows:
        raise NotImplementedError

    def after(self) -> Rows:
        raise NotImplementedError

    def updates(self, rule: Rule, apart: bool) -> Rows:
        """W_new = W - eta dL/dW in one line, unless the change is needed `apart`."""
        for parameter in self.parameters:
            *moments, (change, formula) = rule.lines(parameter, self._gradient(parameter, rule))
            yield from (ArrayLine(*moment) for moment in moments)
            if apart or rule.state(parameter):
                yield ArrayLine(change, formula)
                yield ArrayLine(parameter.new, Ref(parameter) + Ref(change))
            else:
                yield ArrayLine(parameter.new, Ref(parameter) + formula, includes=[change])

    def _gradient(self, parameter: Name, rule: Rule) -> Expression:
        return Ref(parameter.but(of=self.plan.objective))

    def scalar_lines(self, name: str) -> list[Line]:
        return [self.lines[element] for element in dict.fromkeys(self.arrays[name].items)]

    def worked_out(self, line: ArrayLine) -> list[str]:
        return [x for name in [*line.includes, line.name] for x in self.elements(name).items]

    def line_of(self, element: str) -> ArrayLine | None:
        """The one that works out this number."""
        rule = self.plan.problem.update
        updates = self.updates(rule, apart=False) if rule else ()
        for row in chain(self.forward(), self.backward(), self.gradients(), updates):
            if isinstance(row, ArrayLine) and element in self.worked_out(row):
                return row
        return None

    def in_symbols(self, line: ArrayLine) -> list[Expression]:
        """Its formula; and that again, with any f'(z) spelt out."""
        formulas = dict.fromkeys(filter(None, [line.formula, line.spelt_out]))
        return list(map(self.with_signs, formulas))

    def elements(self, name: str) -> Array[str]:
        return self.arrays.get(name) or Array((), [name])

    def is_array(self, node: Expression) -> bool:
        if isinstance(node, Ref):
            return bool(self.elements(node.name).shape)
        is_total = is_call(node, "sum", "mean", "largest") and len(node.parts) == 1
        return not is_total and any(map(self.is_array, node.parts))

    def with_signs(self, node: Expression) -> Expression:
        """⊙ between arrays, and a number in front of them rather than under them."""
        if not node.parts:
            return node
        parts = [self.with_signs(part) for part in node.parts]
        if isinstance(node, Quotient) and not self.is_array(parts[1]) and self._has_array(parts[0]):
            return Product((ONE / parts[1], parts[0]))
        arrays = [part for part in parts if self.is_array(part)]
        if isinstance(node, Product) and len(arrays) > 1:
            factors = [x for part in arrays for x in (part.parts if is_call(part, "⊙") else [part])]
            return product([*(x for x in parts if x not in arrays), call("⊙", *factors)])
        return node.with_parts(*parts)

    def _has_array(self, node: Expression) -> bool:
        return any(self.elements(name).shape for name in node.names())
