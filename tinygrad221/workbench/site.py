"""The page's files, and the static site, which adds a Python and a Graphviz for the browser."""

import importlib.metadata
import io
import re
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

from tinygrad221.display.pages.assembly import assemble
from tinygrad221.errors import InputError, MissingDependencyError
from tinygrad221.text import files
from tinygrad221.textbook.problems import example_names, example_text
from tinygrad221.workbench.elements import element

# npm's packages, and the files that are taken from each.
RUNTIME = {
    "pyodide@314.0.8": [
        "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json",
        "python_stdlib.zip",
    ],
    "@viz-js/viz@3.31.0": ["dist/viz.js"],
}  # fmt: skip
# Copied as they are installed, but for their native code, which is optional.
LIBRARIES = ("chardet", "graphviz", "latex2mathml", "mpmath", "tomlkit")
_HERE = Path(__file__).parent
_ARCHIVE = "tinygrad221.zip"


def page_files() -> dict[str, bytes]:
    shared = (_HERE.parent / "display/pages" / name for name in ("page.css", "picture.js"))
    page = _files_in("page") | {path.name: path.read_bytes() for path in shared}
    titles = {name: tomllib.loads(example_text(name))["title"] for name in example_names()}
    examples = (
        element("option", escape(title), value=name, selected=name == "two-two-one")
        for name, title in titles.items()
    )
    [figure] = re.findall("(?s)<figure>.*</figure>", assemble("", [], []))  # with its key
    template = Template(page["index.html"].decode())
    html = template.substitute(examples="".join(examples), figure=figure)
    return page | {"index.html": html.encode()}


def write_site(folder: Path) -> None:
    """Into a folder that is new, or empty, or holds an earlier site."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _ARCHIVE).exists():
        raise InputError(f"{folder} holds other files. Choose a new folder for the site.")
    site = {_ARCHIVE: _python(), **dict(_runtime()), **page_files(), **_files_in("static")}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use the folder {folder}: {error.strerror}.") from None
    for name, content in site.items():
        files.write(folder / name, content)


def _files_in(folder: str) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (_HERE / folder).iterdir()}


def _python() -> bytes:
    """This package and its libraries, with their licences."""
    ours = (
        x for x in _HERE.parent.rglob("*") if x.suffix in (".py", ".toml", ".html", ".css", ".js")
    )
    sources = {path.relative_to(_HERE.parents[1]).as_posix(): path.read_bytes() for path in ours}
    for library in LIBRARIES:
        for path in importlib.metadata.files(library) or ():
            if not {"..", "tests", ".pyc", ".pyd", ".so"} & {*path.parts, path.suffix}:
                sources[path.as_posix()] = path.read_binary()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        for name in sorted(sources):  # with no dates, so that the same sources give the same site
            zipped.writestr(zipfile.ZipInfo(name), sources[name], zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _runtime() -> Iterator[tuple[str, bytes]]:
    """`npm pack` fetches a package and checks its hash, and runs none of its scripts."""
    if not (npm := shutil.which("npm")):
        raise MissingDependencyError(
            "Building the site needs npm, which fetches Python and Graphviz for the browser. "
            "Install Node.js, which has it. `tinygrad221 web` needs neither."
        )
    for package, names in RUNTIME.items():
        with tempfile.TemporaryDirectory() as scratch:
            command = [npm, "pack", "--ignore-scripts", package]
            done = subprocess.run(command, cwd=scratch, capture_output=True, errors="replace")
            if done.returncode:
                raise MissingDependencyError(
                    f"npm could not fetch {package}:\n{done.stderr.strip()}"
                )
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                for name in names:
                    file = archive.extractfile(f"package/{name}")
                    assert file
                    # Many hosts do not know that .mjs is JavaScript, and browsers then refuse it.
                    yield Path(name).name.replace(".mjs", ".js"), file.read()
