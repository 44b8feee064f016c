import json
import random
import tomllib
from pathlib import Path

import pytest
from generated import formulas, numbers
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.students import MISTAKES, STYLES, hand_in, is_too_coarse, random_problem, work
from tinygrad221 import Problem, check, solve
from tinygrad221.errors import InputError
from tinygrad221.marking import mistakes
from tinygrad221.textbook.formulas.expressions import Ref
from tinygrad221.textbook.problems import example_names, example_text

EXAMPLES = Path(__file__).parents[1] / "examples"
VERDICTS = json.loads((EXAMPLES / "verdicts.json").read_text())
REFERENCE = tomllib.loads(example_text("two-two-one"))


def verdicts(marking):
    return {line.name: line.verdict for line in marking.lines}


def typed(sheet, decimals=6):
    return {name: f"{x:.{decimals}f}" for name, x in sheet.items()}


@pytest.mark.parametrize("name", VERDICTS)
def test_published_answers(name, command):
    status, out, _ = command("check", name, EXAMPLES / f"{name}.answers.txt", "--format", "json")
    marks, expected = json.loads(out), VERDICTS[name]
    assert marks["first_wrong"] == expected["first_wrong"]
    assert status == (not marks["ok"]) == (expected["first_wrong"] is not None)
    if "mistake" in expected:
        assert marks["mistakes"] == [expected["mistake"]]


@pytest.mark.parametrize("seed", range(150))
def test_honest_working_is_never_wrong(seed):
    rng = random.Random(seed)
    problem = random_problem(rng)
    answers = hand_in(problem, rng, digits=2 + seed % 5, style=STYLES[seed % len(STYLES)])
    allowed = {"right", "rounding", *["imprecise"] * is_too_coarse(problem, answers)}
    assert set(verdicts(check(Problem(**problem), answers)).values()) <= allowed


@pytest.mark.parametrize("mistake", MISTAKES)
def test_planted_mistakes_are_named(mistake):
    rng, named = random.Random(mistake), 0
    while named < 10:
        problem, decimals = random_problem(rng), rng.randint(2, 6)
        answers = hand_in(problem, rng, decimals, mistake)
        exact, mistaken = work(problem), work(problem, mistake=mistake)
        telling = [
            name for name in answers if not name.startswith("change")
        ]  # those may be reversed
        if any(abs(mistaken[name] - exact[name]) * 10**decimals > 5 for name in telling):
            marking = check(Problem(**problem), answers)
            assert mistake in marking.mistakes
            assert "slip" not in marking.mistakes
            assert "As you did it" in str(marking)
            named += 1


@pytest.mark.parametrize("name", example_names())
@pytest.mark.parametrize("carry", [2, 3, 5, 9, 10, 11, 12, 14])
def test_a_carried_solution_is_honest(name, carry):
    solution = solve(name, carry=carry)
    lines = [line.name for line in solution.working.plan.lines]
    for written in (lines, lines[-3:], [x for x in lines if x.startswith("d")]):
        steps = [{name: f"{step[name]:.{carry}f}" for name in written} for step in solution.steps]
        assert check(name, steps).ok


def test_the_explanation_gives_both_weights_and_both_lines():
    marking = check("two-two-one", typed(work(REFERENCE, mistake="updated-weights")))
    text = " ".join(str(marking).split())
    assert "you used the updated weight 0.728921 where the old 0.7 belongs" in text
    assert "delta_o × v_h1o_new = -0.109660 × 0.728921" in text
    assert "delta_o × v_h1o = -0.109660 × 0.7" in text


@pytest.mark.parametrize("slipped", ["z_h1", "y_hat", "delta_o", "dL/dw_x2h2"])
def test_one_slip_is_one_error(slipped):
    sheet = work(REFERENCE, lambda name, x: x + 0.0123 * (name == slipped))
    sheet[slipped] += 0.0123
    marking = check("two-two-one", typed(sheet))
    assert [name for name, verdict in verdicts(marking).items() if verdict == "wrong"] == [slipped]
    assert "follows" in verdicts(marking).values()
    assert marking.mistakes == ["slip"]


def test_a_miscopied_number_is_one_error():
    answers = typed(work(REFERENCE, lambda name, x: round(x, 3)), 3) | {"y_hat": "0.655"}
    assert [x.name for x in check("two-two-one", answers).lines if x.verdict == "wrong"] == [
        "y_hat"
    ]


def test_two_mistakes_in_the_final_weights_alone():
    sheet = work({**REFERENCE, "learning_rate": 1}, mistake="raw-error")
    marking = check("two-two-one", typed({k: x for k, x in sheet.items() if k.endswith("_new")}))
    assert set(marking.mistakes) == {"raw-error", "no-learning-rate"}
    words = " ".join(str(marking).split())
    assert "two mistakes" in words
    assert "a new error" not in words
    assert (words.count("the raw error"), words.count("without the learning rate")) == (1, 1)


def test_an_unwritten_slip_is_explained_once():
    sheet = work(REFERENCE, lambda name, x: x + 0.1 * (name == "z_o"))
    marking = check("two-two-one", typed({k: x for k, x in sheet.items() if k.endswith("_new")}))
    assert marking.mistakes == ["slip"]
    assert "a new error" not in " ".join(str(marking).split())


def test_two_written_slips_are_two_errors():
    marking = check("two-two-one", "z_h1 = 0.41\nz_h2 = 0.77")
    assert "z_h2 is a new error" in " ".join(str(marking).split())


def test_rounded_products_of_a_sigmoid_from_the_calculator():
    layers = [
        {"activation": "sigmoid", "weights": [[0.5, 0.4], [0.3, -0.7]], "biases": -0.3},
        {"activation": "linear", "weights": [[0.5, 0.7]], "biases": 0.4},
    ]
    # 0.5 × 0.7311 + 0.7 × 0.1978 + 0.4 = 0.3656 + 0.1385 + 0.4, where the exact value is 0.904001.
    assert check(Problem(inputs=[1, 2], layers=layers), "y_hat = 0.9041").ok


@pytest.mark.parametrize(
    ("errors", "loss"),
    [
        ([0.131, 0.318], "0.060"),  # the halves, 0.009 + 0.051; exactly 0.0591425
        ([0.151], "0.012"),  # half of 0.023; exactly 0.0114005
    ],
)
def test_the_loss_is_rounded_output_by_output(errors, loss):
    layer = {"activation": "linear", "weights": [[error] for error in errors]}
    problem = Problem(inputs=[1], targets=[0] * len(errors), layers=[layer])
    assert check(problem, {"L": loss}).ok
    assert not check(problem, {"L": f"{float(loss) + 0.002:.3f}"}).ok


def test_a_tie_in_coarse_rounding_does_not_excuse_a_mistake_at_six_decimals():
    problem = {
        "inputs": [0.36, -0.92],
        "targets": [0],
        "loss": "squared",
        "learning_rate": 0.8,
        "layers": [
            {
                "activation": "tanh",
                "weights": [[-0.26, -0.17], [-0.78, -0.69]],
                "biases": [0.3, -0.8],
            },
            {"activation": "linear", "weights": [[0.41, -0.5]], "biases": [0.8]},
        ],
    }
    sheet = {k: x for k, x in work(problem, mistake="slope-of-z").items() if k.endswith("_new")}
    marking = check(Problem(**problem), typed(sheet))
    assert (marking.first_wrong, marking.mistakes) == ("w_x1h1_new", ["slope-of-z"])


def test_a_truncated_slope_is_not_taken_for_a_mistake():
    layers = [{"activation": "tanh", "weights": [[-0.8, -0.3]]}]
    problem = Problem(inputs=[-0.1, 0.5], targets=[1], layers=layers)
    # 1 - 0.0698² = 0.9951…, and -1.0698 × 0.9951 = -1.0645…
    assert check(problem, {"y_hat": "-0.0698", "dL/dy_hat": "-1.0698", "delta_o": "-1.0645"}).ok


def test_a_mistake_in_one_neuron_only():
    sheet = {k: x for k, x in work(REFERENCE).items() if k.startswith("delta")}
    sheet["delta_h2"] = sheet["delta_o"] * -0.5
    marking = check("two-two-one", typed(sheet))
    assert (marking.first_wrong, marking.mistakes) == ("delta_h2", ["dropped-slope"])


def test_a_bias_that_was_not_updated():
    sheet = {k: x for k, x in work(REFERENCE).items() if k.endswith("_new")}
    marking = check("two-two-one", typed(sheet | {"b_h1_new": 0, "b_h2_new": 0.1, "b_o_new": 0.1}))
    assert marking.mistakes == ["bias-skipped"]


@pytest.mark.parametrize(
    "prefixes", [("delta",), ("delta", "dL/da"), ("change",), ("delta", "change")]
)
def test_an_opposite_convention(prefixes):
    sheet = {k: -x if k.startswith(prefixes) else x for k, x in work(REFERENCE).items()}
    for name, verdict in verdicts(check("two-two-one", typed(sheet))).items():
        assert verdict == ("convention" if name.startswith(prefixes) else "right")


def test_opposite_deltas_are_no_convention_if_the_update_goes_uphill():
    marking = check("two-two-one", {"delta_o": "0.109660", "v_h1o_new": "0.671079"})
    assert (marking.first_wrong, marking.mistakes) == ("delta_o", ["sign"])


def test_one_opposite_delta_is_no_convention():
    marking = check(
        "two-two-one", {"delta_o": "-0.1097", "delta_h1": "0.0191", "delta_h2": "0.0137"}
    )
    assert marking.first_wrong == "delta_h1"


def test_a_mistake_in_a_formula():
    problem = Problem(formula=["u = 3x", "y = tanh(u)"], at={"x": 0.5})
    assert check(problem, {"dy/du": "1.0000"}).mistakes == ["dropped-slope"]
    assert check(problem, {"dy/du": "0.1807", "dy/dx": "0.0602"}).mistakes == ["divided"]


def test_a_gate_whose_own_derivative_was_rounded():
    problem = Problem(formula=["s = sqrt(x)", "f = 9s"], at={"x": 3})
    assert check(problem, "s = 1.732\ndf/dx = 2.601").ok  # 9 × 0.289, where exactly 2.598076
    assert not check(problem, "s = 1.732\ndf/dx = 2.604").ok


def test_three_factors_multiplied_in_another_order():
    layers = [
        {"activation": "sigmoid", "weights": [[0.2]]},
        {"activation": "linear", "weights": [[0.7]]},
    ]
    problem = Problem(inputs=[4], targets=[5], learning_rate=0.1, layers=layers)
    start = "a_h1 = 0.690\ndelta_o = -4.517\n"
    # (0.690 × 0.310 × 0.7) × -4.517 = 0.150 × -4.517, where the exact value is -0.67636.
    assert check(problem, start + "delta_h1 = -0.678").ok
    # (0.1 × 0.676) × 4 = 0.068 × 4, where the exact value is 0.27054.
    assert check(problem, start + "delta_h1 = -0.676\nchange_w_x1h1 = 0.272").ok
    assert not check(problem, start + "delta_h1 = -0.676\nchange_w_x1h1 = 0.274").ok


def test_an_exact_number_is_not_a_range():
    assert not check("relu-output", "z_h1 = 5\nz_o = 21").ok


@pytest.mark.parametrize(
    "line",
    [
        "y_hat = .5558",
        "y_hat = ０．５５５８",
        "ŷ: 0,5558",
        "Y_HAT = 5.558e-1  # from the calculator",
        "yhat ≈ 5.558×10^-1",
        "δ_o = −0.1097",
        "\ufeffMy homework 3\n\nForward pass:\n- z_h1 = 11/100\nz_h2 =",
        "∂L/∂w_x1h1 = -1.148·10⁻²",
        "z_h1 = 0.2*0.6 - 0.1*0.1 = 0.11",
        "z_h1 = 0,11, z_h2 = -0,04",
        "z_h1\t0.11",
        "Δb_o = 0.0548",
        "v_h1o' = 0.7289.",
        "y_hat = 0.5558 => delta_o = (-0.1097)",
        "Step 1: forward\nz_h1 = 0.11\nStep 2: backward, as in section 6.5\nδ_o = -0.1097",
    ],
)
def test_answers_as_people_type_them(line, tmp_path):
    (path := tmp_path / "answers.txt").write_text(line, encoding="utf-8")
    assert set(verdicts(check("two-two-one", path)).values()) == {"right"}


def test_the_books_names_come_first():
    problem = Problem(**REFERENCE, names={"y": "t", "y_hat": "y", "w_x1h1": "w1", "L": "E"})
    marking = check(problem, "y = 0.5558\ndE/dw1 = -0.01148\nW1_new = 0.20574")
    assert verdicts(marking) == dict.fromkeys(["y_hat", "dL/dw_x1h1", "w_x1h1_new"], "right")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no answers"),
        ("# nothing\nz_h1 =\nx1 = 0.6", "no answers"),
        ("z_h1 = 0.11\ndelta_hl = 0.1", "Line 2.*Did you mean delta_h"),
        ("z_h1 = 0.11\ndelta_hl 0.1", "Line 2"),
        ("z_h1 = about half", "not a number"),
        ("z_h1 = nan", "not a number"),
        ("z_h1 = 1/0", "divides by zero"),
        ("z_h1 = 1e999", "limits"),
        ("z_h1 = 1\nz_h1 = 2", "already given"),
        ("step 2\nz_h1 = 1", "no step 2"),
        ("delta_o = (0.1097)", "0.1097 or -0.1097"),
        ("z_h1 = 0.11\ny_hat is 0.9", "Line 2: expected name = number"),
        ("z_h1 = 0.11\n0.9 = y_hat", "Line 2: expected name = number"),
        ("z_h1 = 0.11\n-0.1097", "Line 2: expected name = number"),
        ("z_h1 = 0.11\nmy answer is 9.9", "Line 2: expected name = number"),
        ("z_h1 = 0.11\noutput delta =\n9.9", "Line 2: 'output delta' is not a quantity"),
        ("z_h1 = 0.11\noutput delta 9", "Line 2: expected name = number"),
        ("z_h1 = 0.5; 2nd = 0.11", "two answers"),
        ("z_h1 = 0.11\nz_o is 2", "Line 2: expected name = number"),
        ("z_h1 = 0.11\nz_o = 0.3 =", "Line 2: the working of z_o ends without"),
        ("v_h1o = 0.7289", "only given numbers.*v_h1o_new"),
    ],
)
def test_unusable_answers(text, words):
    with pytest.raises(InputError, match=words):
        check("two-two-one", text)


@pytest.mark.parametrize(
    "heading",
    [
        "Step 2: the second sample",
        "Iteration 2",
        "## Step 2 (again)",
        "step two",
        "2nd step",
        "# Second epoch",
    ],
)
def test_a_heading_that_may_open_a_step_is_not_passed_over(heading):
    with pytest.raises(InputError, match=r"Line 2.*'step 2' alone"):
        check("momentum", f"y_hat = 0.5387\n{heading}\ndelta_o = -0.1183")


@pytest.mark.parametrize(
    "text",
    [
        "delta_o =\n{}",
        "delta_o:  # at last\n\n   {}",
        "delta_o\n{}",
        "delta_o = -0.4442 * 0.2469\n        = {}",
        "delta_o = -0.4442 * 0.2469 =\n{}",
    ],
)
def test_a_number_on_the_next_line(text):
    for number, verdict in [("-0.1097", "right"), ("9.9", "wrong")]:
        marking = check("two-two-one", "z_h1 = 0.11\n" + text.format(number))
        assert verdicts(marking) == {"z_h1": "right", "delta_o": verdict}


def test_rounding_to_significant_figures_that_the_answers_do_not_show():
    layers = [{"activation": "sigmoid", "weights": [[-0.83]]}]
    problem = Problem(inputs=[3.7], targets=[1], layers=layers)
    # z = -3.071 is carried as -3.1, and y_hat = 0.0431 as 0.043. Then -0.957 × 0.043 × 0.957.
    assert verdicts(check(problem, "delta_o = -0.039382")) == {"delta_o": "rounding"}
    assert not check(problem, "delta_o = -0.039482").ok


def test_a_sheet_of_three_figures_may_end_in_zeros():
    problem = Problem(formula=["u = 719.6 x", "y = u^2"], at={"x": 1})  # y is 517,824.16
    assert check(problem, "u = 720\ny = 518000").ok
    assert not check(problem, "u = 720\ny = 523000").ok
    assert not check(problem, "u = 719.600\ny = 518000").ok


def test_final_weights_from_working_at_mixed_precision():
    layers = [
        {"activation": "sigmoid", "weights": [[0.23, 0.54], [-0.2, 0.26]], "biases": [0.16, -0.49]},
        {"activation": "sigmoid", "weights": [[-0.57, -0.9]], "biases": [-0.7]},
    ]
    problem = Problem(inputs=[-0.9, -0.53], targets=[1], learning_rate=0.9, layers=layers)
    others = "w_x1h1_new = 0.2449\nw_x2h1_new = 0.5488\nv_h2o_new = -0.8534\n"
    assert check(problem, others + "v_h1o_new = -0.5200").ok  # exactly -0.520113
    assert not check(problem, others + "v_h1o_new = -0.5231").ok


@settings(max_examples=40)
@given(formulas, numbers, numbers, st.integers(3, 12), st.randoms())
def test_a_carried_formula_is_never_wrong(formula, a, b, carry, rng):
    problem = Problem(formula=formula, at={"a": a, "b": b}, learning_rate=0.3)
    solution = solve(problem, carry=carry)
    lines = [line.name for line in solution.working.plan.lines]
    written = rng.sample(lines, rng.randint(1, len(lines)))
    assert not check(problem, typed({x: solution[x] for x in written}, carry)).first_wrong


def test_long_unwritten_working_does_not_excuse_everything():
    layer = {"activation": "tanh", "weights": [[1.1, -1.3], [1.2, 0.9]], "biases": [0.1, -0.2]}
    keys = {"inputs": [0.5, 0.3], "targets": [1, 0], "loss": "squared", "learning_rate": 0.5}
    keys["layers"] = [layer] * 200
    exact = work(keys)["y_hat1"]
    assert check(Problem(**keys), {"y_hat1": f"{exact:.4f}"}).ok
    marking = check(Problem(**keys), {"y_hat1": f"{exact + 0.2:.4f}"})
    assert marking.first_wrong == "y_hat1"
    assert "write down more" in " ".join(str(marking).split())


def test_a_huge_working_is_refused_but_its_first_step_is_marked():
    problem = Problem(**REFERENCE, steps=100_000)
    assert check(problem, "y_hat = 0.5558").ok
    with pytest.raises(InputError, match="limited to 40,000"):
        check(problem, "step 100000\nL = 0.1")


@pytest.mark.parametrize("joint", ["; ", ", ", " and ", ", (b) ", ". ", " → "])
@pytest.mark.parametrize("name", ["∂L/∂b_h1", "dL / db h1"])
def test_two_answers_on_a_line(joint, name):
    marking = check("two-two-one", f"delta_o = 9.9{joint}{name} = 0.2 x 3 = -0.0191")
    assert verdicts(marking) == {"delta_o": "wrong", "dL/db_h1": "right"}


def test_rounding_a_tiny_rate_times_delta_does_not_excuse_half_an_update():
    layers = [{"activation": "linear", "weights": [[0.3, 0.2]]}]
    problem = Problem(inputs=[186, 65], targets=[51], learning_rate=1e-5, layers=layers)
    assert check(problem, "delta_o = 17.800\nv_x1o_new = 0.267").ok  # 0.3 - 17.8 × 186e-5
    assert not check(problem, "delta_o = 17.800\nv_x1o_new = 0.283").ok


@pytest.mark.parametrize(
    ("mistake", "answer"),
    [
        ("bias-skipped", "z = 0.4000"),
        ("updated-weights", "dL/dh = -0.07103"),
        ("raw-error", "dL/dh = -0.2749"),
        ("slope-of-z", "dL/du = -0.09657"),
        ("sign", "v_new = 0.6417"),
    ],
)
def test_a_formula_has_a_networks_mistakes(mistake, answer):
    # h = 0.62246, u = 0.43572, a = 0.60724; dL/da = -0.39276, dL/du = -0.09367, v_new = 0.75831
    lines = ["z = w*x + b", "h = sigmoid(z)", "u = v*h", "a = sigmoid(u)", "L = (a - 1)^2/2"]
    at = {"w": 0.2, "x": 2, "b": 0.1, "v": 0.7}
    problem = Problem(formula=lines, at=at, parameters=["w", "b", "v"], learning_rate=1)
    assert mistake in check(problem, answer).mistakes


def test_a_mistake_that_goes_in_a_circle_is_passed_over(monkeypatch):
    def circular(plan):
        yield {"dL/dh": Ref("w_new")}

    monkeypatch.setattr(mistakes, "CATALOGUE", [mistakes.Mistake("circular", "", circular)])
    problem = Problem(formula=["h = w*x", "L = w*h"], at={"w": 0.7, "x": 2}, learning_rate=0.1)
    assert check(problem, "dL/dh = 0.4211").mistakes == ["slip"]


@pytest.mark.parametrize(
    ("problem", "answers", "name"),
    [
        ("two-two-one", "L = 0.1973", "forgot-half"),
        ("hagan", "delta_o = -1.2608", "forgot-half"),
        (Problem(formula="L = (w - 1)^2/2", at={"w": 0.377}), "dL/dw = -1.246", "forgot-half"),
        ("mazur", "L = 0.1492", "sum-for-mean"),
        (Problem(formula="L = mean(exp(x))", at={"x": [0, 1, 2]}), "L = 11.107", "sum-for-mean"),
        ("recurrent", "L = 0.1858", "log10"),
        ("two-two-one", "a_h1 = 0.4725", "sigmoid-sign"),
        (Problem(formula="x*exp(x)", at={"x": 2}), "dy/dx = 14.778", "missed-path"),
    ],
)
def test_mistakes_in_the_loss_and_its_paths(problem, answers, name):
    assert name in check(problem, answers).mistakes


def test_a_mistake_replaces_one_of_its_name(monkeypatch):
    monkeypatch.setattr(mistakes, "CATALOGUE", list(mistakes.CATALOGUE))
    mistakes.mistake("transposed", "mine")(lambda plan: iter(()))
    assert [x.sentence for x in mistakes.CATALOGUE if x.name == "transposed"] == ["mine"]
