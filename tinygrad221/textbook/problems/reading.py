"""Typed reading of a table of keys, which collects every mistake instead of stopping at one."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, TypeVar

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.text.numerals import parse_number, reads_two_ways, to_decimal
from tinygrad221.textbook.formulas.arrays import Array
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.elements import is_on_arrays, spell_out
from tinygrad221.textbook.formulas.expressions import Expression
from tinygrad221.textbook.formulas.parser import NAME, parse

T = TypeVar("T")
MAX_EXPONENT = 300


class Keys:
    """The keys of a problem or a layer, in any letter case. What cannot be read is None."""

    def __init__(
        self, keys: Mapping[Any, Any], known: Collection[str], mistakes: list[str], where: str = ""
    ) -> None:
        self.mistakes, self.where = mistakes, where
        self.keys: dict[str, Any] = {}
        self.misspelt: set[str] = set()
        for written, value in keys.items():
            key = plain_key(written)
            if key in self.keys:
                self.complain(key, "is given twice.")
            elif key not in known:
                hint = did_you_mean(key, known)
                self.misspelt.update(re.findall(r"\w+(?=\?)", hint))
                self.complain(written, f"unknown key.{hint or ' Known: ' + ', '.join(known) + '.'}")
            elif value is not None:
                self.keys[key] = value

    def __contains__(self, key: str) -> bool:
        """Whether the user gave the key, or tried to."""
        return key in self.keys or key in self.misspelt

    def complain(self, key: str, message: str) -> None:
        self.mistakes.append(f"{self.where}{key}: {message}")

    def attempt(self, key: str, reader: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return reader(*arguments)
        except InputError as error:
            for message in error.args:
                self.complain(key, message)
            return None

    def get(self, key: str, reader: Callable[[Any], T], default: T | None = None) -> T | None:
        return self.attempt(key, reader, self.keys[key]) if key in self.keys else default

    def require(self, key: str, reader: Callable[[Any], T], expected: str) -> T | None:
        if key not in self:
            self.complain(key, f"is missing. Expected {expected}.")
        return self.get(key, reader)


def plain_key(written: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(written).strip().lower())


def unexpected(expected: str, found: Any) -> InputError:
    kind = "a table" if isinstance(found, Mapping) else "a list" if is_list(found) else None
    shown = repr(found[:40]) if isinstance(found, str) else kind or str(found)[:40]
    return InputError(f"expected {expected}, found {shown}.")


def is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def each(reader: Callable[[Any], T], values: Any, expected: str, item: str) -> tuple[T, ...]:
    """Read a list that is not empty. One error carries the mistakes of all its items."""
    if not is_list(values):
        raise unexpected(expected, values)
    results, mistakes = [], []
    for position, value in enumerate(values, 1):
        try:
            results.append(reader(value))
        except InputError as error:
            mistakes += [f"{item} {position}: {message}" for message in error.args]
    if mistakes or not results:
        raise InputError(*mistakes or [f"expected {expected}, found an empty list."])
    return tuple(results)


def number(value: Any) -> Decimal:
    """A number, or a string such as "0,5" or "1+sin(pi/4)"."""
    if isinstance(value, bool) or not isinstance(value, str | Decimal | Real):
        raise unexpected("a number", value)
    if isinstance(value, str):
        result = _written_number(value)
    else:
        result = Decimal(value) if isinstance(value, int) else to_decimal(value)  # type: ignore[arg-type]
    if not result.is_finite() or abs(result.adjusted()) > MAX_EXPONENT:
        raise unexpected(f"0 or a size from 1e-{MAX_EXPONENT} to 1e{MAX_EXPONENT}", result)
    return result


def _written_number(written: str) -> Decimal:
    if reads_two_ways(written):
        raise InputError(f"the comma in {written!r} may be decimal or thousands. Use a point.")
    try:
        return parse_number(written)
    except InputError:
        pass
    try:
        return calculate(parse(written), {})
    except InputError as error:
        raise InputError(f"expected a number, found {written[:40]!r}: {error}") from None


def not_negative(value: Any) -> Decimal:
    if (result := number(value)) < 0:
        raise unexpected("a number of 0 or more", value)
    return result


def count(value: Any) -> int:
    if (result := number(value)) < 1 or result != int(result):
        raise unexpected("a whole number of 1 or more", value)
    return int(result)


def numbers(values: Any) -> tuple[Decimal, ...]:
    return each(number, values, "a list of numbers", "item")


def rows(values: Any) -> tuple[tuple[Decimal, ...], ...]:
    """A list of rows of equal length. A flat list is one row, and a number a row of one."""
    values = list(values) if is_list(values) else [values]
    if not any(map(is_list, values)):
        return (numbers(values),)
    result = each(numbers, values, "a list of rows", "row")
    for position, row in enumerate(result, 1):
        if len(row) != len(result[0]):
            raise InputError(f"row {position} has {len(row)} numbers, but row 1 {len(result[0])}.")
    return result


def array(value: Any) -> Array[Decimal]:
    """A number, a list, or a list of rows. A command line gives a list as text."""
    if isinstance(value, str) and re.fullmatch(r"\s*\[.*,.*\]\s*", value):
        return spell_out(parse(value), {}).map(lambda item: number(calculate(item, {})))
    if not is_list(value):
        return Array((), [number(value)])
    table = rows(listed := list(value))
    return Array.of_rows(table) if any(map(is_list, listed)) else Array.vector(table[0])


def without_values(given: Any) -> Any:
    """Each `Value` in it as its number."""
    return [*map(without_values, given)] if is_list(given) else getattr(given, "_number", given)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise unexpected("text in quotes", value)
    return " ".join("".join(c if c.isprintable() else " " for c in value).split())


def flag(value: Any) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise unexpected("true or false", value)
    return str(value).lower() == "true"


def choice_or_formula(
    options: Sequence[str], *variables: str
) -> Callable[[Any], tuple[str, Expression | None]]:
    """One of `options`; or a formula in the first of `variables`, with its text."""

    def read(value: Any) -> tuple[str, Expression | None]:
        try:
            return choice(options)(value), None
        except InputError as error:
            written = text(value).replace("ŷ", "y_hat") if isinstance(value, str) else ""
            if variables[0] not in re.findall(NAME, written):
                raise InputError(
                    f"{error} Or write a formula in {' and '.join(variables)}."
                ) from None
        formula = parse(written, dict.fromkeys(variables, ()))
        if any(map(is_on_arrays, formula.walk())):
            raise InputError(
                "write it for one neuron, with no sum or mean. A loss is then summed over the "
                "outputs, so for a mean divide by their number."
            )
        return written, formula

    return read


def choice(options: Sequence[str]) -> Callable[[Any], str]:
    """One of `options`, whatever its letter case, spaces and hyphens."""

    def squeezed(option: str) -> str:
        return re.sub(r"[\s_−-]", "", option.lower().replace("ŷ", "y_hat"))

    def read(value: Any) -> str:
        for option in options:
            if isinstance(value, str) and squeezed(value) == squeezed(option):
                return option
        error = unexpected(f"one of {', '.join(map(repr, options))}", value)
        raise InputError(f"{error}{did_you_mean(str(value)[:40], options)}")

    return read


def table(value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise unexpected("a table of name = value", value)
    return value
