"""Which quantity each column of a class holds. No column that may hold answers is passed over."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.marking.answers import Answer
from tinygrad221.marking.arrays import OPENS_ARRAY, read_array
from tinygrad221.marking.judge import Judge
from tinygrad221.marking.names import NEAR, split_step
from tinygrad221.marking.places import Place
from tinygrad221.marking.rosters import kind_of
from tinygrad221.text.tables import Cells

BLANKS = ("", "-", "–", "—", "?")
_START = r"([^=]{0,40}=)?\W{0,3}(?!\d+\.\d+\.\d|.*@)"  # and neither a date nor an address
_NUMBER = re.compile(rf"{_START}\d")
_DECIMAL = re.compile(rf"{_START}\d*([.,]\d|\d[eE][-−]\d|\d\s*/\s*\d+$)")
_OF_THE_FORM = re.compile(r"\[(Score|Feedback)\]$|^(Points|Feedback) - ", re.IGNORECASE)


class _DoubtError(InputError):
    """A column may hold answers, but it is not clear to what."""


class Column(NamedTuple):
    places: list[Place]
    array: str = ""  # its name, if each cell holds a whole one

    def read(self, judge: Judge, cell: str) -> dict[Place, Answer]:
        if self.array:
            return dict(read_array(judge, self.places[0].step, self.array, cell))
        return {place: judge.answer(place, cell) for place in self.places}


def quantity_columns(
    header: Cells, rows: Sequence[Cells], judge: Judge, stated: Mapping[str, str | None]
) -> dict[int, Column]:
    """By position. `stated` has the quantity for a heading, or None to pass its column over."""
    known = {plain(heading) for heading in header}
    mistakes = [
        f"There is no column {heading!r}.{did_you_mean(heading, header)}"
        for heading in stated
        if plain(heading) not in known
    ]
    told = {plain(heading): name for heading, name in stated.items()}
    positions: dict[Place, int] = {}
    columns: dict[int, Column] = {}
    doubts: list[str] = []
    for position, heading in enumerate(header):
        try:
            cells, typed = [row[position] for row in rows], split_step(heading)[1]
            if plain(heading) in told:
                column = None if (name := told[plain(heading)]) is None else _named(name, judge)
            elif any(map(OPENS_ARRAY.match, cells)) and judge.names.is_array(typed):
                column = _named(heading, judge)
            else:
                column = (
                    None if _OF_THE_FORM.search(heading) else _understood(heading, cells, judge)
                )
            for place in column.places if column else ():
                if (first := positions.setdefault(place, position)) != position:
                    raise InputError(
                        f"There are two columns for {judge.problem.shown(place.name)}: "
                        f"{header[first]!r} and {heading!r}. {_remedies(heading)}"
                    )
            columns |= {position: column} if column else {}
        except _DoubtError as error:
            doubts += error.args
        except InputError as error:
            mistakes += error.args
    if not (judge.asked and judge.asked <= positions.keys()):  # or no score could depend on them
        mistakes += doubts
    if mistakes:
        raise InputError(*mistakes)
    return columns


def _named(written: str, judge: Judge) -> Column:
    typed = split_step(written)[1]
    return Column(judge.questions(written), "" if judge.names.find(typed) else typed)


def _understood(heading: str, cells: list[str], judge: Judge) -> Column | None:
    step, typed = split_step(heading)
    names = judge.names.within(typed[:500])
    filled = [cell for cell in cells if cell not in BLANKS]
    has_numbers = any(map(_NUMBER.match, filled))
    if len(names) == 1 and (has_numbers or not filled or judge.names.find(typed)):
        judge.calculation.require_step(step)
        (name,) = names
        is_fixed = judge.names.find(typed) and name not in judge.calculation.plan.updated
        if name in judge.calculation.lines or is_fixed:
            return Column([Place(step, name)])
        # Under "Updated w1", a weight copied from the question would be right.
        given = judge.problem.shown(name)
        raise _DoubtError(
            f"The column {heading!r} names {given}, which is given. {_remedies(heading)}"
        )
    if len(names) > 1 and has_numbers:
        listed = " and ".join(sorted(map(judge.problem.shown, names)))
        raise _DoubtError(f"The column {heading!r} names {listed}. {_remedies(heading)}")
    hint = "" if names else judge.names.suggest(typed, NEAR)
    if hint or (any(map(_DECIMAL.match, filled)) and not kind_of(heading)):
        raise _DoubtError(
            f"The column {heading!r} may hold answers, but is not a quantity of this problem."
            f"{hint} {_remedies(heading)}"
        )
    return None


def _remedies(heading: str) -> str:
    heading = "".join(filter(str.isprintable, " ".join(heading.split())))
    return f'Say what it holds with --column "{heading}=NAME", or add --ignore "{heading}".'


def plain(heading: str) -> str:
    return " ".join(heading.casefold().split())
