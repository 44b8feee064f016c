"""A wrong line in words, with the line as it was done beside the line as it should be."""

from collections.abc import Iterator
from decimal import Decimal

from tinygrad221.formulas.decimals import calculate
from tinygrad221.formulas.expressions import Expression
from tinygrad221.marking.calculation import Place
from tinygrad221.marking.judge import Judge, Judgement, Mark
from tinygrad221.marking.mistakes import FAULTLESS, Mistake, Variant
from tinygrad221.marking.replay import Run
from tinygrad221.numerals import show, show_given, to_decimal
from tinygrad221.views.document import Block, Equation, Equations, Numeral, Paragraph, Symbol


class Explainer:
    def __init__(self, judge: Judge, judgement: Judgement) -> None:
        self.judge, self.sheet, self.honest = judge, judgement.sheet, judgement.honest
        self.shown = judge.working.problem.shown
        self._explained: set[Mistake] = set()

    def explain(self, mark: Mark, opening: list[str]) -> Iterator[Block]:
        """`opening` names the line. It is followed by a colon and the cause."""
        if not mark.fits:
            yield from self._slip(mark, opening)
        for run in mark.fits:
            origins = {
                half: origin
                for half in run.variant.halves or [run.variant]
                if (origin := self._origin(mark.place, run, half))
            }
            for half in sorted(origins, key=lambda x: self.judge.calculation.order(origins[x])):
                if (mistake := half.mistakes[0]) not in self._explained:
                    self._explained.add(mistake)
                    yield from self._mistake(mark, run, mistake, origins[half], opening)
                    opening = ["It takes two mistakes to get your number. The other"]
            opening = ["Another mistake fits too"]

    def _numbers(self, run: Run, place: Place, formula: Expression) -> dict[str, Decimal]:
        """The learner's own operands: as typed, or else as the replay works them out."""
        numbers = {}
        for name in formula.names():
            operand = place._replace(name=name)
            if operand in self.sheet.answers:
                numbers[name] = self.sheet.answers[operand].value
            else:
                worked = self.sheet.route(run.variant).predict(operand, run.habit, dict(run.known))
                numbers[name] = to_decimal(float(f"{worked.middle:.15g}"))
        return numbers

    def _equation(self, run: Run, place: Place, formula: Expression, digits: int) -> Equation:
        numbers = self._numbers(run, place, formula)
        numerals = {
            name: typed_form(number) if Place(place.step, name) in self.sheet.answers
            else min(show_given(number, digits), show(number, digits), key=len)
            for name, number in numbers.items()
        }  # fmt: skip
        numerals[place.name] = show(calculate(formula, numbers), digits)
        return Equation(place.name, formula, self.shown, numerals.__getitem__)

    def _proper(self, place: Place) -> Expression:
        line = self.judge.calculation.lines[place.name]
        return line.formula_for(self.judge.values(place.step))

    def _slip(self, mark: Mark, opening: list[str]) -> Iterator[Block]:
        assert self.honest
        yours = [*opening, ": you wrote ", Numeral(typed_form(mark.answer.value))]
        if mark.name not in self.judge.calculation.lines:
            given = Numeral(show_given(mark.answer.exact))
            yield Paragraph(
                [*yours, ", but the step starts from ", given, ".", *self._lookalike(mark)]
            )
            return
        stretch = self.sheet.route(FAULTLESS).stretch(mark.place)
        hidden = stretch.kinds & {"z", "activation", "delta", "gradient", "value"}
        where = ", here or in a line that you did not write down" * bool(hidden)
        yield Paragraph(
            [
                *yours,
                f". No known mistake gives that, so it is a slip{where}.",
                *self._lookalike(mark),
            ]
        )
        yield Paragraph("It should be:")
        yield Equations(
            [self._equation(self.honest, mark.place, self._proper(mark.place), _digits(mark))]
        )

    def _lookalike(self, mark: Mark) -> list[str]:
        """A slip may be the right number under the wrong name."""
        typed = mark.answer
        if len(typed.value.as_tuple().digits) >= 4:
            for name, value in self.judge.values(mark.step).items():
                if value.is_finite() and abs(value - typed.value) <= typed.unit / 2:
                    return [" It is the value of ", Symbol(self.shown(name)), "."]
        return []

    def _mistake(
        self, mark: Mark, run: Run, mistake: Mistake, place: Place, opening: list[str]
    ) -> Iterator[Block]:
        mistaken, proper = run.variant.formulas[place.name], self._proper(place)
        done, due = (self._equation(run, place, x, _digits(mark)) for x in (mistaken, proper))
        assert done.numeral and due.numeral
        differing = {"used": "", "proper": ""}
        for used, belongs in zip(mistaken.names(), proper.names(), strict=False):
            if used != belongs and not differing["used"]:
                differing = {"used": done.numeral(used), "proper": due.numeral(belongs)}
        where = (
            [] if place == mark.place else ["in working out ", Symbol(self.shown(place.name)), ", "]
        )
        yield Paragraph([*opening, ": ", *where, mistake.sentence.format(**differing), "."])
        yield Paragraph("As you did it:")
        yield Equations([done])
        yield Paragraph("As it should be:")
        yield Equations([due])

    def _origin(self, place: Place, run: Run, variant: Variant) -> Place | None:
        """The nearest line, at or before `place`, in which `variant` changes the number."""
        route, queue, seen, altered = self.sheet.route(run.variant), [place], {place}, []
        for candidate in queue:
            if mistaken := variant.formulas.get(candidate.name):
                formulas = mistaken, self._proper(candidate)
                if len({calculate(x, self._numbers(run, candidate, x)) for x in formulas}) > 1:
                    return candidate
                altered.append(candidate)
            queue += (
                new := [x for x in route.recipe(candidate).operands.values() if x not in seen]
            )
            seen.update(new)
        return altered[0] if altered else None


def typed_form(number: Decimal) -> str:
    return format(number, "f" if -9 < number.adjusted() < 12 else "e")


def _digits(mark: Mark) -> int:
    return min(max(-mark.answer.unit.adjusted(), 4), 12) if mark.answer.unit else 6
