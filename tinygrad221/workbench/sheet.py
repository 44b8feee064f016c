"""The stepping page's pictures and lines, each line behind an answer box."""

from collections.abc import Iterator
from html import escape
from typing import Any

from tinygrad221.display.pages import markup
from tinygrad221.display.pages.assembly import Step, inline
from tinygrad221.display.pages.of_solutions import solution_steps
from tinygrad221.marking.judge import Judge
from tinygrad221.textbook.formulas.arrays import Array, describe
from tinygrad221.textbook.problems import Problem
from tinygrad221.workbench.elements import box, element
from tinygrad221.workings.steps import Working

DIGITS = 6
_MOST_BLANKS = 9  # in the hint for an array


def digits_of(problem: Problem) -> int:
    return max(problem.decimals or 0, DIGITS)


def sheet(problem: Problem, step: int) -> dict[str, Any]:
    """One training step. The page hides each line's working until it is asked for."""
    step = min(max(step, 1), problem.steps)
    _, steps, pictures = solution_steps(Working(problem), digits_of(problem), step)
    return {
        "title": problem.title,
        "step": step,
        "steps": problem.steps,
        "task": _task(problem),
        "pictures": "".join(inline(picture, k, steps) for k, picture in enumerate(pictures)),
        "lines": "".join(_items(problem, steps, step)),
    }


def _task(problem: Problem) -> str:
    which = "the lines that say “asked”" if problem.ask else "any lines that you like"
    decimals = "" if problem.decimals is None else f", to {problem.decimals} decimals"
    return f"Answer {which}{decimals}."


def _items(problem: Problem, steps: list[Step], number: int) -> Iterator[str]:
    judge = Judge(problem) if problem.ask or problem.notation == "matrix" else None
    unboxed = {place.name for place in judge.asked if place.step == number} if judge else set()

    def question(name: str) -> str:
        lines: Array[Any] = Array((), [name])
        if judge and name not in judge.calculation.lines:  # in matrix notation, a whole array
            lines = judge.names.array(name).elements
        is_asked = bool(unboxed.intersection(lines.items))
        unboxed.difference_update(lines.items)
        return _question(f"{number} {name}", problem.shown(name), _blanks(lines), is_asked)

    opening, *others = steps
    summary = element("summary", "How the question was read")
    yield element("li", element("details", summary, opening.html), data_picture=opening.picture)
    for step in others:
        heading = element("h2", escape(step.section)) * bool(step.section)
        parts = heading, step.name and question(step.name), element("div", step.html, class_="step")
        kind = "line" if step.name else "gap" if step.reveals else "remark"
        yield element("li", *parts, class_=kind, data_picture=step.picture)
    # A long section leaves lines out, but what is asked must have its box.
    for name in sorted(unboxed):
        yield element("li", question(name), class_="line", data_picture=0)


def _blanks(array: Array[Any]) -> str:
    """How an array is typed: `[[?, ?], [?, ?]]`."""
    if len(array.items) > _MOST_BLANKS:
        return describe(array.shape)
    return str(array.map(lambda _: 0).nested()).replace("0", "?") * (len(array.items) > 1)


def _question(key: str, name: str, blanks: str, is_asked: bool) -> str:
    hint = f"{blanks} {'asked' * is_asked}".strip()
    symbol = markup.math(f"{markup.symbol(name)} =", tall=True)
    return element(
        "div",
        element("label", symbol, box(name=key, aria_label=name, placeholder=hint or False)),
        element("output"),
        element("button", "Show", type="button", aria_label=f"Show {name}"),
        element("p", class_="error"),
        class_="ask array" if blanks else "ask",
    )
