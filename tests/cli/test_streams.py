"""What the commands do to the user's files, and to a pipe or a redirect."""

import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import tinygrad221
from tinygrad221.textbook.problems import example_text

CLASS = "name,y_hat\n李明,0.5556\n王芳,0.5556\n"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It uses Linux's devices.")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(tinygrad221.__file__).parents[1]))
    Path("class.csv").write_text(CLASS, "utf-8")


def program(arguments, stdout=subprocess.PIPE):
    return subprocess.run(
        [sys.executable, "-m", "tinygrad221", *arguments.split()],
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
        stdout=stdout,
        stderr=subprocess.PIPE,
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "solve p.toml -o p.toml --format text",
        "compare p.toml -o ./p.toml --format text",
        "prove p.toml -o p.toml --format text",
        "grad p.toml -o p.toml --format text",
        "draw p.toml -o alias.dot",
        "check p.toml class.csv -o alias.dot --format csv",
        "check p.toml class.csv -o class.csv",
    ],
)
def test_no_command_overwrites_its_input(command, arguments):
    Path("p.toml").write_text(example_text("two-two-one"), "utf-8")
    os.link("p.toml", "alias.dot")  # another name for one file, as P.TOML is on a Mac
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, error = command(*arguments.split())
    assert status == 2 and "would overwrite" in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_data_is_utf8_whatever_the_console():
    assert program("check two-two-one class.csv").stdout.decode().startswith("name,")
    with Path("marks.csv").open("wb") as redirect:
        program("check two-two-one class.csv", redirect)
    marks = Path("marks.csv").read_text("utf-8")
    assert marks.startswith("\ufeffname,") and "李明" in marks and "王芳" in marks


def test_a_class_is_marked_alike_from_a_workbook(command):
    book = openpyxl.Workbook()
    for row in ["name", "y_hat"], ["李明", 0.5556], ["王芳", 0.5556]:
        book.active.append(row)
    book.save("class.xlsx")
    expected = command("check", "two-two-one", "class.csv")
    assert command("check", "two-two-one", "class.xlsx") == expected


def test_a_problem_saved_by_powershell(command):
    Path("mine.toml").write_text(example_text("mazur"), "utf-16", newline="\r\n")
    assert command("solve", "mine.toml") == command("solve", "mazur")


def test_a_problem_copied_from_a_web_page(command):
    Path("mine.toml").write_text(example_text("mazur").replace(" ", "\xa0"), "utf-8")
    assert command("solve", "mine.toml") == command("solve", "mazur")


def test_escape_codes_do_not_reach_the_terminal(command):
    Path("class.csv").write_text("name\x1b[2J,y_hat\n\x1b]0;Ada\a,0.5556\nBo,\x1b[31m1\n")
    _, out, error = command("check", "two-two-one", "class.csv")
    assert "Ada" in out and "\x1b" not in out + error
    assert "\x1b" not in command("solve", "\x1b[2J.toml")[2]


@on_linux
def test_dev_stdout_is_a_pipe_or_a_log():
    assert program("solve -o /dev/stdout --format json").stdout.startswith(b"{")
    Path("log").write_text("earlier\n")
    with Path("log").open("ab") as log:
        assert program("solve -o /dev/stdout", log).returncode == 0
    assert Path("log").read_bytes().startswith(b"earlier\nOne")


@on_linux
@pytest.mark.parametrize("arguments", ["examples", "solve", "solve -o /dev/full --format text"])
def test_a_full_disk_is_one_line(arguments):
    with Path("/dev/full").open("wb") as full:
        run = program(arguments, full)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 2 and b"No space left" in line
