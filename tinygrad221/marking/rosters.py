"""Who is in a class, and who a row of answers is from."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from tinygrad221.errors import InputError
from tinygrad221.text import tables
from tinygrad221.text.files import PathLike

MAX_CHARACTERS, MAX_STUDENTS, MAX_COLUMNS = 20_000_000, 50_000, 5_000
CODE_COLUMN = "exercise"
_KINDS = {  # of a column, by its heading. The first that fits
    "email": re.compile(r"^[^@]*mail[^@]*$"),
    "id": re.compile(r"^\D*(\b(id|number|no|nr|login)\b|user ?name|(student|user|net)id)\D*$"),
    "name": re.compile(r"^\D*(name|\bstudent)\D*$"),
    "section": re.compile(r"^section$"),  # which one gradebook needs back
}
_SHORTEST_ID = 4  # a form numbers its responses 1, 2, 3 under "ID"


class ClassTable(NamedTuple):
    file: tables.CsvFile
    rows: dict[int, tables.Cells]  # by their lines, without the totals and averages

    def column(self, position: int) -> list[str]:
        return [row[position] for row in self.rows.values()]

    def headed_rows(self) -> list[list[tuple[str, str]]]:
        return [[*zip(self.file.header, row, strict=True)] for row in self.rows.values()]


def read_class(path: PathLike) -> ClassTable:
    table = tables.read_table(path, MAX_CHARACTERS)
    if len(table.rows) > MAX_STUDENTS or len(table.header) > MAX_COLUMNS:
        raise InputError(f"A class is limited to {MAX_STUDENTS:,} rows of {MAX_COLUMNS:,} cells.")
    rows = zip(table.lines, table.rows, strict=True)
    return ClassTable(table, {line: row for line, row in rows if not tables.is_summary(row)})


def _kind(heading: str) -> str:
    plain = heading.casefold().replace("_", " ")
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(plain)), "")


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
        return cls(tuple((heading, cell) for heading, cell in cells if _kind(heading)))

    def _all(self, kind: str) -> list[str]:
        return [cell for heading, cell in self.cells if cell and _kind(heading) == kind]

    @property
    def name(self) -> str:
        names = self._all("name") or self._all("email")[:1] or self._all("id")[:1]
        # A column of full names may stand beside those of their parts.
        fullest = [name for name in names if _words(name) == _words(" ".join(names))]
        return " ".join(" ".join(fullest[:1] or names).split())

    def clues(self) -> Iterator[str]:
        """The surest first."""
        ids, names = self._all("email") + self._all("id"), self._all("name")
        yield from (x.casefold().lstrip("0") for x in ids if len(x) >= _SHORTEST_ID or not names)
        yield from [f"name {_words(' '.join(names))}"] * bool(names)


def read_roster(path: PathLike) -> list[Person]:
    table = read_class(path)
    people = [*map(Person.of, table.headed_rows())]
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

    def __init__(self, path: PathLike | None) -> None:
        self.people: dict[str, Person] = {}  # by the code of the sheet
        self._sheets: dict[str, list[str]] = {}  # by each clue
        for cells in read_class(path).headed_rows() if path else ():
            if not (code := dict(cells).get(CODE_COLUMN)):
                raise InputError(f"Each row of {path} needs its sheet, under {CODE_COLUMN!r}.")
            self.people[code] = person = Person.of(cells)
            for clue in dict.fromkeys(person.clues()):
                self._sheets.setdefault(clue, []).append(code)

    def sheets_of(self, person: Person) -> list[str]:
        """One; or several, for namesakes; or none."""
        found = [self._sheets[clue] for clue in person.clues() if clue in self._sheets]
        return min(found, key=len, default=[])
