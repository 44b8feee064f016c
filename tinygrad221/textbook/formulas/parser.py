"""Formulas as people type them. The text is parsed, and never run as Python."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import pairwise
from typing import NoReturn

from tinygrad221.errors import InputError, did_you_mean
from tinygrad221.text.numerals import form_of, parse_number, plain_signs
from tinygrad221.textbook.formulas.arrays import Array, Shape
from tinygrad221.textbook.formulas.elements import OPERATIONS, is_on_arrays, spell_out
from tinygrad221.textbook.formulas.expressions import (
    PI,
    ZERO,
    Constant,
    E,
    Expression,
    Negative,
    Power,
    Product,
    Quotient,
    Ref,
    Sum,
    call,
)
from tinygrad221.textbook.formulas.functions import FUNCTIONS

MAX_LENGTH, MAX_NESTING = 10_000, 60
NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(rf"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|{NAME}|\*\*|\S")
_TRANSPOSED = re.compile(r"[.^] T(?!\w)|\^ \( T \)")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_OPERATORS: dict[str, Callable[[tuple[Expression, ...]], Expression]] = {
    "*": Product,
    "⊙": Product,
    "/": Quotient,
    "@": lambda parts: call("@", *parts),
    "%": lambda parts: call("mod", *parts),
}
_CONSTANTS = {"pi": PI, "π": PI, "e": E}
_SPELLINGS = {name: f for f in FUNCTIONS.values() if f.typed for name in f.spellings}
_ON_ARRAYS = [name for name in OPERATIONS if name.isalpha() and name != "largest"]
_ARGUMENTS = {  # after the array
    "conv": ["kernel", "stride"],
    "maxpool": ["size", "stride"],
    "sum": ["axis"],
    "mean": ["axis"],
    "softmax": ["axis"],
    "largest": ["axis"],
}
# With a variable called sign, sign(a + b) is a product. Only these are called even so.
_ALWAYS_CALLED = re.compile(
    "exp|ln|log|log2|log10|sqrt|sin|cos|tan|tanh|sigmoid|σ|softplus|relu|leaky_relu|abs|max|min"
)


def tidy(text: str) -> str:
    """One spelling for each sign and name: `½x₁² × 2` becomes `(1/2)x1^2 * 2`.

    A character whose plain form might mean something else is left as it is, for `parse` to refuse.
    """
    text = unicodedata.normalize("NFC", text)
    tidied = ""
    for character in plain_signs(text):
        tidied += character if character.isascii() else _plain(character, tidied[-40:])
    return tidied


def _plain(character: str, before: str) -> str:
    form, plain = form_of(character), unicodedata.normalize("NFKC", character)
    if form == "sub":  # an index is part of a name
        word = _TOKEN.findall(before + plain)[-1]
        return plain if word != plain and re.fullmatch(NAME, word) else character
    if form == "fraction":
        is_mixed = re.search(r"[\d.]\s*$", before)  # 2½ is not 2 × ½
        return character if is_mixed else f"({plain.replace('⁄', '/')})"
    is_a_typeface = form in ("font", "wide", "narrow", "small", "noBreak")
    is_a_variant = form == "compat" and (plain.isspace() or character.isalpha())  # such as µ and ϕ
    return plain if is_a_typeface or is_a_variant else character


def variables_of(text: str) -> list[str]:
    """The names that are no constants, and that stand somewhere without a bracket after them."""
    tokens = _TOKEN.findall(tidy(text))
    bare = (x for x, after in pairwise([*tokens, ""]) if re.match(NAME, x) and after != "(")
    return list(
        dict.fromkeys(x for x in bare if x not in _CONSTANTS and not _ALWAYS_CALLED.fullmatch(x))
    )


def parse(text: str, variables: Mapping[str, Shape | None] | None = None) -> Expression:
    """The expression in `text`. Any name but those of `variables`, `pi` and `e` is an error."""
    variables = variables or {}
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula is longer than the limit of {MAX_LENGTH:,} characters.")
    has_dots = any(sign in text for sign in "·⋅∙×")
    text = tidy(text.replace("ᵀ", ".T ") if any(variables.values()) else text)
    if odd := next((c for c in text if unicodedata.normalize("NFKC", c) != c), None):
        raise InputError(f"cannot tell what {odd} means here. Write it with plain characters.")
    parser = _Parser(_TOKEN.findall(text), variables, has_dots)
    expression = parser.sum()
    if parser.next:
        parser.fail("an operator")
    if parser.unknown:
        hints = [f"{name} has no value.{did_you_mean(name, variables)}" for name in parser.unknown]
        raise InputError(" ".join(hints))
    return expression


class _Parser:
    """Recursive descent: each method reads one level of precedence, the loosest first."""

    def __init__(
        self, tokens: list[str], variables: Mapping[str, Shape | None], has_dots: bool
    ) -> None:
        self.tokens, self.position, self.variables = [*tokens, ""], 0, variables
        self.depth, self.has_dots = 0, has_dots  # a product that may have been written · or ×
        self.unknown: dict[str, None] = {}

    @property
    def next(self) -> str:
        return self.tokens[self.position]

    def take(self, *wanted: str) -> str:
        token = self.next
        if wanted and token not in wanted:
            return ""
        self.position += 1
        return token

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            self.fail(repr(wanted))

    def fail(self, expected: str) -> NoReturn:
        before = "".join(self.tokens[: self.position])[-20:]
        where = f"after {before!r}" if before else "at the start"
        found = repr(self.next) if self.next else "the end"
        is_decimal = self.next == "," and self.tokens[self.position + 1].isdecimal()
        hint = " Write decimals with a point." * is_decimal
        raise InputError(f"expected {expected} {where}, found {found}.{hint}")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise InputError(f"brackets and factors nest deeper than the limit of {MAX_NESTING}.")

    def sum(self) -> Expression:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            terms.append(self.product() if sign == "+" else Negative((self.product(),)))
        return Sum(tuple(terms)) if len(terms) > 1 else terms[0]

    def product(self) -> Expression:
        depth, result, last = self.depth, self.signed(), ""
        while (sign := self.take(*_OPERATORS)) or self.is_implied_product():
            if last in ("/", "%") and not sign:
                self.fail(f"brackets, since a{last}bc can mean (a{last}b)*c or a{last}(b*c),")
            self.descend()
            factors = result, self.signed()
            if (not sign or (sign == "*" and self.has_dots)) and all(map(self.is_array, factors)):
                raise InputError(
                    "a product of two arrays is @, or * for element by element. "
                    "A space, · or × in that line could mean either."
                )
            result, last = _OPERATORS[sign or "*"](factors), sign
        self.depth = depth
        return result

    def is_implied_product(self) -> bool:
        """As in `2x`, `2 sin(x)` and `(a)(b)`."""
        return self.next in _CLOSERS or self.next == "√" or bool(re.match(NAME, self.next))

    def signed(self) -> Expression:
        self.descend()
        sign = self.take("+", "-")
        result = self.signed() if sign else self.power()
        self.depth -= 1
        return Negative((result,)) if sign == "-" else result

    def power(self) -> Expression:
        base = self.indexed()
        if not self.take("^", "**"):
            return base
        exponent = self.signed()
        return call("exp", exponent) if base == E else Power((base, exponent))

    def indexed(self) -> Expression:
        """`W[1,2]`, `W.T` and `W^T`. After a single number, square brackets multiply."""
        depth, result = self.depth, self.atom()
        while self.next in ("[", ".", "^") and self.has_array(result):
            ahead = " ".join(self.tokens[self.position : self.position + 4])
            if self.take("["):
                result = call("[]", result, *self.listed("]"))
            elif sign := _TRANSPOSED.match(ahead):
                if self.next == "^" and "T" in self.variables:
                    raise InputError(
                        "with a variable T, ^T has two meanings. Write .T, or rename T."
                    )
                self.position += len(sign[0].split())
                result = call("transpose", result)
            else:
                break
            self.descend()
        self.depth = depth
        return result

    def has_array(self, formula: Expression) -> bool:
        return any(map(self.variables.get, formula.names())) or any(
            map(is_on_arrays, formula.walk())
        )

    def is_array(self, formula: Expression) -> bool:
        if not self.has_array(formula):
            return False
        shapes = {name: self.variables.get(name) or () for name in formula.names()}
        arrays = {name: Array.filled(shape, lambda _: ZERO) for name, shape in shapes.items()}
        return len(spell_out(formula, arrays).items) > 1

    def listed(self, closer: str) -> list[Expression]:
        items = [self.sum()]
        while self.take(","):
            items.append(self.sum())
        self.expect(closer)
        return items

    def atom(self) -> Expression:
        if self.take("["):
            start, items = self.position, self.listed("]")
            is_list = len(items) > 1 or (self.tokens[start] == "[" and is_on_arrays(items[0]))
            return call("[,]", *items) if is_list else items[0]
        if closer := _CLOSERS.get(self.take(*_CLOSERS)):
            inner = self.sum()
            self.expect(closer)
            return inner
        if self.take("|"):
            inner = self.sum()
            self.expect("|")
            return call("abs", inner)
        if self.take("√"):
            return call("sqrt", self.signed())
        if re.match(r"\.?\d", self.next):
            return Constant(_within_limits(parse_number(self.take())))
        if not re.match(NAME, self.next):
            self.fail("a number, a name or a bracket")
        return self.named(self.take())

    def named(self, name: str) -> Expression:
        if name.lower() == "max" and self.is_of_one_array():
            return self.on_arrays("largest")
        if name.lower() in _SPELLINGS and (name not in self.variables or self.is_call(name)):
            return self.function(name.lower())
        is_operation = name.lower() in _ON_ARRAYS and self.next == "("
        if is_operation and (name not in self.variables or any(self.variables.values())):
            return self.on_arrays(name.lower())
        if name in self.variables:
            return Ref(name)
        if name.lower() in _CONSTANTS:
            return _CONSTANTS[name.lower()]
        if self.next == "(":
            raise InputError(
                f"{name} is not a function.{did_you_mean(name, [*_SPELLINGS, *_ON_ARRAYS])}"
            )
        self.unknown[name] = None
        return Ref(name)

    def is_call(self, variable: str) -> bool:
        """Of a variable that has the name of a function, as in `clip(g, -clip, clip)`."""
        after = self.after_first_argument()
        return bool(after) and (after[0] == "," or bool(_ALWAYS_CALLED.fullmatch(variable.lower())))

    def is_of_one_array(self) -> bool:
        """As `max(x)` and `max(X, axis=1)` are, and `max(a, b)` is not."""
        after = self.after_first_argument()
        return any(self.variables.values()) and (after[:1] == [")"] or after == [",", "axis", "="])

    def after_first_argument(self) -> list[str]:
        depth = 0
        for k in range(self.position, len(self.tokens)) if self.next == "(" else ():
            depth += (self.tokens[k] in _CLOSERS) - (self.tokens[k] in _CLOSERS.values())
            if not depth or (depth, self.tokens[k]) == (1, ","):
                return self.tokens[k : k + 3]
        return []

    def on_arrays(self, name: str) -> Expression:
        """An argument may have its name before it. An axis must, since its count varies by book."""
        self.expect("(")
        if name == "concat":
            return call(name, *self.listed(")"))
        arguments = [self.sum()]
        for keyword in _ARGUMENTS.get(name, []):
            if self.take(","):
                if keyword == "axis" or self.tokens[self.position + 1 : self.position + 2] == ["="]:
                    self.expect(keyword)
                    self.expect("=")
                arguments.append(self.sum())
            elif keyword in ("kernel", "size"):
                self.fail(f"a comma and the {keyword}")
        self.expect(")")
        return call(name, *arguments)

    def function(self, name: str) -> Expression:
        self.expect("(")
        arguments, function = self.listed(")"), _SPELLINGS[name]
        if function.default is not None and len(arguments) == function.arity - 1:
            arguments.append(Constant(function.default))
        if len(arguments) != function.arity:
            wanted = f"{function.arity - 1} or " * (function.default is not None)
            raise InputError(
                f"{name} takes {wanted}{function.arity} argument(s), not {len(arguments)}."
            )
        return function(*arguments)


def _within_limits(number: Decimal) -> Decimal:
    if abs(number.adjusted()) > 300:
        raise InputError(f"{number} is outside the limits of 1e-300 to 1e300.")
    return number
