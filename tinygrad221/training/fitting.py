"""`fit` and `predict`. They load the compiler when they are first called."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from tinygrad221.errors import InputError, needs_extra
from tinygrad221.optim import Optimizer


@dataclass
class History:
    """`losses` has each epoch's mean loss per row, as seen before that row's update."""

    losses: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        trend = f", loss {self.losses[0]:.4g} → {self.losses[-1]:.4g}" if self.losses else ""
        return f"<History of {len(self.losses)} epochs{trend}>"


class DivergenceError(InputError, OverflowError):
    """A number stopped being finite. `history` has the epochs before that.

    With a `row`, that number lies inside the model, and the row's loss is finite in Python.
    """

    def __init__(self, history: History, lr: float, row: int | None = None) -> None:
        self.history, self.lr, self.row, self.epoch = history, lr, row, len(history.losses) + 1
        cause = (
            f"diverged in epoch {self.epoch}: the loss or a weight is no longer finite. Try"
            if row is None
            else f"stopped in epoch {self.epoch}: in row {row} of X, counting from 0, a number "
            "inside the model overflows or is undefined. Python gets past it, by a gate such as "
            "relu or min or by an `except`, but compiled code cannot. Train in a loop of your own, "
            "or keep that number in range with a.clip(low, high) on what it is made from,"
        )
        super().__init__(
            f"Training {cause} a learning rate below {lr:g}, or inputs scaled to about ±1. "
            "The model keeps the weights that it had before that epoch."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.history, self.lr, self.row)  # a worker process may send it back


def fit(
    model: Callable[[Any], Any],
    X: Any,
    y: Any,
    *,
    loss: str | Callable[[Any, Any], Any],
    optimizer: Optimizer,
    epochs: int,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    progress: bool | None = None,
) -> History:
    """Train `model` in place on the mean loss of each batch, in machine code.

    `loss` is a name that problem files use, or a function of `(model(x), target)`. Without a
    `batch_size`, all rows make one batch. Without a `seed`, shuffling follows `random.seed`.
    The `progress` bar shows by default if standard error is a terminal.
    """
    with needs_extra("train"):
        from tinygrad221.training.epochs import Trainer
        from tinygrad221.training.objectives import trace_loss

    if not isinstance(optimizer, Optimizer) or type(optimizer).step is not Optimizer.step:
        raise TypeError("fit needs an optimiser such as SGD(model.parameters(), lr=0.1).")
    _require_count("epochs", epochs, least=0)
    if batch_size is not None:
        _require_count("batch_size", batch_size, least=1)
    if shuffle and seed is None:
        seed = random.getrandbits(64)
    trainer = Trainer(trace_loss(model, X, y, loss, optimizer), optimizer, batch_size)
    history = History()
    try:
        with _progress_bar(epochs, sys.stderr.isatty() if progress is None else progress) as show:
            for losses in trainer.train(epochs, seed if shuffle else None):
                history.losses += losses
                show(history)
    finally:  # also after Ctrl-C
        trainer.hand_back()
    if len(history.losses) < epochs:
        raise DivergenceError(history, optimizer.lr, trainer.fine_in_python)
    return history


def predict(model: Callable[[Any], Any], X: Any) -> Any:
    """`model(x)` for every row, as an array: a number for each, or a row if there are several."""
    with needs_extra("train"):
        from tinygrad221.training.predictions import apply_to_rows

    return apply_to_rows(model, X)


def _require_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, Integral) or int(count) < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {count!r}.")


@contextmanager
def _progress_bar(epochs: int, wanted: bool) -> Iterator[Callable[[History], None]]:
    if not wanted:
        yield lambda history: None
        return
    draws = random.getstate()  # rich draws, even on import, and a seeded run must not depend on it
    try:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task("training", total=epochs)
            yield lambda history: bar.update(
                task, completed=len(history.losses), description=f"loss {history.losses[-1]:<9.4g}"
            )
    finally:
        random.setstate(draws)
