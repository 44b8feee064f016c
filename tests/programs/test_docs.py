"""The examples in the README and the manual, and the notebooks, run as a reader would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
BREAK = "--- end of block ---"


def name(path):
    return path.name


def script(blocks):
    """A page as one program, which marks the end of each block's output."""
    yield "import pathlib, subprocess"
    for language, title, code in blocks:
        if title:
            yield f"pathlib.Path({title!r}).write_text({code!r}, encoding='utf-8')"
        elif language == "python":
            yield code
        elif language == "sh":
            # `web` serves until it is stopped, so its own tests run it.
            for line in re.findall(r"^(?:tinygrad221 (?!web)|pdflatex ).*", code, re.MULTILINE):
                allowed = (0, 1) if " check " in line else (0,)  # 1 is a wrong answer
                yield f"assert subprocess.run({line!r}, shell=True).returncode in {allowed}"
        yield f"print({BREAK!r})"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_examples_run_and_print_what_is_shown(page, tmp_path):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    (tmp_path / "docs" / "images").mkdir(parents=True)
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run = subprocess.run(
        [sys.executable, "-u", "-c", "\n".join(script(blocks))],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stderr
    for printed, (language, title, shown) in zip(run.stdout.split(BREAK), blocks[1:], strict=False):
        if language == "text" and not title:
            for passage in shown.split("…\n"):
                assert passage in printed


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=name)
def test_notebooks_are_stored_with_outputs_and_run(path, tmp_path):
    def kinds_of_output():
        return [{x.output_type for x in cell.get("outputs", [])} for cell in notebook.cells]

    notebook = nbformat.read(path, as_version=4)
    stored = kinds_of_output()
    nbclient.execute(notebook, cwd=tmp_path)
    assert any(stored)
    assert kinds_of_output() == stored
