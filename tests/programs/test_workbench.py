"""The workbench in Chromium, as a student would use it: from the local server, and as a site."""

import json
import shutil
import tomllib
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.workbench import workbench
from tinygrad221.textbook.problems import example_text

NETWORK = example_text("two-two-one")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "These tests need Chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module", params=["local", "static"])
def address(request):
    with workbench(request.param) as address:
        yield address


@pytest.fixture(scope="module")
def tab(browser, address):
    """One for all tests, since Python takes seconds to start in it."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.goto(address)
        expect(page.locator("#lines")).to_contain_text("Forward pass")
        yield page


@pytest.fixture
def page(tab, address):
    """At the 2-2-1. An error in the script, or a request to another host, fails the test."""
    troubles = []
    listeners = {
        "weberror": lambda error: troubles.append(error.error),
        "console": lambda message: troubles.append(message.text),
        "request": lambda x: x.url.startswith(address) or troubles.append(x.url),
    }
    for event, listener in listeners.items():
        tab.context.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    follow(tab, "")
    tab.evaluate("localStorage.clear()")
    follow(tab, NETWORK)
    yield tab
    for event, listener in listeners.items():
        tab.context.remove_listener(event, listener)
    assert troubles == []


def settle(page):
    page.wait_for_selector("body:not([aria-busy]) #question:has(fieldset, .error:not(:empty))")


def follow(page, problem):
    page.goto(f"{page.url.partition('#')[0]}#{urlencode({'problem': problem})}")
    expect(page.locator("#file")).to_have_value(problem)
    settle(page)


def linked(url):
    return tomllib.loads(parse_qs(urlsplit(url).fragment)["problem"][0])


def field(page, *path):
    return page.locator(f"#form [name='{json.dumps(path)}']")


def box(page, name, step=1):
    return page.locator(f'#lines [name="{step} {name}"]')


def line(page, name, step=1):
    return page.locator(f'#lines > li:has([name="{step} {name}"])')


def seen(page, selector):
    """The text that is on show, in a picture too."""
    return page.locator(selector).evaluate("""root => [...root.querySelectorAll("*")]
        .filter(x => x.getClientRects().length && x.checkVisibility({visibilityProperty: true}))
        .flatMap(x => [...x.childNodes].filter(node => node.nodeType == 3).map(node => node.data))
        .join(" ")""")


def start(page, kind, text):
    page.click("#new")
    page.fill(f'input[name="{kind}"]', text)
    page.keyboard.press("Enter")


def test_nothing_is_given_away_until_it_is_asked_for(page):
    everything = ["0.527472", "0.555824", "0.098646", "0.728921"]
    assert not any(number in seen(page, "body") for number in everything)
    line(page, "y_hat").get_by_role("button").click()
    for part in ("#lines", "#frame"):
        assert [number for number in everything if number in seen(page, part)] == ["0.555824"]
    page.click("#all")
    for part in ("#lines", "#frame"):
        assert all(number in seen(page, part) for number in everything)
    page.click("#all")
    assert not any(number in seen(page, "body") for number in everything)


def test_a_click_on_the_picture_goes_to_its_line(page):
    page.locator("#frame svg:not(.away) .node", has_text="loss").click()
    expect(box(page, "L")).to_be_focused()


def test_the_picture_and_the_working_follow_an_edit(page):
    page.click("#all")
    field(page, "inputs", 1).clear()
    field(page, "inputs", 1).press_sequentially("0.2", delay=60)
    settle(page)
    expect(field(page, "inputs", 1)).to_be_focused()
    for part in ("#lines", "#frame"):
        assert "0.554158" in seen(page, part)
        assert "0.555824" not in seen(page, part)
    assert linked(page.url)["inputs"] == [0.6, 0.2]


def test_a_mistake_is_named_under_its_line(page):
    box(page, "z_h1").fill("0.11")
    box(page, "delta_h1").fill("-0.019923")
    page.click("#check")
    expect(line(page, "z_h1").locator("output")).to_have_text("right")
    expect(line(page, "delta_h1").locator("output")).to_have_text("wrong")
    expect(line(page, "delta_h1").locator("#report")).to_contain_text("used the updated weight")
    expect(page.locator("#report")).to_be_in_viewport()
    expect(page.locator("#status")).to_have_text("Score: 1 of 2")
    box(page, "delta_h1").fill("-0.019133")
    expect(line(page, "delta_h1").locator("output")).to_be_empty()
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Score: 2 of 2")
    expect(page.locator("#report")).to_be_hidden()
    field(page, "inputs", 0).fill("0.9")  # the marks follow the question
    expect(line(page, "z_h1").locator("output")).to_have_text("wrong")


def test_errors_appear_at_the_field(page):
    weight = field(page, "layers", 0, "weights", 1, 0)
    weight.fill("0.3.")
    field(page, "learning_rate").fill("-1")
    expect(weight).to_have_attribute("aria-invalid", "true")
    expect(page.locator("#question [aria-invalid]")).to_have_count(2)
    expect(page.locator('[data-where="layer 1, weights"] .error')).to_contain_text("found '0.3.'")
    expect(page.locator('[data-where="learning_rate"] .error')).to_contain_text("0 or more")
    expect(page.locator("#lines")).to_have_attribute("inert", "")
    weight.fill("-0,3")
    field(page, "learning_rate").fill("1/2")
    expect(page.locator("#question .error:not(:empty)")).to_have_count(0)
    box(page, "L").fill("small")
    page.keyboard.press("Enter")
    expect(line(page, "L").locator(".error")).to_contain_text("not a number")
    page.click("#source summary")
    page.fill("#file", "inputs = [0,5; 1]")
    expect(page.locator("#source .error")).to_contain_text("not valid TOML")


def test_typed_work_survives_a_reload_a_new_question_and_a_second_visit(page):
    box(page, "z_h1").fill("0.12")
    page.keyboard.press("Enter")
    line(page, "L").get_by_role("button").click()
    box(page, "z_o").fill("0.22")
    field(page, "learning_rate").fill("0.25")
    page.reload()  # at once, perhaps before Python has seen the edit

    def is_all_there():
        expect(field(page, "learning_rate")).to_have_value("0.25")
        expect(line(page, "z_h1").locator("output")).to_have_text("wrong")
        expect(box(page, "z_o")).to_have_value("0.22")
        assert "0.098646" in seen(page, "#lines")

    is_all_there()
    problem = page.input_value("#file")
    start(page, "shape", "3-1")
    expect(field(page, "inputs", 2)).to_be_visible()
    page.go_back()
    is_all_there()
    follow(page, example_text("mazur"))
    expect(box(page, "z_h1")).to_have_value("")
    follow(page, problem)
    is_all_there()
    page.click("#clear")
    expect(box(page, "z_o")).to_have_value("")
    page.go_back()
    is_all_there()


def test_fast_typing_loses_nothing(page):
    box(page, "L").press_sequentially("1" * 250)  # more changes than Chromium allows its history
    page.reload()
    expect(box(page, "L")).to_have_value("1" * 250)


def test_a_link_holds_the_question_and_no_answer(page):
    box(page, "z_h1").fill("0.987")
    field(page, "targets", 0).fill("0")
    page.click("#link")
    expect(page.locator("#link")).to_contain_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    assert linked(link) == tomllib.loads(NETWORK) | {"targets": [0]}
    assert "987" not in urlsplit(link).fragment


def test_a_links_text_stays_text(page):
    text = '"><b id=made>&amp;$x</math></svg>'
    follow(page, f"title = '{text}'\n{NETWORK.partition(chr(10))[2]}[names]\nx1 = '{text}'")
    box(page, "z_h1").fill("0.5")
    box(page, "z_h2").fill(text)
    page.click("#all")
    page.click("#check")
    expect(page.locator("#report")).to_contain_text(text)
    expect(page.locator("h1")).to_have_text(text)
    for part in ("#form", "#lines", "#frame"):
        assert text in seen(page, part)
    follow(page, f"formula = '</textarea>{text}'\n'{text}' = 1\n[at]\n'{text}' = '{text}'")
    expect(page.locator("#trouble")).to_contain_text(text)
    expect(page.locator("#made")).to_have_count(0)


def test_starting_from_a_formula(page):
    start(page, "formula", "a*b + sin(c)")
    expect(field(page, "at", "a")).to_be_focused()
    for key in ["2", "Tab", "3", "Tab", "0"]:
        page.keyboard.press(key)
    box(page, "dy/da").fill("3")
    page.click("#check")
    expect(page.locator("#status")).to_have_text("Score: 1 of 1")
    field(page, "formula").fill("a*b*k + sin(c)")
    field(page, "at", "k").fill("5")
    expect(line(page, "dy/da").locator("output")).to_have_text("wrong")


def test_starting_from_an_example_a_file_and_a_bad_shape(page, tmp_path):
    start(page, "shape", "2-0")
    expect(page.locator("#start-error")).to_contain_text("a shape such as")
    page.select_option('select[name="example"]', "momentum")
    page.click('form[name="example"] button')
    page.fill("#step", "2")
    expect(box(page, "L", step=2)).to_be_visible()
    mine = "# mine\n" + example_text("mazur").replace("2-2-2", "Übung für Anfänger")
    (tmp_path / "mine.toml").write_text(mine, encoding="cp1252", newline="\r\n")
    page.click("#new")
    page.set_input_files("#upload", tmp_path / "mine.toml")
    expect(page.locator("h1")).to_contain_text("Übung für Anfänger")
    page.click("#source summary")
    with page.expect_download() as saved:
        page.click("#save")
    assert saved.value.path().read_text("utf-8") == mine
    with page.expect_download() as saved:
        page.click("#save-page")
    assert "0.298371" in saved.value.path().read_text("utf-8")


def test_matrix_notation_takes_whole_arrays(page):
    page.click("#form summary")
    field(page, "notation").select_option("matrix")
    expect(box(page, "dL/dW1")).to_have_attribute("placeholder", "[[?, ?], [?, ?]]")
    for rows, verdict in [
        ("[[-0.0115, 0.0082], [-0.0019, 0.0014]]", "wrong"),
        ("[[-0.0115, -0.0019], [0.0082, 0.0014]]", "right"),
    ]:
        box(page, "dL/dW1").fill(rows)
        page.click("#check")
        expect(line(page, "dL/dW1").locator("output")).to_have_text(verdict)


def test_a_fresh_exercise_has_the_same_shape_and_other_numbers(page):
    box(page, "z_h1").fill("0.11")
    page.click("#fresh")
    expect(box(page, "z_h1")).to_have_value("")
    settle(page)
    first, second = (layer["weights"] for layer in linked(page.url)["layers"])
    assert [len(row) for row in first + second] == [2, 2, 2]
    assert first != [[0.2, -0.1], [-0.3, 0.4]]


def test_a_long_computation_leaves_the_page_alive_and_can_be_stopped(page):
    page.click("#form summary")
    field(page, "steps").fill("99999")
    expect(page.locator("#busy")).to_have_text("Working…")
    box(page, "z_h1").fill("0.11")
    page.click("#stop")
    expect(page.locator("#trouble")).to_contain_text("Stopped")
    field(page, "steps").fill("99998")
    expect(page.locator("#busy")).to_have_text("Working…")
    field(page, "steps").fill("2")  # which stops it too
    expect(page.locator("#last")).to_have_text("2")
    expect(page.locator("#trouble")).to_be_empty()
    expect(box(page, "z_h1")).to_have_value("0.11")


def test_by_keyboard_alone(page):
    page.focus("#skip")
    page.keyboard.press("Enter")
    page.keyboard.type("0.11\n0.9\n")
    expect(line(page, "a_h1").locator("output")).to_have_text("wrong")
    expect(box(page, "a_h1")).to_be_focused()
    for key in ["ArrowDown", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(line(page, "z_h2").get_by_role("button")).to_be_focused()
    expect(line(page, "z_h2").locator(".step")).to_be_visible()
    page.keyboard.press("ArrowDown")
    expect(box(page, "a_h2")).to_be_focused()
    assert page.locator("#frame .lit").count() > 0


@pytest.mark.parametrize("size", [(360, 700), (844, 390), (1024, 768), (1920, 1080)])
def test_it_fits_the_screen(page, size):
    page.set_viewport_size(dict(zip(["width", "height"], size, strict=True)))
    box(page, "delta_h1").fill("-0.019923")
    page.click("#check")
    expect(page.locator("#report")).to_be_in_viewport()
    expect(page.locator("#check")).to_be_in_viewport(ratio=1)
    for part in ("html", "#question", "#sheet"):
        assert page.locator(part).evaluate("x => x.scrollWidth - x.clientWidth") == 0
