"""Steps and pictures, put into the page's template with its style and its script."""

import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from html import escape
from importlib import resources
from string import Template
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tinygrad221.display.pictures.rendering import Picture, Tag


@dataclass
class Step:
    html: str
    section: str = ""  # the heading of the section that starts here
    picture: int = 0  # the one to show
    lights: list[Tag] = field(default_factory=list)
    reveals: list[Tag] = field(default_factory=list)  # the numbers that it works out
    name: str = ""  # of its line, if it is one. The workbench asks for it


def assemble(title: str, steps: Sequence[Step], pictures: Sequence[Picture]) -> str:
    folder = resources.files(__package__)
    template, style, script = (
        folder.joinpath(f"page.{suffix}").read_text("utf-8") for suffix in ("html", "css", "js")
    )
    tabs = (
        f'<button data-step="{k}">{escape(step.section.partition(":")[0])}</button>'
        for k, step in enumerate(steps)
        if step.section
    )
    return Template(template).substitute(
        title=escape(title),
        style=style,
        script=script,
        tabs="".join(tabs),
        pictures="\n".join(inline(picture, k, steps) for k, picture in enumerate(pictures)),
        steps="\n".join(map(_item, steps)),
    )


def _item(step: Step) -> str:
    heading = f"<h2>{escape(step.section)}</h2>" if step.section else ""
    return f'<li data-picture="{step.picture}">{heading}<div class="step">{step.html}</div></li>'


def inline(picture: Picture, place: int, steps: Sequence[Step]) -> str:
    """The SVG, in which each part says at which steps it is lit, and from which it is known."""
    lit: dict[str, dict[int, None]] = {}
    known: dict[str, int] = {}
    tags = picture.tags or {}
    # The picture after the update has the same names, for numbers that are worked out afresh.
    since = next(number for number, step in enumerate(steps) if step.picture == place)
    for number, step in enumerate(steps[since:], since):
        for id in (id for tag in step.lights for id in tags.get(tag, ())):
            lit.setdefault(id, {})[number] = None
        for id in (id for tag in step.reveals for id in tags.get(tag, ())):
            known.setdefault(id, number)
    svg = ElementTree.fromstring(picture.pipe("svg"))
    for element in svg.iter():
        element.tag = element.tag.partition("}")[2]  # HTML needs no namespace
        if element.tag == "a":  # it was only there to carry an id
            element.tag, element.attrib = "g", {}
    for group in svg.findall(".//g"):
        group[:] = [child for child in group if child.tag != "title"]
        id = group.attrib.pop("id", "").removeprefix("a_")
        if id in lit:
            group.set("data-lit", " ".join(map(str, lit[id])))
        if id in known:
            group.set("data-known", str(known[id]))
    for node in svg.findall(".//g[@class='node']"):
        for cell in node.findall("g[@data-known]"):
            cell.append(_question(cell.findall("g/text")[0], _middle(node)))
    _, _, width, height = svg.attrib["viewBox"].split()
    svg.set("style", f"--width: {width}; --height: {height}")
    svg.set("class", "tall" if float(height) > float(width) else "wide")
    svg.set("role", "img")
    svg.set("aria-label", "A picture of the working")
    return ElementTree.tostring(svg, encoding="unicode")


def _question(line: Element, x: float) -> Element:
    """`z = ?`, to stand in for `z = 0.11` until its step."""
    question = deepcopy(line)
    end = question[-1] if len(question) else question
    end.text = re.sub(r"^(\s*(?:.*= |grad |new )?).*", r"\1?", end.text or "")
    question.attrib |= {"class": "question", "x": f"{x:.1f}", "text-anchor": "middle"}
    return question


def _middle(node: Element) -> float:
    """From its outline, which is a circle or a list of points."""
    outline = next(shape for shape in node if shape.tag in ("ellipse", "polygon", "path"))
    points = outline.get("points") or outline.get("d") or f"{outline.get('cx')},"
    xs = [float(x) for x in re.findall(r"(-?[\d.]+),", points)]
    return (min(xs) + max(xs)) / 2
