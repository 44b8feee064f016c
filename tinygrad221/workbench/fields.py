"""The parts of the form: boxes, grids of boxes and menus.

A control's name is the path of its value in the problem file. A field says `where` it is, in the
words with which `Problem` begins a message about it, and has a place for that message.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from html import escape
from typing import Any, TypeAlias

from tinygrad221.display.pages import markup
from tinygrad221.textbook.problems.reading import is_list
from tinygrad221.workbench.editing import as_rows
from tinygrad221.workbench.elements import box, element

Path: TypeAlias = tuple[str | int, ...]
MOST_BOXES = 150  # of one array. A larger one is typed in the file


def group(title: str, *fields: str, **attributes: str) -> str:
    return element("fieldset", element("legend", title) * bool(title), *fields, **attributes)


def field(path: Path, *controls: str) -> str:
    error = element("p", class_="error")
    return element("div", *controls, error, class_="field", data_where=_where(path))


def labelled(path: Path, control: str) -> str:
    return field(path, element("label", element("span", caption(path[-1])), control))


def text_box(path: Path, value: Any, **attributes: object) -> str:
    return box(name=json.dumps(path), value=text(value), **attributes)


def menu(path: Path, chosen: str, choices: Collection[str]) -> str:
    """A mapping gives each choice its words. What the file has is a choice, even if it is wrong."""
    words = choices if isinstance(choices, Mapping) else {}
    options = (
        element("option", escape(words.get(x, x)), value=x, selected=x == chosen)
        for x in dict.fromkeys([*choices, chosen])
    )
    return element("select", *options, name=json.dumps(path), aria_label=caption(_where(path)))


def numbers(path: Path, value: Any, names: Any = None) -> str:
    """A box for a number, or for each of a list or a matrix. `names` has theirs, in that order."""
    rows = as_rows(value)
    depth = 2 if is_list(value) and any(map(is_list, value)) else int(is_list(value))
    if sum(map(len, rows)) > MOST_BOXES or (depth == 2 and not all(map(is_list, value))):
        return field(path, element("p", f"Edit {caption(path[-1])} in the file.", class_="note"))
    unused = (name for row in as_rows(names) for name in row)

    def cell(number: Any, place: Sequence[int]) -> str:
        steps = zip(["row", "item"][2 - depth :], place, strict=True)
        where = _where(path) + "".join(f": {what} {k + 1}" for what, k in steps)
        name = next(unused, None)
        typed = text_box((*path, *place), number, data_where=where, aria_label=name or where)
        words = caption(path[-1]) * (not any(place))
        return element("label", element("span", _symbol(name) if name else words), typed)

    grid = (
        element("div", *(cell(x, (r, c)[2 - depth :]) for c, x in enumerate(row)), class_="row")
        for r, row in enumerate(rows)
    )
    return field(path, *grid)


def caption(key: str | int) -> str:
    return escape(str(key).replace("_", " "))


def text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _where(path: Path) -> str:
    match path:
        case "layers", int(k), key:
            return f"layer {k + 1}, {key}"
    return ", ".join(map(str, path))


def _symbol(name: str) -> str:
    return markup.math(markup.symbol(name if len(name) <= 60 else name[:60], stacked=False))
