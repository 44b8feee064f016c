"""What is typed in the form, written into the problem file. Its comments and layout are kept."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomlkit

from tinygrad221.textbook.problems.reading import is_list, plain_key

NAME_LISTS = ("ask", "parameters")
OWN, SHARED, THRESHOLDS, NO_BIAS = OFFSETS = ("biases", "one bias", "thresholds", "no bias")
NO_LOSS = "none"
_WORD = re.compile(r"[\w-]{2,}")
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f]")  # tomlkit writes one as only a later TOML reads it


def edited(text: str, edits: Mapping[str, str]) -> str:
    """Each edit is a field's path in JSON, such as `["layers", 0, "weights", 1, 0]`, and its text.

    Whatever is typed goes in, if need be in quotes, for `Problem` to judge.
    """
    document = tomlkit.parse(text)
    paths = [(json.loads(field), _CONTROLS.sub(" ", typed)) for field, typed in edits.items()]
    # Numbers first: their paths are those of the form, which the other edits may reshape.
    for path, typed in sorted(paths, key=lambda edit: isinstance(edit[0][-1], str)):
        _apply(document, path, typed)
    _drop_if_emptied(document, ["upstream"])
    if isinstance(at := _get(document, "at"), Mapping):
        _drop_if_emptied(at, list(at))
    return tomlkit.dumps(document)


def _apply(document: Any, path: list[Any], typed: str) -> None:
    holder, (*way, last) = document, path
    for part in way:
        holder = holder[part] if is_list(holder) else holder.setdefault(_key(holder, part), {})
    if isinstance(last, int):
        holder[last] = _value(typed)
    elif way == ["at"] or last == "upstream":
        holder[last] = _value(typed, int | float | list)
    elif last.endswith(" formula"):
        # On the way to sigmoid(z), a space keeps "sigmoid" from being the menu's choice.
        holder[_key(holder, last.split()[0])] = typed + " " * bool(_WORD.fullmatch(typed))
    elif last in _RESHAPING:
        _RESHAPING[last](document, holder, typed)
    else:
        _put(holder, _key(holder, last), _setting(last, typed))


def _drop_if_emptied(table: Any, keys: list[str]) -> None:
    """An array goes with its last number, and can then be typed in another shape."""
    for key in keys:
        if all(x == "" for row in as_rows(table.get(key)) for x in row):
            del table[key]


def as_rows(value: Any, of_one: bool = False) -> list[list[Any]]:
    """A flat list is one row or, if a row is `of_one` number, one column."""
    items = list(value) if is_list(value) else [value]
    if any(map(is_list, items)) or of_one:
        return [list(x) if is_list(x) else [x] for x in items]
    return [items]


def kind_of_offsets(layer: Mapping[str, Any]) -> str:
    if "biases" in layer:
        return OWN if is_list(layer["biases"]) else SHARED
    return THRESHOLDS if "thresholds" in layer else NO_BIAS


def _key(table: Mapping[str, Any], key: str) -> str:
    """As the file spells it."""
    return key if key in table else next((x for x in table if plain_key(x) == key), key)


def _get(table: Mapping[str, Any], key: str) -> Any:
    return table.get(_key(table, key))


def _put(table: Any, key: str, value: Any) -> None:
    if value == "":
        table.pop(key, None)
    else:
        table[key] = value


def _value(typed: str, kinds: Any = int | float) -> Any:
    """A number keeps its spelling: 0.10. tomllib decides what is one, as it will read the file."""
    typed = typed.strip()
    with suppress(ValueError):
        if isinstance(tomllib.loads(f"x = {typed}")["x"], kinds):
            return tomlkit.value(typed)
    return typed


def _setting(key: str, typed: str) -> Any:
    if key == "title":
        return typed
    if key == "formula":
        return tomlkit.item(typed.split("\n")).multiline(True)
    if key in NAME_LISTS:  # the comma of W[1,2] is part of its name
        return [name.strip() for name in re.split(r",(?![^\[]*\])", typed) if name.strip()] or ""
    return _value(typed)


def _width(document: Any, layer: Any) -> int:
    rows = as_rows(_get(layer, "weights"))
    return len(rows[0] if plain_key(_get(document, "weight_rows")) == "inputs" else rows)


def _set_samples(document: Any, _: Any, typed: str) -> None:
    """Drop the last samples, or repeat the last."""
    count, before = int(typed), len(as_rows(_get(document, "inputs")))
    for key in (_key(document, "inputs"), _key(document, "targets")):
        if key in document:
            rows = as_rows(document[key].unwrap(), of_one=before > 1)
            document[key] = (rows + rows[-1:] * count)[:count] if count > 1 else rows[0]
    if count > 1 and not {"batch", "steps"} & set(map(plain_key, document)):
        document["batch"] = "mean"


def _set_offsets(document: Any, layer: Any, kind: str) -> None:
    olds = [layer.pop(key) for key in list(layer) if plain_key(key) in ("biases", "thresholds")]
    width = _width(document, layer)
    old = [x for row in as_rows(olds[0].unwrap() if olds else 0) for x in row]
    numbers = ((old or [0]) * max(width, 1))[: max(width, 1)]
    if kind != NO_BIAS:
        key = "thresholds" if kind == THRESHOLDS else "biases"
        layer[key] = numbers[0] if kind == SHARED else numbers


def _set_loss(document: Any, _: Any, loss: str) -> None:
    """Targets come and go with a loss that needs them."""
    _put(document, _key(document, "loss"), "" if loss == NO_LOSS else loss)
    for key in {NO_LOSS: ["targets", "learning_rate"], "output": ["targets"]}.get(loss, []):
        document.pop(_key(document, key), None)
    if loss not in (NO_LOSS, "output") and _get(document, "targets") is None:
        row = [0] * _width(document, (_get(document, "layers") or [{}])[-1])
        samples = len(as_rows(_get(document, "inputs")))
        document["targets"] = [row] * samples if samples > 1 else row


_RESHAPING = {"samples": _set_samples, "offsets": _set_offsets, "loss": _set_loss}
