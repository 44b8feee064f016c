"""The lines of a formula, as a trace on paper has them: named, and then element by element."""

import itertools
import re
from collections.abc import Container, Iterator, Mapping, Sequence

from tinygrad221.errors import InputError
from tinygrad221.textbook.formulas.arrays import Array, Shape
from tinygrad221.textbook.formulas.elements import MAX_TERMS, Formulas, is_on_arrays, spell_out
from tinygrad221.textbook.formulas.expressions import Expression, Negative, Ref, Sum, is_call
from tinygrad221.textbook.formulas.functions import FUNCTIONS
from tinygrad221.textbook.formulas.parser import NAME, parse, tidy
from tinygrad221.textbook.names import Name

_ASSIGNMENT = re.compile(rf"\s*({NAME})\s*(?:\([^()=]*\)\s*)?=(.*)")  # y = …, or f(x) = …
_MOVES = ("[]", "[,]", "transpose", "flatten", "concat")  # which compute nothing
_REREADS = ("@", "conv", "maxpool", "largest", "softmax")  # which read an element more than once


def split_line(line: str) -> tuple[str, str]:
    """Its name, if it has one, and its expression."""
    match = _ASSIGNMENT.fullmatch(tidy(line))
    return (match[1], line.partition("=")[2] or match[2]) if match else ("", line)


def unused_name(taken: Container[str]) -> str:
    """For a last line that has none."""
    return next(name for name in itertools.chain("yf", _numbered("y")) if name not in taken)


class Trace:
    """A formula of one line is split into single operations, named v1, v2, …

    In longer ones, only what would otherwise be written out many times gets such a name, as the
    argument of `tanh(W @ x)` would in each slope.
    """

    def __init__(self, givens: Mapping[Name, Shape | None], texts: Sequence[str]) -> None:
        """A shape is None where the given could not be read."""
        self.lines: dict[Name, Expression] = {}
        self.assignments: dict[Name, Expression] = {}
        self.elements: dict[Name, Array[Name]] = {}
        self._refs: dict[str, Formulas] = {}
        self._known: dict[str, Shape | None] = dict(givens.items())
        self._is_one_line, self._terms = len(texts) == 1, 0
        taken = {*givens, *(split_line(text)[0] for text in texts)}
        self._fresh = (Name(name) for name in _numbered("v") if name not in taken)
        for name, shape in givens.items():
            self._declare(name, shape or ())

    def add(self, written: str, text: str, is_last: bool) -> None:
        if not written and not is_last:
            raise InputError(f"expected name = expression, found {text[:40]!r}.")
        if (name := Name(written or unused_name(self._known))) in self._known:
            raise InputError(f"{name} already has a value. Give each line a new name.")
        try:
            formula = parse(text, self._known)
        finally:
            self._known[name] = None  # so that one faulty line is one error
        if all(self._known[x] is not None for x in formula.names()):
            self._assign(name, self._split(formula), is_last)
            self._known[name] = self.elements[name].shape

    def _declare(self, name: Name, shape: Shape) -> None:
        self.elements[name] = Array.filled(shape, lambda place: name.but(element=place))
        self._refs[name] = self.elements[name].map(Ref)

    def _assign(self, name: Name, formula: Expression, is_last: bool = False) -> Expression:
        array = spell_out(formula, self._refs)
        self._terms += sum(1 for item in array.items for _ in item.walk()) // 4
        if self._terms > MAX_TERMS:
            raise InputError(f"has more terms than the limit of {MAX_TERMS:,}.")
        self._declare(name, () if is_last and len(array.items) == 1 else array.shape)
        self.lines[name] = formula
        self.assignments.update(zip(self.elements[name].items, array.items, strict=True))
        return Ref(name)

    def _split(self, node: Expression) -> Expression:
        if not node.parts:
            return Ref(Name(node.name)) if isinstance(node, Ref) else node
        parts = [self._operand(part, node) for part in node.parts]
        if not is_on_arrays(node):  # a number beside an array is read once for each element
            sizes = [len(spell_out(part, self._refs).items) for part in parts]
            pairs = zip(parts, sizes, strict=True)
            parts = [self._reused(x) if size < max(sizes) else x for x, size in pairs]
        return node.with_parts(*parts)

    def _operand(self, part: Expression, parent: Expression) -> Expression:
        operation = self._split(part)
        if (
            is_call(parent, "softmax")
            and part is parent.parts[0]
            and not isinstance(operation, Ref)
        ):
            return self._assign(next(self._fresh), operation)
        is_difference = isinstance(parent, Sum) and isinstance(part, Negative)  # one operation
        is_apart = self._is_one_line and not is_difference
        is_z = is_call(parent, *FUNCTIONS) and any(
            is_call(x, "@", "conv") for x in operation.walk()
        )
        is_apart = is_apart or is_z or is_call(parent, *_REREADS) or is_call(part, "softmax")
        return self._named(operation) if is_apart else operation

    def _reused(self, node: Expression) -> Expression:
        """X - mu needs no line for -mu."""
        return -self._named(-node) if isinstance(node, Negative) else self._named(node)

    def _named(self, node: Expression) -> Expression:
        """By a name of its own, if it computes anything."""
        if is_call(node, *_MOVES):
            return node.with_parts(*map(self._named, node.parts))
        is_computed = node.parts and (node.names() or is_call(node, "softmax"))
        return self._assign(next(self._fresh), node) if is_computed else node


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}{k}" for k in itertools.count(1))
