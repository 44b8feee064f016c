"""`fit` and `predict`. They load the compiler when they are first called."""

import gc
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from tinygrad221.errors import InputError, needs_extra
from tinygrad221.optim import Optimizer
from tinygrad221.training.progress import progress_bar


@dataclass
class History:
    """`losses` has each epoch's mean loss per row, as seen before that row's update.

    `validation_losses` has that of the validation rows, after each epoch.
    """

    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int | None:
        """The first with the lowest validation loss, counting from 1."""
        losses = self.validation_losses
        return losses.index(min(losses)) + 1 if losses else None

    def __repr__(self) -> str:
        trend = f", loss {self.losses[0]:.4g} → {self.losses[-1]:.4g}" if self.losses else ""
        if self.validation_losses:
            trend += f", validation {min(self.validation_losses):.4g} in epoch {self.best_epoch}"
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
    validation: tuple[Any, Any] | None = None,
    patience: int | None = None,
    clip: float | None = None,
    schedule: Callable[[int], float] | None = None,
    progress: bool | None = None,
) -> History:
    """Train `model` in place on the mean loss of each batch, in machine code.

    `loss` is a name that problem files use, or a function of `(model(x), target)`. Without a
    `batch_size`, all rows make one batch. Without a `seed`, shuffling and dropout follow
    `random.seed`. `validation` is another `(X, y)`. After `patience` epochs in which its loss
    reaches no new low, training stops. The model then keeps its best weights. `clip` limits the
    norm of each step's gradient, and `schedule(optimizer.steps)` multiplies its rate.
    """
    with needs_extra("train"):
        from tinygrad221.training.epochs import Options, Trainer
        from tinygrad221.training.objectives import trace_loss

    if not isinstance(optimizer, Optimizer) or type(optimizer).step is not Optimizer.step:
        raise TypeError("fit needs an optimiser such as SGD(model.parameters(), lr=0.1).")
    _require_count("epochs", epochs, least=0)
    for name, count in ("batch_size", batch_size), ("patience", patience):
        if count is not None:
            _require_count(name, count, least=1)
    if validation is None and patience:
        raise InputError("patience needs rows to judge by: pass validation=(X, y).")
    if validation is not None and not (
        isinstance(validation, tuple | list) and len(validation) == 2
    ):
        raise InputError("validation must be a pair, (X, y).")
    if clip is not None and not (isinstance(clip, Real) and 0 < clip <= math.inf):
        raise InputError(f"clip must be a number above 0, not {clip!r}.")
    if schedule is not None and not callable(schedule):
        raise TypeError("schedule must be a function, such as lambda step: 0.999**step.")
    with _without_collections():
        task = trace_loss(model, X, y, loss, optimizer)
        held = trace_loss(model, *validation, loss, optimizer, True) if validation else None
        options = Options(batch_size, shuffle, seed, patience, clip, schedule)
        trainer = Trainer(task, held, optimizer, options)
    history, keeps_best = History(), False
    try:
        with progress_bar(epochs, progress) as show:
            for losses in trainer.train(epochs):
                history.losses += losses[:, 0].tolist()
                history.validation_losses += losses[:, 1].tolist() if held else []
                remark = f", validation {losses[-1, 1]:.4g}" if held else ""
                show(len(history.losses), f"loss {losses[-1, 0]:.4g}{remark}")
        keeps_best = bool(patience and epochs) and not trainer.has_diverged
    finally:  # also after Ctrl-C
        trainer.hand_back(keeps_best)
    if trainer.has_diverged:
        raise DivergenceError(history, optimizer.lr, trainer.fine_in_python)
    return history


def predict(model: Callable[[Any], Any], X: Any) -> Any:
    """`model(x)` for every row, as an array: a number for each, or a row if there are several.

    If rows give outputs of different lengths, it is a list of arrays. Dropout is off.
    """
    with needs_extra("train"):
        from tinygrad221.training.predictions import apply_to_rows

    with _without_collections():
        return apply_to_rows(model, X)


def _require_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, Integral) or int(count) < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {count!r}.")


@contextmanager
def _without_collections() -> Iterator[None]:
    """Compiling makes millions of objects, through which Python would search for cycles in vain."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()
