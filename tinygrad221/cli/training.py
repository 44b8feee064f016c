"""The commands `train` and `predict`."""

import math
import sys
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from cyclopts import Parameter
from cyclopts.validators import Number

from tinygrad221.cli.options import emit
from tinygrad221.errors import InputError, needs_extra
from tinygrad221.text import files

Count: TypeAlias = Annotated[int, Parameter(validator=Number(gte=1))]
Share: TypeAlias = Annotated[float, Parameter(validator=Number(gte=0, lt=1))]
Output: TypeAlias = Annotated[Path | None, Parameter(alias="-o")]
Decimal: TypeAlias = Literal["point", "comma"] | None
_MARKS = {"point": ".", "comma": ",", None: None}


def train(
    data: str,
    /,
    *,
    target: str | None = None,
    ignore: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    keep: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    task: Literal["classes", "numbers"] | None = None,
    hidden: str = "16-16",
    activation: Literal["relu", "leaky-relu", "tanh", "sigmoid"] = "relu",
    optimizer: Literal["adam", "sgd"] = "adam",
    lr: Annotated[float | None, Parameter(validator=Number(gt=0, lt=math.inf))] = None,
    momentum: Share = 0,
    epochs: Count | None = None,
    batch_size: Count = 32,
    holdout: Share | None = None,
    seed: Annotated[int, Parameter(validator=Number(gte=0))] = 0,
    decimal: Decimal = None,
    output: Output = None,
    loss_plot: Path | None = None,
    boundary_plot: Path | None = None,
) -> None:
    """Train a network to predict one column of a table from the others.

    Example: `tinygrad221 train moons -o moons.safetensors --boundary-plot moons.png`

    Parameters
    ----------
    data
        A CSV or .xlsx file, or a built-in table: xor or moons.
    target
        The column to predict. Left out: the last.
    ignore
        A column that is not an input. May be repeated.
    keep
        A column that is an input, though it looks like row numbers. May be repeated.
    task
        How to read the target. Left out: words, or up to ten whole numbers, are classes.
    hidden
        The widths of the hidden layers, or 0 for none.
    activation
        Of the hidden layers.
    optimizer
        How the weights follow the gradient.
    lr
        The learning rate. Left out: 0.002 for adam, 0.03 for sgd.
    momentum
        For sgd.
    epochs
        Passes over the rows. Left out: about 2,000 updates, in 5 to 500 epochs.
    batch_size
        Rows for each update.
    holdout
        The share of rows kept out of training, to score on. Left out: 0.2, from 20 rows up.
    seed
        Decides the held-out rows, the first weights and the shuffling.
    decimal
        The decimal mark, for a file in which 1,234 could mean two things.
    output
        Save the model to this safetensors file.
    loss_plot
        Draw the loss in each epoch: a png, svg or pdf file.
    boundary_plot
        Draw what the model predicts, if it has two inputs.
    """
    pictures = [path for path in (loss_plot, boundary_plot) if path]
    with needs_extra("train"):
        from tinygrad221.training import datasets, tabular

        if pictures:
            from tinygrad221.training import plots

    for path in pictures:
        plots.format_of(path)
    widths = tabular.parse_widths(hidden)
    rows = datasets.load_dataset(
        data, target, ignore=ignore, keep=keep, task=task, decimal=_MARKS[decimal]
    )
    _check_outputs(output, *pictures)
    if boundary_plot and (len(rows.inputs) != 2 or rows.categories):
        names = ", ".join(list(dict.fromkeys(rows.inputs))[:10])
        raise InputError(f"--boundary-plot needs two inputs of numbers, but {data} has {names}.")
    outcome = tabular.learn(
        rows, hidden=widths, activation=activation, optimizer=optimizer, lr=lr, momentum=momentum,
        epochs=epochs, batch_size=batch_size, holdout=holdout, seed=seed,
    )  # fmt: skip
    if output:
        outcome.model.save(output)
    print(tabular.summary(outcome))
    if loss_plot:
        plots.save_plot(plots.loss_plot(outcome.history.losses, outcome.loss), loss_plot)
    if boundary_plot:
        labels = rows.inputs, rows.target, rows.classes
        figure = plots.boundary_plot(outcome.model.predict, rows.X, rows.y, *labels)
        plots.save_plot(figure, boundary_plot)
    if not output:
        print("To keep the model, add -o model.safetensors.", file=sys.stderr)


def predict(model: Path, data: str, /, *, decimal: Decimal = None, output: Output = None) -> None:
    """Add a trained model's prediction to each row of a table.

    Example: `tinygrad221 predict moons.safetensors moons -o predictions.csv`

    Parameters
    ----------
    model
        A file saved by `train -o`.
    data
        A CSV or .xlsx file with the model's input columns in any order, or xor or moons.
    decimal
        The decimal mark, for a file in which 1,234 could mean two things.
    output
        Write the CSV to this file, not to standard output.
    """
    with needs_extra("train"):
        from tinygrad221.training import datasets, models, tabular

    trained = models.Model.load(model)
    text, remark = tabular.with_predictions(trained, datasets.open_table(data), _MARKS[decimal])
    emit(text, "csv", output)
    if remark:
        print(remark, file=sys.stderr)


def _check_outputs(*outputs: Path | None) -> None:
    """Before the work, not after it."""
    named = [path for path in outputs if path]
    if len({path.resolve() for path in named}) < len(named):
        raise InputError("Two outputs have the same name.")
    for path in named:
        files.require_writable(path)
