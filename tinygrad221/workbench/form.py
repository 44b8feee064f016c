"""A problem file as a form.

It is built from the file's keys, not from a `Problem`, so that it stands while they are wrong.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, TypeAlias

from tinygrad221.conventions import LEAK, LOSSES
from tinygrad221.errors import InputError
from tinygrad221.textbook.formulas.parser import NAME, tidy
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.problems.networks import NAMED_ACTIVATIONS
from tinygrad221.textbook.problems.reading import is_list, plain_key
from tinygrad221.textbook.updates import RULES, SYMBOLS
from tinygrad221.workbench import editing
from tinygrad221.workbench.editing import NAME_LISTS, NO_LOSS, OFFSETS, as_rows
from tinygrad221.workbench.elements import element
from tinygrad221.workbench.fields import (
    MOST_BOXES,
    Path,
    caption,
    field,
    group,
    labelled,
    menu,
    numbers,
    text,
    text_box,
)

Table: TypeAlias = Mapping[str, Any]
MOST_LAYERS = 12  # more are typed in the file
_SAMPLES = {"1": "1 sample"} | {str(k): f"{k} samples" for k in range(2, 9)}
# What each setting may be, its default first; or what an empty box means.
_SETTINGS: dict[str, str | Sequence[str]] = {
    "title": "", "decimals": "any", "ask": "any, or: y_hat, L", "notation": ["scalar", "matrix"],
    "steps": "1", "optimizer": [*RULES],
}  # fmt: skip
_OF_NETWORKS = {
    "batch": ["online", "mean", "sum"], "l2": "0", "delta_sign": ["y_hat - y", "y - y_hat"],
    "weight_rows": ["neurons", "inputs"], "train_biases": ["true", "false"],
    "input_gradients": ["false", "true"],
}  # fmt: skip


def form(written: Table) -> str:
    keys = _plain(written)
    is_formula = "formula" in keys or "at" in keys
    settings = {**_SETTINGS, **_of_optimizer(keys)}
    settings |= {"parameters": "all"} if is_formula else _OF_NETWORKS
    given = (key for key in settings if key in keys and key not in ("title", *NAME_LISTS))
    in_force = [f"{caption(key)} {escape(text(keys[key])[:20])}" for key in given]
    more = element(
        "details",
        element("summary", " · ".join(["More settings", *in_force])),
        group("", *(_setting((key,), keys, choices) for key, choices in settings.items())),
    )
    return "".join(_of_formula(keys) if is_formula else _of_network(keys)) + more


def _plain(table: Any) -> Table:
    return {plain_key(key): x for key, x in table.items()} if isinstance(table, Mapping) else {}


def _setting(path: Path, table: Table, choices: str | Sequence[str]) -> str:
    value = table.get(str(path[-1]))
    if not isinstance(choices, str):
        return labelled(path, menu(path, text(value) or choices[0], choices))
    typed = ", ".join(map(str, value or ())) if is_list(value) else value
    return labelled(path, text_box(path, typed, placeholder=choices))


def _of_optimizer(keys: Table) -> dict[str, str]:
    """Its own settings; and any other's that are given, so that they can be emptied."""
    rule = RULES.get(plain_key(keys.get("optimizer")), RULES["sgd"])
    own: Table = {x.name: x.default for x in dataclasses.fields(rule)}
    wanted = (key for key in SYMBOLS if key != "learning_rate" and (key in own or key in keys))
    return {key: f"{own[key].value:g}" if key in own else "" for key in wanted}


def _of_formula(keys: Table) -> Iterator[str]:
    lines = keys.get("formula", "")
    formula = "\n".join(map(str, lines)) if is_list(lines) else str(lines)
    area = element(
        "textarea", escape(f"\n{formula}"),  # HTML drops the first line break
        name='["formula"]', rows=min(formula.count("\n") + 2, 9), aria_label="formula",
        autocapitalize="off", spellcheck="false",
    )  # fmt: skip
    yield group("Formula", field(("formula",), area))
    at = keys["at"] if isinstance(keys.get("at"), Mapping) else {}
    wanted = {**dict.fromkeys(_without_value(keys)), **at}
    # In the formula's order, so that a box stays put when it gets its first digit.
    order = [*re.findall(NAME, tidy(formula)), *wanted]
    names = sorted([*wanted][:MOST_BOXES], key=order.index)
    yield group("At", *(numbers(("at", x), wanted[x], _elements(x, wanted[x])) for x in names))
    rate = _setting(("learning_rate",), keys, "no update")
    yield group("Learning", rate, numbers(("upstream",), keys.get("upstream")))


def _without_value(keys: Table) -> list[str]:
    try:
        Problem(**keys)
    except InputError as error:
        in_formula = " ".join(x for x in error.args if x.startswith("formula"))
        return re.findall(rf"({NAME}) has no value", in_formula)
    return []


def _elements(name: str, value: Any, place: tuple[int, ...] = ()) -> Any:
    if is_list(value):
        return [_elements(name, x, (*place, k)) for k, x in enumerate(value, 1)]
    return Name(name, element=place)


def _of_network(keys: Table) -> Iterator[str]:
    layers = [_plain(layer) for layer in keys["layers"]] if is_list(keys.get("layers")) else []
    names = _names(keys, layers)
    samples = menu(("samples",), str(len(as_rows(keys.get("inputs")))), _SAMPLES)
    given = ["inputs"] + ["targets"] * ("targets" in keys)
    fields = (numbers((key,), keys.get(key), names.get(key)) for key in given)
    yield group("Given", element("div", samples, class_="menus"), *fields)
    way = "by-input" if plain_key(keys.get("weight_rows")) == "inputs" else "by-neuron"
    for k, layer in enumerate(layers[:MOST_LAYERS]):
        own = names["layers"][k] if names else {}
        yield group(f"Layer {k + 1}", *_of_layer(("layers", k), layer, own), class_=way)
    loss = keys.get("loss", LOSSES[0] if "targets" in keys else NO_LOSS)
    choice = _named_or_formula(("loss",), loss, [*LOSSES, NO_LOSS], "(y_hat - y)^2")
    rate = _setting(("learning_rate",), keys, "no update")
    yield group("Loss", element("div", choice, class_="menus"), rate)


def _of_layer(path: Path, layer: Table, names: Table) -> Iterator[str]:
    activation = layer.get("activation")
    choice = _named_or_formula((*path, "activation"), activation, NAMED_ACTIVATIONS, "z")
    offsets = menu((*path, "offsets"), editing.kind_of_offsets(layer), OFFSETS)
    yield element("div", choice, offsets, class_="menus")
    for key in ("weights", "biases", "thresholds"):
        if key in layer or key == "weights":
            yield numbers((*path, key), layer.get(key), names.get(key))
    if "slope" in layer or activation == "leaky-relu":
        yield _setting((*path, "slope"), layer, str(LEAK))


def _named_or_formula(path: Path, value: Any, names: Sequence[str], formula: str) -> str:
    """A menu whose last choice brings a box, with `formula` in it to start from."""
    choices = {name: name for name in names} | {formula: "a formula"}
    if (name := text(value).lower()) in names:
        return field(path, menu(path, name, choices))
    own = (*path[:-1], f"{path[-1]} formula")
    typed = text_box(own, text(value).strip(), aria_label=own[-1])
    return field(path, menu(path, formula, choices), typed)


def _names(keys: Table, layers: Sequence[Table]) -> Table:
    """The keys, with each number's name in its place; or none, if the shapes do not fit."""

    def zeros(table: Table, *wanted: str) -> dict[str, Any]:
        return {key: zeroed(table[key]) for key in wanted if key in table}

    def zeroed(value: Any) -> Any:
        return [*map(zeroed, value)] if is_list(value) else 0

    arrays = (zeros(layer, "weights", "biases", "thresholds") for layer in layers)
    try:  # a problem of the same shapes, in which no mistyped number can be wrong
        twin = Problem(
            **zeros(keys, "inputs", "targets"),
            **{key: keys.get(key) for key in ("weight_rows", "names", "notation")},
            layers=[{"activation": "linear", **layer} for layer in arrays],
        )
    except InputError:
        return {}
    names: Any = {name: twin.shown(name) for name in twin.written.givens}
    return twin.written.keys_with(names)
