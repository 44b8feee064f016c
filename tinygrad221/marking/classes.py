"""A whole class: a row for each student, and a column for each quantity."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tinygrad221 import tables
from tinygrad221.errors import InputError
from tinygrad221.files import PathLike
from tinygrad221.marking.answers import Answer
from tinygrad221.marking.calculation import Place
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.names import Names
from tinygrad221.marking.reading import NEAR
from tinygrad221.marking.reports import Marking
from tinygrad221.views import Printable
from tinygrad221.views.document import Block, Heading, Numeral, Paragraph, Symbol, Table

MAX_CHARACTERS, MAX_STUDENTS, MAX_COLUMNS = 20_000_000, 50_000, 5_000
_STEP = re.compile(r"[(\[]?\bstep[\s_]*(\d{1,9})[)\]:]?", re.IGNORECASE)
_BLANKS = ("", "-", "–", "—", "?")


class Student(NamedTuple):
    identity: dict[int, str]  # the cells of the columns that are not quantities
    marking: Marking | None  # None if there was nothing to mark
    unreadable: dict[Place, str]

    @property
    def result(self) -> str:
        if self.marking is not None and not self.marking.ok:
            return "wrong"
        return "unreadable" if self.unreadable else "no answers" if self.marking is None else "ok"


class ClassMarks(Printable):
    """Prints as a summary. `render("csv")` or `save("marks.csv")` gives a row for each student."""

    def __init__(self, path: PathLike, judge: Judge, names: Names) -> None:
        self._judge, self._table = judge, tables.read_table(path, MAX_CHARACTERS)
        if len(self._table.rows) > MAX_STUDENTS or len(self._table.header) > MAX_COLUMNS:
            raise InputError(
                f"A class is limited to {MAX_STUDENTS:,} rows of {MAX_COLUMNS:,} cells."
            )
        self._columns = self._quantity_columns(names)
        self._marked: dict[object, Marking] = {}  # many students hand in the same numbers
        self.students = [self._mark(row) for row in self._table.rows]
        if all(student.result == "no answers" for student in self.students):
            raise InputError(f"There are no answers to mark in {path}.")
        self.ok = all(student.result == "ok" for student in self.students)

    def __bool__(self) -> bool:
        return self.ok

    def _quantity_columns(self, names: Names) -> dict[int, Place]:
        columns: dict[int, Place] = {}
        mistakes = []
        for position, heading in enumerate(self._table.header):
            step, typed = _STEP.search(heading), _STEP.sub("", heading).strip(" =:?")
            if name := names.find(typed):
                place = Place(int(step[1]) if step else 1, name)
                self._judge.values(place.step)  # which refuses a step that the problem lacks
                if place in columns.values():
                    mistakes.append(f"There are two columns for {name}.")
                columns[position] = place
            elif hint := names.suggest(typed, NEAR):
                mistakes.append(f"The column {heading!r} is not a quantity of this problem.{hint}")
        if not mistakes and not any(
            x.name in self._judge.calculation.lines for x in columns.values()
        ):
            mistakes.append(
                f"No column of {self._table.source} is a quantity of this problem. "
                "A class has a row for each student, and a column for each quantity."
            )
        if mistakes:
            raise InputError(*mistakes)
        return columns

    def _mark(self, row: tables.Row) -> Student:
        answers, unreadable = {}, {}
        for position, place in self._columns.items():
            if row[position] not in _BLANKS:
                try:
                    answers[place] = Answer.read(row[position], self._judge.exact(place))
                except InputError as error:
                    unreadable[place] = f"{self._table.header[position]}: {error}"
        identity = {k: cell for k, cell in enumerate(row) if k not in self._columns}
        if not any(place.name in self._judge.calculation.lines for place in answers):
            return Student(identity, None, unreadable)
        if (key := tuple(answers.items())) not in self._marked:
            self._marked[key] = Marking(self._judge, self._judge.judge(answers))
        return Student(identity, self._marked[key], unreadable)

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
                "unreadable": list(student.unreadable.values()),
                **({} if student.marking is None else student.marking.to_dict()),
                "ok": student.result == "ok",
            }
            for student in self.students
        ]
        content = {"ok": self.ok, "mistakes": dict(self.mistakes), "students": students}
        return json.dumps(content, indent=1) + "\n"

    def _rows(self) -> Iterator[list[object]]:
        header, shown = self._table.header, self._judge.working.problem.shown
        summary = ["line", "result", "first_wrong", "mistakes", "errors", "answered", "unreadable"]
        identity = [header[k] for k in self.students[0].identity]
        yield [*identity, *summary, *(header[k] for k in self._columns)]
        for student, line in zip(self.students, self._table.lines, strict=True):
            marks = [] if student.marking is None else student.marking.lines
            wrong = [mark for mark in marks if mark.verdict == "wrong"]
            verdicts = {mark.place: str(mark.verdict) for mark in marks}
            verdicts |= dict.fromkeys(student.unreadable, "unreadable")
            yield [
                *student.identity.values(),
                line,
                student.result,
                shown(wrong[0].name) if wrong else "",
                " ".join(dict.fromkeys(name for mark in wrong for name in mark.mistakes)),
                len(wrong),
                len(marks),
                " ".join(student.unreadable.values()),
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
        problem = self._judge.working.problem
        yield Heading(problem.title or "Marks of a class", 1)
        results = Counter(student.result for student in self.students).most_common()
        counts = ", ".join(f"{count:,} {result}" for result, count in results)
        yield Paragraph(f"Students: {len(self.students):,} ({counts}).")
        if self.mistakes:
            yield Table(["mistake", "students"], [[x, Numeral(n)] for x, n in self.mistakes])
            firsts = Counter(x.first_wrong for x in self._markings if x.first_wrong).most_common(5)
            rows = [[Symbol(problem.shown(name)), Numeral(count)] for name, count in firsts]
            yield Table(["first wrong number", "students"], rows)
        lines = [n for n, x in zip(self._table.lines, self.students, strict=True) if x.unreadable]
        if lines:
            listed = ", ".join(map(str, lines[:20])) + ", …" * (len(lines) > 20)
            yield Paragraph(f"Lines with a cell that could not be read: {listed}.")
        if others := [self._table.header[k] for k in self.students[0].identity]:
            yield Paragraph(f"Columns copied, not marked: {', '.join(map(repr, others))}.")
