"""A simulated student, in plain floats. It shares no code with the package.

It works a network problem as someone would on paper: with a habit of rounding, and perhaps with
one mistake made throughout.
"""

import math
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal

MISTAKES = [
    "updated-weights", "dropped-slope", "slope-of-z", "extra-slope", "raw-error", "sign",
    "bias-skipped", "transposed", "no-learning-rate", "divided",
]  # fmt: skip
ACTIVATE = {
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "tanh": math.tanh,
    "relu": lambda z: max(z, 0.0),
    "linear": lambda z: z,
}
SLOPE = {
    "sigmoid": lambda z, a: a * (1 - a),
    "tanh": lambda z, a: 1 - a * a,
    "relu": lambda z, a: float(z > 1e-12),
    "linear": lambda z, a: 1.0,
}


def cut(x, decimals, truncate=False):
    how = ROUND_DOWN if truncate else ROUND_HALF_UP
    return Decimal(f"{x:.13f}").quantize(Decimal(10) ** -decimals, how)


def random_problem(rng):
    shape = rng.choice([[2, 2, 1], [2, 2, 1], [2, 2, 2], [3, 2, 1], [2, 3, 1], [2, 2, 2, 1]])
    loss = rng.choice(["half-squared", "half-squared", "squared", "binary-cross-entropy"])
    hidden = rng.choice(["sigmoid", "sigmoid", "tanh", "relu"])
    output = "sigmoid" if "entropy" in loss else rng.choice(["sigmoid", "sigmoid", "linear"])

    def numbers(count):
        return [rng.choice([-1, 1]) * rng.randint(10, 95) / 100 for _ in range(count)]

    layers = [
        {
            "activation": output if index == len(shape) - 1 else hidden,
            "weights": [numbers(shape[index - 1]) for _ in range(shape[index])],
            "biases": numbers(shape[index]),
        }
        for index in range(1, len(shape))
    ]
    return {
        "inputs": numbers(shape[0]),
        "targets": [rng.choice([0, 1]) for _ in range(shape[-1])],
        "loss": loss,
        "learning_rate": rng.choice([0.1, 0.3, 0.5, 0.8]),
        "layers": layers,
    }


def work(problem, keep=lambda name, x: x, mistake=None):
    """Every quantity by name. `keep` says what the student carries on with."""
    sheet, layers, rate = {}, problem["layers"], problem["learning_rate"]
    targets, entropy = problem["targets"], "entropy" in problem["loss"]

    def note(name, x):
        sheet[name] = x
        return keep(name, x)

    units, count = [[f"x{k + 1}" for k in range(len(problem["inputs"]))]], 0
    for layer in layers[:-1]:
        units.append([f"h{count + k + 1}" for k in range(len(layer["weights"]))])
        count += len(layer["weights"])
    units.append(["o"] if len(targets) == 1 else [f"o{k + 1}" for k in range(len(targets))])

    def a_name(unit):
        return f"y_hat{unit[1:]}" if unit[0] == "o" else f"a_{unit}"

    zs, activations = [None], [problem["inputs"]]
    for layer, names in zip(layers, units[1:], strict=True):
        rows = layer["weights"]
        if mistake == "transposed" and len(rows) == len(rows[0]):
            rows = list(zip(*rows, strict=True))
        sums = [sum(w * x for w, x in zip(row, activations[-1], strict=True)) for row in rows]
        if mistake != "bias-skipped":
            sums = [z + b for z, b in zip(sums, layer["biases"], strict=True)]
        zs.append([note(f"z_{unit}", z) for unit, z in zip(names, sums, strict=True)])
        f = ACTIVATE[layer["activation"]]
        activations.append([note(a_name(u), f(z)) for u, z in zip(names, zs[-1], strict=True)])

    errors = [a - y for a, y in zip(activations[-1], targets, strict=True)]
    blames = [error * (2 if problem["loss"] == "squared" else 1) for error in errors]
    for depth in range(len(layers), 0, -1):
        layer, last = layers[depth - 1], depth == len(layers)
        deltas, used = [], []
        for k, unit in enumerate(units[depth]):
            z, a = zs[depth][k], activations[depth][k]
            slope = SLOPE[layer["activation"]](z, z if mistake == "slope-of-z" else a)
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
                note(f"dL/da_{unit}", sum(d * row[j] for d, row in zip(back, used, strict=True)))
                for j, unit in enumerate(units[depth - 1])
            ]
    return sheet


def hand_in(problem, rng, decimals, mistake=None):
    """A sheet of typed answers, from a random choice of lines and a random honest habit."""
    every = list(work(problem))
    written = rng.choice(
        [
            every,
            [name for name in every if not name.startswith(("change", "dL/da"))],
            [name for name in every if name.endswith("_new")],
            rng.sample(every, rng.randint(3, len(every))),
        ]
    )
    truncate, carries_typed = rng.random() < 0.25, rng.choice([0, 0.5, 1])
    unwritten = rng.choice([None, decimals, decimals + 1])
    in_one_go = rng.choice([(), ("change", "dL/da"), ("change", "dL/d")])

    def keep(name, x):
        if name in written:
            return float(cut(x, decimals, truncate)) if rng.random() < carries_typed else x
        if unwritten is None or name.startswith(in_one_go):
            return x
        return float(cut(x, unwritten, truncate))

    sheet = work(problem, keep, mistake)
    return {name: f"{cut(sheet[name], decimals, truncate):f}" for name in written}
