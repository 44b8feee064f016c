"""A whole class: a row for each student, and a column for each quantity."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path

from tinygrad221.documents import Printable
from tinygrad221.documents.blocks import Block, Heading, Numeral, Paragraph, Symbol, Table
from tinygrad221.errors import InputError
from tinygrad221.marking.answers import Answer
from tinygrad221.marking.columns import BLANKS, Column, quantity_columns
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.places import Place
from tinygrad221.marking.questions import label
from tinygrad221.marking.reports import Marking
from tinygrad221.marking.rosters import ClassTable, Person
from tinygrad221.marking.students import Student
from tinygrad221.text import files, tables
from tinygrad221.text.files import PathLike
from tinygrad221.text.phrases import first_few

_HARDEST, _LISTED = 5, 20


class ClassMarks(Printable):
    """Prints as a summary. `render("csv")` or `save("marks.csv")` gives a row for each student."""

    _MORE_COLUMNS: tuple[str, ...] = ()  # fields of a `Student`, for the marks

    def __init__(self, table: ClassTable, judge: Judge, stated: Mapping[str, str | None]) -> None:
        self._judge, self._table, self._title = judge, table.file, judge.problem.title
        self._summaries = [line for line in table.file.lines if line not in table.rows]
        self._columns = quantity_columns(table.file.header, [*table.rows.values()], judge, stated)
        self._places = [place for column in self._columns.values() for place in column.places]
        questions = {x for x in self._places if x.name in judge.calculation.lines}
        if not questions:
            raise InputError(
                f"No column of {table.file.source} is a quantity of this problem. "
                "A class has a row for each student, and a column for each quantity."
            )
        self._asked = judge.asked or questions
        self._marked: dict[object, Marking] = {}  # many students hand in the same numbers
        self.students = [self._student(line, row) for line, row in table.rows.items()]
        if all(student.result == "no answers" for student in self.students):
            raise InputError(f"There are no answers to mark in {table.file.source}.")
        self.ok = all(student.result == "ok" for student in self.students)

    def __bool__(self) -> bool:
        return self.ok

    def _student(self, line: int, row: tables.Cells) -> Student:
        return self._marked_on(self._judge, self._unmarked(line, row), row)

    def _unmarked(self, line: int, row: tables.Cells) -> Student:
        identity = {k: cell for k, cell in enumerate(row) if k not in self._columns}
        person = Person.of((self._table.header[k], cell) for k, cell in identity.items())
        return Student(line, identity, None, {}, len(self._asked), person)

    def _marked_on(self, judge: Judge, student: Student, row: tables.Cells) -> Student:
        answers: dict[Place, Answer] = {}
        unreadable = {}
        for position, column in self._columns.items():
            if row[position] not in BLANKS:
                try:
                    answers.update(column.read(judge, row[position]))
                except InputError as error:
                    unreadable[column.places[0]] = f"{self._table.header[position]}: {error}"
        key = judge, *(row[position] for position in self._columns)
        if key not in self._marked and any(x.name in judge.calculation.lines for x in answers):
            self._marked[key] = Marking(judge, answers, self._asked)
        return student._replace(marking=self._marked.get(key), unreadable=unreadable)

    def _attempts(self) -> list[list[Student]]:
        """The rows of each student, the best first."""
        rows: dict[Hashable, list[Student]] = {}
        for student in sorted(self.students, key=lambda x: (-x.score, not x.has_answered)):
            rows.setdefault(student.key, []).append(student)
        return sorted(rows.values(), key=lambda attempts: attempts[0].line)

    @property
    def absent(self) -> list[str]:
        """Who has not answered."""
        return [best.name for best, *_ in self._attempts() if not best.has_answered]

    def _scores(self) -> list[tuple[Person, int | str]]:
        if not any(student.person.name for student in self.students):
            raise InputError("A gradebook needs a column such as Name, Email or ID, or a roster.")
        return [(best.person, best.grade) for best, *_ in self._attempts()]

    def save_gradebook(self, path: PathLike) -> None:
        """A row for each student, and no column that an import could take for another grade."""
        scores = self._scores()
        header = {heading: None for person, _ in scores for heading, _ in person.cells}
        rows = ([*map(dict(person.cells).get, header), score] for person, score in scores)
        files.write(path, tables.to_csv([[*header, "score"], *rows]))

    def save_feedback(self, folder: PathLike) -> list[Path]:
        """Write a report for each row that was marked, and one file that prints them all."""
        from tinygrad221.marking.feedback import write_reports  # slow to import

        rows = (row for attempts in self._attempts() for row in attempts)  # the graded one first
        return write_reports(Path(folder), [row for row in rows if row.verdicts])

    def render(self, format: str = "text") -> str:
        """The marks as csv or json, or the summary as text, markdown or latex."""
        if format == "csv":
            return tables.to_csv(self._rows(), self._table.separator)
        if format != "json":
            return super().render(format)
        students = [
            {
                "student": {self._table.header[k]: cell for k, cell in student.identity.items()},
                **{key: getattr(student, key) for key in self._MORE_COLUMNS},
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
        content |= {"hardest": dict(self.hardest), "absent": self.absent}
        return json.dumps(content, indent=1) + "\n"

    def _rows(self) -> Iterator[list[object]]:
        header, shown = self._table.header, self._judge.problem.shown
        summary = ["line", "result", "first_wrong", "mistakes", "errors", "answered", "unreadable"]
        identity = [header[k] for k in self.students[0].identity]
        summary += ["score", "out_of", *self._MORE_COLUMNS]
        yield [*identity, *summary, *(header[k] for k in self._columns)]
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
                *(getattr(student, key) for key in self._MORE_COLUMNS),
                *(_verdicts_of(column, verdicts) for column in self._columns.values()),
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

    @property
    def hardest(self) -> list[tuple[str, int]]:
        """How many students earned no point for each question, the hardest first."""
        marks = (mark for marking in self._markings for mark in marking.lines)
        lost = Counter(x.place for x in marks if x.place in self._asked and not x.earns_point)
        return [(label(self._judge.problem, place), count) for place, count in lost.most_common()]

    def blocks(self) -> Iterator[Block]:
        yield Heading(self._title or "Marks of a class", 1)
        results = Counter(student.result for student in self.students).most_common()
        counts = ", ".join(f"{count:,} {result}" for result, count in results)
        yield Paragraph(f"Students: {len(self.students):,} ({counts}).")
        if scores := [marking.score for marking in self._markings]:
            yield Paragraph(
                f"Scores, of {len(self._asked)}: lowest {min(scores)}, "
                f"mean {sum(scores) / len(scores):.1f}, highest {max(scores)}."
            )
        if self.mistakes:
            yield Table(["mistake", "students"], [[x, Numeral(n)] for x, n in self.mistakes])
        if hardest := self.hardest[:_HARDEST]:
            rows = [[x if " (step " in x else Symbol(x), Numeral(n)] for x, n in hardest]
            yield Table(["hardest question", "students with no point"], rows)
        yield from map(Paragraph, self._remarks())

    def _remarks(self) -> Iterator[str]:
        """What the teacher should look into."""
        if self.absent:
            yield f"No answers from: {'; '.join(self.absent)}."
        for best, *others in self._attempts():
            if others:
                lines = _listed(sorted(row.line for row in [best, *others]))
                yield f"{best.name} has lines {lines}. The gradebook takes the best."
        yield from (f"{x.name} (line {x.line}): {x.note}" for x in self.students if x.note)
        if unread := [student.line for student in self.students if student.unreadable]:
            yield f"Lines with a cell that could not be read: {_listed(unread)}."
        if self._summaries:
            yield f"Lines left out as totals or averages: {_listed(self._summaries)}."
        unseen = sorted(self._asked - {*self._places}, key=self._judge.calculation.order)
        if unseen:
            names = _listed([label(self._judge.problem, place) for place in unseen])
            yield f"Asked for, but in no column: {names}."
        if copied := [self._table.header[k] for k in self.students[0].identity]:
            yield f"Columns copied, not marked: {_listed([*map(repr, copied)])}."


def _verdicts_of(column: Column, verdicts: Mapping[Place, str]) -> str:
    return " ".join(dict.fromkeys(verdicts[x] for x in column.places if x in verdicts))


def _listed(items: Sequence[object]) -> str:
    return "".join(first_few([*map(str, items)], _LISTED))
