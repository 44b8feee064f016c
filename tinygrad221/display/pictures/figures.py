"""The numbers that a picture prints, by the names of the quantities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from tinygrad221.display.pictures.lettering import Given
from tinygrad221.maths import Number
from tinygrad221.textbook.names import Name
from tinygrad221.workings.steps import Working


@dataclass(frozen=True)
class Figures:
    values: dict[str, Number]
    gradients: Mapping[str, Number | None]  # a z has its delta here; None is not yet computed
    updated: Mapping[str, Number] = field(default_factory=dict)
    shown: Callable[[str], str] = str  # a name in the book's own terms
    title: str = ""
    note: str = ""


def figures_of(working: Working, step: int) -> Figures:
    """The very numbers of the worked solution, so that the two agree on every digit."""
    plan, values, problem = working.plan, working.values(step), working.problem
    typed = working.summaries[step - 1].givens.keys() - (plan.updated if step > 1 else ())
    if plan.model.unseen:  # the upstream gradient
        typed |= {plan.derivatives[name].name for name in plan.results}
    values |= {name: Given(values[name]) for name in typed}
    gradients = {about: values[line.name] for about, line in plan.derivatives.items()}
    updated: dict[str, Number] = {name: values[name.new] for name in plan.updated}
    steps = f"step {step:,} of {problem.steps:,}" if problem.steps > 1 else ""
    title = ": ".join(part for part in (problem.title, steps) if part)
    note = "" if working.carry is None else "Only the lines of the working carry rounded numbers."
    return Figures(values, gradients, updated, problem.shown, title, note)


def only_given(figures: Figures) -> Figures:
    """Every result is not yet computed, so that nothing drawn from these can depend on one."""
    values = {name: x if isinstance(x, Given) else None for name, x in figures.values.items()}
    gradients = {name: x for name, x in figures.gradients.items() if isinstance(x, Given)}
    return Figures(values, gradients, shown=figures.shown, title=figures.title)


def after_update(figures: Figures) -> Figures:
    """The forward pass with the new parameters, which has no gradients."""

    def renewed(name: str) -> str:
        new = Name.read(name).new
        return new if new in figures.values else name

    values = {name: figures.values[renewed(name)] for name in figures.values}
    return replace(
        figures,
        values=values,
        gradients={},
        updated={},
        shown=lambda name: figures.shown(renewed(name)),
    )
