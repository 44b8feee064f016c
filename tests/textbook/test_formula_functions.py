"""Every declared function, on every side that is derived from its declaration."""

import itertools
import math
import re
from decimal import Decimal

import mpmath
import pytest
import sympy

from tinygrad221 import Problem, maths, solve
from tinygrad221.display.pages import markup
from tinygrad221.errors import InputError
from tinygrad221.solving.proofs.symbolic import SYMBOLIC
from tinygrad221.textbook.formulas.calculus import partials
from tinygrad221.textbook.formulas.decimals import calculate
from tinygrad221.textbook.formulas.expressions import Ref
from tinygrad221.textbook.formulas.functions import FUNCTIONS
from tinygrad221.textbook.formulas.parser import parse
from tinygrad221.textbook.formulas.printing import FLAT_LATEX, LATEX, PLAIN, Printer
from tinygrad221.workings.arithmetic import method_name

# What mpmath does not know by our name.
REFERENCES = {
    "exp2": lambda x: mpmath.power(2, x),
    "log2": lambda x: mpmath.log(x, 2),
    "logaddexp": lambda a, b: mpmath.log(mpmath.exp(a) + mpmath.exp(b)),
    "bipolar_sigmoid": lambda x: mpmath.tanh(x / 2),
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x, leak: x if x > 0 else leak * x,
    "abs": abs,
    "max": max,
    "min": min,
    "clip": lambda x, low, high: min(max(x, low), high),
    "mod": lambda a, b: a % b,
    ">": lambda a, b: int(a > b),
    ">=": lambda a, b: int(a >= b),
}
TYPED = [name for name, function in FUNCTIONS.items() if function.typed]
SMOOTH = ["-2.3", "-0.61", "0.37", "1.9"]  # no two of these, and no one, lie at a kink


def applied(name):
    return FUNCTIONS[name](*map(Ref, "abc"[: FUNCTIONS[name].arity]))


def points(name, numbers):
    names = applied(name).names()
    for point in itertools.product(map(Decimal, numbers), repeat=len(names)):
        yield dict(zip(names, point, strict=True))


def smooth_points(name):
    return (at for at in points(name, SMOOTH) if len(set(at.values())) == len(at))


def reference(name, at, toward=None):
    """The value or a slope, to more digits than the decimals have. None where it is not real."""
    function = REFERENCES.get(name) or getattr(mpmath, name)
    with mpmath.workdps(400 if toward is None else 60):
        point = [mpmath.mpf(str(x)) for x in at.values()]
        y = (
            mpmath.diff(function, point, [int(x == toward) for x in at])
            if toward
            else function(*point)
        )
        return None if isinstance(y, mpmath.mpc) else Decimal(str(y))


def is_close(found, expected):
    return found == expected or abs(found - expected) <= abs(expected) * Decimal("1e-31")


def test_the_engine_and_the_textbook_have_the_same_functions():
    assert [name for name in TYPED if not method_name(FUNCTIONS[name])] == []
    ours = {spelling: name for name in TYPED for spelling in FUNCTIONS[name].spellings}
    assert maths.FUNCTIONS.keys() <= ours.keys()
    for spelling, function in maths.FUNCTIONS.items():
        assert ours[spelling] == ours[function.name]


@pytest.mark.parametrize("name", TYPED)
def test_each_spelling_parses_and_the_text_reads_back(name):
    node = applied(name)
    for spelling in FUNCTIONS[name].spellings:
        assert parse(f"{spelling}({', '.join(node.names())})", dict.fromkeys("abc", ())) == node
    assert parse(Printer(PLAIN, str)(node), dict.fromkeys("abc", ())) == node
    with pytest.raises(InputError, match=f"{name} takes .*{len(node.parts)} argument"):
        parse(f"{name}(1, 2, 3, 4)")


@pytest.mark.parametrize("style", [LATEX, FLAT_LATEX])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_page_sets_it_and_its_slopes(name, style):
    for node in [applied(name), *partials(applied(name))]:
        shown = re.findall(r">([^<]+)<", markup.math(Printer(style, str)(node)))
        assert set(node.names()) <= set(shown)
        assert "\\" not in "".join(shown)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_value_and_slopes_agree_with_mpmath(name):
    for at in smooth_points(name):
        value, expected = calculate(applied(name), at), reference(name, at)
        if expected is None:
            assert value.is_nan()
            continue
        assert is_close(value, expected)
        for toward, slope in zip(at, partials(applied(name)), strict=True):
            assert abs(calculate(slope, at) - reference(name, at, toward)) < 1e-30


@pytest.mark.parametrize("name", FUNCTIONS)
def test_tiny_and_large_arguments_keep_their_digits(name):
    for at in points(name, ["-713.3", "-1.9e-40", "3.7e-25", "1.00000000000000000001", "97.7"]):
        if (expected := reference(name, at)) is not None:
            assert is_close(calculate(applied(name), at), expected), at


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_argument_raises(name):
    for at in points(name, ["0", "-1", "1e300", "-1e99999999", "1e-99999999", "inf", "nan"]):
        for node in [applied(name), *partials(applied(name))]:
            assert isinstance(calculate(node, at), Decimal)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_symbolic_form_has_the_same_values(name):
    symbols = {x: sympy.Symbol(x) for x in "abc"}
    for node in [applied(name), *partials(applied(name))]:
        formula = sympy.sympify(node.evaluate(symbols, SYMBOLIC))
        for at in smooth_points(name):
            if calculate(applied(name), at).is_finite():
                exact = formula.subs({x: sympy.Rational(str(at[x])) for x in at})
                assert float(exact) == pytest.approx(float(calculate(node, at)), rel=1e-14)


@pytest.mark.parametrize("name", TYPED)
def test_autodiff_agrees_also_at_kinks_and_edges(name):
    formula = f"({name}({', '.join(applied(name).names())}) + 3)^2"
    numbers = [*SMOOTH, "-1", "0", "1", "-40", "1e-9"] if FUNCTIONS[name].arity < 3 else "012"
    for at in points(name, numbers):
        if calculate(applied(name), at).is_finite():
            assert solve(Problem(formula=formula, at=at)).ok, at
        else:
            with pytest.raises(InputError, match="undefined"):
                solve(Problem(formula=formula, at=at))


@pytest.mark.parametrize(
    ("formula", "x", "value", "slope"),
    [
        ("sign(x)", 0, 0, 0), ("sign(3x - 0.3) + x", 0.1, 0.1, 1),
        ("clip(x, 0, 1)", 0, 0, 1), ("clip(x, 0, 1)", 1, 1, 1), ("clip(x, 0, 1)", 2, 1, 0),
        ("clip(0, x, 1)", 0, 0, 0), ("clip(0, 2, x)", 1, 1, 1),
        ("x % 3", -7, 2, 1), ("7 % x", -3, -2, 3), ("2x % 4 * 3", 3, 6, 6),
        ("(x % 0.1 + 1)^2", 0.3, 1, 2), ("0.3 % x", 0.1, 0, -3),
        ("atan2(3x - 0.3, -1)^2", 0.1, math.pi**2, -6 * math.pi),
        ("atan2(0.3 - 3x, -1)^2", 0.1, math.pi**2, 6 * math.pi),
    ],
)  # fmt: skip
def test_kinks_and_jumps_fall_as_on_paper(formula, x, value, slope):
    solution = solve(Problem(formula=formula, at={"x": x}))
    assert solution.ok
    assert (solution["y"], solution["dy/dx"]) == pytest.approx((value, slope), abs=1e-14)


def test_a_flat_slope_does_not_hide_an_infinite_one():
    solution = solve(Problem(formula="sign(sqrt(x))", at={"x": 0}))
    assert solution.ok
    assert math.isnan(solution["dy/dx"])


@pytest.mark.parametrize(
    "formula",
    ["log2(8) - 3", "log10(0.001) + 3", "hypot(3, 4) - 5", "degrees(pi) - 180", "tan(pi/4) - 1",
     "sin(radians(180))", "degrees(asin(0.5)) - 30", "exp2(-2) - 0.25", "0.1*3 - 0.3", "ln(e) - 1",
     "1/3*3 % 1", "5pi % pi", "1e40 % 7 - 4", "-1e40 % 7 - 3", "1e40 % -5"],
)  # fmt: skip
def test_what_is_0_on_paper_is_0(formula):
    assert calculate(parse(formula), {}) == 0


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("sign * clip", 6), ("sign(clip + 1)^2", 32), ("Erf (2)", 10), ("sign(max(clip, 1))", 6),
        ("clip(7, -clip, clip)", 3), ("max(max, 1)", 4), ("exp(0) + exp", 7),
    ],
)  # fmt: skip
def test_a_variable_may_have_the_name_of_a_function(formula, value):
    at = {"sign": 2, "clip": 3, "max": 4, "Erf": 5, "exp": 6}
    assert solve(Problem(formula=formula, at=at))["y"] == value


@pytest.mark.parametrize("formula", ["x % 2x", "5%", "floor(x)", "tan(pi/2) * x", "x % 0"])
def test_what_is_unclear_or_undefined_is_refused(formula):
    with pytest.raises(InputError):
        solve(Problem(formula=formula, at={"x": 1}))
