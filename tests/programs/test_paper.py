"""Worksheets and reports, printed from a browser and through LaTeX."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def pages(pdf):
    text = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True)
    return text.split("\f")[:-1]


def through_latex(path):
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.with_suffix(".tex")]
    done = subprocess.run(latex, cwd=path.parent, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    assert "Overfull" not in done.stdout
    return pages(path.with_suffix(".pdf"))


def from_a_browser(path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.set_offline(True)
        page.goto(path.as_uri())
        page.pdf(path=path.with_suffix(".pdf"), format="Letter")  # the shorter paper
    return pages(path.with_suffix(".pdf"))


@pytest.mark.parametrize("printed", [through_latex, from_a_browser])
def test_a_student_to_a_page(tmp_path, command, printed):
    names = ["Student A", r"<i>50% \relax & $x_1$", "Student C"]
    (tmp_path / "roster.csv").write_text("\n".join(["Name", *names]))
    command("exercise", "--roster", tmp_path / "roster.csv", "--seed", 7, "-o", tmp_path)
    sheets = printed(tmp_path / "hand-out" / "exercise-7-1-to-3.html")
    for number, (name, page) in enumerate(zip(names, sheets, strict=True), 1):
        assert re.search(rf"Name: {re.escape(name)} +Sheet: exercise-7-{number}\n", page)
        assert "inputs" in page  # of the figure
        assert "32." in page  # the last box


@pytest.mark.parametrize("printed", [through_latex, from_a_browser])
def test_every_page_of_a_long_sheet_has_its_code(tmp_path, command, printed):
    command("exercise", "--shape", "3-3-2", "--count", 2, "--seed", 7, "-o", tmp_path)
    sheets = printed(tmp_path / "hand-out" / "exercise-7-1-to-2.html")
    assert [re.findall(r"Sheet: exercise-7-(\d)", page) for page in sheets] == [*map(list, "1122")]


@pytest.mark.parametrize("problem", ["adam", "l2", "convolution", "upstream", "han-kamber"])
def test_every_kind_of_problem_is_typeset(tmp_path, command, problem):
    command("exercise", "--like", problem, "--seed", 7, "-o", tmp_path)
    assert "Carry 4 decimals" in "".join(
        through_latex(tmp_path / "hand-out/exercise-7-1-to-1.html")
    )


def test_a_report_to_a_page(tmp_path, command):
    sheets = "--like", EXAMPLES / "quiz.toml", "--roster", EXAMPLES / "roster.csv", "--seed", 7
    command("exercise", *sheets, "-o", tmp_path)
    command("check", tmp_path, EXAMPLES / "responses.csv", "--feedback", tmp_path)
    reports = from_a_browser(tmp_path / "all-reports.html")
    assert len(reports) == len([*tmp_path.glob("report-*")]) == 30
    assert any(re.search("As you did it: +As it should be:", page) for page in reports)
