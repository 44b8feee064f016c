"""The `draw` command, on a machine where no Graphviz can run."""

import pytest

from tinygrad221 import Problem, draw
from tinygrad221.cli import main


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('libX11.so.6: cannot open')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir(tmp_path)


def test_dot_is_written_with_every_option(tmp_path):
    options = "--set x2=0.2 --digits 2 --direction TB --expanded --no-legend --blank"
    assert main(["draw", "mazur", "-o", "g.dot", *options.split()]) == 0
    problem = Problem.load("mazur").with_values(x2=0.2)
    expected = draw(
        problem, digits=2, direction="TB", expanded=True, legend=False, blank=True
    ).source
    assert (tmp_path / "g.dot").read_text(encoding="utf-8") == expected
    assert "rankdir=TB" in expected and "Mazur" not in expected


def test_a_picture_that_cannot_be_made_says_what_to_install(tmp_path, capsys):
    (tmp_path / "g.svg").write_text("the old picture")
    assert main(["draw", "-o", "g.svg"]) == 2
    error = capsys.readouterr().err
    assert "libX11" in error and "apt install graphviz" in error
    assert (tmp_path / "g.svg").read_text() == "the old picture"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("-o g.bmp", "end it in"), ("-o nowhere/g.dot", "Cannot write"), ("", "--output")],
)
def test_unusable_input(arguments, message, capsys):
    assert main(["draw", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
