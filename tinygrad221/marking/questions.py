"""Which lines an exercise asks for, in what order, and under what names."""

from collections.abc import Collection

from tinygrad221.marking.calculation import Calculation
from tinygrad221.marking.places import Place
from tinygrad221.textbook.problems import Problem

_PARTS = {
    "forward": "the forward pass",
    "backward": "the backward pass",
    "gradient": "the gradients",
    "update": "the update",
    "after": "the pass after the update",
}


def usual_questions(calculation: Calculation) -> list[Place]:
    """The main lines of the first step; and of several steps, the parameters after the last."""
    plan, last = calculation.plan, calculation.problem.steps
    wanted = plan.updated or plan.model.start
    names = [line.name for line in plan.phases("forward")]
    names += [line.name for line in plan.phases("backward") if line.role == "delta"]
    names += [plan.derivatives[x].name for x in wanted if x in plan.derivatives]
    if last == 1:
        after = plan.phases("after")
        names += [x.name for x in (after if plan.model.layers else after[-1:]) if x.role != "z"]
    new = [Place(step, name.new) for step in {1, last} for name in plan.updated]
    return [Place(1, name) for name in names] + new


def by_part(calculation: Calculation, asked: Collection[Place]) -> dict[str, list[Place]]:
    """In the order of the working, under the title of each part."""
    parts: dict[str, list[Place]] = {}
    for place in sorted(asked, key=calculation.order):
        step = f"step {place.step}: " * (calculation.problem.steps > 1)
        title = step + _PARTS[calculation.lines[place.name].phase]
        parts.setdefault(title.capitalize(), []).append(place)
    return parts


def label(problem: Problem, place: Place) -> str:
    """As `ask` and a class's heading name it."""
    return problem.shown(place.name) + f" (step {place.step})" * (place.step > 1)
