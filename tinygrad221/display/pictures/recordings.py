"""A recorded graph as a picture reads it: every node with a name, a value and a gradient."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property

from tinygrad221.derivatives import sweeps
from tinygrad221.derivatives.faults import Fault, first_non_finite
from tinygrad221.display.pictures.figures import Figures
from tinygrad221.display.pictures.lettering import Given, digits_of, printable
from tinygrad221.display.pictures.neurons import Neurons, neurons_of_mlp, neurons_of_problem
from tinygrad221.engine import Operation, Value, link
from tinygrad221.maths import Gate, Number, is_finite
from tinygrad221.recording import graph
from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.decimals import CONTEXT, calculate
from tinygrad221.textbook.formulas.expressions import (
    Call,
    Constant,
    Expression,
    Negative,
    Power,
    Product,
    Quotient,
    Ref,
    Sum,
)
from tinygrad221.textbook.witness import Line, Plan
from tinygrad221.workings import graphs

_CONSTANT_DIGITS = 6
# The engine reaches these by a shift and a log-sum-exp, which keep its floats exact.
_ONE_NODE = ("softmax", "cross-entropy", "binary-cross-entropy")


class Recording:
    """The graph that leads to `roots`, with the gradients that its nodes hold."""

    title, note = "", ""
    has_gradients = True  # or will have
    shown: Callable[[str], str] = str

    def __init__(self, roots: Sequence[Value]) -> None:
        self.roots = roots
        self.nodes = graph.nodes(*roots)
        self.units, self._names = self._neurons()
        taken = {str(x.label).replace("[", "").rstrip("]") for x in self.nodes}  # u[1] is set as u1
        self._fresh = (name for k in itertools.count(1) if (name := f"u{k}") not in taken)

    def _neurons(self) -> Neurons:
        return neurons_of_mlp(self.nodes)

    def name(self, node: Value) -> str:
        """Its label, or its part in a neuron, or else u1, u2, … in the order of asking."""
        if not node.label and node not in self._names:
            self._names[node] = next(self._fresh)
        return self.shown(printable(node.label) if node.label else self._names[node])

    def key(self, node: Value) -> str:
        """By which a page asks for it. Two nodes may have one label."""
        return f"#{id(node)}"

    def value(self, node: Value) -> Number:
        return node.data

    def slopes(self, node: Value) -> sweeps.Edges:
        """Each input with the local derivative toward it."""
        return [(x, s * 1 if isinstance(s, Gate) else s) for x, s in sweeps.edges(node)]

    def is_parameter(self, node: Value) -> bool:
        return hasattr(node, "_unit")

    def is_given(self, node: Value) -> bool:
        return not graph.operands(node)

    def gradient(self, node: Value) -> Number | None:
        """None if not yet computed. Before `backward`, a leaf can only hold an older graph's."""
        if _is_unreached(self.roots[0]):
            return None
        return None if _is_unreached(node) and self.true_gradients[node] != 0 else node.grad

    @cached_property
    def true_gradients(self) -> dict[Value, Number]:
        return dict(zip(self.nodes, sweeps.gradients(self.roots[0], self.nodes), strict=True))

    @cached_property
    def fault(self) -> Fault | None:
        """Where an inf or a NaN began, if one is on show in a result or in a leaf's gradient."""
        leaves = (node for node in self.nodes if self.has_gradients and not graph.inputs(node))
        shown = itertools.chain([self.roots[0].data], map(self.gradient, leaves))
        return None if all(map(is_finite, shown)) else first_non_finite(self.roots[0])

    @cached_property
    def depths(self) -> dict[Value, int]:
        """The longest way from each node to a root. So an edge always leads to a smaller depth."""
        depths = dict.fromkeys(self.nodes, 0)
        for node in reversed(self.nodes):
            deeper = depths[node] + 1
            for source in graph.inputs(node):
                if depths[source] < deeper:
                    depths[source] = deeper
        return depths

    def expression(self, node: Value) -> Expression:
        """The one operation that made `node`, on the `key`s of its inputs."""
        parts = tuple(
            Ref(self.key(x)) if isinstance(x, Value) else self._constant(x)
            for x in written_operands(node)
        )
        match node._op, parts:
            case "+", (_, _, *_):
                return Sum(parts)
            case "*", (_, _, *_):
                return Product(parts)
            case "-", (left, right):
                return Sum((left, Negative((right,))))
            case "/", (_, _):
                return Quotient(parts)
            case "**", (_, _):
                return Power(parts)
            case "neg", (_,):
                return Negative(parts)
            case "dot", (_, *_) if node._operation.rule:
                count = len(parts) // 2
                products = map(Product, zip(parts[:count], parts[count:], strict=False))
                return Sum((*products, *parts[2 * count :]))
        return Call(parts, "ln" if node._op == "log" else printable(node._op) or "f")

    def _constant(self, number: Number) -> Expression:
        if isinstance(number, int | float):
            return Constant(Decimal(digits_of(number, _CONSTANT_DIGITS)))
        return Ref(digits_of(number, _CONSTANT_DIGITS))  # a fraction or a formula is its own name


class ProblemRecording(Recording):
    """One step of a problem. Where the working has a line for a number, that is the one shown."""

    def __init__(self, plan: Plan, figures: Figures, expanded: bool = False) -> None:
        named = graphs.record_step(plan, figures.values, expanded=expanded)
        self._named, self.plan, self.figures = named, plan, figures
        self.title, self.note, self.shown = figures.title, figures.note, figures.shown
        self.has_gradients = bool(figures.gradients)
        self._parameters = set(plan.model.start if plan.model.layers else plan.updated)
        self._formulas: dict[Value, Expression] = {}
        for line in plan.model.forward:
            if line.whole and line.whole.operation in _ONE_NODE:
                self._as_one_node(named[line.name], line.whole.operation, line)
            elif line.role == "penalty":
                self._as_one_node(named[line.name], "L2 penalty", line)
        for node in graph.inner_nodes(*named.values()):  # the 0 of max(0, z) is recorded as a leaf
            if any(map(_is_constant, graph.inputs(node))):
                operands = [x.data if _is_constant(x) else x for x in graph.operands(node)]
                pairs = zip(operands, graph.operand_slopes(node), strict=True)
                link(node, operands, [s if isinstance(x, Value) else None for x, s in pairs])
        super().__init__([named[name] for name in plan.results])

    @cached_property
    def true_gradients(self) -> dict[Value, Number]:
        root = self._named[self.plan.objective or self.plan.results[0]]  # it may be unseen
        return dict(zip(self.nodes, sweeps.gradients(root, self.nodes), strict=True))

    def _as_one_node(self, node: Value, operation: str, line: Line) -> None:
        """As a book draws it: straight from the quantities that its line reads."""
        self._formulas[node] = formula = line.formula_for(self.figures.values)
        slopes = _slopes(formula, self.figures.values)
        numbers = list(map(float, slopes.values()))
        node._operation = Operation(operation, lambda *_: (node.data, *numbers))
        link(node, [self._named[name] for name in slopes], numbers)

    def expression(self, node: Value) -> Expression:
        return self._formulas.get(node) or super().expression(node)

    def _neurons(self) -> Neurons:
        return neurons_of_problem(self.plan.model, self._named, self.nodes)

    def key(self, node: Value) -> str:
        return node.label or super().key(node)

    def value(self, node: Value) -> Number:
        return self.figures.values[node.label] if node.label else _inexact(node.data)

    def slopes(self, node: Value) -> sweeps.Edges:
        return [(source, _inexact(slope)) for source, slope in super().slopes(node)]

    def is_parameter(self, node: Value) -> bool:
        return node.label in self._parameters

    def is_given(self, node: Value) -> bool:
        return isinstance(self.value(node), Given)

    def gradient(self, node: Value) -> Number | None:
        line = self.plan.derivatives.get(node.label)
        if line is None:
            return _inexact(self.true_gradients[node])
        number = self.figures.values[line.name]
        if line.name.sample:  # a sample's line is a derivative of its own loss
            number = CONTEXT.divide(number, self.plan.model.averaged)
        return number if self.plan.sign_of(line) > 0 else number.copy_negate()

    def _constant(self, number: Number) -> Expression:
        return super()._constant(_inexact(number))


def _slopes(formula: Expression, values: Mapping[str, Decimal]) -> dict[str, Decimal]:
    """The derivative toward each name that `formula` reads."""
    found: dict[str, Decimal] = defaultdict(Decimal)

    def send(node: Expression, upstream: Decimal) -> None:
        if isinstance(node, Ref):
            found[node.name] = CONTEXT.add(found[node.name], upstream)
        for part, slope in zip(node.parts, partials(node), strict=True):
            send(part, CONTEXT.multiply(upstream, calculate(slope, values)))

    send(formula, Decimal(1))
    return found


def _is_constant(operand: Value | Number) -> bool:
    return isinstance(operand, Value) and not operand.label and not graph.operands(operand)


def _is_unreached(node: Value) -> bool:
    """The whole number 0 is what a user's own loop resets a gradient to."""
    return isinstance(node.grad, int) and node.grad == 0


def written_operands(node: Value) -> tuple[Value | Number, ...]:
    """Without the 0 that a weighted sum has for want of a bias."""
    operands = graph.operands(node)
    no_bias = node._op == "dot" and operands and type(operands[-1]) is int and operands[-1] == 0
    return operands[:-1] if no_bias else operands


def _inexact(number: Number) -> Number:
    """At a kink a problem is recorded in fractions, which its reader did not write."""
    return number if isinstance(number, int) else float(number)
