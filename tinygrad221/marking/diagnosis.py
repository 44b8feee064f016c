"""Finding the wrong lines of a sheet, and the known mistakes that produce them."""

from collections.abc import Iterator, Sequence

from tinygrad221.marking.calculation import Place
from tinygrad221.marking.habits import BIT, ENVELOPES, UNROUNDED, at_least, likeness
from tinygrad221.marking.mistakes import FAULTLESS, Variant
from tinygrad221.marking.replay import Run, Sheet

_CONVINCING = 2  # a mistake that needs another habit of rounding must leave fewer misses


def diagnose(sheet: Sheet, variants: Sequence[Variant]) -> tuple[Run, dict[Place, tuple[Run, ...]]]:
    """The best honest replay; and each wrong line with the best replays that produce it."""
    honest = sheet.run(FAULTLESS, UNROUNDED)
    honest = sheet.best_run(FAULTLESS, _cost(honest), suspects=honest.misses) or honest
    if not (wrong := _wrong(sheet, honest)):
        return honest, {}
    for regrouping in sheet.replayer.calculation.regroupings if _is_near(sheet, honest) else ():
        if regrouped := sheet.best_run(regrouping, 1, suspects=honest.misses):
            return regrouped, {}
    if len(wrong) == 1 and any(_mixed_precision(sheet, honest, wrong)):
        return honest, {}  # a mistake may fit too, but one line is no evidence against rounding
    runs = list(_mistaken_runs(sheet, honest, variants))
    if runs and _cost(best := min(runs, key=_cost)) < _cost(honest):
        runs += _with_second_mistake(sheet, best, variants)
        # Some odd habit may happen to hit a few mistaken lines. This one hits the others too.
        own_habit = sheet.run(FAULTLESS, min(runs, key=_cost).habit)
        honest = own_habit if _wrong(sheet, own_habit) else honest
    found = {place: _best_fits(sheet, place, honest, runs) for place in _wrong(sheet, honest)}
    slips = [place for place, fits in found.items() if not fits]
    for place in {*_mixed_precision(sheet, honest, slips), *_after_miscopy(sheet, honest, slips)}:
        del found[place]
    return honest, found


def _cost(run: Run) -> int:
    return len(run.misses)


def _wrong(sheet: Sheet, run: Run) -> list[Place]:
    return [place for place in run.misses if not sheet.answers[place].is_right]


def _is_near(sheet: Sheet, run: Run) -> bool:
    """Whether rounding could matter enough. It only saves time."""
    route, known = sheet.route(FAULTLESS), {place: run.known[place] for place in sheet.answers}
    return all(sheet.answers[x].fits(route.predict(x, ENVELOPES[0], known)) for x in run.misses)


def _mistaken_runs(sheet: Sheet, base: Run, variants: Sequence[Variant]) -> Iterator[Run]:
    """The mistakes that fit the whole sheet best, and those that at least fit a wrong line."""
    promise = {variant: _lines_fitted(sheet, base, variant) for variant in variants}
    below = min(_cost(base), _CONVINCING)
    for variant in sorted(variants, key=promise.__getitem__, reverse=True):
        if run := sheet.best_run(variant, below, suspects=base.misses):
            below = _cost(run) + 1
            yield run
        elif promise[variant]:
            yield sheet.run(variant, base.habit)


def _with_second_mistake(sheet: Sheet, first: Run, variants: Sequence[Variant]) -> Iterator[Run]:
    for variant in variants if _wrong(sheet, first) else ():
        if variant.formulas.keys().isdisjoint(first.variant.formulas):
            run = sheet.run(first.variant | variant, first.habit, give_up=_cost(first))
            if _cost(run) < _cost(first):
                yield run


def _lines_fitted(sheet: Sheet, base: Run, variant: Variant) -> int:
    """How many of the lines that are wrong in `base` it might produce, with the same habit."""
    route = sheet.route(variant)
    altered = (place for place in _wrong(sheet, base) if route.alters(place))
    return sum(bool(sheet.explainers(place, variant, BIT[base.habit])) for place in altered)


def _best_fits(sheet: Sheet, place: Place, honest: Run, runs: Sequence[Run]) -> tuple[Run, ...]:
    fits = [
        run
        for run in runs
        if place not in run.misses
        and (sheet.route(run.variant).alters(place) or set(run.misses) < set(honest.misses))
    ]
    best = [run for run in fits if _cost(run) == min(map(_cost, fits))]
    # Of two mistakes that the sheet shows, this line may show only one.
    halves = [run for run in fits if any(run.variant in pair.variant.halves for pair in best)]
    return tuple(halves or best)


def _mixed_precision(sheet: Sheet, honest: Run, slips: Sequence[Place]) -> Iterator[Place]:
    """Lines that another habit explains, with no fewer decimals than were typed."""
    route, carried = sheet.route(FAULTLESS), {place: honest.known[place] for place in sheet.answers}
    for place in slips:
        answer, alike = sheet.answers[place], likeness(route.stretch(place).kinds)
        habits = sheet.explainers(place, FAULTLESS, sheet.habits & at_least(answer.decimals))
        leaders = (habit for habit, members in alike.members.items() if members & habits)
        if any(answer.fits(route.predict(place, habit, dict(carried))) for habit in leaders):
            yield place


def _after_miscopy(sheet: Sheet, honest: Run, slips: Sequence[Place]) -> Iterator[Place]:
    """Lines that go on from the right number, where only its written copy was wrong."""
    route = sheet.route(FAULTLESS)
    sources = {source for place in slips for source in route.stretch(place).sources}
    for suspect in sources.intersection(slips):
        others = {place: answer for place, answer in sheet.answers.items() if place != suspect}
        run = Sheet(sheet.replayer, others, sheet.habits).best_run(
            FAULTLESS, len(honest.misses) - 1
        )
        if run:
            yield from (place for place in slips if place != suspect and place not in run.misses)
