"""A whole class: a row for each student, and a column for each quantity."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Heading, Numeral, Paragraph, Symbol, Table
from tinygrad221.errors import InputError
from tinygrad221.marking.columns import BLANKS, quantity_columns
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.places import Place
from tinygrad221.marking.reports import Marking
from tinygrad221.text import tables
from tinygrad221.text.files import PathLike

MAX_CHARACTERS, MAX_STUDENTS, MAX_COLUMNS = 20_000_000, 50_000, 5_000
_RESULTS = ("wrong", "unreadable", "imprecise", "missing")  # the first that applies


class Student(NamedTuple):
    line: int  # of the file
    identity: dict[int, str]  # the cells of the columns that are not quantities
    marking: Marking | None  # None if there was nothing to mark
    unreadable: dict[Place, str]
    out_of: int

    @property
    def verdicts(self) -> dict[Place, str]:
        marks = [] if self.marking is None else self.marking.lines
        return {x.place: str(x.verdict) for x in marks} | dict.fromkeys(
            self.unreadable, "unreadable"
        )

    @property
    def result(self) -> str:
        verdicts = set(self.verdicts.values())
        return next((x for x in _RESULTS if x in verdicts), "ok" if verdicts else "no answers")

    @property
    def score(self) -> int:
        return 0 if self.marking is None else self.marking.score


class ClassMarks(Printable):
    """Prints as a summary. `render("csv")` or `save("marks.csv")` gives a row for each student."""

    def __init__(self, path: PathLike, judge: Judge, stated: Mapping[str, str | None]) -> None:
        self._judge, self._table = judge, tables.read_table(path, MAX_CHARACTERS)
        if len(self._table.rows) > MAX_STUDENTS or len(self._table.header) > MAX_COLUMNS:
            raise InputError(
                f"A class is limited to {MAX_STUDENTS:,} rows of {MAX_COLUMNS:,} cells."
            )
        rows = dict(zip(self._table.lines, self._table.rows, strict=True))
        self._summaries = [line for line, row in rows.items() if tables.is_summary(row)]
        for line in self._summaries:
            del rows[line]
        self._columns = quantity_columns(self._table.header, list(rows.values()), judge, stated)
        questions = {x for x in self._columns.values() if x.name in judge.calculation.lines}
        if not questions:
            raise InputError(
                f"No column of {path} is a quantity of this problem. "
                "A class has a row for each student, and a column for each quantity."
            )
        self._asked = judge.asked or questions
        self._marked: dict[object, Marking] = {}  # many students hand in the same numbers
        self.students = [self._mark(line, row) for line, row in rows.items()]
        if all(student.result == "no answers" for student in self.students):
            raise InputError(f"There are no answers to mark in {path}.")
        self.ok = all(student.result == "ok" for student in self.students)

    def __bool__(self) -> bool:
        return self.ok

    def _mark(self, line: int, row: tables.Cells) -> Student:
        answers, unreadable = {}, {}
        for position, place in self._columns.items():
            if row[position] not in BLANKS:
                try:
                    answers[place] = self._judge.answer(place, row[position])
                except InputError as error:
                    unreadable[place] = f"{self._table.header[position]}: {error}"
        identity = {k: cell for k, cell in enumerate(row) if k not in self._columns}
        key = tuple(row[position] for position in self._columns)
        if key not in self._marked and any(
            x.name in self._judge.calculation.lines for x in answers
        ):
            self._marked[key] = Marking(self._judge, answers, self._asked)
        return Student(line, identity, self._marked.get(key), unreadable, len(self._asked))

    def render(self, format: str = "text") -> str:
        """The marks as csv or json, or the summary as text, markdown or latex."""
        if format == "csv":
            return tables.to_csv(self._rows(), self._table.separator)
        if format != "json":
            return super().render(format)
        students = [
            {
                "student": {self._table.header[k]: cell for k, cell in student.identity.items()},
                "result": student.result,
                "score": student.score,
                "out_of": student.out_of,
                "unreadable": list(student.unreadable.values()),
                **({} if student.marking is None else student.marking.to_dict()),
                "ok": student.result == "ok",
            }
            for student in self.students
        ]
        content = {"ok": self.ok, "mistakes": dict(self.mistakes), "students": students}
        return json.dumps(content, indent=1) + "\n"

    def _rows(self) -> Iterator[list[object]]:
        header, shown = self._table.header, self._judge.problem.shown
        summary = ["line", "result", "first_wrong", "mistakes", "errors", "answered", "unreadable"]
        identity = [header[k] for k in self.students[0].identity]
        yield [*identity, *summary, "score", "out_of", *(header[k] for k in self._columns)]
        for student in self.students:
            marks = [] if student.marking is None else student.marking.lines
            wrong = [mark for mark in marks if mark.verdict == "wrong"]
            verdicts = student.verdicts
            yield [
                *student.identity.values(),
                student.line,
                student.result,
                shown(wrong[0].name) if wrong else "",
                " ".join(dict.fromkeys(name for mark in wrong for name in mark.mistakes)),
                len(wrong),
                sum(mark.answer is not None for mark in marks),
                " ".join(student.unreadable.values()),
                student.score,
                student.out_of,
                *(verdicts.get(place, "") for place in self._columns.values()),
            ]

    @property
    def _markings(self) -> list[Marking]:
        return [student.marking for student in self.students if student.marking is not None]

    @property
    def mistakes(self) -> list[tuple[str, int]]:
        """How many students made each mistake, the commonest first."""
        return Counter(
            name for marking in self._markings for name in marking.mistakes
        ).most_common()

    def blocks(self) -> Iterator[Block]:
        problem = self._judge.problem
        yield Heading(problem.title or "Marks of a class", 1)
        results = Counter(student.result for student in self.students).most_common()
        counts = ", ".join(f"{count:,} {result}" for result, count in results)
        yield Paragraph(f"Students: {len(self.students):,} ({counts}).")
        if self.mistakes:
            yield Table(["mistake", "students"], [[x, Numeral(n)] for x, n in self.mistakes])
            firsts = Counter(x.first_wrong for x in self._markings if x.first_wrong).most_common(5)
            rows = [[Symbol(problem.shown(name)), Numeral(count)] for name, count in firsts]
            yield Table(["first wrong number", "students"], rows)
        if lines := [student.line for student in self.students if student.unreadable]:
            yield Paragraph(f"Lines with a cell that could not be read: {_listed(lines)}.")
        if self._summaries:
            yield Paragraph(f"Lines left out as totals or averages: {_listed(self._summaries)}.")
        if absent := sorted(
            self._asked - {*self._columns.values()}, key=self._judge.calculation.order
        ):
            names = _listed([problem.shown(place.name) for place in absent])
            yield Paragraph(f"Asked for, but in no column: {names}.")
        if others := [self._table.header[k] for k in self.students[0].identity]:
            yield Paragraph(f"Columns copied, not marked: {', '.join(map(repr, others))}.")


def _listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:20])) + ", …" * (len(items) > 20)
