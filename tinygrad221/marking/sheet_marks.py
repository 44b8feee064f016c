"""A class in which each student has a sheet of their own, from a folder of exercises."""

import bisect
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from tinygrad221.errors import InputError
from tinygrad221.marking.classes import ClassMarks
from tinygrad221.marking.codes import code_column, digits_of, in_order, series_in
from tinygrad221.marking.columns import BLANKS
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.places import Place
from tinygrad221.marking.rosters import CODE_COLUMN, Person, Roster, read_class
from tinygrad221.marking.students import Student
from tinygrad221.text.files import PathLike
from tinygrad221.text.tables import Cells
from tinygrad221.textbook.problems import Problem

_NEAR = 1.5  # units of the last digit, by which careful working may miss the key


class SheetMarks(ClassMarks):
    _MORE_COLUMNS = ("sheet", "name", "note")

    def __init__(
        self, path: PathLike, folder: Path, decimals: int | None, stated: Mapping[str, str | None]
    ) -> None:
        table, all_series = read_class(path), series_in(folder)
        self._codes = {digits_of(code): code for codes in all_series.values() for code in codes}
        self._responses, self._code_column = table.rows, code_column(table, self._codes, stated)
        named = Counter(x.rpartition("-")[0] for x in map(self._code, table.rows.values()) if x)
        series = [x for x, _ in named.most_common()] or [*all_series]
        rosters = [file for x in series if (file := folder / f"{x}.roster.csv").exists()]
        if not named and len(rosters) != 1:
            raise InputError(
                f"No column of {path} names a sheet in {folder}, such as {series[0]}-1, "
                f"and {'several rosters' if rosters else 'no roster'} could say whose each is."
            )
        series = series if named else [rosters[0].name.partition(".")[0]]
        self._roster = Roster(rosters)
        codes = (code for x in series for code in all_series.get(x, ()))
        self._judges = _alike({code: _judge(folder / f"{code}.toml", decimals) for code in codes})
        self._codes = {digits_of(code): code for code in self._judges}
        first = next(iter(self._judges.values()))
        if self._code_column is not None:
            stated = {x: name for x, name in stated.items() if name != CODE_COLUMN}
            stated = {**stated, table.file.header[self._code_column]: None}
        self._in_order = in_order(table, first, stated)
        super().__init__(table, first, {**self._in_order, **stated})
        if not any(student.sheet for student in self.students):
            raise InputError(
                f"No row of {path} names a sheet in {folder}, or a student on its roster. "
                f"It needs a column such as Email, Name or {CODE_COLUMN}."
            )
        self._title = re.sub(r"(xercise -?\d+)-\d+", r"\1", self._title)
        self.ok = self.ok and not self.absent

    def _code(self, row: Cells) -> str:
        column = self._code_column
        return "" if column is None else self._codes.get(digits_of(row[column]), "")

    @cached_property
    def _unclaimed(self) -> set[str]:
        """The sheets whose owners have no row under their own name."""
        people = (self._unmarked(line, row).person for line, row in self._responses.items())
        claims = map(self._roster.sheets_of, people)
        return self._roster.people.keys() - {sheets[0] for sheets in claims if len(sheets) == 1}

    def _student(self, line: int, row: Cells) -> Student:
        student, named = self._unmarked(line, row), self._code(row)
        typed = "" if self._code_column is None else row[self._code_column]
        fitting = self._roster.sheets_of(student.person)
        # Where nothing else says who it is, the sheet does.
        assigned = fitting[0] if len(fitting) == 1 else named * (named in self._unclaimed)
        sheet, notes = named or assigned * (assigned in self._judges), []
        if typed not in BLANKS and not named:
            notes.append(f"{typed[:40]!r} is not one of these sheets.")
        if assigned and sheet != assigned:
            notes.append(f"Names {sheet}, but was given {assigned}.")
        if student.person.name and self._roster.people and assigned not in fitting:
            whose = ", and is taken to be the sheet's owner" * bool(assigned)
            notes.append(f"The roster does not single out {student.name!r}{whose}.")
        person = self._roster.people.get(assigned, student.person)
        student = student._replace(person=person, sheet=sheet, assigned=assigned)
        if sheet:
            student = self._marked_on(self._judges[sheet], student, row)
        elif any(row[position] not in BLANKS for position in self._columns):
            student = student._replace(is_lost=True)
            notes.append("Not marked: it is not known which sheet this answers.")
        # A known mistake that gives the very numbers is a better account than another's sheet.
        is_odd = student.is_lost or (
            student.marking is not None and "slip" in student.marking.mistakes
        )
        if is_odd and (other := self._better_fit(student, row)):
            owner = self._roster.people.get(other.sheet)
            whose = f" ({owner.name})" if owner else ""
            notes.append(f"The answers fit {other.sheet}{whose}, where they score {other.score}.")
        return student._replace(note=" ".join(notes))

    @cached_property
    def _keys(self) -> dict[Place, list[tuple[float, str]]]:
        """Every sheet's answer to each question, in order of size."""
        return {
            place: sorted(
                (float(judge.calculation.values(place.step)[place.name]), code)
                for code, judge in self._judges.items()
            )
            for place in self._places
        }

    def _better_fit(self, student: Student, row: Cells) -> Student | None:
        """The row as marked on the sheet whose key it is most like, if that is clearly better."""
        marking = self._marked_on(
            self._judges.get(student.sheet, self._judge), student, row
        ).marking
        marks = [] if marking is None else marking.lines
        answers = {mark.place: mark.answer for mark in marks if mark.answer}
        alike: Counter[str] = Counter()
        for place, answer in answers.items():
            unit = 10.0 ** -max(answer.decimals, self._judge.problem.decimals or 2)
            keys, number = self._keys[place], float(answer.value)
            low, high = (bisect.bisect(keys, (number + x * unit, "")) for x in (-_NEAR, _NEAR))
            alike.update(code for _, code in keys[low:high] if not answer.is_idle)
        for code, count in alike.most_common(1):
            if count > max(alike[student.sheet], 1):  # among many sheets, one fits by chance
                other = self._marked_on(self._judges[code], student._replace(sheet=code), row)
                if other.score > max(student.score, len(answers) / 2):
                    return other
        return None

    @property
    def absent(self) -> list[str]:
        """By name; or without a roster, by the code of the sheet."""
        seen = {x.assigned or x.sheet for x in self.students if x.has_answered}
        everyone = {code: x.name for code, x in self._roster.people.items()}
        everyone = everyone or {code: code for code in self._judges}
        return [name for code, name in everyone.items() if code not in seen]

    def _scores(self) -> list[tuple[Person, int | str]]:
        if not self._roster.people:
            return super()._scores()
        grades = {best.assigned: best.grade for best, *_ in self._attempts()}
        return [(person, grades.get(code, "")) for code, person in self._roster.people.items()]

    def _remarks(self) -> Iterator[str]:
        yield from super()._remarks()
        if self._in_order:
            pairs = ", ".join(f"{heading} is {name}" for heading, name in self._in_order.items())
            yield f"Columns were taken in the order of the sheet: {pairs}."


def _judge(path: Path, decimals: int | None) -> Judge:
    return Judge(Problem.load(path).with_keys(decimals=decimals))


def _alike(judges: dict[str, Judge]) -> dict[str, Judge]:
    """Those that ask what the first does. The others cannot share its columns."""
    first = next(iter(judges.values()))
    return {
        code: judge
        for code, judge in judges.items()
        if judge.asked == first.asked and judge.calculation.positions == first.calculation.positions
    }
