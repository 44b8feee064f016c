"""Who is in a class, and who a row of answers is from."""

import functools
import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, Self

from tinygrad221.errors import InputError
from tinygrad221.text import tables
from tinygrad221.text.files import PathLike

MAX_BYTES, MAX_STUDENTS, MAX_COLUMNS = 20_000_000, 50_000, 5_000
CODE_COLUMN = "exercise"
_KINDS = {  # of a column, by its heading. The first that fits
    "email": re.compile(r"e?mail"),
    "id": re.compile(r"(student|user|net|orgdefined)?id|number|no|nr|login|user|username"),
    "name": re.compile(r"(first|last|full|sur|fore|vor|nach|student)?names?[12]?|students?"),
}
_QUALIFIER = re.compile(  # any other word makes it another thing: "Parent name", "Student notes"
    r"first|last|full|given|family|legal|display|e|address|adresse|sis|net|integration|school"
    r"|university|college|campus|roll|registration|matriculation|candidate|exam"
    r"|what|is|s|please|enter|type|write|your|and|or|of|the"
)
_ASIDE = re.compile(r"^\d+[.:)] |\(\D+ \D+\)")  # a question's number, or advice in brackets
_ESCAPE = re.compile(r"^'(?=[-+=@\d])")  # as in '-0.5, which keeps a spreadsheet's cell as text
_SHORTEST_ID = 4  # a form numbers its responses 1, 2, 3 under "ID"


class ClassTable(NamedTuple):
    file: tables.CsvFile
    rows: dict[int, tables.Cells]  # by their lines, without the totals and averages

    def column(self, position: int) -> list[str]:
        return [row[position] for row in self.rows.values()]

    def headed_rows(self) -> list[list[tuple[str, str]]]:
        return [[*zip(self.file.header, row, strict=True)] for row in self.rows.values()]


def read_class(path: PathLike) -> ClassTable:
    table = tables.read_table(path, MAX_BYTES)
    if len(table.rows) > MAX_STUDENTS or len(table.header) > MAX_COLUMNS:
        raise InputError(f"A class is limited to {MAX_STUDENTS:,} rows of {MAX_COLUMNS:,} cells.")
    bare = (tuple([_ESCAPE.sub("", cell) for cell in row]) for row in table.rows)
    rows = zip(table.lines, bare, strict=True)
    return ClassTable(table, {line: row for line, row in rows if not tables.is_summary(row)})


@functools.lru_cache(MAX_COLUMNS)
def kind_of(heading: str) -> str:
    """What a column says of who the student is, if anything."""
    words = re.findall(r"[^\W_]+", _ASIDE.sub("", heading[:200].casefold()))
    if words == ["section"]:  # which one gradebook needs back
        return "section"
    if not all(any(x.fullmatch(word) for x in (*_KINDS.values(), _QUALIFIER)) for word in words):
        return ""
    return next((kind for kind, x in _KINDS.items() if any(map(x.fullmatch, words))), "")


def _words(text: str) -> str:
    """The same in any order, letter case and accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(c for c in letters if not unicodedata.combining(c))
    return " ".join(sorted(set(re.findall(r"\w+", bare))))


class Person(NamedTuple):
    """The cells of a row that say who it is, with their headings. No grade is among them."""

    cells: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, cells: Iterable[tuple[str, str]]) -> Self:
        return cls(tuple((heading, cell) for heading, cell in cells if kind_of(heading)))

    def _all(self, kind: str) -> list[str]:
        return [cell for heading, cell in self.cells if cell and kind_of(heading) == kind]

    @property
    def name(self) -> str:
        names = self._all("name") or self._all("email")[:1] or self._all("id")[:1]
        # A column of full names may stand beside those of their parts.
        fullest = [name for name in names if _words(name) == _words(" ".join(names))]
        return " ".join(" ".join(fullest[:1] or names).split())

    @property
    def emails(self) -> tuple[str, ...]:
        return tuple(x.casefold() for x in self._all("email") if "@" in x)  # not "anonymous"

    def clues(self) -> set[str]:
        """The same however a spreadsheet or the student has written them."""
        emails, names = [*self.emails], self._all("name")
        ids = [x for x in self._all("id") if len(x) >= _SHORTEST_ID or not (emails or names)]
        clues = {x.casefold().lstrip("0").removesuffix(".0") for x in emails + ids}
        return clues | {f"name {_words(' '.join(names))}"} if names else clues


def read_roster(path: PathLike) -> list[Person]:
    table = read_class(path)
    people = [*map(Person.of, table.headed_rows())]
    if len(table.file.header) == 1:  # then a title is no narrower than the heading
        cells = itertools.chain(table.file.header, table.column(0))
        if heading := next((x for x in cells if kind_of(x)), ""):
            people = [Person.of([(heading, cell)]) for cell in cells]
    if not people:
        raise InputError(f"There are no students in {path}.")
    if not any(person.name for person in people):
        raise InputError(
            f"{path} needs a first row of headings, with one such as Name, Email or ID. "
            f"It has {', '.join(map(repr, table.file.header[:8]))}."
        )
    return [person for person in people if person.name not in ("", "Points Possible")]


class Roster:
    """Who was given which sheet, as `exercise` wrote it down."""

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self.people: dict[str, Person] = {}  # by the code of the sheet
        self._sheets: dict[str, list[str]] = {}  # by each clue
        for path in paths:
            self._add(path)

    def _add(self, path: PathLike) -> None:
        """Another section brings new students, and another week does not."""
        known = {frozenset(person.clues()) for person in self.people.values()}
        for cells in read_class(path).headed_rows():
            if not (code := dict(cells).get(CODE_COLUMN)):
                raise InputError(f"Each row of {path} needs its sheet, under {CODE_COLUMN!r}.")
            if (person := Person.of(cells)).clues() not in known:
                self.people[code] = person
                for clue in person.clues():
                    self._sheets.setdefault(clue, []).append(code)

    def sheets_of(self, person: Person) -> list[str]:
        """Those that the most clues point to: several for namesakes, or if the clues disagree."""
        return statistics.multimode(
            x for clue in person.clues() for x in self._sheets.get(clue, ())
        )
