"""The marks of what is typed in the answer boxes. A box is named for its step and its quantity."""

from collections.abc import Mapping
from typing import Any

from tinygrad221.display.pages import markup
from tinygrad221.display.pages.of_solutions import written
from tinygrad221.documents.blocks import Block, Equations, Heading, Paragraph, Table
from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer
from tinygrad221.marking.arrays import read_array
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.places import Place
from tinygrad221.marking.reports import Marking
from tinygrad221.textbook.problems import Problem

_WORST_FIRST = ["wrong", "imprecise", "follows", "convention", "rounding", "right"]


def marks(problem: Problem, typed: Mapping[str, str]) -> dict[str, Any]:
    """As `check` gives them. A box that cannot be read has an error, and the rest are marked."""
    judge, errors = Judge(problem), {}
    answers: dict[Place, Answer] = {}
    boxes: dict[Place, str] = {}
    # An array's box comes last, to win over those that its elements had in scalar notation.
    for box in sorted(typed, key=lambda x: x.partition(" ")[2] not in judge.calculation.lines):
        try:
            answers |= (found := _read(judge, box, typed[box]))
            boxes |= dict.fromkeys(found, box)
        except InputError as error:
            errors[box] = str(error)
    if not answers:
        return {"errors": errors, "verdicts": {}, "score": "", "report": "", "about": ""}
    marking = Marking(judge, answers, judge.asked)
    given = (mark for mark in marking.lines if mark.place in boxes)
    worst, *_ = lines = sorted(given, key=lambda mark: _WORST_FIRST.index(mark.verdict))
    score = f"Score: {marking.score} of {marking.out_of}"
    # The title, the table of verdicts and the score are on the page already.
    blocks = (block for block in marking.blocks() if block != Paragraph(f"{score}."))
    return {
        "errors": errors,
        "verdicts": {boxes[x.place]: x.verdict for x in reversed(lines)},  # an array has its worst
        "score": score,
        "report": "" if worst.verdict == "right" else "".join(map(_html, blocks)),
        "about": boxes[worst.place],
    }


def _read(judge: Judge, box: str, text: str) -> dict[Place, Answer]:
    """Nothing from a box that has gone since it was filled, with a change to the problem."""
    number, _, name = box.partition(" ")
    if not text.strip() or not 1 <= (step := int(number)) <= judge.problem.steps:
        return {}
    if line := judge.calculation.lines.get(name):
        place = Place(step, line.name)  # which knows an element from a sample
        return {place: judge.answer(place, text.rpartition("=")[2])}
    is_array = judge.problem.notation == "matrix" and judge.names.is_array(name)
    return dict(read_array(judge, step, name, text)) if is_array else {}


def _html(block: Block) -> str:
    if isinstance(block, Equations):
        return "".join(map(written, block.rows))
    return "" if isinstance(block, Heading | Table) else markup.block(block)
