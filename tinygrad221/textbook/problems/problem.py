"""`Problem`: what is given, and what is asked."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.text.files import PathLike
from tinygrad221.textbook.names import Name
from tinygrad221.textbook.problems import networks, programs, reading
from tinygrad221.textbook.problems.networks import Network
from tinygrad221.textbook.problems.programs import Program
from tinygrad221.textbook.problems.reading import Keys
from tinygrad221.textbook.problems.sources import read_keys
from tinygrad221.textbook.updates import Descent

MAX_PARAMETERS, MAX_STEPS = 50_000, 100_000
MAX_WORK = 2_000_000  # parameters × samples in a step × steps
MAX_STEP_WORK = 200_000  # parameters × samples in a step
MAX_DECIMALS = 30
_SHOWN_MISTAKES = 50
_COMMON_KEYS = ["title", "learning_rate", "momentum", "steps", "names", "decimals", "ask"]
_RATE_NAMES = ["learning_rate", "lr", "eta", "η"]


class Problem:
    """A backprop problem. It takes the keys of a problem file as keyword arguments."""

    title: str
    written: Network | Program  # as its file spells it. A `Plan` lowers both to one model
    update: Descent | None
    steps: int
    names: dict[str, str]  # ours -> the book's
    decimals: int | None  # that answers must have
    ask: tuple[str, ...]  # the quantities that must be answered, as written
    work: int  # parameters × samples in a step

    def __init__(self, /, **keys: Any) -> None:
        mistakes: list[str] = []
        is_formula = {"formula", "at"} & {key.lower() for key in keys}
        table = Keys(keys, _COMMON_KEYS + (programs if is_formula else networks).KEYS, mistakes)
        self.title = table.get("title", reading.text) or ""
        rate = table.get("learning_rate", reading.not_negative)
        momentum = table.get("momentum", reading.not_negative) or Decimal(0)
        self.update = None if rate is None else Descent.of(rate, momentum)
        self.steps = table.get("steps", reading.count) or 1
        self.decimals = table.get("decimals", _read_decimals)
        self.ask = table.get("ask", _read_questions) or ()
        if momentum and "learning_rate" not in table:
            table.complain("learning_rate", "is missing, and momentum needs it.")
        model = programs.read_program(table) if is_formula else networks.read_network(table)
        self.names = table.get("names", lambda names: _read_names(names, model)) or {}
        if model:
            self.written = model
            self._check_size(table, "formula" if is_formula else "layers")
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
        ours = Name.read(self.names.get(name, name))
        if name in self.names or not self.names:
            return ours
        stem, of = (self.names.get(part, part) for part in (ours.stem, ours.of))
        return Name.read(str(ours.but(stem=stem, of=of)))  # the book's name may have parts too

    @property
    def network(self) -> Network | None:
        """For the views that lay out neurons."""
        return self.written if isinstance(self.written, Network) else None

    def with_values(self, changes: Mapping[str, Any] | None = None, /, **more: Any) -> Problem:
        """A copy with other inputs, targets, parameters, `learning_rate`, `momentum` or `steps`."""
        keys = dict(self._keys)
        values: dict[str, Decimal] = dict(self.written.givens.items())
        known = {name: name for name in ("momentum", "steps")}
        known |= dict.fromkeys(_RATE_NAMES, "learning_rate")
        known |= {name: name for name in values} | {self.shown(name): name for name in values}
        folded = {written.lower(): name for written, name in known.items()}
        table = Keys({}, (), mistakes=[])
        for written, value in {**(changes or {}), **more}.items():
            name = known.get(written) or folded.get(written.lower())
            if name is None:
                table.complain(written, f"is not a given number.{did_you_mean(written, known)}")
            elif (number := table.attempt(written, reading.number, value)) is not None:
                (values if name in values else keys)[name] = number
        if table.mistakes:
            raise InputError(*table.mistakes)
        return Problem(**keys | self.written.keys_with(values))

    def with_decimals(self, decimals: int) -> Problem:
        """A copy that asks for answers to so many decimals."""
        return Problem(**self._keys | {"decimals": decimals})

    def __repr__(self) -> str:
        return f"<Problem {self.title!r}>"


def as_problem(problem: Problem | PathLike) -> Problem:
    return problem if isinstance(problem, Problem) else Problem.load(problem)


def _read_decimals(value: Any) -> int:
    if (number := reading.number(value)) not in range(MAX_DECIMALS + 1):
        raise reading.unexpected(f"a whole number from 0 to {MAX_DECIMALS}", value)
    return int(number)


def _read_questions(value: Any) -> tuple[str, ...]:
    return reading.each(reading.text, value, 'a list such as ["y_hat", "delta_o"]', "item")


def _read_names(written: Any, model: Network | Program | None) -> dict[str, str]:
    names = {str(ours): reading.text(theirs) for ours, theirs in reading.table(written).items()}
    if model is None:
        return names
    ours = {name: name for name in model.quantities}
    ours = {name.lower(): name for name in ours} | ours
    result: dict[str, str] = {}
    mistakes = []
    for name, theirs in names.items():
        parts = Name.read(name)
        stem = ours.get(parts.stem) or ours.get(parts.stem.lower())
        if stem is None:
            mistakes.append(f"{name} is no quantity here.{did_you_mean(name, model.quantities)}")
        elif not 0 < len(theirs) <= 40:
            mistakes.append(f"{name} needs a name of 1 to 40 characters.")
        else:
            result[parts.but(stem=stem)] = theirs
    owners: dict[str, str] = {}
    for name in dict.fromkeys([*model.quantities, *result]):
        if (owner := owners.setdefault(theirs := result.get(name, name), name)) != name:
            mistakes.append(f"{owner} and {name} would both be called {theirs}.")
    if mistakes:
        raise InputError(*mistakes)
    return result
