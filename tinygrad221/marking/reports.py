"""The marks of one sheet, to read or to process."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Heading, Numeral, Paragraph, Symbol, Table
from tinygrad221.marking.answers import Source
from tinygrad221.marking.explaining import Explainer, exact_digits, typed_form
from tinygrad221.marking.judge import FAULTS, Judge, Mark
from tinygrad221.marking.mistakes import Mistake
from tinygrad221.marking.places import Place
from tinygrad221.marking.sheets import Answers
from tinygrad221.text.numerals import show
from tinygrad221.text.phrases import first_few

_CAUSES_EXPLAINED, _NAMES_LISTED, _ELEMENTS_LISTED = 5, 8, 12
_MEANINGS = {
    "rounding": "explained by rounding or truncating",
    "convention": "the opposite sign, or a share of the mean, as some books have it",
    "follows": "correct working from an earlier {} number",
    "imprecise": "too coarse to show that the work was done",
    "missing": "asked for, and not given",
}


class Marking(Printable):
    """`ok`, `score`, `out_of`, `first_wrong`, `mistakes` and `lines`. Print it to read why."""

    def __init__(self, judge: Judge, answers: Answers, asked: Collection[Place]) -> None:
        """With nothing `asked`, the score is out of the lines that were answered."""
        self._calculation, self._problem = judge.calculation, judge.problem
        self._judgement = judge.judge(answers)
        asked = asked or {place for place in answers if place.name in judge.calculation.lines}
        missing = [Mark(*place, "missing") for place in asked if place not in answers]
        self.lines = [*map(_with_its_shape, self._judgement.marks), *missing]
        self.lines.sort(key=lambda mark: judge.calculation.order(mark.place))
        wrong = [mark for mark in self.lines if mark.verdict == "wrong"]
        self.ok = not any(mark.verdict in FAULTS for mark in self.lines)
        self.score = sum(mark.earns_point for mark in self.lines if mark.place in asked)
        self.out_of = len(asked)
        self.first_wrong = wrong[0].name if wrong else None
        self.mistakes = list(dict.fromkeys(name for mark in wrong for name in mark.mistakes))

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        def fields(source: object, *keys: str) -> dict[str, Any]:
            return {key: getattr(source, key) for key in keys}

        lines = [fields(mark, "step", "name", "verdict", "mistakes") for mark in self.lines]
        return fields(self, "ok", "score", "out_of", "first_wrong", "mistakes") | {"lines": lines}

    def render(self, format: str = "text") -> str:
        """The marks as text, markdown, latex or json."""
        if format == "json":
            return json.dumps(self.to_dict(), indent=1) + "\n"
        return super().render(format)

    def blocks(self) -> Iterator[Block]:
        yield Heading(self._problem.title or "Marks", 1)
        steps = self._problem.steps > 1
        rows = [[Numeral(x[0].step)] * steps + self._row(*x) for x in _by_long_array(self.lines)]
        yield Table(["step"] * steps + ["quantity", "yours", "exact", "verdict"], rows)
        counts = Counter(mark.verdict for mark in self.lines)
        fault = "wrong" if self.first_wrong else "imprecise"
        parts = [
            f"{n} {x}" + (f" ({_MEANINGS[x].format(fault)})" if x in _MEANINGS else "")
            for x, n in counts.items()
        ]
        yield Paragraph(f"{'Nothing is wrong: ' * self.ok}{'; '.join(parts)}.")
        yield Paragraph(f"Score: {self.score} of {self.out_of}.")
        yield from self._shapes()
        yield from self._explanations()
        if trivial := [x for x in self.lines if x.is_trivial and x.verdict == "follows"]:
            why = ": an earlier error left nothing to work out."
            yield Paragraph(["No point for ", *self._listed(trivial), why])
        if coarse := [mark for mark in self.lines if mark.verdict == "imprecise"]:
            asked = self._problem.decimals
            digits = "more digits" if asked is None else f"{asked} decimals"
            advice = f"Carry {digits} through the working, and give them, for "
            yield Paragraph([advice, *self._listed(coarse), "."])

    def _symbol(self, mark: Mark) -> Symbol:
        return Symbol(self._problem.shown(mark.name))

    def _listed(self, marks: Sequence[Mark]) -> list[str]:
        return first_few([self._symbol(mark) for mark in marks], _NAMES_LISTED)

    def _row(self, mark: Mark, *others: Mark) -> list[str]:
        if others and mark.source:
            counts = Counter(map(_verdict, [mark, *others])).most_common()
            return [mark.source.name, "", "", "; ".join(f"{n} {x}" for x, n in counts)]
        verdict = _verdict(mark)
        if (answer := mark.answer) is None:  # the answer is not given away
            return [self._symbol(mark), "", "", verdict]
        typed = typed_form(answer.value)
        digits = exact_digits(answer)
        is_long = len(typed) > 24 or answer.decimals > digits + 1
        typed, exact = show(answer.value, digits) if is_long else typed, show(answer.exact, digits)
        return [self._symbol(mark), Numeral(typed), Numeral(exact), verdict]

    def _shapes(self) -> Iterator[Block]:
        by_array: dict[Source | None, list[Mark]] = {}
        for mark in (mark for mark in self.lines if mark.is_transposed):
            by_array.setdefault(mark.source, []).append(mark)
        for source, marks in by_array.items():
            is_good = all(mark.is_only_misshapen for mark in marks)
            yield Paragraph(
                f"{source and source.name} has the transposed shape: it must have that of its "
                "matrix in the problem." + " Transposed back, its numbers hold." * is_good
            )

    def _explanations(self) -> Iterator[Block]:
        """Each mistake once, where it first shows."""
        wrong, explainer = self._judgement.wrong(), Explainer(self._calculation, self._judgement)
        if wrong and (self._judgement.flipped or self._judgement.shared_out):
            yield Paragraph("The working below follows the problem's own conventions, not yours.")
        causes = self._by_cause(wrong)
        for first, *others in causes[:_CAUSES_EXPLAINED]:
            step = f" in step {first.step}" * (self._problem.steps > 1)
            what = "your first wrong number" if first is wrong[0] else "a new error"
            yield from explainer.explain(first, [self._symbol(first), f"{step} is {what}"])
            if others:
                same = (
                    "One slip in a line that you did not write down may also have spoilt "
                    if not first.findings
                    else "These mistakes also account for "
                    if first.findings[0].variant.halves
                    else "The same mistake gives "
                )
                yield Paragraph([same, *self._listed(others), "."])
        verdicts = {mark.verdict for mark in self.lines}
        if unexplained := [mark for marks in causes[_CAUSES_EXPLAINED:] for mark in marks]:
            yield Paragraph(["Also wrong: ", *self._listed(unexplained), "."])
        elif wrong and "follows" in verdicts and verdicts.isdisjoint({"imprecise", "missing"}):
            yield Paragraph(
                f"Everything {'after it' if len(wrong) == 1 else 'else'} follows correctly."
            )

    def _by_cause(self, wrong: list[Mark]) -> list[list[Mark]]:
        """A line joins an earlier one whose mistakes give it, or whose slip it may share."""
        groups: list[list[Mark]] = []
        group_of: dict[Mistake | Place, list[Mark]] = {}  # for a slip, by each line it may be in
        for mark in wrong:
            accounts: Iterable[Sequence[Mistake | Place]] = [
                x.variant.mistakes for x in mark.findings
            ] or (
                [x] for x in self._calculation.unwritten(mark.place, self._judgement.sheet.answers)
            )
            group: list[Mark] = []
            new: list[Mistake | Place] = []
            for causes in accounts:
                if all(x in group_of for x in causes):
                    group = group_of[causes[0]]
                    break
                new += (x for x in causes if x not in group_of)
            else:
                groups.append(group)
            group.append(mark)
            group_of |= dict.fromkeys(new, group)
        return groups


def _with_its_shape(mark: Mark) -> Mark:
    if mark.is_transposed and mark.verdict != "wrong":
        return replace(mark, verdict="wrong", is_only_misshapen=True)
    return mark


def _verdict(mark: Mark) -> str:
    return mark.verdict + (f": {', '.join(mark.mistakes)}" if mark.mistakes else "")


def _by_long_array(marks: Iterable[Mark]) -> Iterable[list[Mark]]:
    """Each mark alone, but those of a long array together."""
    rows: dict[tuple[int, object], list[Mark]] = {}
    for mark in marks:
        is_long = mark.source and mark.source.size > _ELEMENTS_LISTED
        rows.setdefault((mark.step, mark.source if is_long else mark.name), []).append(mark)
    return rows.values()
