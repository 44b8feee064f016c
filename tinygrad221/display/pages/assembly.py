"""Steps and pictures, put into the page's template with its style and its script."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from html import escape
from importlib import resources
from string import Template
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tinygrad221.display.pictures.rendering import Picture, Tag
from tinygrad221.display.pictures.style import Scale


@dataclass
class Step:
    html: str
    section: str = ""  # the heading of the section that starts here
    picture: int = 0  # the one to show
    lights: list[Tag] = field(default_factory=list)  # the first is its subject
    reveals: list[Tag] = field(default_factory=list)  # the numbers that it works out
    name: str = ""  # of its line, if it is one. The workbench asks for it
    needs: list[Tag] = field(default_factory=list)  # the numbers that it is worked out from


def assemble(title: str, steps: Sequence[Step], pictures: Sequence[Picture]) -> str:
    folder = resources.files(__package__)
    names = "page.html", "page.css", "page.js", "picture.js"
    template, style, script, imported = (folder.joinpath(x).read_text("utf-8") for x in names)
    tabs = (
        f'<button data-step="{k}">{escape(step.section.partition(":")[0])}</button>'
        for k, step in enumerate(steps)
        if step.section
    )
    found = _found_at(steps)
    return Template(template).substitute(
        title=escape(title),
        style=style,
        script=re.sub("(?m)^import .*", lambda _: imported, script),
        tabs="".join(tabs),
        pictures="\n".join(inline(picture, k, steps) for k, picture in enumerate(pictures)),
        steps="\n".join(_item(step, found) for step in steps),
        negative=Scale([1]).fill(-0.3),
        positive=Scale([1]).fill(0.3),
    )


def _found_at(steps: Sequence[Step]) -> dict[Tag, int]:
    """The first step to work out each number."""
    return {tag: k for k in reversed(range(len(steps))) for tag in steps[k].reveals}


def _listed(steps: Iterable[int]) -> str:
    return " ".join(map(str, sorted(set(steps))))


def _item(step: Step, found: Mapping[Tag, int]) -> str:
    heading = f"<h2>{escape(step.section)}</h2>" if step.section else ""
    needs = _listed(found[tag] for tag in step.needs if tag in found)
    marks = f'data-picture="{step.picture}"' + f' data-needs="{needs}"' * bool(needs)
    return f'<li {marks}>{heading}<div class="step">{step.html}</div></li>'


def inline(picture: Picture, place: int, steps: Sequence[Step]) -> str:
    """The SVG, in which each part says at which steps it is lit, and which steps work it out."""
    marks: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    tags, found = picture.tags or {}, _found_at(steps)
    for number, step in enumerate(steps):
        for tag in step.lights if step.picture == place else ():
            for id in tags.get(tag, ()):
                marks[id]["data-lit"].append(number)
                if tag in step.lights[:1] + step.reveals[:1]:
                    marks[id]["data-subject"].append(number)
    for tag, ids in tags.items():
        # A value that no step finds is given. A derivative that none finds waits for the end.
        if tag in found or tag[0] in ("gradient", "slope"):
            for id in ids:
                marks[id]["data-known"].append(found.get(tag, len(steps) - 1))
    svg = ElementTree.fromstring(picture.pipe("svg"))
    for element in svg.iter():
        element.tag = element.tag.partition("}")[2]  # HTML needs no namespace
        if element.tag == "a":  # it was only there to carry an id
            element.tag, element.attrib = "g", {}
    for group in svg.findall(".//g"):
        group[:] = [child for child in group if child.tag != "title"]
        id = group.attrib.pop("id", "").removeprefix("a_")
        group.attrib |= {name: _listed(numbers) for name, numbers in marks[id].items()}
    for edge in svg.findall(".//g[@class='edge'][path]"):  # a thin line is hard to click on
        grip = {"class": "grip", "fill": "none", "d": edge.findall("path")[0].attrib["d"]}
        edge.append(Element("path", grip))
    for node in svg.findall(".//g[@class='node']"):
        for cell in node.findall("g[@data-known]"):
            around = next(iter(cell.findall("g[polygon]")), node)  # a cell of a grid, or a row
            cell.append(_question(cell.findall("g/text")[0], _middle(around)))
    _, _, width, height = svg.attrib["viewBox"].split()
    svg.set("style", f"--width: {width}; --height: {height}")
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
