"""A folder of exercises. It is the teacher's, and only its `hand-out` is for students."""

import codecs
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tinygrad221.display.handouts.worked import Handout
from tinygrad221.documents import SUFFIXES, latex
from tinygrad221.documents.blocks import Paragraph, Printed
from tinygrad221.errors import InputError
from tinygrad221.marking.rosters import CODE_COLUMN, Person
from tinygrad221.marking.worksheets import SECRET, Exercise
from tinygrad221.text import files, tables
from tinygrad221.text.files import PathLike


class _Solution(Handout):
    def blocks(self) -> Iterator[Printed]:
        yield Paragraph(SECRET)
        yield from super().blocks()


def write_exercises(
    folder: PathLike, exercises: Sequence[Exercise], people: Sequence[Person], format: str = "text"
) -> Path:
    """Returns the file that prints them all. Nothing that is already there is ever changed."""
    from tinygrad221.display import paper  # slow to import, and marking does not need it

    for exercise, person in zip(exercises, people, strict=False):
        exercise.student = person.name
    with ThreadPoolExecutor() as pool:  # each is laid out by a program of its own
        list(pool.map(lambda exercise: exercise.figure.svg(), exercises))
    suffix = {name: suffix for suffix, name in SUFFIXES.items()}[format]
    series = exercises[0].code.rpartition("-")[0]
    everyone = f"hand-out/{series}-1-to-{len(exercises)}"
    contents, sections = {}, []
    if people:  # first, so that a roster in another order is reported as that
        contents[f"{series}.roster.csv"] = _table(exercises[: len(people)], people, [])
    for exercise in exercises:
        sections.append(paper.section(exercise.blocks()))
        contents |= {
            f"{exercise.code}.toml": exercise.toml,
            f"{exercise.code}.question{suffix}": exercise.render(format),
            f"{exercise.code}.answers.txt": exercise.answers(filled=False),
            f"{exercise.code}.key.txt": exercise.answers(filled=True),
            f"{exercise.code}.solution{suffix}": _Solution(
                exercise.working, exercise.digits
            ).render(format),
            f"hand-out/each/{exercise.code}.html": paper.paper(exercise.code, sections[-1:]),
        }
    contents[f"{everyone}.html"] = paper.paper(series, sections)
    contents[f"{everyone}.tex"] = latex.render(x for sheet in exercises for x in sheet.blocks())
    contents[f"{series}.answers.csv"] = _table(exercises, people, exercises[0].problem.ask)
    _add(Path(folder), contents)
    return Path(folder, f"{everyone}.html")


def _table(exercises: Sequence[Exercise], people: Sequence[Person], blanks: Sequence[str]) -> str:
    headings = [heading for heading, _ in people[0].cells] if people else ["Name"]
    cells = [[cell for _, cell in person.cells] for person in people]
    cells += [[""] * len(headings)] * (len(exercises) - len(people))
    rows = ([*who, x.code, *[""] * len(blanks)] for who, x in zip(cells, exercises, strict=True))
    return tables.to_csv([[*headings, CODE_COLUMN, *blanks], *rows])


def _add(folder: Path, contents: dict[str, str]) -> None:
    """Blanks may have been filled in, and a roster may grow at its end, even over spare sheets."""
    try:
        old = {name: (folder / name).read_bytes() for name in contents if (folder / name).exists()}
        has_roster = any(name.endswith(".roster.csv") for name in old)
        for name, content in old.items():
            new, content = contents[name].encode(), content.removeprefix(codecs.BOM_UTF8)
            is_longer = name.endswith(".roster.csv") and new.startswith(content)
            is_spare = has_roster and (".question." in name or name.startswith("hand-out/"))
            if new != content and not (is_longer or is_spare or ".answers." in name):
                late = " To add students, put them at the end of the roster." * ("csv" in name)
                raise InputError(
                    f"{folder / name} exists and differs. Choose another folder or seed.{late}"
                )
            if new == content or not is_longer:
                del contents[name]
        (folder / "hand-out" / "each").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use the folder {folder}: {error.strerror}.") from None
    for name, text in contents.items():
        files.write(folder / name, text)
