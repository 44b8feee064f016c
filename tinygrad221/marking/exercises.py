"""Fresh problems, with numbers that are easy to type and that let no known mistake hide."""

import json
import random
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

from tinygrad221.conventions import OUTPUT_FOR
from tinygrad221.display.handouts.opening import opening
from tinygrad221.display.handouts.worked import Handout
from tinygrad221.documents import SUFFIXES, Printable
from tinygrad221.documents.blocks import Block, Bullets, Heading, Paragraph, Symbol
from tinygrad221.errors import InputError
from tinygrad221.marking.calculation import Calculation
from tinygrad221.marking.calculator import Calculator
from tinygrad221.marking.places import Place
from tinygrad221.text import files
from tinygrad221.text.numerals import rounded
from tinygrad221.textbook.problems import Problem
from tinygrad221.textbook.witness import Line
from tinygrad221.workings.steps import Working

MAX_COUNT, MAX_PARAMETERS = 1_000, 100
_ATTEMPTS = 200
_INPUTS = [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1.2, 1.5, 2.0]  # 0 hides a gradient, 1 a division
_WEIGHTS = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
_RATES = [0.2, 0.3, 0.4, 0.5, 0.6]
_LARGEST_Z = 2  # saturation hides everything
_MARGINS = (4, 1)  # units of the last digit that a mistake must move: well past rounding, if we can
_ASKED: dict[str, Callable[[Line], bool]] = {
    "the forward pass": lambda line: line.phase == "forward",
    "the deltas": lambda line: line.role == "delta",
    "the gradients": lambda line: line.role == "gradient",
    "the new parameters": lambda line: line.role == "new",
    "the pass after the update": lambda line: line.phase == "after" and line.role != "z",
}


@dataclass(frozen=True, repr=False)
class Exercise(Printable):
    """Prints as the question."""

    toml: str
    working: Working
    digits: int

    @property
    def problem(self) -> Problem:
        return self.working.problem

    @property
    def asked(self) -> dict[str, list[str]]:
        lines = self.working.plan.lines
        return {part: [x.name for x in lines if wanted(x)] for part, wanted in _ASKED.items()}

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.problem.title, 1)
        yield from opening(self.problem, self.digits, question=True)
        yield Paragraph(f"Work one training step. Give each answer to {self.digits} decimals.")
        yield Bullets(
            [
                [f"Find {part}: ", *[word for x in names for word in (", ", Symbol(x))][1:], "."]
                for part, names in self.asked.items()
            ]
        )

    def answers(self, filled: bool) -> str:
        """An answers file: the key, or blanks to fill in."""
        lines, values = [f"# {self.problem.title}"], self.working.values()
        for part, names in self.asked.items():
            lines += ["", f"# {part.capitalize()}, to {self.digits} decimals"]
            lines += [
                f"{x} = " + f"{rounded(values[x], self.digits) + 0:f}" * filled for x in names
            ]
        return "\n".join(lines) + "\n"

    def least_effect(self) -> Decimal:
        """In units of the last digit, how far the best-hidden mistake moves some answer."""
        calculation, values = Calculation(self.problem), self.working.values()
        asked = [name for names in self.asked.values() for name in names]
        effects = []
        for variant in calculation.variants:
            mistaken = Calculator(calculation, {}, variant)
            pairs = [(mistaken.carried(Place(1, name)), values[name]) for name in asked]
            # Some ways of going wrong change nothing here, such as dividing by a ReLU's slope of 1.
            if all(x.is_finite() for x, _ in pairs) and any(abs(x - y) > 1e-20 for x, y in pairs):
                moves = (rounded(x, self.digits) - rounded(y, self.digits) for x, y in pairs)
                effects.append(max(map(abs, moves)).scaleb(self.digits))
        return min(effects)


def make_exercise(
    seed: int,
    number: int = 1,
    shape: str = "2-2-1",
    digits: int = 4,
    activation: str = "sigmoid",
    loss: str = "half-squared",
) -> Exercise:
    """Draw numbers until every mistake that can show on such a problem does show."""
    if not 2 <= digits <= 9:
        raise InputError(f"An exercise asks for 2 to 9 decimals, not {digits}.")
    sizes, draw = _sizes(shape), random.Random(f"{seed}/{number}")
    for margin in _MARGINS:
        for _ in range(_ATTEMPTS):
            toml = _toml(f"Exercise {seed}-{number}", draw, sizes, activation, loss)
            exercise = Exercise(toml, Working(Problem(**tomllib.loads(toml))), digits)
            if _is_lively(exercise) and exercise.least_effect() >= margin:
                return _with_questions(exercise)
    raise InputError(
        f"Found no numbers for a {shape} on which every mistake shows in {digits} decimals. "
        "Ask for more --digits, or for fewer layers."
    )


def _with_questions(exercise: Exercise) -> Exercise:
    """The problem's file says what is asked, so that `check` need not guess."""
    rows = "".join(f"    {json.dumps(names)[1:-1]},\n" for names in exercise.asked.values())
    keys = f"decimals = {exercise.digits}\nask = [\n{rows}]\n"
    toml = exercise.toml.replace("\n[[layers]]", f"{keys}\n[[layers]]", 1)
    return Exercise(toml, Working(Problem(**tomllib.loads(toml))), exercise.digits)


def _sizes(shape: str) -> list[int]:
    if not re.fullmatch(r"[1-9]\d{0,5}(\s*[-x×,]\s*[1-9]\d{0,5})+", shape.strip()):
        raise InputError(f"Expected a shape such as 2-2-1, found {shape!r}.")
    sizes = [int(size) for size in re.findall(r"\d+", shape)]
    if sum((inputs + 1) * width for inputs, width in pairwise(sizes)) > MAX_PARAMETERS:
        raise InputError(
            f"A {shape} is past the limit of {MAX_PARAMETERS} parameters to work by hand."
        )
    return sizes


def _toml(title: str, draw: random.Random, sizes: list[int], activation: str, loss: str) -> str:
    def numbers(choices: list[float], count: int) -> list[float]:
        """Of different sizes as far as they go, so that no two can be confused."""
        pool = [
            x for _ in range(0, count, len(choices)) for x in draw.sample(choices, len(choices))
        ]
        return [draw.choice([1, 1, -1]) * x for x in pool[:count]]

    hot = draw.randrange(max(sizes[-1], 2))
    keys: dict[str, Any] = {
        "title": title,
        "inputs": numbers(_INPUTS, sizes[0]),
        "targets": [int(k == hot) for k in range(sizes[-1])],
        "loss": loss,
        "learning_rate": draw.choice(_RATES),
    }
    lines = [
        f"{key} = {json.dumps(x)}"
        for key, x in keys.items()
        if (key, loss) != ("targets", "output")
    ]
    output = OUTPUT_FOR.get(loss, activation if activation in ("sigmoid", "tanh") else "linear")
    for layer, (inputs, width) in enumerate(pairwise(sizes), 2):
        flat = numbers(_WEIGHTS, inputs * width)
        lines += [
            "\n[[layers]]",
            f'activation = "{output if layer == len(sizes) else activation}"',
            f"weights = {[flat[k : k + inputs] for k in range(0, len(flat), inputs)]}",
            f"biases = {numbers([0.1, 0.2, 0.3, 0.4, 0.5], width)}",
        ]
    return "\n".join(lines) + "\n"


def _is_lively(exercise: Exercise) -> bool:
    """No neuron saturated or on a kink, and ReLUs both on and off, so that their slope matters."""
    values, layers = exercise.working.values(), exercise.working.plan.model.layers
    sums = {cell: values[cell.unit.z] for cells in layers for cell in cells}
    gates: dict[int, list[bool]] = {}
    for cell, z in sums.items():
        if cell.activation.endswith("relu"):
            gates.setdefault(cell.unit.layer, []).append(z > 0)
    mixed = all(any(layer) and (len(layer) == 1 or not all(layer)) for layer in gates.values())
    return mixed and all(0 < abs(z) <= _LARGEST_Z for z in sums.values())


def write_exercises(
    folder: files.PathLike, seed: int, count: int = 1, format: str = "text", **recipe: Any
) -> list[Path]:
    """Write five files for each exercise. Nothing that is already there is ever changed."""
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"The count must be from 1 to {MAX_COUNT:,}, not {count}.")
    suffix = {name: suffix for suffix, name in SUFFIXES.items()}[format]
    contents: dict[Path, str] = {}
    for number in range(1, count + 1):
        exercise = make_exercise(seed, number, **recipe)
        parts = {
            ".toml": exercise.toml,
            f".question{suffix}": exercise.render(format),
            ".answers.txt": exercise.answers(filled=False),
            ".key.txt": exercise.answers(filled=True),
            f".solution{suffix}": Handout(exercise.working, exercise.digits).render(format),
        }
        contents |= {Path(folder, f"exercise-{seed}-{number}{end}"): x for end, x in parts.items()}
    try:
        old = {path: path.read_bytes() for path in contents if path.exists()}
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use the folder {folder}: {error.strerror}.") from None
    for path, content in old.items():
        if content != contents[path].encode() and not path.name.endswith(".answers.txt"):
            raise InputError(f"{path} exists and differs. Choose another folder or seed.")
    for path in contents.keys() - old.keys():
        files.write(path, contents[path])
    return list(contents)
