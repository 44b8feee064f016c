"""What a worksheet prints to be quoted back: its code, and the numbers of its boxes."""

import re
from collections.abc import Container, Mapping
from pathlib import Path

from tinygrad221.errors import InputError
from tinygrad221.marking.columns import plain
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.rosters import CODE_COLUMN, ClassTable

_FILE = re.compile(r"(exercise--?\d+)-(\d+)\.toml")
_CODE = re.compile(
    r"\W*(?:exercise|sheet)?\W*?(\d{1,20})\W{1,3}(\d{1,4})(?:\.toml)?\W*", re.IGNORECASE
)
_NUMBERED = re.compile(r"(response|answer|question|q)\W*(\d{1,4})\W*", re.IGNORECASE)


def series_in(folder: Path) -> dict[str, list[str]]:
    """The codes of the sheets of each seed, in order."""
    found = [match for file in folder.iterdir() if (match := _FILE.fullmatch(file.name))]
    if not found:
        raise InputError(f"There are no exercises in {folder}.")
    series: dict[str, list[str]] = {}
    for match in sorted(found, key=lambda x: (x[1], int(x[2]))):
        series.setdefault(match[1], []).append(f"{match[1]}-{match[2]}")
    return series


def code_column(
    table: ClassTable, codes: Container[tuple[int, ...]], stated: Mapping[str, str | None]
) -> int | None:
    """The column that is said to name the sheets, or else the one that names the most."""
    header = [*map(plain, table.file.header)]
    for heading in (x for x, name in stated.items() if name == CODE_COLUMN):
        if plain(heading) not in header:
            raise InputError(f"There is no column {heading!r}.")
        return header.index(plain(heading))

    def count(k: int) -> int:
        """A bare 7-12 counts only under a heading that says so: 7.12 may be an answer."""
        is_headed = re.search("exercise|sheet|code", header[k])
        cells = (x for x in table.column(k) if is_headed or "exercise" in x.casefold())
        return sum(digits_of(cell) in codes for cell in cells)

    counts = {k: count(k) for k, x in enumerate(header) if x not in map(plain, stated)}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def digits_of(code: str) -> tuple[int, ...]:
    """`exercise-7-12`, `Exercise 7–12` and `7-12` are one sheet."""
    return tuple(map(int, match.groups())) if (match := _CODE.fullmatch(code[:60])) else ()


def in_order(table: ClassTable, judge: Judge, stated: Mapping[str, str | None]) -> dict[str, str]:
    """Headings such as `Response 1` stand for the sheet's boxes, if there is one for each."""
    runs: dict[str, list[tuple[int, str]]] = {}
    for heading in table.file.header:
        match = _NUMBERED.fullmatch(heading)
        if match and plain(heading) not in map(plain, stated) and not judge.names.find(heading):
            runs.setdefault(match[1].casefold(), []).append((int(match[2]), heading))
    run = runs.get("response") or runs.get("answer") or runs.get("q") or runs.get("question") or []
    if len(run) != len(judge.problem.ask):
        return {}
    return {heading: x for (_, heading), x in zip(sorted(run), judge.problem.ask, strict=True)}
