"""`Problem`: what is given, and what is asked."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import fields
from decimal import Decimal
from functools import cached_property
from typing import Any

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.text.files import PathLike
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import networks, programs, reading
from tinygrad221.textbook.problems.naming import read_names, renamed
from tinygrad221.textbook.problems.networks import Network
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.problems.reading import Keys, choice
from tinygrad221.textbook.problems.sources import read_keys
from tinygrad221.textbook.updates import RULES, SYMBOLS, Rule, setting

MAX_PARAMETERS, MAX_STEPS = 50_000, 100_000
MAX_WORK = 2_000_000  # parameters × samples in a step × steps
MAX_STEP_WORK = 200_000  # parameters × samples in a step
MAX_DECIMALS = 30
_SHOWN_MISTAKES = 50
_COMMON_KEYS = [
    "title", "optimizer", *SYMBOLS, "steps", "notation", "names", "aliases", "decimals", "ask",
]  # fmt: skip
_SYMBOLS = SYMBOLS | {"l2": networks.L2}
_RATE_NAMES = ["lr", "eta", "η"]


class Problem:
    """A backprop problem. It takes the keys of a problem file as keyword arguments."""

    title: str
    written: Network | Program  # as its file spells it. A `Plan` lowers both to one model
    update: Rule | None
    steps: int
    notation: str
    names: dict[str, str]  # ours -> the book's
    aliases: dict[str, str]  # the same, for names that are understood but not shown
    decimals: int | None  # that answers must have
    ask: tuple[str, ...]  # the quantities that must be answered, as written
    work: int  # parameters × samples in a step

    def __init__(self, /, **keys: Any) -> None:
        mistakes: list[str] = []
        is_formula = {"formula", "at"} & {key.lower() for key in keys}
        table = Keys(keys, _COMMON_KEYS + (programs if is_formula else networks).KEYS, mistakes)
        self.title = table.get("title", reading.text) or ""
        self.update = _read_rule(table)
        self.notation = table.get("notation", choice(["scalar", "matrix"])) or "scalar"
        self.decimals = table.get("decimals", _read_decimals)
        self.ask = table.get("ask", _read_questions) or ()
        steps = table.get("steps", reading.count)
        if model := programs.read_program(table) if is_formula else networks.read_network(table):
            self.written = model
            self.steps = steps or (self.network.least_steps if self.network else 1)
            self.names, self.aliases = (
                table.get(key, self._read_names) or {} for key in ("names", "aliases")
            )
            self._check_size(table, "formula" if is_formula else "layers")
            if self.update and isinstance(model, Program):
                _check_free_names(table, model, self.update)
        if len(mistakes) > _SHOWN_MISTAKES:
            mistakes[_SHOWN_MISTAKES:] = [f"… and {len(mistakes) - _SHOWN_MISTAKES} more."]
        if mistakes:
            raise InputError(*mistakes)
        self._keys = table.keys

    @classmethod
    def load(cls, path_or_name: PathLike) -> Problem:
        """Read a TOML file, or a built-in example by its name."""
        keys = read_keys(path_or_name)
        try:
            return cls(**keys)
        except InputError as error:
            heading = f"{path_or_name} cannot be used:"
            raise InputError(heading, *(f"  {mistake}" for mistake in error.args)) from None

    @classmethod
    def from_network(cls, net: Any, inputs: Any, targets: Any = None, **keys: Any) -> Problem:
        """An `MLP` with its weights as they are now, on one sample or a list of samples."""
        inputs, targets = map(reading.without_values, (inputs, targets))
        layers = net.as_tables()
        for layer in layers if str(keys.get("weight_rows")).lower() == "inputs" else ():
            layer["weights"] = list(zip(*layer["weights"], strict=True))
        return cls(inputs=inputs, targets=targets, layers=layers, **keys)

    def _read_names(self, written: Any) -> dict[str, str]:
        return read_names(written, self.written.quantities, self.written.arrays, _SYMBOLS)

    def _check_size(self, table: Keys, key: str) -> None:
        size, samples = self.written.size
        self.work = size * samples
        limits = [
            (key, "parameters", size, MAX_PARAMETERS),
            ("steps", "steps", self.steps, MAX_STEPS),
            ("inputs", "parameters × samples", self.work, MAX_STEP_WORK),
            ("steps", "parameters × samples × steps", self.work * self.steps, MAX_WORK),
        ]
        for where, what, amount, limit in limits:
            if amount > limit:
                return table.complain(where, f"{amount:,} {what} is past the limit of {limit:,}.")
        return None

    def shown(self, name: str) -> Name:
        """A quantity's name in the book's own terms: `dL/dw_x1h1` may be `dE/dw1`."""
        return renamed(name, self._shown)

    def by_spelling(self, ours: Collection[str]) -> dict[str, str]:
        """Those of our names, by each name that they go by."""
        return {renamed(name, names): name for names in self.namings for name in ours}

    @property
    def namings(self) -> list[dict[str, str]]:
        """Aliases, our own names, and those shown. Where two clash, the later counts."""
        return [self.aliases, {}, self._shown]

    @cached_property
    def _shown(self) -> dict[str, str]:
        """In matrix notation, a weight is an element of its layer's matrix."""
        if self.notation == "scalar" or not self.network:
            return self.names
        elements = self.network.as_elements.items()
        return {ours: renamed(element, self.names) for ours, element in elements} | self.names

    @property
    def network(self) -> Network | None:
        """For the views that lay out neurons."""
        return self.written if isinstance(self.written, Network) else None

    @property
    def has_input_gradients(self) -> bool:
        """A network has them where its file says so, or asks for one."""
        if not (network := self.network):
            return False
        inputs = {"x", *self.by_spelling(network.input_names)}
        toward = re.compile(rf"[d∂]\s*({'|'.join(map(re.escape, inputs))})", re.IGNORECASE)
        return network.input_gradients or any(map(toward.search, self.ask))

    def with_values(self, changes: Mapping[str, Any] | None = None, /, **more: Any) -> Problem:
        """A copy with other inputs, targets or parameters, or settings such as `learning_rate`."""
        keys = dict(self._keys)
        values: dict[str, Decimal] = dict(self.written.givens.items())
        known = self._settable(values)
        folded = {written.lower(): name for written, name in known.items()}
        table = Keys({}, (), mistakes=[])
        for written, value in {**(changes or {}), **more}.items():
            name = known.get(written) or folded.get(written.lower())
            if name is None and written in self.written.arrays and not self.network:
                elements = self.written.arrays[Name(written)]
                values.update(table.attempt(written, _read_elements, elements, value) or ())
            elif name is None:
                table.complain(written, f"is not a given number.{did_you_mean(written, known)}")
            elif (number := table.attempt(written, reading.number, value)) is not None:
                (values if name in values else keys)[name] = number
        if table.mistakes:
            raise InputError(*table.mistakes)
        return Problem(**keys | self.written.keys_with(values))

    def _settable(self, givens: Collection[str]) -> dict[str, str]:
        """Each key or given, by every name that it goes by."""
        known = dict.fromkeys(_RATE_NAMES, "learning_rate") | {"steps": "steps"}
        known |= {x: key for key, symbol in _SYMBOLS.items() for x in (key, self.shown(symbol))}
        elements = self.network.as_elements if self.network else {}
        known |= {element: name for name, element in elements.items() if name in givens}
        return known | self.by_spelling(givens)

    def with_keys(self, **keys: Any) -> Problem:
        """A copy with other keys, such as `decimals` or `notation`. None changes nothing."""
        changed = {key: value for key, value in keys.items() if value is not None}
        return Problem(**self._keys | changed) if changed else self

    def __repr__(self) -> str:
        return f"<Problem {self.title!r}>"


def as_problem(problem: Problem | PathLike) -> Problem:
    return problem if isinstance(problem, Problem) else Problem.load(problem)


def _read_elements(elements: Array[Name], value: Any) -> list[tuple[Name, Decimal]]:
    if (given := reading.array(value)).shape != elements.shape:
        raise InputError("must keep its shape.")
    return list(zip(elements.items, given.items, strict=True))


def _read_rule(table: Keys) -> Rule | None:
    name = table.get("optimizer", choice(list(RULES)), "sgd")
    given = {key: x for key in SYMBOLS if (x := table.get(key, reading.not_negative)) is not None}
    if not given.get("momentum"):
        given.pop("momentum", None)
    own = [field.name for field in fields(RULES[name])] if name else SYMBOLS
    for key, value in given.items():
        if key not in own:
            table.complain(key, f"the optimizer {name!r} takes only {', '.join(own)}.")
        elif key in ("decay", "beta1", "beta2") and value >= 1:
            table.complain(key, f"expected a number below 1, found {value}.")
    needing = [x for x in (*given, name) if x and x != "sgd"]
    if needing and "learning_rate" not in table:
        table.complain("learning_rate", f"is missing, and {needing[0]} needs it.")
    if not name or "learning_rate" not in given:
        return None
    return RULES[name](**{key: setting(key, x) for key, x in given.items() if key in own})


def _check_free_names(table: Keys, program: Program, rule: Rule) -> None:
    needed = {*rule.givens(1), *(name.new for name in program.elements)}
    for name in {x.but(element=()) for x in program.trained}:
        needed.update(rule.state(name), (x for x, _ in rule.lines(name, rule.learning_rate)))
    for name in sorted(needed & program.elements.keys()):
        table.complain("formula", f"the update needs the name {name}. Choose another.")


def _read_decimals(value: Any) -> int:
    if (number := reading.number(value)) not in range(MAX_DECIMALS + 1):
        raise reading.unexpected(f"a whole number from 0 to {MAX_DECIMALS}", value)
    return int(number)


def _read_questions(value: Any) -> tuple[str, ...]:
    return reading.each(reading.text, value, 'a list such as ["y_hat", "delta_o"]', "item")
