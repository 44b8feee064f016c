"""A problem file as a form: a box for each number, a menu for each choice.

It is built from the file's keys, not from a `Problem`, so that it stands while they are wrong. Each
field says `where` it is, in the words with which `Problem` begins a message about it.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from html import escape
from typing import Any, TypeAlias

from tinygrad221 import conventions
from tinygrad221.conventions import ACTIVATIONS, LEAK, LOSSES, Outline
from tinygrad221.display.pages import markup
from tinygrad221.errors import InputError
from tinygrad221.textbook.formulas.parser import NAME, tidy
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.reading import is_list, plain_key
from tinygrad221.workbench.editing import (
    NAME_LISTS,
    NO_BIAS,
    NO_LOSS,
    OFFSETS,
    OWN,
    SHARED,
    THRESHOLDS,
    as_rows,
    by_neuron,
)
from tinygrad221.workbench.elements import box, element

Path: TypeAlias = tuple[str | int, ...]
Table: TypeAlias = Mapping[str, Any]
MOST_BOXES, MOST_LAYERS, MOST_SAMPLES = 150, 12, 8  # more are typed in the file
_MENUS = {"activation": ACTIVATIONS, "loss": (*LOSSES, NO_LOSS)}  # which need no caption
_CHOICES = {  # the first stands for a key that is left out
    "batch": ("online", "mean", "sum"),
    "weight_rows": ("neurons", "inputs"),
    "train_biases": ("true", "false"),
    "delta_sign": ("y_hat - y", "y - y_hat"),
}
_HINTS: dict[object, str] = {  # what an empty box means
    "steps": "1", "momentum": "0", "slope": str(LEAK), "learning_rate": "no update",
    "parameters": "all", "decimals": "any", "ask": "any, or: y_hat, L",
}  # fmt: skip
_SETTINGS = ["steps", "momentum", "decimals", "ask"]
_NETWORK_SETTINGS = ["batch", "delta_sign", "weight_rows", "train_biases"]


def form(written: Table) -> str:
    keys = _plain(written)
    if "formula" in keys or "at" in keys:
        groups, settings = _of_formula(keys), ["parameters", *_SETTINGS]
    else:
        groups, settings = _of_network(keys), _SETTINGS + _NETWORK_SETTINGS
    given = (key for key in settings if key in keys and key not in NAME_LISTS)
    in_force = [f"{_caption(key)} {_text(keys[key]):.20}" for key in given]
    summary = element("summary", escape(" · ".join(["More settings", *in_force])))
    more = _group("", *(_field((key,), keys.get(key)) for key in ["title", *settings]))
    return "".join(groups) + element("details", summary, more)


def _plain(table: Any) -> Table:
    return {plain_key(key): x for key, x in table.items()} if isinstance(table, Mapping) else {}


def _of_formula(keys: Table) -> Iterator[str]:
    lines = keys.get("formula", "")
    text = "\n".join(map(str, lines)) if is_list(lines) else str(lines)
    area = element(
        "textarea", escape(f"\n{text}"),  # HTML drops the first line break
        name='["formula"]', rows=min(text.count("\n") + 2, 9), aria_label="formula",
        autocapitalize="off", spellcheck="false",
    )  # fmt: skip
    yield _group("Formula", _with_error(("formula",), area))
    at = keys["at"] if isinstance(keys.get("at"), Mapping) else {}
    # In the formula's order, so that a box stays put when it gets its first digit.
    wanted = {**dict.fromkeys(_without_value(keys)), **at}
    order = [*re.findall(NAME, tidy(text)), *wanted]
    names = sorted([*wanted][:MOST_BOXES], key=order.index)
    yield _group("At", *(_field(("at", name), wanted[name]) for name in names))
    yield _group("Learning", _field(("learning_rate",), keys.get("learning_rate")))


def _without_value(keys: Table) -> list[str]:
    try:
        Problem(**keys)
    except InputError as error:
        return re.findall(rf"({NAME}) has no value", str(error))
    return []


def _of_network(keys: Table) -> Iterator[str]:
    layers = [_plain(layer) for layer in keys["layers"]] if is_list(keys.get("layers")) else []
    book = keys["names"] if isinstance(keys.get("names"), Mapping) else {}
    inputs, weight_rows = as_rows(keys.get("inputs")), keys.get("weight_rows")
    outlines = [_outline(layer, weight_rows) for layer in layers[:MOST_LAYERS]]
    input_names = conventions.input_names(min(len(inputs[0]), MOST_BOXES))
    target_names = conventions.numbered("y", outlines[-1].width if outlines else 1)
    cells = conventions.cells_of(len(input_names), outlines)

    def numbers(path: Path, table: Table, names: Sequence[Sequence[str | None]]) -> str:
        shown = [[str(book.get(name, name)) for name in row] for row in names[:MOST_BOXES]]
        return _field(path, table.get(str(path[-1])), shown)

    samples = {"1": "1 sample"} | {str(k): f"{k} samples" for k in range(2, MOST_SAMPLES + 1)}
    yield _group(
        "Given",
        element("div", _menu(("samples",), str(len(inputs)), samples), class_="menus"),
        numbers(("inputs",), keys, [input_names] * len(inputs)),
        numbers(("targets",), keys, [target_names] * len(inputs)) * ("targets" in keys),
    )
    for k, (layer, outline, neurons) in enumerate(zip(layers, outlines, cells, strict=False)):
        here = "layers", k
        kind = {"own": OWN, "shared": SHARED, None: NO_BIAS}[outline.offsets]
        menus = [
            _field((*here, "activation"), layer.get("activation")),
            _menu((*here, "offsets"), THRESHOLDS if outline.subtracted else kind, OFFSETS),
        ]
        weights = by_neuron([cell.weights for cell in neurons], weight_rows)
        fields = [numbers((*here, "weights"), layer, weights)]
        if outline.offsets:
            key = "thresholds" if outline.subtracted else "biases"
            fields.append(numbers((*here, key), layer, [[cell.offset for cell in neurons]]))
        if "slope" in layer or layer.get("activation") == "leaky-relu":
            fields.append(_field((*here, "slope"), layer.get("slope")))
        yield _group(
            f"Layer {k + 1}",
            element("div", *menus, class_="menus"),
            *fields,
            class_="by-input" if plain_key(weight_rows) == "inputs" else "by-neuron",
        )
    loss = keys.get("loss", LOSSES[0] if "targets" in keys else NO_LOSS)
    rate = _field(("learning_rate",), keys.get("learning_rate"))
    yield _group("Loss", element("div", _field(("loss",), loss), class_="menus"), rate)


def _outline(layer: Table, weight_rows: Any) -> Outline:
    width = len(by_neuron(layer.get("weights"), weight_rows))
    offsets = layer.get("thresholds", layer.get("biases"))
    kind: Any = None if offsets is None else "own" if is_list(offsets) else "shared"
    return Outline(min(max(width, 1), MOST_BOXES), "", kind, "thresholds" in layer)


def _group(title: str, *fields: str, **attributes: str) -> str:
    return element("fieldset", element("legend", title) * bool(title), *fields, **attributes)


def _field(path: Path, value: Any, names: Sequence[Sequence[str]] = ()) -> str:
    """`names` are those of its numbers, row by row."""
    key = None if path[0] == "at" else path[-1]
    if key in NAME_LISTS and is_list(value):
        value = ", ".join(map(str, value))
    if is_list(value):
        return _with_error(path, _grid(path, value, names))
    if key in _MENUS:
        return _with_error(path, _menu(path, _text(value), _MENUS[key]))
    if key in _CHOICES:
        return _labelled(path, _menu(path, _text(value) or _CHOICES[key][0], _CHOICES[key]))
    name = names[0][0] if names and names[0] else None if key else str(path[-1])
    hint = _HINTS.get(key, False)
    typed = box(
        name=json.dumps(path), value=_text(value), aria_label=name or False, placeholder=hint
    )
    return _labelled(path, typed, name)


def _grid(path: Path, value: Any, names: Sequence[Sequence[str]]) -> str:
    rows, is_flat = as_rows(value), not any(map(is_list, value))
    if sum(map(len, rows)) > MOST_BOXES or not (is_flat or all(map(is_list, value))):
        return element("p", f"Edit {escape(str(path[-1]))} in the file.", class_="note")
    if is_flat:
        names = [[name for row in names for name in row]]
    html = [] if names and names[0] else [element("span", _symbol(str(path[-1])))]
    for r, row in enumerate(rows):
        boxes = []
        for c, number in enumerate(row):
            place = (c,) if is_flat else (r, c)
            name = names[r][c] if r < len(names) and c < len(names[r]) else ""
            where = _where(path) + f": row {r + 1}" * (not is_flat) + f": item {c + 1}"
            typed = box(
                name=json.dumps(path + place), value=_text(number), data_where=where,
                aria_label=name or where,
            )  # fmt: skip
            boxes.append(element("label", element("span", name and _symbol(name)), typed))
        html.append(element("div", *boxes, class_="row"))
    return "".join(html)


def _menu(path: Path, chosen: str, choices: Collection[str]) -> str:
    """A mapping gives each choice its words. What the file has is a choice, even if it is wrong."""
    words = choices if isinstance(choices, Mapping) else {}
    options = (
        element("option", escape(words.get(x, x)), value=x, selected=x == chosen)
        for x in dict.fromkeys([*choices, chosen])
    )
    return element("select", *options, name=json.dumps(path), aria_label=_where(path))


def _labelled(path: Path, control: str, name: str | None = None) -> str:
    caption = _symbol(name) if name else _caption(path[-1])
    return _with_error(path, element("label", element("span", caption), control))


def _with_error(path: Path, html: str) -> str:
    error = element("p", class_="error")
    return element("div", html, error, class_="field", data_where=_where(path))


def _where(path: Path) -> str:
    match path:
        case "layers", int(k), key:
            return f"layer {k + 1}, {key}"
    return ", ".join(map(str, path))


def _caption(key: str | int) -> str:
    return str(key).replace("_", " ")


def _symbol(name: str) -> str:
    return markup.math(markup.symbol(name[:40], stacked=False))


def _text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
