"""`Picture`: a `graphviz.Digraph` that renders with or without a `dot` program."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import graphviz

from tinygrad221.errors import InputError, MissingDependencyError
from tinygrad221.text import files
from tinygrad221.text.files import PathLike

Tag = tuple[str, ...]  # what a part of a picture shows: ("value", "z_h1"), ("edge", "x1", "z_h1")

TIMEOUT = 30.0  # seconds
_PNG_DPI = 192
_INSTALL = (
    "Install Graphviz: `apt install graphviz`, `brew install graphviz` or "
    "`winget install graphviz`. A .dot file can be written without it."
)


class Picture(graphviz.Digraph):  # type: ignore[misc]
    """`pipe`, `render`, `view` and display in a notebook work as they do for any `Digraph`."""

    timeout = TIMEOUT
    tags: dict[Tag, list[str]] | None = None  # for a page: the SVG ids of the parts
    # From DOT to SVG, in a process that has a Graphviz of its own, as the workbench's have.
    to_svg: ClassVar[Callable[[str], str] | None] = None
    _parts = 0

    def tag(self, *tags: Tag) -> dict[str, str]:
        """The attributes by which a page finds a part. Other pictures need none."""
        if self.tags is None or not tags:
            return {}
        self._parts += 1
        for tag in tags:
            self.tags.setdefault(tag, []).append(f"part{self._parts}")
        return {"id": f"part{self._parts}"}

    def write(self, path: PathLike) -> None:
        """Write it in the format of the suffix, all or nothing."""
        format = Path(path).suffix.lower().removeprefix(".")
        files.write(path, self.source if format in ("dot", "gv") else self.pipe(format))

    def pipe(
        self,
        format: str | None = None,
        renderer: str | None = None,
        formatter: str | None = None,
        *,
        quiet: bool = False,  # it always is
        engine: str | None = None,
        encoding: str | None = None,
    ) -> Any:
        format = format or self.format
        graphviz.parameters.verify_format(format)
        device = ":".join(filter(None, [format, renderer, formatter]))
        # In an SVG a resolution only scales the drawing past its frame, which crops it.
        options = [f"-Gdpi={_PNG_DPI}"] if format == "png" and "dpi" not in self.graph_attr else []
        if Picture.to_svg and device == "svg":
            output = Picture.to_svg(self.source).encode()
        else:
            output = _run([f"-K{engine or self.engine}", f"-T{device}", *options], self)
        if format == "svg":
            output = _with_joined_lines(output.decode()).encode()
        return output.decode(encoding) if encoding else output

    def _render(
        self, engine: str, format: str, filepath: str, outfile: PathLike | None = None, **_: Any
    ) -> str:
        """The step of `render` at which `graphviz` would call `dot`."""
        target = outfile or f"{filepath}.{format}"
        files.write(target, self.pipe(format, engine=engine))
        return str(target)

    def _repr_image_svg_xml(self) -> str:
        """In a notebook: shrunk to the width of the cell, instead of cut off."""
        svg: str = self.pipe("svg", encoding="utf-8")
        return svg.replace("<svg ", '<svg style="max-width: 100%; height: auto" ', 1)


def _run(options: list[str], picture: Picture) -> bytes:
    source: str = picture.source
    dot = shutil.which("dot")
    program = [dot] if dot else [sys.executable, "-P", str(Path(__file__).with_name("bundled.py"))]
    try:
        done = subprocess.run(
            program + options,
            input=source.encode(),
            capture_output=True,
            timeout=picture.timeout,
        )
    except subprocess.TimeoutExpired:
        raise InputError(
            f"The layout took more than {picture.timeout:g} s. "
            "Fold the graph further, or allow a longer timeout."
        ) from None
    if done.returncode == 0 and done.stdout:
        return done.stdout
    said = done.stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
    raise MissingDependencyError(f"Graphviz could not make the picture ({said[-1]}). {_INSTALL}")


_SPAN = re.compile(r'<text ([^>]*? y="([^"]*)"[^>]*)>([^<]*)</text>')
_SHIFTS = {"sub": 3, "super": -5}  # points below the line


def _with_joined_lines(svg: str) -> str:
    """Graphviz places each subscript by its own fonts, which leaves gaps in the reader's, and
    lowers it in a way that some browsers ignore. As one `<text>`, a line is set by the browser."""

    def join(run: re.Match[str]) -> str:
        lines: list[str] = []
        last_y, last_shift = None, 0
        for attributes, y, text in _SPAN.findall(run[0]):
            shift = next((dy for way, dy in _SHIFTS.items() if f'shift="{way}"' in attributes), 0)
            if y == last_y and (shift or last_shift):
                size = re.findall(r'font-size="[^"]*"', attributes)[0]
                lines[-1] += f'<tspan dy="{shift - last_shift}" {size}>{text}</tspan>'
            else:
                lines.append(f"<text {attributes}>{text}")
            last_y, last_shift = y, shift
        return "".join(f"{line}</text>\n" for line in lines)

    return re.sub(r"(?:<text [^>]*>[^<]*</text>\s*)+", join, svg)
