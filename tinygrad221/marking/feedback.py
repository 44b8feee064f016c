"""A report for each student. It holds nothing about any other."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tinygrad221.display import paper
from tinygrad221.documents.blocks import Bullets, Page, Paragraph, Printed, Table
from tinygrad221.errors import InputError
from tinygrad221.marking.students import Student
from tinygrad221.text import files

_SHORT = 16  # rows of a table, which read best in one column


def write_reports(folder: Path, students: Sequence[Student]) -> list[Path]:
    if "hand-out" in folder.resolve().parts:
        raise InputError(f"{folder} is for all students to see. Put the reports elsewhere.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use the folder {folder}: {error.strerror}.") from None
    paths: dict[str, Path] = {}
    sections = [paper.section(_report(student)) for student in students]
    for student, section in zip(students, sections, strict=True):
        stem = "-".join(["report", *re.findall(r"\w+", student.name[:50])])
        while stem.casefold() in paths:  # some file systems ignore letter case
            stem += f"-line-{student.line}"
        paths[stem.casefold()] = path = folder / f"{stem}.html"
        files.write(path, paper.paper(student.name, [section]))
    files.write(folder / "all-reports.html", paper.paper("Reports", sections))
    return [*paths.values()]


def _report(student: Student) -> Iterator[Printed]:
    """The explanation comes first, and the table of every answer last."""
    yield Page(student.name, student.sheet)
    blocks = [] if student.marking is None else [*student.marking.blocks()]
    yield from (block for block in blocks if not isinstance(block, Table))
    if student.unreadable:
        yield Paragraph("These could not be read, and count as missing:")
        yield Bullets([*student.unreadable.values()])
    yield from (
        replace(x, saves_paper=len(x.rows) > _SHORT) for x in blocks if isinstance(x, Table)
    )
