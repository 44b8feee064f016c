"""The question's figure, for a printed page."""

import functools

from tinygrad221.documents.blocks import Figure
from tinygrad221.errors import InputError, MissingDependencyError
from tinygrad221.workings.steps import Working

_MOST_PARAMETERS, _MOST_IN_FORMULA = 100, 30  # past these, no figure could be read on a page


def figure_of(working: Working, digits: int) -> Figure:
    """The network, or a formula's graph, with the given numbers and no result."""

    def svg() -> str:
        from tinygrad221.display.pictures import style, subjects  # which text does not need

        options, plan = style.Options(digits, legend=False, blank=True), working.plan
        most = _MOST_PARAMETERS * len(plan.samples) if plan.model.layers else _MOST_IN_FORMULA
        if working.problem.work > most:
            return ""
        if plan.model.layers:
            picture = subjects.network_of_problem(working, 1, 1, options)
        else:
            picture = subjects.graph_of_problem(working, 1, False, "none", options)
        try:
            return str(picture.pipe("svg", encoding="utf-8"))
        except (InputError, MissingDependencyError):  # the text states all that the figure does
            return ""

    what = "network" if working.plan.model.layers else "computation graph"
    return Figure(f"The {what}, with the given numbers", functools.cache(svg))
