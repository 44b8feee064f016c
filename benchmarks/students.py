"""Simulated students, in plain floats. They share no code with the package.

Each works a network problem as someone would on paper: with a habit of rounding, and perhaps with
one mistake made throughout. Others hand in a sheet without working at all.
"""

import math
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from itertools import pairwise

MISTAKES = [
    "updated-weights", "dropped-slope", "slope-of-z", "extra-slope", "raw-error", "sign",
    "bias-skipped", "transposed", "no-learning-rate", "divided",
]  # fmt: skip
SHAPES = [[2, 2, 1], [2, 2, 1], [2, 2, 2], [3, 2, 1], [2, 3, 1], [2, 2, 2, 1]]
MORE_SHAPES = [[1, 1], [3, 1], [1, 2, 1], [3, 3, 2], [4, 5, 3], [2, 3, 3, 2], [2, 2, 2, 2, 1]]
ACTIVATE = {
    "sigmoid": lambda z, part: 1 / (1 + part(math.exp(-z))),
    "tanh": lambda z, part: math.tanh(z),
    "relu": lambda z, part: max(z, 0.0),
    "linear": lambda z, part: z,
}
SLOPE = {
    "sigmoid": lambda z, a: a * (1 - a),
    "softmax": lambda z, a: a * (1 - a),
    "tanh": lambda z, a: 1 - a * a,
    "relu": lambda z, a: float(z > 1e-12),
    "linear": lambda z, a: 1.0,
}


def cut(x, decimals, truncate=False):
    how = ROUND_DOWN if truncate else ROUND_HALF_UP
    return Decimal(f"{x:.14f}").quantize(Decimal(10) ** -decimals, how)


def decimals_for(x, figures):
    return figures - 1 - math.floor(math.log10(abs(x))) if abs(x) > 1e-12 else figures


def random_problem(rng, shapes=SHAPES):
    shape = rng.choice(shapes)
    entropies = ["binary-cross-entropy", *["cross-entropy"] * (shape[-1] > 1)]
    loss = rng.choice(["half-squared", "half-squared", "squared", rng.choice(entropies)])
    hidden = rng.choice(["sigmoid", "sigmoid", "tanh", "relu"])
    outputs = {"cross-entropy": "softmax", "binary-cross-entropy": "sigmoid"}
    output = outputs.get(loss) or rng.choice(["sigmoid", "sigmoid", "linear"])
    largest, hot = rng.choice([95, 95, 250]), rng.randrange(max(shape[-1], 2))

    def numbers(count, largest=95):
        return [rng.choice([-1, 1]) * rng.randint(10, largest) / 100 for _ in range(count)]

    layers = [
        {
            "activation": output if index == len(shape) else hidden,
            "weights": [numbers(inputs) for _ in range(width)],
            "biases": numbers(width),
        }
        for index, (inputs, width) in enumerate(pairwise(shape), 2)
    ]
    return {
        "inputs": numbers(shape[0], largest),
        "targets": [int(k == hot) for k in range(shape[-1])],
        "loss": loss,
        "learning_rate": rng.choice([0.1, 0.3, 0.5, 0.8]),
        "layers": layers,
    }


def units_of(problem):
    units, count = [[f"x{k + 1}" for k in range(len(problem["inputs"]))]], 0
    for layer in problem["layers"][:-1]:
        units.append([f"h{count + k + 1}" for k in range(len(layer["weights"]))])
        count += len(layer["weights"])
    outputs = len(problem["targets"])
    return [*units, ["o"] if outputs == 1 else [f"o{k + 1}" for k in range(outputs)]]


def work(problem, keep=lambda name, x: x, mistake=None, part=lambda x: x):
    """Every quantity by name. `keep` and `part` give what is carried on from a line, or in one."""
    sheet, layers, rate = {}, problem["layers"], problem["learning_rate"]
    units, entropy = units_of(problem), "entropy" in problem["loss"]

    def note(name, x):
        sheet[name] = x
        return keep(name, x)

    def a_name(unit):
        return f"y_hat{unit[1:]}" if unit[0] == "o" else f"a_{unit}"

    def dot(left, right):
        return sum(part(a * b) for a, b in zip(left, right, strict=True))

    zs, activations = [None], [problem["inputs"]]
    for layer, names in zip(layers, units[1:], strict=True):
        rows = layer["weights"]
        if mistake == "transposed" and len(rows) == len(rows[0]):
            rows = list(zip(*rows, strict=True))
        sums = [dot(row, activations[-1]) for row in rows]
        if mistake != "bias-skipped":
            sums = [z + b for z, b in zip(sums, layer["biases"], strict=True)]
        zs.append([note(f"z_{unit}", z) for unit, z in zip(names, sums, strict=True)])
        if layer["activation"] == "softmax":
            powers = [part(math.exp(z)) for z in zs[-1]]
            outputs = [power / sum(powers) for power in powers]
        else:
            outputs = [ACTIVATE[layer["activation"]](z, part) for z in zs[-1]]
        activations.append([note(a_name(u), a) for u, a in zip(names, outputs, strict=True)])

    errors = [a - y for a, y in zip(activations[-1], problem["targets"], strict=True)]
    blames = [error * (2 if problem["loss"] == "squared" else 1) for error in errors]
    for depth in range(len(layers), 0, -1):
        layer, last = layers[depth - 1], depth == len(layers)
        deltas, used = [], []
        for k, unit in enumerate(units[depth]):
            z, a = zs[depth][k], activations[depth][k]
            slope = part(SLOPE[layer["activation"]](z, z if mistake == "slope-of-z" else a))
            if last and entropy:
                slope = a * (1 - a) if mistake == "extra-slope" else 1
            elif mistake == "dropped-slope":
                slope = 1
            deltas.append(delta := note(f"delta_{unit}", blames[k] * slope))
            names = [f"{'v' if last else 'w'}_{source}{unit}" for source in units[depth - 1]]
            olds, inputs = [*layer["weights"][k], layer["biases"][k]], [*activations[depth - 1], 1]
            news = []
            for name, old, x in zip([*names, f"b_{unit}"], olds, inputs, strict=True):
                gradient = delta / x if mistake == "divided" and x else delta * x
                gradient = note(f"dL/d{name}", gradient)
                step = {"sign": -rate, "no-learning-rate": 1}.get(mistake, rate)
                news.append(note(f"{name}_new", old + note(f"change_{name}", -step * gradient)))
            used.append(news if mistake == "updated-weights" else olds)
        back = errors if last and mistake == "raw-error" else deltas
        if depth > 1:
            blames = [
                note(f"dL/da_{unit}", dot(back, [row[j] for row in used]))
                for j, unit in enumerate(units[depth - 1])
            ]
    return sheet


def lines_written(problem, rng):
    every = list(work(problem))
    return rng.choice(
        [
            every,
            [name for name in every if not name.startswith(("change", "dL/da"))],
            [name for name in every if name.endswith("_new")],
            [name for name in every if name.startswith(("delta", "dL/d"))],
            rng.sample(every, rng.randint(3, len(every))),
        ]
    )


STYLES = ["decimals", "figures", "mixed", "by stage", "coarse start", "spreadsheet"]


def hand_in(problem, rng, digits, mistake=None, style="decimals", slip=0):
    """A sheet of typed answers, from a random choice of lines and a random honest habit.

    decimals      every number has the same decimals, or more where it is not written
    figures       every number has the same significant figures
    mixed         each unwritten line has a precision of its own, down to one digit fewer
    by stage      the forward pass, the backward pass and the update each have their own
    coarse start  the forward pass has two decimals, and only what follows is written
    spreadsheet   as `decimals`, with the trailing zeros lost
    """
    written = lines_written(problem, rng)
    truncate, carries_typed = rng.random() < 0.25, rng.choice([0, 0.5, 1])
    unwritten = rng.choice([None, 0, 1])
    in_one_go = rng.choice([(), ("change", "dL/da"), ("change", "dL/d")])
    stages = [digits + rng.randint(0, 2) for _ in range(3)]
    forward, rounds_parts = ("z_", "a_", "y_hat"), rng.random() < 0.4
    if style == "coarse start":
        written = [name for name in written if not name.startswith(forward)] or list(work(problem))[
            -1:
        ]
    slipped = rng.choice(written) if slip else None

    def decimals(name, x):
        if style == "by stage":
            return stages[0 if name.startswith(forward) else 2 if name.endswith("_new") else 1]
        return decimals_for(x, digits) if style == "figures" else digits

    def keep(name, x):
        x += slip * (name == slipped)
        if name in written:
            return float(cut(x, decimals(name, x), truncate)) if rng.random() < carries_typed else x
        if style == "coarse start" and name.startswith(forward):
            return float(cut(x, 2, truncate))
        if unwritten is None or name.startswith(in_one_go):
            return x
        more = rng.randint(-1 if digits > 2 else 0, 2) if style == "mixed" else unwritten
        return float(cut(x, decimals(name, x) + more, truncate))

    def part(x):
        if not rounds_parts or style == "coarse start":
            return x
        return float(
            cut(
                x,
                decimals_for(x, digits)
                if style == "figures"
                else max(stages[:2])
                if style == "by stage"
                else digits,
                truncate,
            )
        )

    sheet = work(problem, keep, mistake, part)
    if slipped:
        sheet[slipped] += slip
    typed = {name: cut(sheet[name], decimals(name, sheet[name]), truncate) for name in written}
    return {
        name: f"{x.normalize() if style == 'spreadsheet' else x:f}" for name, x in typed.items()
    }


IDLE_STYLES = ["zeros", "copies", "one figure", "one decimal", "hidden layers copied"]


def hand_in_idle(problem, rng, style):
    """A sheet that shows no work, at any number of decimals. None if it happens to be true."""
    exact, untrained = work(problem), work(problem | {"learning_rate": 0})
    written, padding = lines_written(problem, rng), rng.choice([None, 0, 1, 2, 3, 4, 6, 9])
    weights = [name for name in exact if name.endswith("_new")]
    numbers = {
        "zeros": dict.fromkeys(written, 0),
        "copies": {name: untrained[name] for name in weights},
        "one figure": {name: float(f"{exact[name]:.0e}") for name in written},
        "one decimal": {name: round(exact[name], 1) for name in written},
        "hidden layers copied": {name: untrained[name] for name in weights if "o" not in name},
    }[style]
    sheet = {k: f"{x:g}" if padding is None else f"{x:.{padding}f}" for k, x in numbers.items()}
    tolerance = 1e-12
    if style == "hidden layers copied":  # beside an output layer that is worked to four decimals
        sheet, tolerance = {name: f"{exact[name]:.4f}" for name in weights} | sheet, 2e-4
    return None if all(abs(float(sheet[x]) - exact[x]) < tolerance for x in numbers) else sheet


def is_too_coarse(problem, answers):
    """Whether rounding left a sheet no answer of two digits, or erased a gradient or an update."""
    exact, old = work(problem), work(problem | {"learning_rate": 0})
    telling = erased = False
    for name, text in answers.items():
        unit, number = 10.0 ** -len(text.partition(".")[2]), float(text)
        is_copy = name.endswith("_new") and abs(number - old[name]) < min(unit, 0.01)
        if is_copy or not number:
            erased |= unit < 0.01 and abs(number - exact[name]) > unit / 2
        else:
            telling |= len(text.replace(".", "").strip("-0")) > 1 + (unit > 0.01)
    return erased or not telling
