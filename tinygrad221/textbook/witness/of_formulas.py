"""A formula's assignments, with the roles that they would have in a network."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from tinygrad221.textbook.formulas.expressions import (
    Constant,
    Expression,
    Negative,
    Product,
    Ref,
    Share,
    Sum,
)
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.witness.model import Line, Model, Position, Role, Whole, is_activation


def model_of_formula(program: Program) -> Model:
    lines, objective = program.assignments, program.objective
    activated = {name: z for name, formula in lines.items() if (z := _applied_to(formula)) in lines}
    roles: dict[str, Role] = dict.fromkeys(activated.values(), "z")
    roles |= dict.fromkeys(activated, "activation")
    ahead = Counter[str]()  # the most activations on the way from each quantity to the result
    for name in reversed(lines):
        ahead[name] += any(map(is_activation, lines[name].walk()))
        for source in lines[name].names():
            ahead[source] = max(ahead[source], ahead[name])
    positions = {name: Position(is_output=ahead[name] <= 1) for name in program.quantities}
    softmaxes = dict(_softmaxes(lines))
    arriving = {name: Constant(x) for name, x in program.upstream.items()}
    unseen = Sum(tuple(Product((x, Ref(name))) for name, x in arriving.items()))
    return Model(
        [
            Line(x, f, "forward", roles.get(x, "value"), positions[x], whole=softmaxes.get(x))
            for x, f in lines.items()
        ],
        program.start,
        objective,
        differentiated={name: positions[name] for name in program.start},
        trained=program.trained,
        offsets=_offsets(program),
        stated={name: (x, None) for name, x in arriving.items()},
        outputs=program.outputs,
        unseen=Line(objective, unseen, "forward", "loss") if objective and arriving else None,
    )


def _softmaxes(lines: Mapping[Name, Expression]) -> Iterator[tuple[Name, Whole]]:
    """The shares of one array that have one denominator belong together."""
    groups: dict[tuple[str, ...], list[Name]] = defaultdict(list)
    for name, formula in lines.items():
        if isinstance(formula, Share):
            groups[name.stem, *formula.parts[1].names()].append(name)
    for (_, *logits), outputs in groups.items():
        whole = Whole("softmax", ([*map(Name.read, logits)], outputs))
        yield from ((name, whole) for name in outputs)


def _applied_to(formula: Expression) -> str:
    """The z of `sigmoid(z)`."""
    return z.name if is_activation(formula) and isinstance(z := formula.parts[0], Ref) else ""


def _offsets(program: Program) -> frozenset[Name]:
    """A bias is a parameter that is only ever a term of a sum, as b is in w*x + b."""
    nodes = [node for formula in program.assignments.values() for node in formula.walk()]
    terms = (term for node in nodes if isinstance(node, Sum) for term in node.parts)
    added = Counter(x.parts[0] if isinstance(x, Negative) else x for x in terms)
    uses = Counter(node for node in nodes if isinstance(node, Ref))
    return frozenset(x for x in program.trained if 0 < added[Ref(x)] == uses[Ref(x)])
