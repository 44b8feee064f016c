"""Models that spell words, written as a learner would write them, in `Value`s.

Each takes its matrices by name and one row of tokens, and gives that row's loss.
"""

import random
from typing import NamedTuple

from tinygrad221 import Adam, Value, dot, fit, take
from tinygrad221.losses import log_softmax, softmax

TOKENS, LONGEST, HEADS, CONTEXT, LR = 27, 16, 4, 3, 0.003  # token 0 begins and ends a word


def with_sum(weights, inputs):
    return sum(w * x for w, x in zip(weights, inputs, strict=True))


def surprise(logits, token):
    return -take(log_softmax(logits), token)


def normalised(x, product):
    scale = (product(x, x) / len(x) + 1e-5) ** -0.5
    return [a * scale for a in x]


def gpt(p, word, product):
    def linear(name, x):
        return [product(row, x) for row in p[name]]

    def plus(a, b):
        return [x + y for x, y in zip(a, b, strict=True)]

    keys, values, losses, size = [], [], [], len(p["query"]) // HEADS
    for place, token in enumerate(word[:-1]):
        x = normalised(plus(take(p["token"], token), p["place"][place]), product)
        query, mixed = linear("query", seen := normalised(x, product)), []
        keys.append(linear("key", seen))
        values.append(linear("value", seen))
        for start in range(0, len(x), size):
            head = slice(start, start + size)
            shares = softmax([product(query[head], key[head]) / size**0.5 for key in keys])
            mixed += [product(shares, [v[k] for v in values]) for k in range(start, start + size)]
        x = plus(linear("mix", mixed), x)
        x = plus(linear("down", [a.relu() for a in linear("up", normalised(x, product))]), x)
        losses.append(surprise(linear("out", x), word[place + 1]))
    return sum(losses) / len(losses)


def mlp(p, letters, product):
    x = [a for token in letters[:-1] for a in take(p["token"], token)]
    hidden = [(product(row, x) + b).tanh() for row, b in zip(p["in"], p["bias"][0], strict=True)]
    return surprise([product(row, hidden) for row in p["out"]], letters[-1])


def rnn(p, word, product):
    state, losses = [0.0] * len(p["in"]), []
    for place, token in enumerate(word[:-1]):
        x = take(p["token"], token) + state
        state = [(product(row, x) + b).tanh() for row, b in zip(p["in"], p["bias"][0], strict=True)]
        losses.append(surprise([product(row, state) for row in p["out"]], word[place + 1]))
    return sum(losses) / len(losses)


class Speller(NamedTuple):
    model: str
    shapes: dict[str, tuple[int, int]]
    batch: int
    count: int = 1024  # of rows

    def matrices(self) -> dict[str, list[list[float]]]:
        draw = random.Random(0)
        return {
            name: [[draw.gauss(0, 0.08) for _ in range(width)] for _ in range(height)]
            for name, (height, width) in self.shapes.items()
        }

    def rows(self) -> list[list[int]]:
        """Random words of every length up to the longest, with 7.5 letters on average."""
        draw = random.Random(1)
        if self.model == "mlp":
            return [draw.choices(range(TOKENS), k=CONTEXT + 1) for _ in range(self.count)]
        lengths = [round(draw.triangular(0.5, LONGEST + 0.5, 5.5)) for _ in range(self.count)]
        lengths[:LONGEST] = range(1, LONGEST + 1)
        return [[0, *draw.choices(range(1, TOKENS), k=length), 0] for length in lengths]

    def in_values(self, product=with_sum):
        """The loss of a row, and the weights."""
        p = {name: [[*map(Value, row)] for row in rows] for name, rows in self.matrices().items()}
        model = MODELS[self.model]
        weights = [w for rows in p.values() for row in rows for w in row]
        return lambda row: model(p, row, product), weights


MODELS = {"gpt": gpt, "mlp": mlp, "rnn": rnn}
_SQUARES = dict.fromkeys(["query", "key", "value", "mix"], (16, 16))
GPT = Speller(
    "gpt",
    {"token": (TOKENS, 16), "place": (LONGEST + 1, 16), **_SQUARES}
    | {"up": (64, 16), "down": (16, 64), "out": (TOKENS, 16)},
    batch=1,
    count=1000,
)
MLP = Speller(
    "mlp", {"token": (TOKENS, 10), "in": (200, 30), "bias": (1, 200), "out": (TOKENS, 200)}, 32
)
RNN = Speller(
    "rnn", {"token": (TOKENS, 16), "in": (32, 48), "bias": (1, 32), "out": (TOKENS, 32)}, 32
)


def compiled(speller: Speller, product=with_sum, epochs: int = 1) -> list[float]:
    loss, weights = speller.in_values(product)
    options = {"loss": "output", "batch_size": speller.batch, "progress": False}
    return fit(
        loss, speller.rows(), None, optimizer=Adam(weights, LR), epochs=epochs, **options
    ).losses


def eager(speller: Speller, product=with_sum) -> list[float]:
    """One epoch, one row a step."""
    loss, weights = speller.in_values(product)
    optimizer, total = Adam(weights, LR), 0.0
    for row in speller.rows():
        optimizer.zero_grad()
        (found := loss(row)).backward()
        optimizer.step()
        total += found.data
    return [total / speller.count]


PRODUCTS = {"sum": with_sum, "dot": dot}
