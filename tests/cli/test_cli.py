import json
import os
import subprocess
import sys

import pytest

from tinygrad221 import Problem, solve
from tinygrad221.textbook.problems import example_names

COMMANDS = "solve compare draw grad examples check exercise prove train predict"


@pytest.mark.parametrize("name", COMMANDS.split())
def test_help_has_an_example(command, name):
    status, out, _ = command(name, "--help")
    assert status == 0
    assert f"tinygrad221 {name}" in " ".join(out.partition("Example")[2].split())


def test_set_and_json(command):
    status, out, _ = command("solve", "--set", "x2=0.2", "--set", "lr=0,1", "--format", "json")
    (step,) = json.loads(out)["steps"]
    assert (status, round(step["y_hat"], 6)) == (0, 0.554158)
    assert step["change_b_o"] == pytest.approx(-0.1 * step["delta_o"])


def test_grad(command):
    out = command("grad", "-x^2*y", "x=-3", "y=1/2", "--format", "json")[1]
    assert json.loads(out)["steps"][0]["df/dx"] == 3
    assert "dy/dx1" in command("grad", "baydin")[1]


@pytest.mark.parametrize("formula", ["-o*2", "-2*o", "-(o+o)", "-o-o", "-o/0.5", "-abs(o)*2"])
def test_a_formula_with_a_leading_minus_is_no_option(command, tmp_path, formula):
    for option in ["-o", tmp_path / "a.json"], [f"-o{tmp_path / 'b.json'}"]:
        assert command("grad", formula, "o=3", *option) == (0, "", "")
    for name in "a.json", "b.json":
        assert json.loads((tmp_path / name).read_text())["steps"][0]["dy/do"] == -2


def test_an_example_is_written_but_not_over_edits(command, tmp_path):
    path = tmp_path / "mine.toml"
    for _ in range(2):
        assert command("examples", "mazur", "-o", path) == (0, "", "")
    assert command("solve", path) == command("solve", "mazur")
    path.write_text("edited")
    assert "exists and differs" in command("examples", "mazur", "-o", path)[2]
    assert path.read_text() == "edited"


def test_an_example_can_be_edited(command, tmp_path):
    assert [line.split()[0] for line in command("examples")[1].splitlines()] == example_names()
    (path := tmp_path / "mine.toml").write_text(command("examples", "mazur")[1])
    assert command("solve", path) == command("solve", "mazur")


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("md", "# One"), ("tex", r"\documentclass"), ("json", "{"), ("txt", "One")],
)
def test_a_suffix_chooses_the_format(command, tmp_path, suffix, start):
    assert command("solve", "-o", tmp_path / f"step.{suffix}") == (0, "", "")
    assert (tmp_path / f"step.{suffix}").read_text(encoding="utf-8").startswith(start)


@pytest.mark.parametrize(
    "arguments",
    [
        "nonsense", "solve missing.toml", "solve .", "solve --set x2", "solve --set x9=1",
        "solve --digits -1", "solve --carry 99", "solve --step 0", "solve --format pdf",
        "solve -o out.docx", "solve -o no/such/folder.md", "compare -o out.html", "grad x*y x=1",
        "examples nope", "examples -o x.toml",
        "check two-two-one missing.txt", "prove no-such-problem",
    ],
)  # fmt: skip
def test_unusable_input_exits_with_2(command, arguments):
    status, out, error = command(*arguments.split())
    assert (status, out) == (2, "")
    assert "Error" in error


def test_a_console_that_is_not_utf8():
    run = subprocess.run(
        [sys.executable, "-m", "tinygrad221", "grad", "δ × 2", "δ=1"],
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    assert b"y = delta * 2 = 1 * 2 = 2.000000" in run.stdout


def test_users_text_stays_text():
    problem = Problem(title="\x1b[31m<b>*$x$ [a](b)", formula="x", at={"x": 1}, names={"x": "<i>|"})
    assert "\x1b" not in str(solve(problem))
    markdown = solve(problem)._repr_markdown_()
    assert r"&#60;b&#62;\*\$x\$ &#91;a&#93;(b)" in markdown
    assert "<i>" not in markdown
