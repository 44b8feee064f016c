"""A book's own names for the quantities of a problem."""

from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Any

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import reading

_LONGEST = 40


def renamed(name: str, names: Mapping[str, str]) -> Name:
    """What is derived from a quantity follows its name: `dL/dw_x1h1` may be `dE/dw1`."""
    if not names:
        return Name.read(name)
    if name in names:
        return Name.read(names[name])
    ours = Name.read(name)
    if (base := ours.base) in names:
        ours = ours.but(element=(), layer=0)
    elif (base := base.but(element=())) in names:  # a whole array
        ours = ours.but(layer=0)
    theirs = Name.read(names[base]).parts if base in names else {}
    of = names.get(ours.of, ours.of)
    return ours.but(**{"of": of} | {part: x for part, x in theirs.items() if x})


def read_names(
    written: Any,
    quantities: Collection[str],
    arrays: Mapping[Name, Array[Name]],
    settings: dict[str, str],
) -> dict[str, str]:
    """Ours -> theirs. `settings` has the symbol of each key such as `learning_rate`."""
    exact = [*settings.values(), *arrays, *quantities]
    known = settings | {name.lower(): name for name in exact} | {name: name for name in exact}
    names: dict[str, str] = {}
    mistakes, numbers = [], count(1)
    for typed, value in reading.table(written).items():
        theirs, parts = reading.text(value), Name.read(str(typed))
        base = parts.but(of="", prefix="", is_new=False)
        ours = known.get(typed) or known.get(typed.lower())
        if not ours and (stem := known.get(parts.stem) or known.get(parts.stem.lower())):
            ours = parts.but(stem=stem)
        if not (ours := ours or (parts if base in known else None)):
            mistakes.append(f"{typed} is no quantity here.{did_you_mean(typed, exact)}")
        elif not 0 < len(theirs) <= _LONGEST:
            mistakes.append(f"{typed} needs a name of 1 to {_LONGEST} characters.")
        elif ours in arrays and any(x in theirs for x in ("{to}", "{from}", "{n}")):
            names = dict(_by_pattern(theirs, arrays[Name.read(ours)], numbers)) | names
        else:
            names[ours] = theirs
    for kind in (dict.fromkeys([*quantities, *(x for x in names if x not in arrays)]), arrays):
        owners: dict[str, str] = {}
        for name in kind:
            if (owner := owners.setdefault(theirs := renamed(name, names), name)) != name:
                mistakes.append(f"{owner} and {name} would both be called {theirs}.")
    if mistakes:
        raise InputError(*mistakes)
    return names


def _by_pattern(
    pattern: str, array: Array[Name], numbers: Iterator[int]
) -> Iterator[tuple[str, str]]:
    """`{to}` is the neuron or row, `{from}` its input or column, and `{n}` counts on."""
    for (row, *column), name in array.numbered():
        theirs = pattern.replace("{to}", str(row)).replace("{from}", str([row, *column][-1]))
        yield name, theirs.replace("{n}", str(next(numbers))) if "{n}" in theirs else theirs
