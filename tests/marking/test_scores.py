"""No work never passes: `imprecise`, `missing`, the score, and the keys `decimals` and `ask`."""

import json
import random
import tomllib

import pytest
from test_marking import REFERENCE, typed, verdicts

from benchmarks.students import IDLE_STYLES, hand_in_idle, random_problem, work
from tinygrad221 import Problem, check
from tinygrad221.errors import InputError
from tinygrad221.marking.exercises import make_exercise

HIDDEN = {"w_x1h1_new": 0.2, "w_x2h1_new": -0.1, "w_x1h2_new": -0.3, "w_x2h2_new": 0.4}


@pytest.mark.parametrize("seed", range(60))
def test_an_idle_sheet_never_passes(seed):
    rng = random.Random(seed)
    problem = random_problem(rng)
    answers = hand_in_idle(problem, rng, IDLE_STYLES[seed % len(IDLE_STYLES)])
    assert answers is None or not check(Problem(**problem), answers).ok


@pytest.mark.parametrize("zero", ["0", "0.0", "0.00", "0.0000"])
def test_zeros_on_an_exercise_score_nothing(zero):
    exercise = make_exercise(7)
    marking = check(exercise.problem, dict.fromkeys(exercise.problem.ask, zero))
    assert (marking.ok, marking.score, marking.out_of) == (False, 0, 32)


@pytest.mark.parametrize("decimals", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("worked", [{}, {"v_h1o_new": "0.7289"}])
def test_copied_weights_are_imprecise(decimals, worked):
    marking = check("two-two-one", typed(HIDDEN, decimals) | worked)
    assert verdicts(marking) == dict.fromkeys(HIDDEN, "imprecise") | dict.fromkeys(worked, "right")
    assert (marking.ok, marking.first_wrong, marking.score) == (False, None, len(worked))


def test_a_weight_that_two_decimals_leave_unchanged_is_right_on_a_sheet_of_two_decimals():
    assert check("two-two-one", typed(work(REFERENCE), 2)).ok


@pytest.mark.parametrize("text", ["y_hat = 0.6", "delta_o = -0.1\ndelta_h1 = -0.02", "L = 0.1000"])
def test_answers_of_one_digit_are_imprecise(text):
    assert set(verdicts(check("two-two-one", text)).values()) == {"imprecise"}


def test_a_true_zero_and_a_short_exact_answer_are_right():
    assert check("relu-output", "a_h2 = 0\ndL/dv_h2o = 0.0000\ndL/dw_x1h1 = 8").score == 3
    assert check("han-kamber", "w_x2h1_new = 0.4").ok  # its input is 0


def test_decimals_restore_lost_zeros_and_refuse_fewer_digits():
    problem = Problem(**REFERENCE, decimals=4)
    assert verdicts(check(problem, "z_h1 = 0.11\na_h2 = 0.49")) == {
        "z_h1": "right",
        "a_h2": "right",
    }
    assert check("two-two-one", "y_hat = 0.56").ok
    for short in ("0.56", "0.5600", "0.556"):
        assert verdicts(check(problem, {"y_hat": short})) == {"y_hat": "imprecise"}


def test_decimals_hold_the_unwritten_working_too(command, tmp_path):
    sheet = work(REFERENCE, lambda name, x: round(x, 2) if name.startswith("a_") else x)
    (path := tmp_path / "answers.txt").write_text(f"y_hat = {sheet['y_hat']:.4f}")
    statuses = [command("check", "two-two-one", path, "--decimals", n)[0] for n in (2, 4, -1)]
    assert statuses == [0, 1, 2]


def test_one_decimal_may_be_asked_for():
    assert check("two-two-one", "y_hat = 0.6", decimals=1).ok
    assert not check("two-two-one", "y_hat = 0.9", decimals=1).ok


def test_what_is_asked_and_not_given_is_missing():
    problem = Problem(**REFERENCE, ask=["δ_o", "w1_new"], names={"w_x1h1": "w1"})
    marks = json.loads(check(problem, "delta_o = -0.1097\ny_hat = 0.5558").render("json"))
    assert [x["verdict"] for x in marks["lines"]] == ["right", "right", "missing"]
    assert [marks[key] for key in ("ok", "first_wrong", "score", "out_of")] == [False, None, 1, 2]
    assert check(problem, "delta_o = -0.1097\nw1_new = 0.2057").ok
    assert "0.2057" not in str(check(problem, "delta_o = -0.1097"))


def test_a_later_step_may_be_asked_for():
    problem = Problem(**REFERENCE, steps=2, ask=["L", "L (step 2)"])
    assert [(x.step, x.verdict) for x in check(problem, "L = 0.0986").lines] == [
        (1, "right"),
        (2, "missing"),
    ]


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (["delta_hl"], "Did you mean delta_h"),
        (["x1"], "is given"),
        (["L (step 2)"], "no step 2"),
        ("L", "a list"),
    ],
)
def test_unusable_questions(ask, words):
    with pytest.raises(InputError, match=f"ask: .*{words}"):
        check(Problem(**REFERENCE, ask=ask), "y_hat = 0.5558")


def test_an_exercise_states_what_it_asks():
    exercise = make_exercise(7, digits=3)
    keys, key = tomllib.loads(exercise.toml), exercise.answers(filled=True)
    assert (keys["decimals"], len(keys["ask"])) == (3, 32)
    assert check(Problem(**keys), key).score == 32
    one = check(Problem(**keys), next(line for line in key.splitlines() if "=" in line))
    assert (one.ok, one.score, one.out_of) == (False, 1, 32)


@pytest.mark.parametrize(("delta", "score"), [(-0.2, 3), (0, 1)])
def test_following_earns_a_point_unless_nothing_was_left_to_do(delta, score):
    gradient = delta * 0.5275
    answers = {
        "a_h1": 0.5275,
        "delta_o": delta,
        "dL/dv_h1o": gradient,
        "v_h1o_new": 0.7 - gradient / 2,
    }
    marking = check("two-two-one", typed(answers, 4))
    assert list(verdicts(marking).values()) == ["right", "wrong", "follows", "follows"]
    assert (marking.score, marking.out_of) == (score, 4)


def test_a_forward_pass_does_not_unlock_zeros_and_copies():
    marking = check("two-two-one", {"z_h1": "0.11", "dL/dw_x2h1": "0"} | typed(HIDDEN, 2))
    assert (marking.ok, marking.score) == (False, 1)


def test_the_questions_weights_are_no_work_in_a_later_step_either():
    copies = typed(HIDDEN, 2)
    assert check(Problem(**REFERENCE, steps=3), [{}, {}, copies]).score == 0


def test_one_digit_and_a_zero_is_one_digit():
    assert check("two-two-one", "L = 0.10\ndelta_o = -0.10").score == 0
