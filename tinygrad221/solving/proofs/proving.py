"""Running autodiff and the witness on symbols, and holding one against the other."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from sympy import Add, Symbol, numer

from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Equation, Equations, Heading, Paragraph
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.solving.proofs.algebra import Algebra
from tinygrad221.solving.proofs.symbolic import SYMBOLIC
from tinygrad221.text.files import PathLike
from tinygrad221.text.phrases import counted
from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.expressions import Call, Expression
from tinygrad221.textbook.problems import Problem, as_problem
from tinygrad221.textbook.witness import Line, Plan
from tinygrad221.textbook.witness.model import Model
from tinygrad221.workings import graphs

MAX_PARAMETERS, MAX_TERMS, MAX_CALLS = 60, 1_000, 4
_READABLE_TERMS = 40


class Identity(NamedTuple):
    name: str
    formula: Expression  # the delta formula
    autodiff: Expression | None  # what backpropagation gave, unless it is too long to read
    holds: bool


@dataclass(frozen=True, repr=False)
class Proof(Printable):
    """`ok` if the forward passes agree and each of the `identities` holds."""

    plan: Plan
    identities: list[Identity]  # one for each gradient
    forward_faults: list[str]
    assumption: str

    @property
    def ok(self) -> bool:
        return not self.forward_faults and all(identity.holds for identity in self.identities)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def _subject(self) -> str:
        return "delta formula" if self.plan.model.layers else "closed-form derivative"

    def _formulas(self) -> Iterator[tuple[str, Expression]]:
        """A neuron's dL/da is written into its delta, as books do."""
        blames: dict[str, Expression] = {}
        for line in self.plan.derivatives.values():
            if line.role == "blame" and line.position.unit:
                blames[line.name] = line.formula
            else:
                yield line.name, line.formula.substitute(blames)

    def blocks(self) -> Iterator[Block]:
        problem, shown = self.plan.problem, self.plan.problem.shown
        yield Heading(problem.title or f"A proof of the {self._subject}s", 1)
        givens = "parameter, input and target" if self.plan.model.layers else "variable"
        yield Paragraph(f"Every {givens} is a symbol here.{self.assumption}")
        yield Heading(f"The {self._subject}s")
        yield Equations([Equation(name, formula, shown) for name, formula in self._formulas()])
        yield Heading("What autodiff gives")
        short = [Equation(x.name, x.autodiff, shown) for x in self.identities if x.autodiff]
        if short:
            yield Equations(short)
        if long := len(self.identities) - len(short):
            yield Paragraph(
                f"Too long to print, but compared in full: {counted(long, 'gradient')}."
            )
        yield Heading("Verdict")
        failed = self.forward_faults + [x.name for x in self.identities if not x.holds]
        if failed:
            yield Paragraph(f"NOT PROVED: the two differ for {', '.join(map(shown, failed))}.")
        else:
            yield Paragraph(
                f"Proved: {counted(len(self.identities), 'identity', 'identities')}. For each "
                f"gradient, autodiff minus the {self._subject} reduces to exactly 0, whatever the "
                + ("weights and inputs." if self.plan.model.layers else "variables.")
            )


def prove(problem: Problem | PathLike = "two-two-one") -> Proof:
    """Prove the closed-form derivatives of a problem. Its numbers play no part."""
    plan = Plan(as_problem(problem))
    _require_provable(plan.model)
    values: dict[str, Any] = {name: Symbol(name) for name in plan.givens()}
    assumption, algebra = _assume(plan.model, values), Algebra(plan.model)
    faults: list[str] = []

    def cut_short(line: Line, node: Value) -> None:
        """A z, or a formula's line, is checked once. What then holds for any value holds for it."""
        values[line.name] = line.formula.evaluate(values, SYMBOLIC)
        if line.role == "z" or not (line.position.unit or line.role in ("loss", "penalty")):
            faults.extend([str(line.name)] * (not algebra.are_equal(values[line.name], node.data)))
            if not line.is_softmax:  # whose slopes are written with its results
                values[line.name] = node.data = Symbol(line.name)

    found = graphs.derivatives(plan, graphs.record(plan, dict(values), _exactly, cut_short))
    # Where a slope is written with such a line's result, as exp's is, its formula is put back.
    gates = (line for line in plan.model.forward if not line.position.unit)
    spelt_out = plan.chain_rule.with_slopes(lambda node, result: partials(node), gates)
    for line in plan.derivatives.values():
        values[line.name] = spelt_out.get(line.name, line.formula).evaluate(values, SYMBOLIC)
    identities = []
    for line in plan.phases("gradient"):
        ours = algebra.lowest_form(found[line.name])
        written = (
            algebra.written(ours) if len(Add.make_args(numer(ours))) <= _READABLE_TERMS else None
        )
        holds = algebra.are_equal(found[line.name], values[line.name])
        identities.append(Identity(line.name, line.formula, written, holds))
    return Proof(plan, identities, faults, assumption)


def _exactly(given: Any) -> Any:
    return given if hasattr(given, "free_symbols") else SYMBOLIC["constant"](given)


def _require_provable(model: Model) -> None:
    if model.objective is None:
        raise InputError("There is nothing to prove: the problem has no targets or loss.")
    # Multiplied out, a gradient has a term for each path, and more for each function on the way.
    terms = Counter[str]({model.objective: 1})
    for line in filter(None, [model.unseen, *reversed(model.forward)]):
        calls = sum(isinstance(node, Call) and bool(node.names()) for node in line.formula.walk())
        if calls > MAX_CALLS and not line.whole:
            raise InputError(
                f"To prove it, split {line.name} into lines of at most {MAX_CALLS} functions."
            )
        growth = 2 if line.whole in model.named_losses else 1 + calls
        terms.update(dict.fromkeys(line.reads, terms[line.name] * growth))
    for what, size, limit in [
        ("parameters", len(model.start), MAX_PARAMETERS),
        (
            "terms in a gradient",
            max((terms[x] for x in model.differentiated), default=0),
            MAX_TERMS,
        ),
    ]:
        if size > limit:
            raise InputError(
                f"Too large to prove: about {Decimal(size):,.6g} {what}, where the limit is "
                f"{limit:,}. compare checks any size in numbers."
            )


def _assume(model: Model, givens: dict[str, Any]) -> str:
    """ŷ - y is the delta of a softmax only if the targets sum to 1."""
    groups = [x.operands[-1] for x in model.named_losses if x.operation == "cross-entropy"]
    if not groups or any(sum(x[y] for y in group) != 1 for group in groups for x in model.samples):
        return ""
    for *others, last in groups:
        givens[last] = 1 - sum(givens[name] for name in others)
    return " The targets are taken to sum to 1."
