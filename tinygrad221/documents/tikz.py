"""Graphviz's SVG as TikZ, so that a LaTeX file needs no picture file beside it."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tinygrad221.documents import notation

_NUMBER = r"-?[\d.]+"
_ANCHORS = {"start": "base west", "middle": "base", "end": "base east"}
_SPACE = r"\kern.22em "  # which makes up for signs that are wider than the Arial measured for


def picture(svg: str, scale: float) -> str:
    """An SVG's y points down."""
    paths = (
        path for element in ElementTree.fromstring(svg).iter() for path in _paths(element, scale)
    )
    options = f"x={scale:.3f}bp, y=-{scale:.3f}bp, inner sep=0"
    return "\n".join([rf"\begin{{tikzpicture}}[{options}]", *paths, r"\end{tikzpicture}"])


def _paths(element: Element, scale: float) -> Iterator[str]:
    kind, given = element.tag.rpartition("}")[2], element.attrib
    if kind == "text":
        anchor = _ANCHORS[given.get("text-anchor", "start")]
        look = f"anchor={anchor}, scale={scale:.3f}, text={_colour(given.get('fill', ''))}"
        yield rf"\node[{look}] at ({given['x']},{given['y']}) {{{_text(element)}}};"
    elif outline := _outline(kind, given):
        parts = {"draw": given.get("stroke", ""), "fill": given.get("fill", "")}
        styles = [f"{part}={_colour(x)}" for part, x in parts.items() if x.startswith("#")]
        styles.append(f"line width={float(given.get('stroke-width', 1)) * scale:.2f}bp")
        styles += ["dashed"] * ("stroke-dasharray" in given)
        yield rf"\path[{', '.join(styles)}] {outline};"


def _outline(kind: str, given: dict[str, str]) -> str:
    """Graphviz draws with these alone, and its paths are one run of cubic curves."""
    if kind == "ellipse":
        return "({cx},{cy}) ellipse ({rx} and {ry})".format_map(given)
    written = given.get("d") or given.get("points", "")
    points = [f"({x})" for x in re.findall(f"{_NUMBER},{_NUMBER}", written)]
    if kind == "path":
        curves = zip(points[1::3], points[2::3], points[3::3], strict=True)
        return points[0] + "".join(f" .. controls {a} and {b} .. {end}" for a, b, end in curves)
    return " -- ".join(points + ["cycle"] * (kind == "polygon"))


def _colour(code: str) -> str:
    if not code.startswith("#"):
        return "black"
    return "{{rgb,255:red,{};green,{};blue,{}}}".format(*bytes.fromhex(code[1:]))


def _text(line: Element) -> str:
    """Each span goes on from the height of the one before."""
    pieces, lowered = [r"\sffamily" + r"\bfseries" * (line.get("font-weight") == "bold")], 0.0
    for span in line.iter():
        lowered += float(span.get("dy", 0))
        size = float(span.get("font-size", line.attrib["font-size"]))
        words = _SPACE.join(map(notation.text, re.split(r"\s", span.text or "")))
        font = rf"\fontsize{{{size:g}}}{{0}}\selectfont"
        pieces.append(rf"\raisebox{{{-lowered:g}bp}}{{{font} {words}}}")
    return "".join(pieces)
