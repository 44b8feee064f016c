"""The commands that work a problem."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from cyclopts import Parameter

import tinygrad221
from tinygrad221.cli import options
from tinygrad221.cli.options import Changes, Digits, Output, ProblemName, assignments, deliver, load
from tinygrad221.errors import InputError
from tinygrad221.textbook.formulas.parser import variables_of
from tinygrad221.textbook.problems import Problem, example_names, example_text

Format: TypeAlias = Annotated[
    Literal["text", "markdown", "latex", "html", "json"] | None,
    Parameter(help="Text, unless the suffix of -o says otherwise."),
]
PrintFormat: TypeAlias = Annotated[
    Literal["text", "markdown", "latex"] | None,
    Parameter(help="Text, unless the suffix of -o says otherwise."),
]
Carry: TypeAlias = Annotated[
    int | None, Parameter(help="Round each line to so many decimals before the next uses it.")
]
Exact: TypeAlias = Annotated[
    bool, Parameter(negative=(), help="Give fractions where the working is rational.")
]
Notation: TypeAlias = Annotated[
    Literal["scalar", "matrix"] | None, Parameter(help="Number by number, or on whole matrices.")
]


def solve(
    problem: ProblemName = "two-two-one",
    /,
    *,
    changes: Changes = (),
    digits: Digits = 6,
    carry: Carry = None,
    exact: Exact = False,
    notation: Notation = None,
    step: Annotated[int | None, Parameter(help="The step to show in full.")] = None,
    format: Format = None,
    output: Output = None,
) -> int:
    """Work a problem in full, number by number.

    Example: `tinygrad221 solve two-two-one --set x2=0.2 --carry 4`
    """
    solution = tinygrad221.solve(
        load(problem, changes),
        digits=digits,
        carry=carry,
        step=step,
        exact=exact,
        notation=notation,
    )
    deliver(solution, format, output)
    return int(not solution.ok)


def grad(
    formula: Annotated[str, Parameter(allow_leading_hyphen=True, help="A formula, or its file.")],
    /,
    *at: Annotated[str, Parameter(help="The value of each variable, as in x=2.")],
    digits: Digits = 6,
    carry: Carry = None,
    exact: Exact = False,
    notation: Notation = None,
    format: Format = None,
    output: Output = None,
) -> int:
    """A formula's value and its reverse-mode trace; with no values, its derivatives as formulas.

    Example: `tinygrad221 grad "ln(x1) + x1*x2" x1=2 x2=5`
    """
    if formula.lower().endswith(".toml") or (formula in example_names() and not at):
        problem = load(formula, at)
    elif not at and variables_of(formula):
        from tinygrad221.solving.symbols import Derivatives  # which no other command needs

        deliver(Derivatives(formula), format, output)
        return 0
    else:
        problem = Problem(title=formula.strip(), formula=formula.strip(), at=assignments(at))
    solution = tinygrad221.solve(
        problem, digits=digits, carry=carry, exact=exact, notation=notation
    )
    deliver(solution, format, output)
    return int(not solution.ok)


def compare(
    problem: ProblemName = "two-two-one",
    /,
    *,
    changes: Changes = (),
    digits: Digits = 6,
    format: PrintFormat = None,
    output: Output = None,
) -> int:
    """Autodiff beside the delta formulas and finite differences.

    Example: `tinygrad221 compare mazur --digits 9`
    """
    report = tinygrad221.compare(load(problem, changes), digits=digits)
    deliver(report, format, output)
    return int(not report.ok)


def prove(
    problem: ProblemName = "two-two-one", /, *, format: PrintFormat = None, output: Output = None
) -> int:
    """Derive the delta formulas symbolically. Needs the extra `[symbolic]`.

    Example: `tinygrad221 prove two-two-one`
    """
    proof = tinygrad221.prove(load(problem))
    deliver(proof, format, output)
    return int(not proof.ok)


def examples(
    name: Annotated[str | None, Parameter(help="The one to print or write.")] = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o", help="Write it to this new file.")] = None,
) -> None:
    """List the built-in problems, or copy one to edit.

    Example: `tinygrad221 examples mazur -o mine.toml`
    """
    if output and not name:
        raise InputError(f"Name the example to write, as in: examples mazur -o {output}")
    if name:
        options.emit_new(example_text(name), "toml", output)
        return
    for example in example_names():
        print(f"{example:<16} {tomllib.loads(example_text(example))['title']}")
