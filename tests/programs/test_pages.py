"""The stepping page, used in Chromium and in Firefox as a reader would."""

import math
import re
import subprocess
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import pytest
import sympy
from browsers import Browser
from selenium.webdriver import ActionChains, Keys

from tinygrad221 import MLP, Problem, Value, draw, solve
from tinygrad221.textbook.problems import example_names

ANSWERS = Path(__file__).parents[1] / "examples" / "two-two-one.answers.txt"
CURRENT, PICTURE, WHOLE = "li[aria-current]", "#frame", "#frame, main"
PHONE, LAPTOP, PROJECTOR = (390, 844), (1280, 720), (1920, 1080)
ROOMY = 2400, 1300  # no picture is cut by its frame


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    browser = Browser(request.param)
    yield browser
    browser.driver.quit()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a subject's page. An error, or a request for another file, fails the test."""

    def open_page(subject=None, at="", size=ROOMY, **options):
        path = tmp_path / f"{len([*tmp_path.iterdir()])}.html"
        draw(solve() if subject is None else subject, path, **options)
        browser.resize(*size)
        browser.load(browser.driver.get, path.as_uri() + at)
        assert browser.run("return performance.getEntriesByType('resource')") == []
        return browser

    browser.troubles.clear()
    yield open_page
    assert browser.troubles == []


def place(page):
    return int(page.visible("#place").split()[0])


def go_to(page, name):
    """Step on to the line whose name is set in these letters."""
    names = page.run("""return [...document.querySelectorAll("main > ol > li")]
        .map(x => x.querySelector(".equation > math")?.textContent.replace(/\\s/g, ""))""")
    page.run("location.hash = arguments[0]", names.index(name))
    page.settle()


def network(*shape, **keys):
    layers = [
        {"activation": "tanh", "weights": [[0.1] * n] * m, "biases": [0.2] * m}
        for n, m in pairwise(shape)
    ]
    given = {"inputs": [0.5] * shape[0], "targets": [1] * shape[-1], "learning_rate": 0.1}
    return Problem(layers=layers, **given | keys)


def chains(page):
    """For each derivative: its result, and its rows of three numbers."""
    found = page.run("""return [...document.querySelectorAll(".chain")].map(table => [
        table.parentElement.querySelector(".result .answer").textContent,
        [...table.querySelectorAll("tr:not(.total):has(.answer)")].map(
            row => [0, 2, 4].map(k => row.cells[k].lastElementChild.textContent)),
    ])""")

    def number(text):
        return float(text.replace("−", "-").replace("×10", "e"))

    return [(number(x), [[*map(number, row)] for row in rows]) for x, rows in found]


# State


def test_buttons_keys_tabs_and_slider(visit):
    page = visit()
    assert "0.527472" not in page.visible(WHOLE)
    page.click("#next")
    page.press(" ")
    assert page.visible(CURRENT).endswith("0.527472")
    page.press(Keys.RIGHT, Keys.PAGE_DOWN, Keys.PAGE_DOWN, Keys.PAGE_UP)
    page.click("#back")
    page.press(Keys.LEFT)
    assert page.visible("#place") == "2 / 50"
    page.click("nav button", "Gradients")
    assert page.visible(f"{CURRENT} .result") == "=-0.011480"
    page.click("#slider")
    assert place(page) == 25
    page.press(Keys.END)
    assert "falls from 0.098646 to 0.089413" in page.visible(CURRENT)


def test_the_address_follows_the_step_and_the_step_the_address(visit):
    page = visit(at="#2")
    assert page.visible(CURRENT).endswith("0.527472")
    page.press(Keys.RIGHT * 2)
    page.load(page.driver.refresh)
    assert place(page) == 4 and page.driver.current_url.endswith("#4")
    for typed, step in [("9", 9), ("999", 50), ("nonsense", 0)]:
        page.run("location.hash = arguments[0]", typed)
        page.settle()
        assert place(page) == step


def test_back_undoes_a_leap_and_finds_the_quiz_as_it_was_left(visit):
    page = visit(at="#2")
    page.click("#quiz")
    page.click("nav button", "Gradients")
    page.driver.back()
    page.settle()
    assert place(page) == 2
    page.driver.get("about:blank")
    for come_back in (page.driver.back, page.driver.refresh):
        page.load(come_back)
        assert page.count("#quiz:checked") and place(page) == 2
        assert "0.527472" not in page.visible(WHOLE) and "0.11" in page.visible("main")


@pytest.mark.parametrize("control", ["#back", "nav button", "#quiz", "footer label", "#slider"])
def test_space_steps_after_a_click_on_a_control(visit, control):
    page = visit(at="#5")
    page.click(control)
    before, quiz = place(page), page.count("#quiz:checked")
    page.press(" " * (1 + quiz))
    assert place(page) == before + 1 and page.count("#quiz:checked") == quiz


def test_the_keyboard_alone_reaches_each_control_and_keeps_the_focus(visit):
    page = visit(at="#48")

    def focused():
        return page.run("return document.activeElement.id")

    page.press(Keys.TAB, Keys.TAB, " ", Keys.ENTER, " ")
    assert (place(page), focused()) == (50, "next")
    page.press(Keys.TAB, Keys.HOME, Keys.RIGHT)
    assert (place(page), focused()) == (1, "slider")
    page.press(Keys.TAB, " ")
    assert (place(page), focused()) == (1, "quiz") and page.count("#quiz:checked")
    page.press(".11", Keys.ENTER, Keys.ENTER)
    assert place(page) == 2


def test_a_click_on_a_node_a_number_an_edge_or_a_line_goes_to_its_step(visit):
    page = visit()
    for selector, text, ending in [
        (".node:has(ellipse) > text", "h2", "-0.040000"),
        (".node:has(ellipse) .question", "ŷ", "0.555824"),
        (".node > g", "wx2h1", "-0.001913"),
        ("main .step", "0.490001", "0.490001"),
    ]:
        page.click(selector, text)
        assert page.visible(f"{CURRENT} .result").endswith(ending)
    go_to(page, "∂L∂wx2h2")
    x, y = page.run("""const path = document.querySelector(".edge.lit .grip");
        const near = path.getPointAtLength(path.getTotalLength() * 0.8);
        const point = new DOMPoint(near.x, near.y + 3).matrixTransform(path.getScreenCTM());
        return [point.x, point.y]""")
    page.press(Keys.HOME)
    mouse = ActionChains(page.driver, duration=0)
    mouse.w3c_actions.pointer_action.move_to_location(int(x), int(y)).click()
    mouse.perform()
    assert page.visible(f"{CURRENT} .result") == "=0.001370"


# Truth


def test_every_reference_figure_is_a_result(visit):
    results = visit(at="#50").visible(".result .answer").split()
    expected = re.findall(r"^[^#].* = *(\S+)$", ANSWERS.read_text(encoding="utf-8"), re.MULTILINE)
    assert len(expected) == 30 and {*map(float, expected)} <= {*map(float, results)}


def test_a_step_lights_its_parts_and_shows_the_chain_rule(visit):
    page = visit()
    page.click("nav button", "Gradients")
    assert "-0.019133×" in page.visible(f"{CURRENT} .chain")
    assert page.visible(f"{CURRENT} .chain").endswith("0.6=-0.011480")
    assert page.count(".edge.lit") == 1 and page.count(".node.lit") == 2
    assert "wx1h1 = 0.2 grad -0.011480 new ?" in page.visible(".node.lit")
    assert "-0.001913" not in page.visible(PICTURE)  # the next gradient


def test_the_picture_follows_the_update(visit):
    page = visit()
    page.click("nav button", "After the update")
    picture = page.visible(PICTURE)
    assert "wx1h1new = 0.205740" in picture and "z = 0.123106" in picture
    assert "0.530738" not in picture


@pytest.mark.parametrize("subject", [(4, 5, 3), (9, 1), (1,) * 7, "adam", "l2", "convolution"])
def test_every_line_lights_something(visit, subject):
    dark = visit(subject if isinstance(subject, str) else network(*subject)).run("""
        return [...document.querySelectorAll("main > ol > li")]
            .filter((x, k) => x.querySelector(".equation")
                && !document.querySelector(`[data-lit~="${k}"]`))
            .map(x => x.textContent)""")
    assert dark == []


@pytest.mark.parametrize("example", example_names())
def test_contributions_are_products_and_add_up_to_the_line(visit, example):
    found = chains(visit(example, digits=9))
    assert found
    for result, rows in found:
        for upstream, local, contribution in rows:
            assert upstream * local == pytest.approx(contribution, abs=1e-7)
        total = sum(row[2] for row in rows)
        assert result == pytest.approx(total, abs=1e-7)


def test_the_upstream_gradient_takes_the_sign_of_a_books_delta(visit):
    layers = [{"activation": "linear", "weights": [[2]]}]
    page = visit(Problem(inputs=[4], targets=[5], delta_sign="y - y_hat", layers=layers))
    assert chains(page) == [(-3, [[-3, 1, -3]]), (12, [[3, 4, 12]])]
    go_to(page, "δo")
    assert page.visible(f"{CURRENT} .label").startswith("-∂L∂")


def test_a_local_derivative_has_a_symbol_of_its_own(visit):
    a, b = Value(2.0, label="a"), Value(-3.0, label="b")
    c = a * b
    d = a + c
    loss = c * d
    c.label, d.label, loss.label = "cdL"
    formula = Problem(formula=["c = a*b", "d = a + c", "L = c*d"], at={"a": 2, "b": -3})
    for subject in (loss, formula):
        page = visit(subject, digits=0)
        go_to(page, "∂L∂c")
        line = page.visible(CURRENT).replace(" ", "")
        assert "∂L∂c|local-4" in line and page.visible(f"{CURRENT} .result") == "=-10"
        assert len(re.findall(r"∂L∂c(?!\|local)", line)) == 1


@pytest.mark.parametrize(
    ("formula", "slopes"),
    [("x*x + x", [3, 3, 1]), (["y = x*x + x", "L = y"], [3, 3, 1]), (["L = x*(a + a^2)"], [6])],
)
def test_each_path_has_a_row(visit, formula, slopes):
    at = {"x": 3} | ({"a": 2} if slopes == [6] else {})
    page = visit(Problem(formula=formula, at=at))
    assert (sum(slopes), slopes) in [(x, [r[1] for r in rows]) for x, rows in chains(page)]


def test_a_shared_weight_lists_and_lights_every_path(visit):
    image = [[5 * row + column + 1 for column in range(5)] for row in range(5)]
    at = {"X": image, "K": [[1] * 3] * 3}
    page = visit(Problem(formula=["Z = conv(X, K)", "L = sum(Z)"], at=at))
    go_to(page, "∂L∂K1,1")
    pixels = [x for row in image[:3] for x in row[:3]]
    assert chains(page)[-9] == (sum(pixels), [[1, x, x] for x in pixels])
    cells = page.visible(".lit:not(.node, .edge)").split()
    assert sorted(map(int, cells)) == sorted([*pixels, *[1] * 9, sum(pixels)])
    page.press(Keys.HOME)
    page.click(".node > g:has(.question)", "171")  # the sum of the last nine pixels
    assert page.visible(f"{CURRENT} .result") == "=171.0000"


def test_a_penalty_and_a_mean_have_their_own_rows(visit):
    layers = [{"activation": "linear", "weights": [[2]]}]
    samples = {"inputs": [[1], [3]], "targets": [[0], [0]], "batch": "mean"}
    page = visit(Problem(layers=layers, l2=0.5, **samples))
    assert chains(page)[-1] == (11, [[1, 1, 1], [3, 3, 9], [1, 1, 1]])
    page.press(Keys.END)
    assert "penalty = 1" in page.visible(PICTURE)


def test_a_books_names_are_typeset(visit):
    names = {"v_x1o": "w^(1)_11", "b_o": r"\theta_{0}^{<&>}"}
    page = visit(network(1, 1, names=names), "#99")
    assert "w11(1)" in page.visible("main") and "θ0<&>" in page.visible("main")
    assert "^" not in page.visible(WHOLE)


def test_a_later_step_opens_with_its_own_weights(visit):
    first = solve("momentum")
    opening = visit(solve("momentum", step=2)).visible(CURRENT)
    for name in ("v_h1o_new", "b_o_new", "change_b_o"):
        assert f"{first[name]:.6f}" in opening
    assert "o0.1" not in opening and "o0.1" in visit(first).visible(CURRENT)


def test_any_value_has_a_page_and_keeps_its_grads(visit):
    x = Value(0.6, label="x")
    page = visit((x * x + 1).log(), digits=6)
    path = pytest.approx([1 / 1.36, 0.6, 0.6 / 1.36], abs=1e-6)
    assert chains(page)[-1] == (0.882353, [path, path])
    page.press(Keys.END)
    assert page.visible(".node.lit").split().count("0.6") == 3  # x, and its two edges
    assert x.grad == 0


def test_fractions_and_formulas(visit):
    x, t = Value(Fraction(1, 3), label="x"), Value(sympy.Symbol("t"))
    page = visit(x * Fraction(2, 7) + t.relu())
    page.press("q", Keys.RIGHT, "2/21", Keys.ENTER)
    assert "is right" in page.visible("#verdict")
    page.press("q", Keys.END)
    assert "2/21" in page.visible("main") and "2/7" in page.visible(CURRENT)


def test_markup_stays_text(visit):
    title = "</title><script>alert(1)</script><b>& $script"
    layers = [{"activation": "relu", "weights": [[2]]}]
    names = {"v_x1o": "<i>}$\\w", "L": '"><i>'}
    page = visit(Problem(title=title, inputs=[1], targets=[0], layers=layers, names=names), "#99")
    assert page.driver.title == page.visible("h1") == title
    assert names["v_x1o"] in page.visible("main") and names["v_x1o"] in page.visible(PICTURE)
    assert page.count("script") == 1 and page.count("b, i") == 0
    page = visit(Value(1.0, (Value(1.0, label="a|b{c}"),), "<u>\\", label="</h1>"), "#99")
    assert "</h1>=<u>\\(a|b{c})" in page.visible("main")


def test_forward_only_carry_and_undefined_updates(visit):
    layers = [{"activation": "sigmoid", "weights": [[1]]}]
    for subject, ending in [
        (Problem(inputs=[1], layers=layers), f"{1 / (1 + math.exp(-1)):.4f}"),
        (solve("two-two-one", carry=2), "0.10 to 0.09"),
        (Problem(formula="ln(x)", at={"x": 1}, learning_rate=2), "undefined at the new values"),
    ]:
        assert ending in visit(subject, "#99").visible(CURRENT)


def test_large_subjects_say_what_is_left_out(visit):
    page = visit(network(12, 12, 1))
    assert page.count("main > ol > li") < 400
    page.press(Keys.END)
    assert "Left out here: 148 lines" in page.visible(".note")  # of layer 1's 156 gradients
    at = {"X": [[1] * 12] * 12, "K": [[1] * 2] * 2}
    page = visit(Problem(formula=["Z = conv(X, K)", "L = sum(Z)"], at=at))
    go_to(page, "∂L∂K1,1")
    assert page.visible(CURRENT).endswith("and 57 moresum of the 121 contributions121")
    net = MLP(2, [16, 1])
    assert "grey boxes" in visit(sum(net([k, 1]) for k in range(20))).visible("main")


# The quiz


def test_the_quiz_hides_a_result_everywhere_until_asked(visit):
    page = visit()
    page.press("q")
    for result in ["0.11", "0.527472", "-0.04"]:
        page.press(Keys.RIGHT)
        assert result not in page.visible(WHOLE)
        page.press(Keys.RIGHT)
        assert result in page.visible(CURRENT) and result in page.visible(PICTURE)
    page.press(Keys.LEFT)
    assert "0.527472" not in page.visible(WHOLE)


def test_the_quiz_takes_a_typed_number(visit):
    page = visit(at="#3")
    page.press("q")
    for typed, verdict in [("0.04", "Not 0.04."), ("-", "Type a number."), ("-0.041", "Not -0.")]:
        page.press(typed, Keys.ENTER)
        assert page.visible("#verdict").startswith(verdict) and "-0.04" not in page.visible(WHOLE)
    page.press("-0,04", Keys.ENTER)
    assert "is right" in page.visible("#verdict") and "-0.04" in page.visible(PICTURE)
    page.press(" ")
    page.click(".answer input")
    page.press("4.9e-1", Keys.ENTER)
    assert page.visible(CURRENT).endswith("0.490001")


def test_the_quiz_does_not_print_the_local_derivative_that_it_asks_for(visit):
    x = Value(0.6, label="x")
    for subject in (x.sin() * 2, Problem(formula=["y = 2*sin(x)"], at={"x": 0.6})):
        page = visit(subject, digits=6)
        page.press(Keys.END)
        page.click("main .step:has(.chain)", "0.825336" if isinstance(subject, Value) else "cos")
        page.press("q")
        assert not re.search(r"0\.8253|1\.6506|cos", page.visible(WHOLE))
        page.click(f"{CURRENT} .chain input")
        page.press("0.825", Keys.ENTER)
        assert "is right" in page.visible("#verdict") and "1.6506" not in page.visible(PICTURE)


def test_the_quiz_takes_a_matrix_element_by_element(visit):
    at = {"W": [[5, 1], [2, 2]], "x": [3, 4]}
    page = visit(Problem(formula=["u = W @ x"], at=at, upstream=[1, 0], notation="matrix"))
    page.press("q", Keys.RIGHT)
    assert page.count(".edge.lit") == 2 and "19" not in page.visible(WHOLE)
    page.press("19", Keys.ENTER, "12", Keys.ENTER)
    assert page.visible("#verdict").startswith("Not 12") and "14" not in page.visible(WHOLE)
    page.press("14", Keys.ENTER)
    assert "19 14" in page.visible(PICTURE) and page.visible("#next") == "Next →"


def test_a_leap_in_a_quiz_shows_only_what_the_step_needs(visit):
    page = visit()
    page.press("q")
    for tab, needed in [
        ("Gradients", {"-0.019133"}),
        ("After", {"0.205740", "-0.099043", "0.009566"}),
    ]:
        page.click("nav button", tab)
        assert set(re.findall(r"-?\d\.\d{6}", page.visible(WHOLE))) == needed
    page.press(Keys.END)
    assert not re.findall(r"\d\.\d{6}", page.visible(WHOLE))
    page.press(" ")
    assert "0.089413" in page.visible(CURRENT)


def test_a_folded_box_keeps_its_numbers_until_their_steps(visit):
    net = MLP(3, [4, 4, 1], activation="tanh")
    page = visit(net.loss([1, 2, 3], [1]))
    assert "grad ?" in page.visible(PICTURE) and not re.search(r"grad -?\d", page.visible(PICTURE))
    page.press(Keys.END)
    assert "?" not in page.visible(PICTURE)
    names = [f"x{k}" for k in range(45)]
    page = visit(
        Problem(formula=["y = " + " + ".join(f"{x}^2" for x in names)], at=dict.fromkeys(names, 3))
    )
    page.press("q")
    go_to(page, "∂y∂x0")
    assert "grad 6" not in page.visible(PICTURE) and page.visible(".node.lit")
    page.press("q", Keys.END)
    assert "grad 6" in page.visible(PICTURE)


# Legibility

FAULTS = """const frame = document.querySelector("#frame"), view = frame.getBoundingClientRect();
const faults = [];
for (const part of [document.documentElement, ...document.querySelectorAll(".step, .table")])
    if (part.scrollWidth > part.clientWidth + 1) faults.push(`too wide: ${part.textContent}`);
for (const sign of document.querySelectorAll("li:not(.later) .table mo:has(+ mn)"))
    if (sign.getBoundingClientRect().left > sign.nextElementSibling.getBoundingClientRect().left)
        faults.push(`a sign parted from ${sign.nextElementSibling.textContent}`);
for (const text of frame.querySelectorAll("svg:not(.away) .node text")) {
    const box = text.getBoundingClientRect();
    if (!box.width || getComputedStyle(text).visibility !== "visible") continue;
    const size = text.getScreenCTM().a * text.getAttribute("font-size");
    if (size < arguments[0]) faults.push(`${size} px: ${text.textContent}`);
    if (box.left < view.left - 1 || box.right > view.right + 1)
        faults.push(`cut: ${text.textContent}`);
}
const subjects = [...frame.querySelectorAll(`[data-subject~="${location.hash.slice(1)}"]`)];
const isInView = (box) => box.left > view.left - 9 && box.right < view.right + 9
    && box.top > view.top - 9 && box.bottom < view.bottom + 9; // Firefox adds a wide stroke
if (subjects.length && !subjects.some(x => isInView(x.getBoundingClientRect())))
    faults.push("out of view");
const quiz = document.querySelector("#quiz").getBoundingClientRect();
if (quiz.right > innerWidth || quiz.bottom > innerHeight) faults.push("the footer is cut");
return faults"""


@pytest.mark.parametrize(("size", "least"), [(PHONE, 11), (LAPTOP, 11), (PROJECTOR, 15)])
@pytest.mark.parametrize(
    "example", ["two-two-one", "softmax", "skip-connection", "convolution", "own-formulas"]
)
def test_every_step_can_be_read(visit, example, size, least):
    every_step = f"""const look = () => {{ {FAULTS} }};
        return [...document.querySelectorAll("main > ol > li")].flatMap((_, step) => {{
            const faults = look();
            document.querySelector("#next").click();
            return faults.map(fault => `${{step}}: ${{fault}}`);
        }})"""
    assert visit(solve(example), size=size).run(every_step, least) == []


def test_the_softmax_fits_a_laptop_and_a_phone_can_see_all(visit):
    overflows = "const x = document.querySelector('#frame'); return x.scrollWidth > x.clientWidth"
    page = visit(solve("softmax"), size=LAPTOP)
    assert not page.run(overflows) and "used now" in page.visible("figcaption")
    page.resize(*PHONE)
    assert page.run(overflows) and page.run(FAULTS, 11) == []
    page.run("document.querySelector('#frame').scrollTo(150, 0)")
    page.settle()
    assert page.run(FAULTS, 11) == []
    page.click("#zoom")
    assert not page.run(overflows)


def test_a_table_too_wide_for_a_phone_keeps_its_last_column(visit):
    page = visit(solve(digits=10), "#42", size=(320, 640))
    last = page.find(f"{CURRENT} td:last-child", "0.2057").rect
    assert last["x"] + last["width"] <= 320 and page.count(f"{CURRENT} .stacked")


def test_a_label_of_the_chain_rule_stands_above_its_number(visit):
    page = visit(at="#14", size=LAPTOP)
    label, number = (page.find(f"{CURRENT} .chain td > {x}").rect for x in (".label", "math"))
    assert label["y"] + label["height"] <= number["y"]


def test_it_prints_whole_from_any_step(visit):
    page = visit()
    page.press("q", Keys.RIGHT)
    text = subprocess.run(["pdftotext", "-", "-"], input=page.pdf(), capture_output=True).stdout
    assert all(x in text.decode() for x in ("0.089413", "grad −0.011480", "0.110000"))
    assert b"?" not in text and b"Next" not in text
