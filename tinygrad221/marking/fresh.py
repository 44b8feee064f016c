"""Fresh numbers, as the keys of a problem file: for a shape, or in a teacher's own problem."""

import copy
import json
import math
import random
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from itertools import pairwise
from typing import Any, TypeAlias

from tinygrad221.conventions import OUTPUT_FOR
from tinygrad221.errors import InputError
from tinygrad221.marking.answers import decimals_of
from tinygrad221.text.numerals import is_typed
from tinygrad221.textbook.formulas.parser import tidy
from tinygrad221.textbook.problems import reading

Keys: TypeAlias = dict[str, Any]
Draw: TypeAlias = Callable[[random.Random], Keys]

MAX_PARAMETERS = 100
_INPUTS = [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1.2, 1.5, 2.0]  # 0 hides a gradient, 1 a division
_WEIGHTS = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_RATES = [0.2, 0.3, 0.4, 0.5, 0.6]
_ROW = 80  # characters of a list on one line
_PLAIN = re.compile(r"[A-Za-z0-9_]+")  # a key that TOML takes without quotes


def of_shape(shape: str, activation: str, loss: str) -> Draw:
    if not re.fullmatch(r"[1-9]\d{0,5}(\s*[-x×,]\s*[1-9]\d{0,5})+", shape.strip()):
        raise InputError(f"Expected a shape such as 2-2-1, found {shape!r}.")
    sizes = [int(size) for size in re.findall(r"\d+", shape)]
    if sum((inputs + 1) * width for inputs, width in pairwise(sizes)) > MAX_PARAMETERS:
        raise InputError(
            f"A {shape} is past the limit of {MAX_PARAMETERS} parameters to work by hand."
        )
    output = OUTPUT_FOR.get(loss, activation if activation in ("sigmoid", "tanh") else "linear")

    def draw(dice: random.Random) -> Keys:
        def numbers(choices: list[float], count: int) -> list[float]:
            """Of different sizes as far as they go, so that no two can be confused."""
            size = len(choices)
            pool = [x for _ in range(0, count, size) for x in dice.sample(choices, size)]
            return [dice.choice([1, 1, -1]) * x for x in pool[:count]]

        hot = dice.randrange(max(sizes[-1], 2))
        keys: Keys = {"inputs": numbers(_INPUTS, sizes[0])}
        if loss != "output":
            keys["targets"] = [int(k == hot) for k in range(sizes[-1])]
        keys |= {"loss": loss, "learning_rate": dice.choice(_RATES), "layers": []}
        for layer, (inputs, width) in enumerate(pairwise(sizes), 2):
            flat = numbers(_WEIGHTS, inputs * width)
            keys["layers"].append({
                "activation": output if layer == len(sizes) else activation,
                "weights": [flat[k : k + inputs] for k in range(0, len(flat), inputs)],
                "biases": numbers([0.1, 0.2, 0.3, 0.4, 0.5], width),
            })  # fmt: skip
        return keys

    return draw


def like(written: Mapping[str, Any], variety: int) -> Draw:
    """Each number is drawn near the teacher's, from a grid fine enough for `variety` problems."""
    keys = plain(written)
    if "layers" in keys:
        keys["layers"] = [*map(plain, keys["layers"])]
    slots = [(table, key, table[key]) for table, key in _varied(keys)]
    if not any(any(_numbers(value)) for *_, value in slots):
        raise InputError("Every number that could change is 0. Give the problem some others.")
    grids = [_decimals(value) for *_, value in slots]
    while variety > math.prod(
        len(_near(x, grid))
        for (*_, old), grid in zip(slots, grids, strict=True)
        for x in _numbers(old)
    ):
        grids = [max(grid, min(grids) + 1) for grid in grids]

    def draw(dice: random.Random) -> Keys:
        def redrawn(value: Any, grid: int) -> Any:
            if reading.is_list(value):
                return [redrawn(x, grid) for x in value]
            number = reading.number(value)
            return Decimal(dice.choice(_near(number, grid))).scaleb(-grid).copy_sign(number)

        for (table, key, old), grid in zip(slots, grids, strict=True):
            table[key] = redrawn(old, grid)
        return copy.deepcopy(keys)

    return draw


def plain(table: Mapping[str, Any]) -> Keys:
    return {reading.plain_key(key): copy.deepcopy(value) for key, value in table.items()}


def _varied(keys: Keys) -> list[tuple[Keys, str]]:
    """The parameters; and the other givens, unless they look like labels. Never the targets."""
    if "layers" in keys:
        kinds = "weights", "biases", "thresholds"
        own = [(layer, key) for layer in keys["layers"] for key in kinds if key in layer]
        others = [(keys, "inputs")]
    else:
        at = keys.get("at", {})
        trained = [*map(tidy, keys.get("parameters", at if "learning_rate" in keys else []))]
        own = [(at, name) for name in at if tidy(name) in trained]
        others = [(at, name) for name in at if tidy(name) not in trained]
        others += [(keys, "upstream")] * ("upstream" in keys)
    return own + [(table, key) for table, key in others if not _is_label(table[key])] or others


def _is_label(value: Any) -> bool:
    """Truth values, signs or probabilities: other numbers would not mean the same."""
    numbers = [*_numbers(value)]
    return {*numbers} <= {-1, 0, 1} or (min(numbers) >= 0 and sum(numbers) == 1)


def _numbers(value: Any) -> Iterator[Decimal]:
    if reading.is_list(value):
        yield from (number for x in value for number in _numbers(x))
    else:
        yield reading.number(value)


def _decimals(value: Any) -> int:
    """As many as the teacher used in that list. A number such as pi/4 counts as three figures."""
    return max(
        max(decimals_of(x.normalize()) if is_typed(x) else 2 - x.adjusted(), 0)
        for x in _numbers(value)
    )


def _near(number: Decimal, grid: int) -> range:
    """Sizes, in units of the grid. A zero stays, and so does being below 1."""
    units = int(abs(number).scaleb(grid))
    reach = min(max(units // 2, 2), 10**15)
    end = min(units + reach + 1, 10**grid) if abs(number) < 1 else units + reach + 1
    return range(max(units - reach, 1), end) if number else range(1)


def as_toml(keys: Keys) -> str:
    """A row of a matrix stays on one line, as people write it."""
    tables = {key: x for key, x in keys.items() if key == "layers" or isinstance(x, Mapping)}
    text = _assignments({key: x for key, x in keys.items() if key not in tables})
    for key, value in tables.items():
        for table in value if key == "layers" else [value]:
            text += f"\n{'[[layers]]' if key == 'layers' else f'[{key}]'}\n{_assignments(table)}"
    return text


def _assignments(table: Mapping[str, Any]) -> str:
    return "".join(
        f"{key if _PLAIN.fullmatch(key) else _value(key)} = {_value(x)}\n"
        for key, x in table.items()
    )


def _value(value: Any) -> str:
    if not reading.is_list(value):
        return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)
    rows: list[str] = []
    for item in map(_value, value):
        if rows and len(rows[-1] + item) < _ROW:
            rows[-1] += f", {item}"
        else:
            rows.append(item)
    return f"[{''.join(rows)}]" if len(rows) < 2 else "[\n    " + ",\n    ".join(rows) + ",\n]"
