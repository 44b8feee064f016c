"""The marks of one sheet, to read or to process."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from tinygrad221.marking.calculation import Place
from tinygrad221.marking.explaining import Explainer, typed_form
from tinygrad221.marking.judge import Judge, Judgement, Mark
from tinygrad221.marking.mistakes import FAULTLESS, Mistake
from tinygrad221.numerals import show
from tinygrad221.views import Printable
from tinygrad221.views.document import Block, Heading, Numeral, Paragraph, Symbol, Table

_CAUSES_EXPLAINED = 5
_MEANINGS = {
    "rounding": "explained by rounding or truncating",
    "convention": "the opposite sign, as some books have it",
    "follows": "correct working from an earlier wrong number",
}


class Marking(Printable):
    """`ok`, `first_wrong`, `mistakes` and `lines`. Print it for the explanation."""

    def __init__(self, judge: Judge, judgement: Judgement) -> None:
        self._judge, self._judgement = judge, judgement
        self.lines, wrong = judgement.marks, judgement.wrong()
        self.ok = not wrong
        self.first_wrong = wrong[0].name if wrong else None
        self.mistakes = list(dict.fromkeys(name for mark in wrong for name in mark.mistakes))

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        keys = ("step", "name", "verdict", "mistakes")
        lines = [{key: getattr(mark, key) for key in keys} for mark in self.lines]
        return {
            "ok": self.ok,
            "first_wrong": self.first_wrong,
            "mistakes": self.mistakes,
            "lines": lines,
        }

    def render(self, format: str = "text") -> str:
        """The marks as text, markdown, latex or json."""
        if format == "json":
            return json.dumps(self.to_dict(), indent=1) + "\n"
        return super().render(format)

    def blocks(self) -> Iterator[Block]:
        problem = self._judge.working.problem
        yield Heading(problem.title or "Marks", 1)
        steps = problem.steps > 1
        rows = [[Numeral(mark.step)] * steps + self._row(mark) for mark in self.lines]
        yield Table(["step"] * steps + ["quantity", "yours", "exact", "verdict"], rows)
        counts = Counter(mark.verdict for mark in self.lines)
        parts = [
            f"{n} {x}" + (f" ({_MEANINGS[x]})" if x in _MEANINGS else "") for x, n in counts.items()
        ]
        yield Paragraph(f"{'Nothing is wrong: ' * self.ok}{'; '.join(parts)}.")
        yield from self._explanations()
        if vague := [mark for mark in self.lines if _is_vague(mark)]:
            more = f" and {len(vague) - 1} more" * (len(vague) > 1)
            advice = ": one significant digit or none cannot show a small mistake. Give more."
            yield Paragraph([self._symbol(vague[0]), more, advice])

    def _symbol(self, mark: Mark) -> Symbol:
        return Symbol(self._judge.working.problem.shown(mark.name))

    def _row(self, mark: Mark) -> list[str]:
        answer = mark.answer
        digits = min(max(6, 1 - answer.unit.adjusted()), 15)
        typed = typed_form(answer.value) if answer.unit else show(answer.value)
        verdict = mark.verdict + (f": {', '.join(mark.mistakes)}" if mark.mistakes else "")
        return [self._symbol(mark), Numeral(typed), Numeral(show(answer.exact, digits)), verdict]

    def _explanations(self) -> Iterator[Block]:
        """Each mistake once, where it first shows."""
        wrong, explainer = self._judgement.wrong(), Explainer(self._judge, self._judgement)
        for first, *others in self._by_cause(wrong)[:_CAUSES_EXPLAINED]:
            step = f" in step {first.step}" * (self._judge.working.problem.steps > 1)
            what = "your first wrong number" if first is wrong[0] else "a new error"
            yield from explainer.explain(first, [self._symbol(first), f"{step} is {what}"])
            if others:
                names = [word for mark in others[:8] for word in (", ", self._symbol(mark))][1:]
                more = f" and {len(others) - 8} more" * (len(others) > 8)
                same = (
                    "One slip in a line that you did not write down may also have spoilt "
                    if not first.fits
                    else "These mistakes also account for "
                    if first.fits[0].variant.halves
                    else "The same mistake gives "
                )
                yield Paragraph([same, *names, more, "."])
        if wrong and any(mark.verdict == "follows" for mark in self.lines):
            yield Paragraph(
                f"Everything {'after it' if len(wrong) == 1 else 'else'} follows correctly."
            )

    def _by_cause(self, wrong: list[Mark]) -> list[list[Mark]]:
        """A line joins an earlier one whose mistakes give it, or whose slip it may share."""
        route, lines = self._judgement.sheet.route(FAULTLESS), self._judge.calculation.lines
        groups: list[list[Mark]] = []
        group_of: dict[Mistake | Place, list[Mark]] = {}  # for a slip, by each line it may be in
        for mark in wrong:
            accounts: list[Sequence[Mistake | Place]] = [run.variant.mistakes for run in mark.fits]
            accounts = accounts or [
                [Place(mark.step, x)] for x in sorted(route.stretch(mark.place).lines) if x in lines
            ]
            known = [causes for causes in accounts if all(x in group_of for x in causes)]
            if known:
                group_of[known[0][0]].append(mark)
            else:
                groups.append([mark])
                group_of = dict.fromkeys(chain(*accounts), groups[-1]) | group_of
        return groups


def _is_vague(mark: Mark) -> bool:
    answer = mark.answer
    coarse = len(answer.value.as_tuple().digits) == 1 and answer.unit > 0
    return (
        mark.verdict != "wrong" and coarse and abs(answer.value - answer.exact) > answer.unit / 20
    )
