"""One document, many views: each only prints its blocks."""

from collections.abc import Iterable
from pathlib import Path

from tinygrad221.documents import latex, markdown, terminal
from tinygrad221.documents.blocks import Figure, Printed
from tinygrad221.errors import InputError
from tinygrad221.text import files
from tinygrad221.text.files import PathLike

_PRINTERS = {"text": terminal.render, "markdown": markdown.render, "latex": latex.render}
SUFFIXES = {
    ".txt": "text",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".json": "json",
    ".csv": "csv",
}


def format_of(path: PathLike) -> str:
    """The format that a file's suffix asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot tell the format of {path}: end it in {', '.join(SUFFIXES)}.")
    return SUFFIXES[suffix]


class Printable:
    """A result that can be printed, shown in a notebook, or saved."""

    def blocks(self) -> Iterable[Printed]:
        raise NotImplementedError

    def render(self, format: str = "text") -> str:
        if format not in _PRINTERS:
            raise InputError(f"This cannot be written as {format}. Try {', '.join(_PRINTERS)}.")
        return _PRINTERS[format](self.blocks())

    def save(self, path: PathLike) -> None:
        """Write it in the format of the suffix, such as .txt, .md or .tex."""
        files.write(path, self.render(format_of(path)))

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_markdown_(self) -> str:
        """Without a figure: in a notebook, `draw` shows a better one."""
        return markdown.render(x for x in self.blocks() if not isinstance(x, Figure))
