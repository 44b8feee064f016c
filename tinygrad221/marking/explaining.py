"""A wrong line in words, with the working as it was done beside the line as it should be.

Each equation is worked from the very numerals that it shows, so a calculator reproduces it.
"""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from tinygrad221.documents.blocks import (
    ArrayEquation,
    Block,
    Equation,
    Equations,
    Numeral,
    Paragraph,
    Symbol,
)
from tinygrad221.marking.answers import Answer, decimals_of
from tinygrad221.marking.calculation import Calculation
from tinygrad221.marking.calculator import Calculator, long_enough
from tinygrad221.marking.diagnosis import Finding, is_out_of_reach
from tinygrad221.marking.judge import Judgement, Mark
from tinygrad221.marking.mistakes import FAULTLESS, Mistake, Variant
from tinygrad221.marking.places import Place
from tinygrad221.marking.rounding import FLOAT_FIGURES
from tinygrad221.text.numerals import rounded, show, show_given
from tinygrad221.textbook.formulas.decimals import CONTEXT, calculate
from tinygrad221.textbook.formulas.expressions import Expression
from tinygrad221.textbook.matrices import matrices_of

_LINES_SHOWN, _COMPUTED_DECIMALS = 6, 8


class Explainer:
    def __init__(self, calculation: Calculation, judgement: Judgement) -> None:
        self.calculation, self.answers = calculation, judgement.sheet.answers
        self.sheet, self.shown = judgement.sheet, calculation.problem.shown
        self._explained: set[Mistake] = set()

    def explain(self, mark: Mark, opening: list[str]) -> Iterator[Block]:
        """`opening` names the line. It is followed by a colon and the cause."""
        if not mark.findings:
            yield from self._slip(mark, opening)
        for finding in mark.findings:
            if finding.proof != mark.place:
                opening = [*opening, ", by the same mistake as in ", self._symbol(finding.proof)]
            halves = finding.variant.halves or [finding.variant]
            paths = {half: path for half in halves if (path := self._path(finding, half))}
            for half in sorted(paths, key=lambda x: self.calculation.order(paths[x][0])):
                if (mistake := half.mistakes[0]) not in self._explained:
                    self._explained.add(mistake)
                    yield from self._mistake(finding.calculator, mistake, paths[half], opening)
                    opening = ["It takes two mistakes to get your number. The other"]
            opening = ["Another mistake fits too"]

    def _symbol(self, place: Place) -> Symbol:
        return Symbol(self.shown(place.name))

    def _slip(self, mark: Mark, opening: list[str]) -> Iterator[Block]:
        assert mark.answer
        yours = [*opening, ": you wrote ", Numeral(typed_form(mark.answer.value))]
        lookalike = self._lookalike(mark.answer, mark.step)
        if mark.name not in self.calculation.lines:
            given = Numeral(show_given(mark.answer.exact))
            yield Paragraph([*yours, ", but the step starts from ", given, ".", *lookalike])
            return
        digits = exact_digits(mark.answer)
        calculator = Calculator(
            self.calculation, self.answers, FAULTLESS, lambda x, kind: long_enough(x, digits)
        )
        hidden = self.calculation.hides(0, mark.place, self.answers)
        where = ", here or in a line that you did not write down" * hidden
        cause = f". No known mistake gives that, so it is a slip{where}."
        if is_out_of_reach(self.calculation, self.sheet, mark.place):
            remedy = "try a smaller network or fewer samples"
            remedy = remedy if self.sheet.is_computed else "write down more of the lines before it"
            cause = f". To find the cause, {remedy}."
        yield Paragraph([*yours, cause, *lookalike])
        yield Paragraph("It should be:")
        formula = self._as_taught(mark.place)
        due = self._equation(calculator, mark.place, formula, digits)
        yield Equations([due, *self._on_arrays(mark.place, mark.answer)])
        exact = show(mark.answer.exact, digits)
        if show(calculator.result(mark.place), digits) != exact:
            why = "That goes on from your earlier numbers, as they are shown. The exact value is "
            yield Paragraph([why, Numeral(exact), "."])

    def _lookalike(self, typed: Answer, step: int) -> list[str]:
        """A slip may be the right number under the wrong name."""
        if typed.held_to(typed.needed_decimals).figures >= 3:
            for name, value in self.calculation.values(step).items():
                if typed.figures >= 4 and typed.rounds(value):
                    return [" It is the value of ", Symbol(self.shown(name)), "."]
        return []

    def _mistake(
        self, calculator: Calculator, mistake: Mistake, path: list[Place], opening: list[str]
    ) -> Iterator[Block]:
        origin, end = path[0], path[-1]
        lines = path if len(path) <= _LINES_SHOWN else [origin, end]
        lines = [origin] if self.answers[end].source else lines  # the rest is the same for all
        done = [self._as_done(calculator, place) for place in lines]
        digits = max(self.answers[end].decimals, 4)
        due = self._equation(calculator, origin, self._proper(origin), digits)
        pairs = zip(done[0].formula.names(), due.formula.names(), strict=False)
        differing = next((pair for pair in pairs if pair[0] != pair[1]), ())
        numbers = [calculator.carried(Place(origin.step, name)) for name in differing]
        used, proper = [min(show_given(x), show(x, digits), key=len) for x in numbers] or ("", "")
        where = ["in working out ", self._symbol(origin), ", "] * (origin != end)
        sentence = mistake.sentence.format(used=used, proper=proper)
        yield Paragraph([*opening, ": ", *where, sentence, "."])
        yield Paragraph("As you did it:")
        yield Equations(done)
        yield Paragraph("As it should be:")
        yield Equations([due, *self._on_arrays(origin, self.answers[end])])

    def _on_arrays(self, place: Place, answer: Answer) -> list[ArrayEquation]:
        """For someone who works on whole arrays, the line as they would write it."""
        matrices = matrices_of(self.calculation.plan) if answer.source else None
        if matrices and (line := matrices.line_of(place.name)) and line.formula:
            return [ArrayEquation(line.name, matrices.in_symbols(line)[-1:], [], self.shown, [])]
        return []

    def _as_done(self, calculator: Calculator, place: Place) -> Equation:
        formula = calculator.variant.formulas.get(place.name) or self._proper(place)
        return self._equation(calculator, place, formula, self._digits(calculator, place))

    def _digits(self, calculator: Calculator, place: Place) -> int:
        """As many as were carried on; or more, if it was truncated."""
        carried = calculator.carried(place)
        if not carried.is_finite():
            return 6
        digits = min(max(decimals_of(carried), 0), 15)
        return digits + 2 * (rounded(calculator.result(place), digits) != carried)

    def _proper(self, place: Place) -> Expression:
        line = self.calculation.lines[place.name]
        return replace(line, direct=None).formula_for(self.calculation.values(place.step))

    def _as_taught(self, place: Place) -> Expression:
        """Straight from the deltas, where a book has it so and no line between was written."""
        line = self.calculation.lines[place.name]
        between = set(line.reads) - set(line.direct.names()) if line.direct else ()
        is_direct = not any((place.step, name) in self.answers for name in between)
        return line.direct if line.direct and is_direct else self._proper(place)

    def _numbers(
        self, calculator: Calculator, place: Place, formula: Expression
    ) -> dict[str, Decimal]:
        return {name: calculator.carried(Place(place.step, name)) for name in formula.names()}

    def _equation(
        self, calculator: Calculator, place: Place, formula: Expression, digits: int
    ) -> Equation:
        numbers = self._numbers(calculator, place, formula)
        if self.sheet.is_computed:  # nobody will key in 17 digits
            digits = min(digits, _COMPUTED_DECIMALS)
            numbers = {
                x: long_enough(n, digits - 2) if n.is_finite() else n for x, n in numbers.items()
            }
        numerals = {
            name: typed_form(x if (place.step, name) in self.answers else x.normalize(CONTEXT))
            for name, x in numbers.items()
        }
        numerals[place.name] = show(calculate(formula, numbers), digits)
        return Equation(place.name, formula, self.shown, numerals.__getitem__)

    def _path(self, finding: Finding, variant: Variant) -> list[Place]:
        """The lines to the typed number, from the nearest one that `variant` changes."""
        calculator, queue = finding.calculator, [finding.proof]
        leads_to: dict[Place, Place | None] = {finding.proof: None}
        for place in queue:
            if mistaken := variant.formulas.get(place.name):
                formulas = mistaken, self._proper(place)
                if len({calculate(x, self._numbers(calculator, place, x)) for x in formulas}) > 1:
                    path = [place]
                    while later := leads_to[path[-1]]:
                        path.append(later)
                    return [x for x in path if x.name in self.calculation.lines]
            queue += (new := [x for x in calculator.operands(place) if x not in leads_to])
            leads_to |= dict.fromkeys(new, place)
        return []


def typed_form(number: Decimal) -> str:
    if not number.is_finite():
        return show(number)
    return format(number, "f" if -9 < number.adjusted() < 12 else "e")


def exact_digits(answer: Answer) -> int:
    """How many decimals of the exact value to set beside an answer."""
    if answer.decimals > FLOAT_FIGURES or answer.drift:  # computed: enough to show any error
        return min(max(_COMPUTED_DECIMALS, 1 - Decimal(answer.error).adjusted()), 15)
    return max(6, answer.decimals + 1)
