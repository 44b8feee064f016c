"""The stepping page's lines, each behind an answer box, and the marks of what is typed there."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from tinygrad221.display.pages import markup
from tinygrad221.display.pages.assembly import Step, inline
from tinygrad221.display.pages.of_solutions import solution_steps, written
from tinygrad221.documents.blocks import Block, Equations, Heading, Paragraph, Table
from tinygrad221.errors import InputError
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.places import Place
from tinygrad221.marking.reports import Marking
from tinygrad221.textbook.problems import Problem
from tinygrad221.workbench.elements import box, element
from tinygrad221.workings.steps import Working

DIGITS = 6


def digits_of(problem: Problem) -> int:
    return max(problem.decimals or 0, DIGITS)


def sheet(problem: Problem, step: int) -> dict[str, Any]:
    """One training step. The page hides each line's working until it is asked for."""
    step = min(max(step, 1), problem.steps)
    asked = Judge(problem).asked if problem.ask else frozenset()
    _, steps, pictures = solution_steps(Working(problem), digits_of(problem), step)
    return {
        "title": problem.title,
        "step": step,
        "steps": problem.steps,
        "task": _task(problem),
        "pictures": "".join(inline(picture, k, steps) for k, picture in enumerate(pictures)),
        "lines": "".join(_items(problem, steps, step, asked)),
    }


def _task(problem: Problem) -> str:
    which = "the lines that say “asked”" if problem.ask else "any lines that you like"
    decimals = "" if problem.decimals is None else f", to {problem.decimals} decimals"
    return f"Answer {which}{decimals}."


def _items(
    problem: Problem, steps: list[Step], number: int, asked: frozenset[Place]
) -> Iterator[str]:
    opening, *others = steps
    summary = element("summary", "How the question was read")
    yield element("li", element("details", summary, opening.html), data_picture=opening.picture)
    for step in others:
        heading = element("h2", escape(step.section)) * bool(step.section)
        working = element("div", step.html, class_="step")
        if step.name:
            place = Place(number, step.name)
            working = _question(problem, place, place in asked) + working
        kind = "line" if step.name else "gap" if step.reveals else "remark"
        yield element("li", heading, working, class_=kind, data_picture=step.picture)
    # A long section leaves lines out, but what is asked must have its box.
    boxed = {step.name for step in steps}
    for place in sorted(x for x in asked if x.step == number and x.name not in boxed):
        yield element("li", _question(problem, place, True), class_="line", data_picture=0)


def _question(problem: Problem, place: Place, is_asked: bool) -> str:
    name = problem.shown(place.name)
    symbol = markup.math(f"{markup.symbol(name)} =", tall=True)
    typed = box(name=_key(place), aria_label=name, placeholder="asked" if is_asked else False)
    return element(
        "div",
        element("label", symbol, typed),
        element("output"),
        element("button", "Show", type="button", aria_label=f"Show {name}"),
        element("p", class_="error"),
        class_="ask",
    )


def _key(place: Place) -> str:
    return f"{place.step} {place.name}"


def marks(problem: Problem, typed: Mapping[str, str]) -> dict[str, Any]:
    """As `check` gives them. A box that cannot be read has an error, and the rest are marked."""
    judge, answers, errors = Judge(problem), {}, {}
    for key, text in typed.items():
        step, _, name = key.partition(" ")
        line = judge.calculation.lines.get(name)
        # A box may be gone since it was filled, with a change to the problem.
        if text.strip() and line and 1 <= int(step) <= problem.steps:
            place = Place(int(step), line.name)  # which knows an element from a sample
            try:
                answers[place] = judge.answer(place, text.rpartition("=")[2])
            except InputError as error:
                errors[key] = str(error)
    if not answers:
        return {"errors": errors, "verdicts": {}, "score": "", "report": "", "about": ""}
    marking = Marking(judge, answers, judge.asked)
    lines = [mark for mark in marking.lines if mark.verdict != "missing"]
    notable = [x for x in lines if x.verdict == "wrong"] or [
        x for x in lines if x.verdict != "right"
    ]
    score = f"Score: {marking.score} of {marking.out_of}"
    # The title, the table of verdicts and the score are on the page already.
    blocks = (x for x in marking.blocks() if x != Paragraph(f"{score}."))
    return {
        "errors": errors,
        "verdicts": {_key(mark.place): mark.verdict for mark in lines},
        "score": score,
        "report": "".join(map(_html, blocks)) if notable else "",
        "about": _key(notable[0].place) if notable else "",
    }


def _html(block: Block) -> str:
    if isinstance(block, Heading | Table):
        return ""
    return (
        "".join(map(written, block.rows)) if isinstance(block, Equations) else markup.block(block)
    )
