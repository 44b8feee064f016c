"""A formula's forward trace and reverse trace."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tinygrad221.textbook.formulas.calculus import partials, partials_at_zero
from tinygrad221.textbook.formulas.expressions import ONE, ZERO, Expression, Ref, Sum
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.witness.lines import Line


def forward(program: Program) -> Iterator[Line]:
    for name, formula in program.assignments.items():
        yield Line(name, formula, "forward", "value")


def backward_with_limits(program: Program) -> Iterator[Line]:
    """`backward`, with a spare formula wherever a power of 0 could break the usual one."""
    for line, careful in zip(backward(program), backward(program, partials_at_zero), strict=True):
        yield line if careful == line else replace(line, spare=careful.formula)


def backward(
    program: Program, local_slopes: Callable[[Expression, Ref | None], list[Expression]] = partials
) -> Iterator[Line]:
    """Each derivative is a sum with one term for each use: upstream × local derivative."""
    output = program.output
    paths: dict[str, list[Expression]] = {name: [] for name in program.quantities}

    def derivative(name: str) -> Expression:
        terms = paths[name][::-1]
        return Sum(tuple(terms)) if len(terms) > 1 else terms[0] if terms else ZERO

    def send_back(node: Expression, upstream: Expression, result: Ref | None = None) -> None:
        if isinstance(node, Ref):
            paths[node.name].append(upstream)
        for part, local in reversed(list(zip(node.parts, local_slopes(node, result), strict=True))):
            send_back(part, upstream * local)

    send_back(program.assignments[output], ONE, Ref(output))
    for name in list(reversed(program.assignments))[1:]:
        yield Line(f"d{output}/d{name}", derivative(name), "backward", "blame", name)
        if paths[name]:
            send_back(program.assignments[name], Ref(f"d{output}/d{name}"), Ref(name))
    for name in program.start:
        yield Line(f"d{output}/d{name}", derivative(name), "gradient", "gradient", name)
