"""One row of a class, once it is marked."""

from collections.abc import Hashable
from typing import NamedTuple

from tinygrad221.marking.places import Place
from tinygrad221.marking.reports import Marking
from tinygrad221.marking.rosters import Person

_RESULTS = ("wrong", "unreadable", "imprecise", "missing")  # the first that applies


class Student(NamedTuple):
    line: int  # of the file
    identity: dict[int, str]  # the cells of the columns that are not quantities
    marking: Marking | None  # None if there was nothing to mark
    unreadable: dict[Place, str]
    out_of: int
    person: Person
    # Where each student has a sheet:
    sheet: str = ""  # that the row was marked on
    assigned: str = ""  # the sheet that the roster gives this student
    is_lost: bool = False  # it has answers, but no sheet to mark them on
    note: str = ""  # for the teacher alone

    @property
    def name(self) -> str:
        return self.person.name or f"line {self.line}"

    @property
    def key(self) -> Hashable:
        """The same for each row that one student hands in."""
        who = self.person.emails or self.person  # a form gives each attempt a new "ID"
        return self.assigned or ((who, self.sheet) if self.person.name else self.line)

    @property
    def verdicts(self) -> dict[Place, str]:
        marks = [] if self.marking is None else self.marking.lines
        verdicts = {mark.place: str(mark.verdict) for mark in marks}
        return verdicts | dict.fromkeys(self.unreadable, "unreadable")

    @property
    def has_answered(self) -> bool:
        return self.is_lost or self.marking is not None or bool(self.unreadable)

    @property
    def result(self) -> str:
        if not (verdicts := set(self.verdicts.values())):
            return "no sheet" if self.is_lost else "no answers"
        return next((x for x in _RESULTS if x in verdicts), "ok")

    @property
    def score(self) -> int:
        return 0 if self.marking is None else self.marking.score

    @property
    def grade(self) -> int | str:
        """Work that was not marked has no grade, which is not a 0."""
        return self.score if self.verdicts else ""
