"""A formula on whole arrays, and the gradient that each operation sends back."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tinygrad221.textbook.formulas.arrays import Shape
from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.elements import is_on_arrays, spell_out
from tinygrad221.textbook.formulas.expressions import ONE, Call, Expression, Ref, call, total
from tinygrad221.textbook.matrices.lines import ArrayLine, Matrices, Rows
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.witness import Plan

Term = Expression | None  # None has no short formula on arrays, as behind a maxpool


class FormulaMatrices(Matrices):
    def __init__(self, plan: Plan, program: Program) -> None:
        super().__init__(plan, program.elements)
        self.program = program
        self._refs = {name: array.map(Ref) for name, array in self.arrays.items()}

    def forward(self) -> Rows:
        yield from (ArrayLine(*line) for line in self.program.lines.items())

    def backward(self) -> Rows:
        for name in reversed(self.program.lines):
            yield from self._derivative(name)

    def gradients(self) -> Rows:
        for name in self.program.elements:
            yield from self._derivative(name) if name not in self.program.lines else ()

    def after(self) -> Rows:
        *earlier, last = (name.new for name in self.program.lines)
        yield ArrayLine(last, None, includes=earlier)

    def _derivative(self, toward: Name) -> Rows:
        if (name := toward.but(of=self.plan.objective or "?")) not in self.arrays:
            return
        terms = self._terms[toward]
        if None in terms:
            yield from self.scalar_lines(name)
        else:
            yield ArrayLine(name, total(filter(None, terms)) if terms else None)

    @cached_property
    def _terms(self) -> dict[str, list[Term]]:
        """By the name that each comes back to."""
        terms: dict[str, list[Term]] = defaultdict(list)
        for name, formula in self.program.lines.items():
            own = name.but(of=self.plan.objective)
            upstream = Ref(own) if own in self.arrays else ONE
            for source, term in self._sent_back(formula, upstream, Ref(name)):
                terms[source].append(term)
        return terms

    def _shape(self, node: Expression) -> Shape:
        return spell_out(node, self._refs).shape

    def _sent_back(
        self, node: Expression, upstream: Term, result: Ref | None = None
    ) -> Iterator[tuple[str, Term]]:
        """`upstream` has the shape of `node`, or one that broadcasts to it."""
        if isinstance(node, Ref) or upstream is None:
            yield from ((name, upstream) for name in node.names())
            return
        if is_on_arrays(node):
            terms = self._through(node, upstream, result)
        else:
            slopes = zip(node.parts, partials(node, result), strict=True)
            terms = [self._gathered(upstream * slope, node, part) for part, slope in slopes]
        for part, term in zip(node.parts, [*terms, *[None] * len(node.parts)], strict=False):
            yield from self._sent_back(part, term)

    def _gathered(self, term: Expression, node: Expression, part: Expression) -> Term:
        """What was broadcast gets the sum over all its copies."""
        whole, own = self._shape(node), self._shape(part)
        if own == whole:
            return term
        axes: dict[Shape, list[int]] = {whole[1:]: [0], (*whole[:1], 1): [1], (): []}
        return call("sum", term, *axes[own]) if own in axes and self._shape(term) == whole else None

    def _through(self, node: Call, g: Expression, result: Ref | None) -> list[Term]:
        """The gradient toward the first operands. The others have no formula."""
        shapes, shape = [self._shape(part) for part in node.parts], self._shape(node)
        if node.function in ("sum", "mean"):
            return [
                g / (math.prod(shapes[0]) // math.prod(shape)) if node.function == "mean" else g
            ]
        if self._shape(g) != shape:
            return []
        match node.function, node.parts, [len(x) for x in shapes]:
            case "@", (a, b), [2, _]:
                return [call("@", g, _transposed(b)), call("@", _transposed(a), g)]
            case "@", (a, b), [1, 2] if len(shape) == 1:
                return [call("@", b, g), call("@", a, _transposed(g))]
            case "@", (a, b), [1, 1]:
                return [g * b, g * a]
            case "transpose", _, [2]:
                return [_transposed(g)]
            case "softmax", _, _ if result:
                axis = node.parts[1:] or [ONE] * (len(shape) == 2 and shape[1] > 1)
                return [result * (g - call("sum", g * result, *axis))]
            case "conv", (image, _), _:
                return [None, call("conv", image, g)]
        return []


def _transposed(node: Expression) -> Expression:
    return call("transpose", node)
