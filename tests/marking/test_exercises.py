import re
import tomllib

import pytest

from benchmarks.students import MISTAKES, work
from tinygrad221 import Problem, check, solve
from tinygrad221.marking.exercises import Setter, make_exercise
from tinygrad221.textbook.problems import example_names, example_text


def contents(folder):
    return {str(x.relative_to(folder)): x.read_bytes() for x in folder.rglob("*.*")}


def test_the_same_seed_gives_the_same_files(tmp_path, command):
    for folder, seed in [("a", 7), ("b", 7), ("c", 8)]:
        assert command("exercise", "--seed", seed, "--count", 2, "-o", tmp_path / folder)[0] == 0
    a, b, c = (contents(tmp_path / folder) for folder in "abc")
    assert a == b
    assert len(set(a.values())) == len(a) == 15
    assert a["exercise-7-1.toml"].split(b"\n", 1)[1] != c["exercise-8-1.toml"].split(b"\n", 1)[1]


def test_the_key_passes_and_the_blank_does_not(tmp_path, command):
    command("exercise", "--seed", 1, "-o", tmp_path)
    problem = tmp_path / "exercise-1-1.toml"
    assert command("check", problem, tmp_path / "exercise-1-1.key.txt")[0] == 0
    assert command("check", problem, tmp_path / "exercise-1-1.answers.txt")[0] == 2


def test_nothing_is_overwritten(tmp_path, command):
    command("exercise", "--seed", 1, "-o", tmp_path)
    (tmp_path / "exercise-1-1.answers.txt").write_text("z_h1 = 0.5")
    before = contents(tmp_path)
    assert command("exercise", "--seed", 1, "-o", tmp_path)[0] == 0
    assert (
        command("exercise", "--seed", 1, "--shape", "3-2-1", "--count", 2, "-o", tmp_path)[0] == 2
    )
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("recipe", "inapplicable"),
    [
        ({}, {"extra-slope"}),
        ({"shape": "2-2-2", "activation": "tanh"}, {"extra-slope"}),
        ({"loss": "binary-cross-entropy"}, {"raw-error"}),
        ({"activation": "relu"}, {"extra-slope", "slope-of-z", "raw-error"}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_every_mistake_that_applies_shows(seed, recipe, inapplicable):
    exercise = make_exercise(seed, **recipe)
    asked = {name for places in exercise.asked.values() for _, name in places}
    for mistake in set(MISTAKES) - inapplicable:
        sheet = work(tomllib.loads(exercise.toml), mistake=mistake)
        answers = {name: f"{x:.4f}" for name, x in sheet.items() if name in asked}
        assert mistake in check(exercise.problem, answers).mistakes


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--shape", "2"], "such as 2-2-1"),
        (["--shape", "50-50-1"], "limit"),
        (["--count", 0], "count"),
        (["--loss", "cross-entropy"], "two or more"),
        (["--like", "mazur", "--shape", "2-1"], "give one only"),
        (["--like", "absent.toml"], "Cannot read"),
        (["--ask", "y_hat,delta_oo"], "Did you mean delta_o"),
        (["--ask", "x1"], "is given"),
        (["--like", "momentum", "--ask", "dL/dw_x1h1"], "a zero or a copy"),
        (["--like", "relu-output", "--digits", 12], "2 to 9"),
        (["--shape", "1-1", "--ask", "z_o", "--count", 1000, "--digits", 2], "another sheet's"),
        (["--shape", "-".join("2" * 15), "--activation", "relu"], "smaller shape"),
    ],
)
def test_unusable_options(tmp_path, command, options, words):
    status, _, error = command("exercise", "-o", tmp_path, *options)
    assert (status, words in error, contents(tmp_path)) == (2, True, {})


def test_a_seed_keeps_its_numbers():
    keys = tomllib.loads(make_exercise(7).toml)
    assert (keys["inputs"], keys["layers"][1]["weights"]) == ([-2, -0.5], [[0.3, -0.9]])


OWN = """# The answer is 0.5558
Title = 'Question "3"'
Inputs = [0.65, "1/4"]
targets = [0.9]
Learning-Rate = 0.5
weight_rows = "inputs"
delta_sign = "y - y_hat"
decimals = 5
ask = ["E", "δ_o", "w1_new"]

[[layers]]
Activation = "tanh"
Weights = [[0.2, -0.7], [0, 0.4]]
thresholds = [0.3, -0.1]

[[layers]]
activation = "sigmoid"
weights = [[0.7], [-0.5]]
biases = 0.1

[names]
w_x1h1 = "w1"
L = "E"
"""


def test_only_the_numbers_of_a_teachers_problem_change(tmp_path):
    (path := tmp_path / "own.toml").write_text(OWN, encoding="utf-8")
    setter, own = Setter(like=path, count=20), Problem.load(path).written.givens
    exercises = [setter.exercise(3, number) for number in range(1, 21)]
    for number, exercise in enumerate(exercises, 1):
        keys = tomllib.loads(exercise.toml)
        assert keys.pop("title") == f'Question "3" (exercise 3-{number})'
        assert "0.5558" not in exercise.toml
        assert {key: x for key, x in keys.items() if key not in ("inputs", "layers")} == {
            "targets": [0.9], "learning_rate": 0.5, "weight_rows": "inputs",
            "delta_sign": "y - y_hat", "decimals": 5, "ask": ["E", "delta_o", "w1_new"],
            "names": {"w_x1h1": "w1", "L": "E"},
        }  # fmt: skip
        for name, x in exercise.problem.written.givens.items():
            assert x.compare(0) == own[name].compare(0)
            assert abs(x) < 1
            assert x == round(x, 2 if name[0] == "x" else 1)
    assert len({x.answers(filled=True).split("\n", 2)[2] for x in exercises}) == 20


@pytest.mark.parametrize("problem", example_names())
def test_sheets_like_any_problem(problem):
    setter = Setter(like=problem, count=2)
    first, second = (setter.exercise(1, number) for number in (1, 2))
    marking = check(first.problem, first.answers(filled=True))
    assert marking.score == marking.out_of == len(first.problem.ask) > 0
    assert not check(second.problem, first.answers(filled=True))
    assert "numbers:" not in first.toml
    for name, x in solve(problem).steps[0].items():  # a ReLU that is off stays off
        assert not name.startswith("d") or (x == 0) == (solve(first.problem)[name] == 0)


def test_labels_stay_and_few_numbers_get_more_decimals(tmp_path):
    (path := tmp_path / "own.toml").write_text(
        'formula = "-y*ln(sigmoid(w)) - (1 - y)*ln(1 - sigmoid(w))"\nat = {y = 1, w = 2}'
    )
    setter = Setter(like=path, count=60)
    points = [tomllib.loads(setter.exercise(1, number).toml)["at"] for number in range(1, 61)]
    assert {x["y"] for x in points} == {1}
    assert len({x["w"] for x in points}) == 60
    assert all(1 <= x["w"] <= 3 for x in points)


def test_questions_of_any_step(tmp_path, command):
    ask = "--ask", "L (step 2), z_o[2]", "--ask", "L"
    command("exercise", "--like", "batch", *ask, "--seed", 1, "-o", tmp_path)
    problem = tmp_path / "exercise-1-1.toml"
    assert Problem.load(problem).ask == ("z_o[2]", "L", "L (step 2)")
    assert check(problem, tmp_path / "exercise-1-1.key.txt").score == 3


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        ("baydin", "ln(x1)"),
        ("convolution", "Z = conv(X, K) + b"),
        ("convolution", "no padding"),
        ("l2", "penalty = lambda"),
        ("adam", "sqrt(s_hat_w_x1h1) + epsilon"),
    ],
)
def test_a_worksheet_states_all_that_is_needed(problem, words):
    assert str(make_exercise(1, like=problem)).count(words) == 1


def test_matrix_notation_and_elements_as_questions(tmp_path, command):
    (path := tmp_path / "own.toml").write_text('notation = "matrix"\n' + example_text("recurrent"))
    command("exercise", "--like", path, "--ask", "dL/dW[1,2],L", "--seed", 1, "-o", tmp_path)
    problem = Problem.load(tmp_path / "exercise-1-1.toml")
    assert (problem.notation, problem.ask) == ("matrix", ("L", "dL/dW[1,2]"))
    assert [problem.written.givens[f"y[{k}]"] for k in (1, 2)] == [0, 1]
    assert check(problem, tmp_path / "exercise-1-1.key.txt").score == 2


def test_a_mistake_that_can_hide_is_reported(tmp_path, command):
    options = "exercise", "--like", "mazur", "--ask", "w_x1h1_new", "--seed", 1, "--digits"
    assert "may change no answer" in command(*options, 3, "-o", tmp_path / "a")[1]
    assert "may change no answer" not in command(*options, 9, "-o", tmp_path / "b")[1]


def test_nothing_to_hand_out_holds_an_answer(tmp_path, command):
    command("exercise", "--seed", 1, "--digits", 7, "-o", tmp_path)
    answers = re.findall(r"= -?(\d\.\d{6}[1-9])", (tmp_path / "exercise-1-1.key.txt").read_text())
    assert len(answers) > 20
    for name, content in contents(tmp_path).items():
        text = content.decode()
        is_secret = any(answer in text for answer in answers)
        assert is_secret == ("NOT FOR STUDENTS" in text[:50]) == (".key" in name or ".sol" in name)


def test_sheets_are_written_without_graphviz(tmp_path, command, monkeypatch):
    (dot := tmp_path / "dot").write_text("#!/bin/sh\nexit 1\n")
    dot.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    status, out, _ = command("exercise", "--format", "latex", "-o", tmp_path / "sheets")
    assert (status, "no figure" in out) == (0, True)
