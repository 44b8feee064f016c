"""All that the page can ask of Python. A problem is always the text of its file, never a path."""

import json
import random
from collections.abc import Callable
from typing import Any

from tinygrad221.errors import InputError, MissingDependencyError
from tinygrad221.marking import fresh
from tinygrad221.marking.exercises import make_exercise
from tinygrad221.solving.solutions import solve
from tinygrad221.text import files
from tinygrad221.textbook.problems import Problem, example_text
from tinygrad221.textbook.problems.sources import MAX_BYTES, parse_keys
from tinygrad221.workbench import editing, form, marks, sheet

_FILE = "The file"  # a message that begins so is shown beside the file's text


def _keys(problem: str) -> dict[str, Any]:
    if len(problem.encode(errors="replace")) > MAX_BYTES:
        raise InputError(f"{_FILE} is larger than the limit of {MAX_BYTES:,} bytes.")
    return parse_keys(problem, _FILE)


def _read(problem: str) -> Problem:
    return Problem(**_keys(problem))


def _edit(problem: str, edits: dict[str, str]) -> dict[str, str]:
    keys = _keys(problem)
    if edits:
        keys = _keys(problem := editing.edited(problem, edits))
    return {"problem": problem, "form": form.form(keys)}


def _from_shape(shape: str) -> str:
    draw = fresh.of_shape(shape, "sigmoid", "half-squared")
    return fresh.as_toml({"title": f"A {shape.strip()} network", **draw(random.Random())})


_REQUESTS: dict[str, Callable[..., object]] = {
    "edit": _edit,
    "sheet": lambda problem, step: sheet.sheet(_read(problem), step),
    "marks": lambda problem, answers: marks.marks(_read(problem), answers),
    "page": lambda problem: solve(x := _read(problem), digits=sheet.digits_of(x)).render("html"),
    "example": lambda example: example_text(example),
    "shape": _from_shape,
    "formula": lambda formula: editing.edited("", {'["formula"]': formula}),
    "file": lambda name, content: files.decode(bytes(content), name),
    "fresh": lambda problem: make_exercise(random.randrange(10_000), like=_keys(problem)).toml,
}


def reply(request: str) -> str:
    """From JSON such as `["shape", {"shape": "2-2-1"}]` to JSON with a `result` or `errors`."""
    try:
        name, arguments = json.loads(request)
        return json.dumps({"result": _REQUESTS[name](**arguments)})
    except (InputError, MissingDependencyError) as error:
        return json.dumps({"errors": error.args})
    except Exception as error:  # the page must go on, and say what happened
        return json.dumps({"errors": [f"That could not be done: {error!r:.200}"]})
