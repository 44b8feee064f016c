"""The stepping page, used in headless Chromium as a reader would."""

import math
import re
import shutil
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from playwright.sync_api import sync_playwright

from tinygrad221 import MLP, Problem, Value, draw, solve
from tinygrad221.cli import main
from tinygrad221.textbook.problems import example_names

ANSWERS = Path(__file__).parents[1] / "examples" / "two-two-one.answers.txt"
CURRENT = "li[aria-current]"
PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need Chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a subject's page offline. An error, or a request for another file, fails the test."""
    context, troubles = browser.new_context(offline=True), []

    def open_page(subject=None, **options):
        path = tmp_path / "step.html"
        if subject is None:
            assert main(["solve", "-o", str(path)]) == 0
        else:
            draw(subject, path, **options)
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda x: x.url.startswith(path.as_uri()) or troubles.append(x.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert troubles == []


def press(page, key, times=1):
    for _ in range(times):
        page.keyboard.press(key)


def visible(page, selector):
    """The text that can be seen in the matching elements."""
    script = """roots => roots.map(root => {
        const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
        let text = "";
        while (walker.nextNode()) {
            const parent = walker.currentNode.parentElement;
            const shown = parent.getClientRects().length > 0;
            if (shown && getComputedStyle(parent).visibility == "visible")
                text += walker.currentNode.data;
        }
        return text;
    }).join(" ")"""
    return " ".join(page.eval_on_selector_all(selector, script).replace("−", "-").split())


def chains(page):
    """For each derivative: its result, whether it is a mean, and its rows of three numbers."""
    script = """tables => tables.map(table => [
        table.parentElement.querySelector(".result .answer").textContent,
        table.textContent.includes("mean"),
        [...table.querySelectorAll("tr:not(.total):has(.answer)")].map(
            row => [0, 2, 4].map(k => row.cells[k].lastElementChild.textContent)),
    ])"""

    def number(text):
        return float(text.replace("−", "-").replace("×10", "e"))

    found = page.eval_on_selector_all(".chain", script)
    return [(number(x), mean, [[*map(number, row)] for row in rows]) for x, mean, rows in found]


def test_every_reference_figure_is_a_result(visit):
    page = visit()
    press(page, "End")
    results = visible(page, ".result .answer").split()
    expected = re.findall(r"^[^#].* = *(\S+)$", ANSWERS.read_text(encoding="utf-8"), re.MULTILINE)
    assert len(expected) == 30 and {*map(float, expected)} <= {*map(float, results)}


def test_buttons_keys_tabs_and_slider(visit):
    page = visit()
    assert page.is_disabled("#back") and "0.527472" not in visible(page, "body > :not(script)")
    page.click("#next")
    press(page, " ")  # the button has the focus, and must not count twice
    assert visible(page, CURRENT).endswith("0.527472")
    press(page, "ArrowRight", 2)
    page.click("#back")
    press(page, "ArrowLeft")
    assert visible(page, "#place") == "2 / 50"
    page.click("nav >> text=Gradients")
    assert visible(page, f"{CURRENT} .result") == "=-0.011480"
    page.locator("#slider").fill("50")
    assert "falls from 0.098646 to 0.089413" in visible(page, CURRENT) and page.is_disabled("#next")


def test_a_link_opens_at_its_step(visit):
    page = visit()
    page.evaluate("location.hash = 2")
    page.reload()
    assert visible(page, CURRENT).endswith("0.527472")


def test_a_step_lights_its_parts_and_shows_the_chain_rule(visit):
    page = visit()
    page.click("nav >> text=Gradients")
    assert "-0.019133×" in visible(page, f"{CURRENT} .chain")
    assert visible(page, f"{CURRENT} .chain").endswith("0.6=-0.011480")
    assert page.locator(".edge.lit").count() == 1 and page.locator(".node.lit").count() == 2
    assert "wx1h1 = 0.2 grad -0.011480 new ?" in visible(page, ".node.lit")
    assert "-0.001913" not in visible(page, "figure")  # the next gradient


def test_the_picture_follows_the_update(visit):
    page = visit()
    page.click("nav >> text=After the update")
    picture = visible(page, "figure")
    assert "wx1h1new = 0.205740" in picture and "z = 0.123106" in picture
    assert "0.530738" not in picture


def test_the_quiz_hides_a_result_everywhere_until_asked(visit):
    page = visit()
    page.check("#quiz")
    for result in ["0.11", "0.527472", "-0.04"]:
        press(page, "ArrowRight")
        assert result not in visible(page, "figure, main")
        press(page, "ArrowRight")
        assert result in visible(page, CURRENT) and result in visible(page, "figure")
    press(page, "ArrowRight")
    page.click(".hidden .answer")
    assert "0.490001" in visible(page, CURRENT)


@pytest.mark.parametrize("example", example_names())
def test_contributions_are_products_and_add_up_to_the_gradient(visit, example):
    page = visit(example, digits=9)
    opposite = solve(example).working.plan.model.delta_sign < 0
    found = chains(page)
    assert found
    for result, mean, rows in found:
        for upstream, local, contribution in rows:
            assert upstream * local == pytest.approx(contribution, abs=1e-7)
        total = sum(row[2] for row in rows) / (len(rows) if mean else 1)
        assert result in [pytest.approx(x, abs=1e-7) for x in [total, -total][: 1 + opposite]]


def test_the_chain_rule_has_true_derivatives_whatever_the_sign_of_delta(visit):
    layers = [{"activation": "linear", "weights": [[2]]}]
    page = visit(Problem(inputs=[4], targets=[5], delta_sign="y - y_hat", layers=layers))
    assert chains(page)[1:] == [(-3, False, [[3, 1, 3]]), (12, False, [[3, 4, 12]])]


def test_any_value_has_a_page_and_keeps_its_grads(visit):
    x = Value(0.6, label="x")
    page = visit((x * x + 1).log(), digits=6)
    path = pytest.approx([1 / 1.36, 0.6, 0.6 / 1.36], abs=1e-6)
    assert chains(page)[-1] == (0.882353, False, [path, path])
    press(page, "End")
    assert page.locator(".edge.lit").count() == 2 and x.grad == 0


def test_fractions_and_formulas(visit):
    page = visit(
        Value(Fraction(1, 3), label="x") * Fraction(2, 7) + Value(sympy.Symbol("t")).relu()
    )
    press(page, "End")
    assert "2/21" in visible(page, "main") and "2/7" in visible(page, CURRENT)


def test_markup_stays_text(visit):
    title = "</title><script>alert(1)</script><b>& $script"
    layers = [{"activation": "relu", "weights": [[2]]}]
    names = {"v_x1o": "<i>}$\\w"}
    page = visit(Problem(title=title, inputs=[1], targets=[0], layers=layers, names=names))
    press(page, "End")
    assert page.title() == visible(page, "h1") == title
    assert names["v_x1o"] in visible(page, "main") and names["v_x1o"] in visible(page, "figure")
    assert page.locator("script").count() == 1 and page.locator("b, i").count() == 0
    page = visit(Value(1.0, (Value(1.0, label="a|b{c}"),), "<u>\\", label="</h1>"))
    press(page, "End")
    assert "</h1>=<u>\\(a|b{c})" in visible(page, "main")


def test_forward_only_carry_and_undefined_updates(visit):
    layers = [{"activation": "sigmoid", "weights": [[1]]}]
    for subject, ending in [
        (Problem(inputs=[1], layers=layers), f"{1 / (1 + math.exp(-1)):.4f}"),
        (solve("two-two-one", carry=2), "0.10 to 0.09"),
        (Problem(formula="ln(x)", at={"x": 1}, learning_rate=2), "undefined at the new values"),
    ]:
        page = visit(subject)
        press(page, "End")
        assert ending in visible(page, CURRENT)


def test_large_subjects_say_what_is_left_out(visit):
    layers = [{"activation": "tanh", "weights": [[0.1] * n] * m} for n, m in [(12, 12), (12, 1)]]
    samples = {"inputs": [[0.5] * 12] * 10, "targets": [[1]] * 10, "batch": "mean"}
    page = visit(Problem(layers=layers, **samples))
    assert page.locator("main > ol > li").count() < 300
    assert "Left out here: 136 lines" in page.text_content("main")  # of layer 1's 144 gradients
    net = MLP(2, [16, 1])
    assert "grey boxes" in visible(visit(sum(net([k, 1]) for k in range(20))), "main")


@pytest.mark.parametrize("example", ["two-two-one", "softmax", "skip-connection"])
def test_it_fits_a_phone(visit, example):
    page = visit(solve(example))
    page.set_viewport_size(PHONE)
    overflows = """() => [document.documentElement, ...document.querySelectorAll(".step")]
        .some(part => part.scrollWidth > part.clientWidth + 1)"""
    while page.is_enabled("#next"):
        press(page, "ArrowRight")
        assert not page.evaluate(overflows), visible(page, CURRENT)
    box = page.locator("#quiz").bounding_box()
    assert box["x"] < PHONE["width"] and box["y"] < PHONE["height"]


def test_it_prints_whole_from_any_step(visit):
    page = visit()
    page.check("#quiz")
    press(page, "ArrowRight")
    page.emulate_media(media="print")
    assert "0.089413" in visible(page, "main") and "-0.011480" in visible(page, "figure")
    assert "?" not in visible(page, "figure, main") and not page.is_visible("#next")
    assert page.pdf().startswith(b"%PDF")
