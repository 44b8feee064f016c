import json
import random
import re
import tomllib
from html.parser import HTMLParser
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from tinygrad221 import Problem, check, solve
from tinygrad221.textbook.problems import example_names, example_text
from tinygrad221.workbench.replies import reply

EXAMPLES = Path(__file__).parents[1] / "examples"
NETWORK = example_text("two-two-one")


def ask(name, **details):
    answer = json.loads(reply(json.dumps([name, details])))
    assert "errors" not in answer, answer
    return answer["result"]


def refusal(name, **details):
    return "\n".join(json.loads(reply(json.dumps([name, details])))["errors"])


def edit(problem, *pairs):
    return ask("edit", problem=problem, edits={json.dumps(path): typed for path, typed in pairs})


def keys_after(problem, *pairs):
    return tomllib.loads(edit(problem, *pairs)["problem"])


def tags(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def boxes(html):
    return [attributes for tag, attributes in tags(html) if tag == "input"]


@pytest.mark.parametrize("name", example_names())
def test_each_box_of_the_form_changes_the_number_that_it_is_named_for(name):
    text, seen = example_text(name), set()
    givens = Problem.load(name).written.givens
    for box in boxes(edit(text)["form"]):
        path = json.loads(box["name"])
        if path[0] in ("inputs", "targets", "layers", "at") and "data-where" in box:
            after = Problem(**keys_after(text, (path, "0.123"))).written.givens
            [changed] = [x for x in givens if after[x] != givens[x]]
            assert float(after[changed]) == 0.123
            assert box["aria-label"] == changed
            seen.add(changed)
    assert seen == set(givens)


def test_an_edit_keeps_the_rest_of_the_file_as_it_was_typed():
    text = "# Week 3\n" + NETWORK.replace("learning_rate = 0.5", "Learning-Rate = 0.50  # slow")
    after = edit(text, (["learning_rate"], "0.10"), (["layers", 0, "weights", 1, 0], "1/4"))
    assert after["problem"] == text.replace("0.50", "0.10").replace("[-0.3,", '["1/4",')


@given(
    st.text(st.characters(codec="utf-8", min_codepoint=32), max_size=12)
    | st.from_regex(r"[-\d.,e/ #'\"[\]]{0,8}", fullmatch=True)
)
def test_whatever_is_typed_stays_in_its_own_box(typed):
    keys, expected = keys_after(NETWORK, (["inputs", 0], typed)), tomllib.loads(NETWORK)
    kept = expected["inputs"][0] = keys["inputs"][0]
    assert repr(keys) == repr(expected)
    assert kept == typed.strip() or repr(kept) == repr(tomllib.loads(f"x = {typed.strip()}")["x"])


@pytest.mark.parametrize(
    ("typed", "meant"), [("0,5", 0.5), (".5", 0.5), ("−2", -2), ("1/4", 0.25), ("2\x1b", 2)]
)
def test_numbers_as_people_type_them(typed, meant):
    assert solve(Problem(**keys_after(NETWORK, (["inputs", 0], typed))))["x1"] == meant


def test_menus_reshape_the_problem():
    two = edit(NETWORK, (["samples"], "2"), (["inputs", 0], "3"))["problem"]
    assert tomllib.loads(two)["inputs"] == [[3, 0.1], [3, 0.1]]
    assert "L[2]" in solve(Problem(**tomllib.loads(two))).steps[0]
    assert keys_after(two, (["samples"], "1"))["targets"] == [1]
    for kind, expected in [
        ("thresholds", {"thresholds": [0, 0.1]}),
        ("one bias", {"biases": 0}),
        ("no bias", {}),
    ]:
        layer = keys_after(NETWORK, (["layers", 0, "offsets"], kind))["layers"][0]
        assert {key: layer[key] for key in layer.keys() - {"activation", "weights"}} == expected
    forward = edit(NETWORK, (["loss"], "none"))["problem"]
    assert "L" not in solve(Problem(**tomllib.loads(forward))).steps[0]
    assert keys_after(forward, (["loss"], "squared"))["targets"] == [0]


def test_a_formula_gets_a_box_for_each_variable_in_its_own_order():
    def variables(form):
        return [path[1] for box in boxes(form) if (path := json.loads(box["name"]))[0] == "at"]

    problem = ask("formula", formula="sin(w*X) + b")
    assert variables(edit(problem)["form"]) == ["w", "X", "b"]
    after = edit(problem, (["at", "b"], "2"))
    assert variables(after["form"]) == ["w", "X", "b"]
    assert tomllib.loads(after["problem"])["at"] == {"b": 2}
    assert variables(edit(problem, (["at", "b"], "p"))["form"]) == ["w", "X", "b"]  # as in pi


def test_an_array_is_typed_whole_and_goes_when_it_is_emptied():
    after = edit(ask("formula", formula="sum(x)"), (["at", "x"], "[1, 2]"))
    assert [box["aria-label"] for box in boxes(after["form"])[:2]] == ["x[1]", "x[2]"]
    assert keys_after(after["problem"], (["at", "x", 0], ""))["at"] == {"x": ["", 2]}
    assert keys_after(after["problem"], (["at", "x", 0], ""), (["at", "x", 1], ""))["at"] == {}


def test_the_box_for_an_activation_stays_while_its_formula_is_typed():
    path, formula = ["layers", 1, "activation formula"], "sigmoid(z)*2"
    for length in range(len(formula) + 1):
        after = edit(NETWORK, (path, formula[:length]))
        [box] = [x for x in boxes(after["form"]) if json.loads(x["name"]) == path]
        assert box["value"] == formula[:length]
    assert round(solve(Problem(**tomllib.loads(after["problem"])))["y_hat"], 5) == 1.11165


def test_boxes_have_the_books_names_even_while_a_number_is_wrong():
    after = edit(NETWORK + '[names]\nW1 = "w{n}"', (["layers", 0, "weights", 0, 0], "-"))
    assert [box["aria-label"] for box in boxes(after["form"])[3:7]] == ["w1", "w2", "w3", "w4"]


def test_an_optimizer_brings_its_own_settings():
    def hints(problem, optimizer):
        form = edit(problem, (["optimizer"], optimizer))["form"]
        return {json.loads(box["name"])[0]: box.get("placeholder") for box in boxes(form)}

    assert hints(NETWORK, "adam")["beta2"] == "0.999"
    assert "momentum" not in hints(NETWORK, "adam")
    assert "momentum" in hints(example_text("momentum"), "adam")


def test_a_shape_gives_a_network_to_overwrite():
    problem = Problem(**tomllib.loads(ask("shape", shape="3-4-2")))
    assert (problem.network.shape, problem.ask) == ([3, 4, 2], ())
    assert "a shape such as" in refusal("shape", shape="three")


@pytest.mark.parametrize("name", ["mazur", "baydin", "upstream", "rmsprop"])
def test_a_fresh_exercise_is_the_same_problem_with_other_numbers(name):
    random.seed(1)
    old, new = solve(name), ask("fresh", problem=ask("fresh", problem=example_text(name)))
    fresh = solve(Problem(**tomllib.loads(new)))
    assert fresh.steps[0].keys() == old.steps[0].keys()
    assert fresh.steps[0] != old.steps[0]
    assert tomllib.loads(new)["title"].count("exercise") == 1


@pytest.mark.parametrize("name", example_names())
def test_every_line_has_a_box(name):
    lines = ask("sheet", problem=example_text(name), step=1)["lines"]
    expected = [f"1 {line.name}" for line in solve(name).working.plan.lines]
    assert sorted(box["name"] for box in boxes(lines)) == sorted(expected)


def test_a_line_that_is_asked_has_a_box_even_if_its_working_is_left_out():
    problem = edit(NETWORK, (["samples"], "6"), (["ask"], "z_o[6], L"))["problem"]
    lines = ask("sheet", problem=problem, step=1)["lines"]
    assert {x["name"] for x in boxes(lines) if "placeholder" in x} == {"1 z_o[6]", "1 L"}


@pytest.mark.parametrize("name", ["two-two-one", "mazur", "han-kamber", "baydin"])
def test_marks_are_those_of_check(name):
    file = EXAMPLES / f"{name}.answers.txt"
    expected = check(name, file)
    typed = {f"{x.step} {x.name}": str(x.answer.value) for x in expected.lines}
    marks = ask("marks", problem=example_text(name), answers=typed)
    assert marks["verdicts"] == {f"{x.step} {x.name}": x.verdict for x in expected.lines}
    assert marks["score"] == f"Score: {expected.score} of {expected.out_of}"


@pytest.mark.parametrize("name", example_names())
def test_in_matrix_notation_each_box_takes_the_shape_that_it_hints_at(name):
    problem = edit(example_text(name), (["notation"], "matrix"))["problem"]
    found = boxes(ask("sheet", problem=problem, step=1)["lines"])
    typed = {x["name"]: x.get("placeholder", "?").replace("?", "0.4321") for x in found}
    marks = ask("marks", problem=problem, answers=typed)
    assert (marks["errors"], marks["verdicts"].keys()) == ({}, typed.keys())


def test_an_array_has_the_verdict_of_its_worst_element():
    problem = 'notation = "matrix"\n' + NETWORK
    for typed, verdict in [
        ("[0.11, -0.04]", "right"),
        ("array([ 0.11, -0.04], dtype=float32)", "right"),
        ("[0.11, 0.47]", "wrong"),
        ("[0.47, -0.04]", "wrong"),
    ]:
        answers = {"1 z1": typed, "1 z_h1": "0.11"}  # the second is left from scalar notation
        assert ask("marks", problem=problem, answers=answers)["verdicts"] == {"1 z1": verdict}


def test_a_box_that_cannot_be_read_does_not_stop_the_marking():
    typed = {"1 z_h1": "0.12 - 0.01 = 0.11", "1 a_h1": "a half", "1 z_h9": "1", "2 L": "1"}
    marks = ask("marks", problem=NETWORK, answers=typed)
    assert marks["verdicts"] == {"1 z_h1": "right"}
    assert list(marks["errors"]) == ["1 a_h1"]


def test_an_element_is_set_in_the_report_as_it_is_beside_its_box():
    problem = example_text("upstream")
    report = ask("marks", problem=problem, answers={"1 u[1]": "14"})["report"]
    assert re.search(r"<p><math[^>]*><msub><mi>u</mi>(<mrow>)?<mn>1</mn>", report)


def test_text_is_never_a_path(tmp_path):
    (path := tmp_path / "mine.toml").write_text(NETWORK)
    (answers := tmp_path / "answers.txt").write_text("z_h1 = 0.11")
    for problem in (str(path), "two-two-one"):
        assert "not valid TOML" in refusal("sheet", problem=problem, step=1)
    assert "no file or built-in example" in refusal("example", example=str(path.with_suffix("")))
    assert ask("marks", problem=NETWORK, answers={"1 z_h1": str(answers)})["verdicts"] == {}


MARKUP = '"><b id="made">'
INNER_KEYS = st.sampled_from(["weights", "biases", "thresholds", "activation", "x1", MARKUP])
ODD = st.recursive(
    st.sampled_from([1, 0.5, True, "", "x", MARKUP]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(INNER_KEYS, inner, max_size=3),
    max_leaves=8,
)
KEYS = ["title", "inputs", "targets", "layers", "loss", "names", "formula", "at", "ask", "batch"]


@given(st.sampled_from(["two-two-one", "baydin"]), st.dictionaries(st.sampled_from(KEYS), ODD))
def test_any_file_has_a_form_in_which_its_text_is_text(name, changes):
    form = edit(tomlkit.dumps(tomllib.loads(example_text(name)) | changes))["form"]
    assert "b" not in dict(tags(form))
    assert "fieldset" in dict(tags(form))


def test_a_large_network_has_a_small_form():
    layers = [{"activation": "relu", "weights": [[0.1] * 100] * 100}] * 4
    form = edit(tomlkit.dumps({"inputs": [1] * 100, "layers": layers}))["form"]
    assert len(re.findall("Edit weights in the file", form)) == 4
    assert len(boxes(form)) < 200


@pytest.mark.parametrize("request_", ["", "[]", '["open", {}]', '["sheet", {"problem": 1}]'])
def test_a_request_that_makes_no_sense_is_refused(request_):
    assert list(json.loads(reply(request_))) == ["errors"]
