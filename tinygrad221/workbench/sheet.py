"""The stepping page's lines, each behind an answer box, and the marks of what is typed there."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from tinygrad221.display.pages import markup
from tinygrad221.display.pages.assembly import Step, inline
from tinygrad221.display.pages.of_solutions import solution_steps, written
from tinygrad221.documents.blocks import Block, Equations, Heading, Paragraph, Table
from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer
from tinygrad221.marking.arrays import read_array
from tinygrad221.marking.judge import Judge, Mark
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
    judge = Judge(problem) if problem.ask else None
    unboxed = {place for place in judge.asked if place.step == number} if judge else set()
    opening, *others = steps
    summary = element("summary", "How the question was read")
    yield element("li", element("details", summary, opening.html), data_picture=opening.picture)
    for step in others:
        heading = element("h2", escape(step.section)) * bool(step.section)
        working = element("div", step.html, class_="step")
        if step.name:
            place = Place(number, step.name)
            asked = unboxed.intersection(_in_box(judge, place)) if judge else set()
            unboxed -= asked
            working = _question(problem, place, bool(asked)) + working
        kind = "line" if step.name else "gap" if step.reveals else "remark"
        yield element("li", heading, working, class_=kind, data_picture=step.picture)
    # A long section leaves lines out, but what is asked must have its box.
    for place in sorted(unboxed):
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


def _in_box(judge: Judge, box: Place) -> list[Place]:
    """Its line; or in matrix notation, the lines of its array."""
    if line := judge.calculation.lines.get(box.name):
        return [Place(box.step, line.name)]  # which knows an element from a sample
    elements = judge.names.array(box.name).elements.items if judge.names.is_array(box.name) else ()
    return [Place(box.step, name) for name in elements if name in judge.calculation.lines]


def _key(place: Place) -> str:
    return f"{place.step} {place.name}"


def marks(problem: Problem, typed: Mapping[str, str]) -> dict[str, Any]:
    """As `check` gives them. A box that cannot be read has an error, and the rest are marked."""
    judge, errors = Judge(problem), {}
    answers: dict[Place, Answer] = {}
    boxes: dict[Place, str] = {}
    for key, text in typed.items():
        step, _, name = key.partition(" ")
        places, text = _in_box(judge, Place(int(step), name)), text.rpartition("=")[2].strip()
        # A box may be gone since it was filled, with a change to the problem.
        if text and places and 1 <= int(step) <= problem.steps:
            boxes |= dict.fromkeys(places, key)
            try:
                if name in judge.calculation.lines:
                    answers[places[0]] = judge.answer(places[0], text)
                else:
                    answers.update(read_array(judge, int(step), name, text))
            except InputError as error:
                errors[key] = str(error)
    if not answers:
        return {"errors": errors, "verdicts": {}, "score": "", "report": "", "about": ""}
    marking = Marking(judge, answers, judge.asked)
    lines = [mark for mark in marking.lines if mark.verdict != "missing"]
    notable = [x for x in lines if x.verdict == "wrong"] or [
        x for x in lines if x.verdict != "right"
    ]
    by_box: dict[str, list[Mark]] = {}
    for mark in lines:
        by_box.setdefault(boxes[mark.place], []).append(mark)
    score = f"Score: {marking.score} of {marking.out_of}"
    # The title, the table of verdicts and the score are on the page already.
    blocks = (x for x in marking.blocks() if x != Paragraph(f"{score}."))
    return {
        "errors": errors,
        "verdicts": {key: max(marks, key=_badness).verdict for key, marks in by_box.items()},
        "score": score,
        "report": "".join(map(_html, blocks)) if notable else "",
        "about": boxes[notable[0].place] if notable else "",
    }


def _badness(mark: Mark) -> int:
    """The box of an array shows the verdict of its worst element."""
    return ["right", "rounding", "convention", "follows", "imprecise", "wrong"].index(mark.verdict)


def _html(block: Block) -> str:
    if isinstance(block, Heading | Table):
        return ""
    return (
        "".join(map(written, block.rows)) if isinstance(block, Equations) else markup.block(block)
    )
