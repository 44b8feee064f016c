import tomllib

import pytest

from benchmarks.students import MISTAKES, work
from tinygrad221 import check
from tinygrad221.marking.exercises import make_exercise


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_same_seed_gives_the_same_files(tmp_path, command):
    for folder, seed in [("a", 7), ("b", 7), ("c", 8)]:
        assert command("exercise", "--seed", seed, "--count", 2, "-o", tmp_path / folder)[0] == 0
    a, b, c = (contents(tmp_path / folder) for folder in "abc")
    assert a == b
    assert len(set(a.values())) == 10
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
    asked = {name for names in exercise.asked.values() for name in names}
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
    ],
)
def test_unusable_options(tmp_path, command, options, words):
    status, _, error = command("exercise", "-o", tmp_path, *options)
    assert (status, words in error, contents(tmp_path)) == (2, True, {})
