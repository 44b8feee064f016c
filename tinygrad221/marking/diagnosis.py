"""Finding the wrong lines of a sheet, and the known mistakes that produce them."""

import math
from collections.abc import Iterator, Sequence

from tinygrad221.marking.calculation import Place
from tinygrad221.marking.mistakes import FAULTLESS, Variant
from tinygrad221.marking.replay import Run, Sheet


def diagnose(sheet: Sheet, variants: Sequence[Variant]) -> tuple[Run, dict[Place, tuple[Run, ...]]]:
    """The best honest replay; and each wrong line with the best replays that produce it."""
    honest = _honest_run(sheet)
    if not _wrong(sheet, honest):
        return honest, {}
    runs = list(_mistaken_runs(sheet, honest, variants))
    if runs and len((best := min(runs, key=_cost)).misses) < len(honest.misses):
        if any(not sheet.answers[place].is_right for place in best.misses):  # a second mistake?
            pairs = [
                best.variant | v for v in variants if not v.formulas.keys() & best.variant.formulas
            ]
            runs += [x for x in _mistaken_runs(sheet, best, pairs) if _cost(x) < _cost(best)]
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


def _honest_run(sheet: Sheet) -> Run:
    run = sheet.best_run(FAULTLESS, below=math.inf)
    assert run
    return run


def _mistaken_runs(sheet: Sheet, base: Run, variants: Sequence[Variant]) -> Iterator[Run]:
    """Mistakes that fit the whole sheet better than `base`, or at least fit one wrong line."""
    wrong = _wrong(sheet, base)
    for variant in variants:
        if run := sheet.best_run(variant, len(base.misses), suspects=base.misses):
            yield run
            continue
        altered = (place for place in wrong if sheet.route(variant).stretch(place).altered)
        if any(sheet.could_explain(place, variant, [base.habit])[0] for place in altered):
            yield sheet.run(variant, base.habit)


def _best_fits(sheet: Sheet, place: Place, honest: Run, runs: Sequence[Run]) -> tuple[Run, ...]:
    fits = [
        run
        for run in runs
        if place not in run.misses
        and (
            sheet.route(run.variant).stretch(place).altered or set(run.misses) < set(honest.misses)
        )
    ]
    best = [run for run in fits if _cost(run) == min(map(_cost, fits))]
    # Of two mistakes that the sheet shows, this line may show only one.
    halves = [run for run in fits if any(run.variant in pair.variant.halves for pair in best)]
    return tuple(halves or best)


def _mixed_precision(sheet: Sheet, honest: Run, slips: Sequence[Place]) -> Iterator[Place]:
    """Lines that another habit explains, with no fewer decimals than were typed."""
    carried = {place: honest.known[place] for place in sheet.answers}
    for place in slips:
        unit = sheet.answers[place].unit
        finer = [h for h in sheet.habits if h.cut == "round" and unit * 10**h.digits >= 1]
        if any(sheet.could_explain(place, FAULTLESS, finer, carried)):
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
