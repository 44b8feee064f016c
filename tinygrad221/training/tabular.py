"""Learning one column of a table from the others, and applying what was learnt."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from tinygrad221.compiler.memory import Floats
from tinygrad221.conventions import OUTPUT_FOR
from tinygrad221.errors import InputError
from tinygrad221.nn import MLP
from tinygrad221.optim import SGD, Adam, Optimizer
from tinygrad221.text.phrases import counted, first_few, printable
from tinygrad221.text.tables import CsvFile, to_csv
from tinygrad221.training import tidying
from tinygrad221.training.cells import Cells, plain
from tinygrad221.training.datasets import Dataset
from tinygrad221.training.fitting import History, fit
from tinygrad221.training.models import MAX_PARAMETERS, Column, Model, width_for

MAX_LAYERS = 20
_STEPS, _LEAST_EPOCHS, _MOST_EPOCHS = 2000, 5, 500  # for a run whose length is not given
_ROWS_TO_HOLD_OUT = 20  # a smaller table has none to spare
_LOSS_FOR = {0: "mean-squared", 2: "binary-cross-entropy"}  # by the number of classes


class Outcome(NamedTuple):
    model: Model
    history: History
    loss: str
    training: Dataset
    held_out: Dataset


def learn(
    data: Dataset,
    *,
    hidden: Sequence[int] = (16, 16),
    activation: str = "relu",
    optimizer: str = "adam",
    lr: float | None = None,
    momentum: float = 0,
    epochs: int | None = None,
    batch_size: int = 32,
    holdout: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Outcome:
    """Hold out some rows, scale the others, and fit a new network to them."""
    generator = np.random.default_rng(seed)
    training, held_out = _split(data, holdout, generator)
    inputs = [
        Column(name=name, category=data.categories[k])
        if k in data.categories
        else Column.standardising(name, training.X[:, k])
        for k, name in enumerate(data.inputs)
    ]
    target = (
        Column(name=data.target) if data.classes else Column.standardising(data.target, training.y)
    )
    loss = _LOSS_FOR.get(len(data.classes), "cross-entropy")
    shape = [len(inputs), *hidden, width_for(data.classes)]
    net = _new_network(shape, activation, OUTPUT_FOR.get(loss, "linear"), generator)
    model = Model(net, inputs, target, data.classes)
    if epochs is None:
        batches = math.ceil(len(training.y) / batch_size)
        epochs = min(max(_STEPS // batches, _LEAST_EPOCHS), _MOST_EPOCHS)
    history = fit(
        net,
        model.scaled(training.X),
        target.scaled(training.y),
        loss=loss,
        optimizer=_new_optimizer(net, optimizer, lr, momentum),
        epochs=epochs,
        batch_size=batch_size,
        shuffle=True,
        seed=int(generator.integers(2**63)),
        progress=progress,
    )
    return Outcome(model, history, loss, training, held_out)


def parse_widths(text: str) -> list[int]:
    """`16-16` or `16,16`. `0` is no hidden layer."""
    if not re.fullmatch(r"0|[1-9]\d{0,6}([-,x ] ?[1-9]\d{0,6})*", text.strip()):
        raise InputError(f"Write the hidden layers' widths as in 16-16, or 0, not {text!r}.")
    return [int(width) for width in re.findall(r"[1-9]\d*", text)]


def _split(data: Dataset, share: float | None, generator: np.random.Generator) -> list[Dataset]:
    """The rows to train on, then those held out. Each class gives up the same share."""
    count = len(data.y)
    if share is None:
        share = 0.2 if count >= _ROWS_TO_HOLD_OUT else 0
    order = generator.permutation(count)
    if data.classes:
        order = order[np.argsort(data.y[order], kind="stable")]
    held = np.diff(np.floor(np.arange(count + 1) * share + 1e-9)) > 0
    if held.all():
        raise InputError("No rows are left to train on. Hold out fewer.")
    return [data._replace(X=data.X[rows], y=data.y[rows]) for rows in (order[~held], order[held])]


def _new_network(
    shape: list[int], activation: str, output: str, generator: np.random.Generator
) -> MLP:
    """Weights shrink with a layer's size (Glorot's rule), so that no unit starts saturated."""
    count = sum((inputs + 1) * width for inputs, width in pairwise(shape))
    if count > MAX_PARAMETERS or len(shape) - 1 > MAX_LAYERS:
        raise InputError(
            f"This network would have {count:,} weights in {len(shape) - 1} layers. "
            f"The limits are {MAX_PARAMETERS:,} and {MAX_LAYERS}."
        )
    weights = [
        (generator.uniform(-1, 1, (width, inputs)) * math.sqrt(6 / (inputs + width))).tolist()
        for inputs, width in pairwise(shape)
    ]
    biases = [[0.0] * width for width in shape[1:]]
    return MLP.from_weights(weights, biases, activation=activation, output=output)


def _new_optimizer(net: MLP, name: str, lr: float | None, momentum: float) -> Optimizer:
    if name == "sgd":
        return SGD(net.parameters(), lr or 0.03, momentum)
    if momentum:
        raise InputError("Momentum is an option of sgd. Add --optimizer sgd, or leave it out.")
    return Adam(net.parameters(), lr or 0.002)


def score(model: Model, data: Dataset) -> str:
    predicted = model.predict(data.X)
    if model.classes:
        right = int((predicted.argmax(axis=1) == data.y).sum())
        return f"{right / len(data.y):.1%} right ({right:,} of {len(data.y):,} rows)"
    error = np.mean(((predicted - data.y) / model.target.scale) ** 2)
    spread = model.target.scaled(data.y).var()
    explained = f", R² {1 - error / spread:.3f}" if spread else ""
    size = math.sqrt(error) * model.target.scale
    return f"root mean square error {size:.4g}{explained} ({len(data.y):,} rows)"


def summary(outcome: Outcome) -> str:
    model, history, loss, training, held_out = outcome
    losses = history.losses
    widths = [len(model.inputs), *(len(layer.neurons) for layer in model.net.layers)]
    kind = f"one of {_listed(model.classes)}" if model.classes else "a number"
    lines = {
        "inputs": _listed(list(dict.fromkeys(training.inputs))),
        "target": f"{training.target}: {kind}",
        "network": f"{'-'.join(map(str, widths))}, {model.net.parameter_count():,} weights",
        "loss": f"{loss}, from {losses[0]:.4g} to {losses[-1]:.4g} in {len(losses):,} epochs",
        "training": score(model, training),
        "held out": score(model, held_out) if len(held_out.y) else "no rows",
    }
    rows = [*training.notes, *lines.items()]
    return "\n".join(f"{name:<9} {' '.join(printable(text).split())}" for name, text in rows)


def _listed(names: list[str], most: int = 10) -> str:
    return "".join(first_few(names, most))


def with_predictions(model: Model, table: CsvFile, decimal: str | None = None) -> tuple[str, str]:
    """The table as CSV, with the prediction added to each row; and a word on rows that got none."""
    table = tidying.with_header(table, [column.name for column in model.inputs])
    known = {*model.classes, *(column.category or "" for column in model.inputs)}
    end = len(table.rows) - len(tidying.foot(table, set(map(plain, known))))
    cells = Cells(replace(table, rows=table.rows[:end]), decimal)
    wanted = [(cells.find(column.name), column.category) for column in model.inputs]
    X = cells.inputs(wanted)
    whole = np.flatnonzero(~np.isnan(X).any(axis=1)).tolist()
    if not whole:
        column, _ = wanted[np.isnan(X[0]).argmax()]
        cells.refuse(0, column, "is no value that the model knows", "No row can be predicted.")
    added = _columns_to_add(model, X[whole], decimal or ("," if cells.marks == {","} else "."))
    by_row = dict(zip(whole, zip(*added.values(), strict=True), strict=True))
    rows = (row + by_row.get(k, ("",) * len(added)) for k, row in enumerate(table.rows))
    text = to_csv(chain([(*table.header, *added)], rows), table.separator)
    without = [str(line) for k, line in enumerate(table.lines) if k not in by_row]
    rest = f"{counted(len(without), 'row')} with a gap, a new category or a total"
    return text, f"No prediction for {rest}: {_listed(without)}." if without else ""


def _columns_to_add(model: Model, X: Floats, mark: str) -> dict[str, list[str]]:
    predicted, heading = model.predict(X), f"predicted_{model.target.name}"
    if not model.classes and predicted.ndim > 1:  # a network that was saved from Python
        return {f"{heading}{k}": _texts(column, mark) for k, column in enumerate(predicted.T, 1)}
    if not model.classes:
        return {heading: _texts(predicted, mark)}
    names = [model.classes[k] for k in predicted.argmax(axis=1).tolist()]
    return {heading: names, "probability": _texts(predicted.max(axis=1), mark)}


def _texts(numbers: Floats, mark: str) -> list[str]:
    return [repr(number).replace(".", mark) for number in numbers.tolist()]
