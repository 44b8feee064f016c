"""`Picture`: a `graphviz.Digraph` that renders with or without a `dot` program."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import graphviz

from tinygrad221.display.pictures import bundled
from tinygrad221.errors import InputError, MissingDependencyError
from tinygrad221.text import files
from tinygrad221.text.files import PathLike

Tag = tuple[str, ...]  # what a part of a picture shows: ("value", "z_h1"), ("edge", "x1", "z_h1")

TIMEOUT = 30.0  # seconds
_PNG_DPI = "192"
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
        neato_no_op: int | None = None,
        quiet: bool = False,  # it always is
        *,
        engine: str | None = None,
        encoding: str | None = None,
        folder: Path | None = None,  # where the paths of images start
    ) -> Any:
        engine, format, renderer, formatter = self._get_parameters(
            engine=engine, format=format, renderer=renderer, formatter=formatter, verify=True
        ).values()
        device = ":".join(filter(None, [format, renderer, formatter]))
        layout = f"nop{neato_no_op:d}" if neato_no_op else engine
        shown = self.copy()
        if format == "png":  # in an SVG a resolution only scales the drawing past its frame
            shown.graph_attr.setdefault("dpi", _PNG_DPI)
        if Picture.to_svg and device == "svg":
            output = Picture.to_svg(shown.source).encode()
        else:
            output = _run(shown.source, layout, device, self.timeout, folder)
        if format == "svg":
            output = _with_joined_lines(output.decode()).encode()
        return output.decode(encoding) if encoding else output

    def _render(
        self,
        engine: str,
        format: str,
        filepath: str,
        *,
        outfile: Path | None,
        raise_if_result_exists: bool,
        overwrite_filepath: bool,
        **options: Any,
    ) -> str:
        """The step of `render` at which `graphviz` would call `dot`."""
        suffixes = filter(None, [options["formatter"], options["renderer"], format])
        target = outfile or Path(".".join([filepath, *suffixes]))
        if target.exists() and raise_if_result_exists:
            raise graphviz.FileExistsError(f"{target} exists.")
        if target.exists() and target.samefile(filepath) and not overwrite_filepath:
            raise InputError(f"{target} is the source file. Pass overwrite_source=True.")
        files.write(
            target, self.pipe(format, engine=engine, folder=Path(filepath).parent, **options)
        )
        return str(target)

    def _repr_image_svg_xml(self) -> str:
        """In a notebook: shrunk to the width of the cell, instead of cut off."""
        svg: str = self.pipe("svg", encoding="utf-8")
        return svg.replace("<svg ", '<svg style="max-width: 100%; height: auto" ', 1)


def _run(source: str, layout: str, device: str, timeout: float, folder: Path | None) -> bytes:
    dot = shutil.which("dot")
    program = [dot] if dot else [sys.executable, "-P", bundled.__file__]
    try:
        done = subprocess.run(
            [*program, f"-K{layout}", f"-T{device}"],
            input=source.encode(),
            capture_output=True,
            timeout=timeout,
            cwd=folder,
        )
    except subprocess.TimeoutExpired:
        raise InputError(
            f"The layout took more than {timeout:g} s. "
            "Fold the graph further, or allow a longer timeout."
        ) from None
    except OSError as error:
        raise MissingDependencyError(f"Graphviz cannot start ({error}). {_INSTALL}") from None
    if done.returncode == 0 and done.stdout and b"Error:" not in done.stderr:
        return done.stdout
    said = " ".join(done.stderr.decode(errors="replace").split())[-400:] or "no reason given"
    if done.returncode == bundled.CANNOT_START:
        raise MissingDependencyError(f"Graphviz cannot start ({said}). {_INSTALL}")
    raise InputError(f"Graphviz could not make the picture: {said}")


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
