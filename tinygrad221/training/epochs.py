"""Driving the machine code. It runs in threads, so that Python stays free to notice Ctrl-C."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import numpy as np

from tinygrad221.compiler.memory import Addresses, Floats
from tinygrad221.derivatives.sweeps import gradients
from tinygrad221.optim import Optimizer
from tinygrad221.training.objectives import Task
from tinygrad221.training.sharing import Board
from tinygrad221.training.steps import compile_steps
from tinygrad221.training.tiles import WORK_PER_CALL, start_memory

_ROWS_PER_CALL = 4_000_000  # bounds the memory that shuffled orders take
_ROWS_PER_STEP = 8  # the optimiser's step costs about as much as so many rows


class Trainer:
    """Trains a copy of the weights. `hand_back` gives the model those of the last good epoch."""

    def __init__(self, task: Task, optimizer: Optimizer, batch: int | None) -> None:
        self.optimizer, self.tables, self.count = optimizer, (task.X, task.y), len(task.X)
        self.try_row = task.try_row
        self.fine_in_python: int | None = None  # a row that stopped only the machine code
        self.batch = min(int(batch or self.count), self.count)
        self.steps = steps = compile_steps(task.objective, optimizer, self.batch)
        weights = np.array(steps.program.addresses_of(optimizer.parameters))
        state = [addresses[weights - steps.weights[0]] for addresses in steps.state]
        self.kept = np.transpose([weights, *state])  # for each parameter, it and its state
        self.memory = start_memory(steps.program)
        self.other = start_memory(steps.program) if steps.help else self.memory
        self.memory[self.kept[:, 1:]] = optimizer.state
        self.memory[[steps.lr, steps.steps]] = optimizer.lr, optimizer.steps
        self.last_good = self.memory.copy()

    def hand_back(self) -> None:
        optimizer, kept = self.optimizer, self.last_good[self.kept]
        self._set_weights(kept[:, 0])
        optimizer.state = kept[:, 1:].tolist()
        optimizer.steps = int(self.last_good[self.steps.steps])

    def _set_weights(self, weights: Floats) -> None:
        for parameter, weight in zip(self.optimizer.parameters, weights.tolist(), strict=True):
            parameter.data = weight

    def train(self, epochs: int, seed: int | None) -> Iterator[list[float]]:
        """Yield the losses of a few epochs at a time. Stop early if one is not finite.

        If Python would have raised an error in that epoch, as for log(0), that is raised.
        """
        with ThreadPoolExecutor(max_workers=2) as pool:
            for orders in self._orders(epochs, seed):
                if losses := self._attempt(pool, orders):
                    yield losses
                    continue
                for order in orders:  # again, one by one, to find the epoch that went wrong
                    if not (losses := self._attempt(pool, order[None])):
                        self._ask_python(pool, order)
                        return
                    yield losses

    def _orders(self, epochs: int, seed: int | None) -> Iterator[Addresses]:
        """The order of the rows in each epoch, for as many epochs as make a short call."""
        work = self.steps.row_work * (self.batch + _ROWS_PER_STEP) // self.batch
        most = max(1, min(WORK_PER_CALL // work, _ROWS_PER_CALL) // self.count)
        generator = None if seed is None else np.random.default_rng(seed)
        rows = np.arange(self.count, dtype=np.int64)
        for done in range(0, epochs, most):
            orders = np.broadcast_to(rows, (min(most, epochs - done), self.count))
            yield generator.permuted(orders, axis=1, out=orders.copy("C")) if generator else orders

    def _attempt(self, pool: ThreadPoolExecutor, orders: Addresses) -> list[float]:
        """The losses of these epochs or, if they diverged, nothing, with the memory as it was."""
        losses = self._run(pool, orders) / self.count
        if not (np.isfinite(losses).all() and np.isfinite(self.memory[self.kept]).all()):
            self.memory[:] = self.last_good
            return []
        self.last_good = self.memory.copy()
        return list(losses.tolist())

    def _ask_python(self, pool: ThreadPoolExecutor, order: Addresses) -> None:
        """Find the first row that spoils the loss or a weight, and let the engine compute it."""

        def spoil(rows: Addresses) -> bool:
            loss = self._run(pool, rows[None])[0] if rows.size else 0
            return not (math.isfinite(loss) and np.isfinite(self.memory[self.kept[:, 0]]).all())

        def first_spoil(count: int) -> bool:
            self.memory[:] = self.last_good
            return spoil(order[:count])

        culprit = bisect_left(range(1, self.count + 1), True, key=first_spoil)
        if culprit == self.count or first_spoil(culprit - culprit % self.batch):
            return
        self._set_weights(self.memory[self.kept[:, 0]])  # those that it met
        with suppress(OverflowError):  # which is divergence
            loss = self.try_row(row := int(order[culprit]))
            self.memory[self.steps.lr] = 0  # so that the size of the step is not to blame
            numbers = loss.data, *gradients(loss, self.optimizer.parameters)
            if all(map(math.isfinite, numbers)) and spoil(order[culprit : culprit + 1]):
                self.fine_in_python = row

    def _run(self, pool: ThreadPoolExecutor, orders: Addresses) -> Floats:
        losses, board = np.zeros(len(orders)), np.zeros(len(Board), dtype=np.int64)
        tables = [array.ctypes for array in (board, *self.tables, orders)]
        sizes = *orders.shape, orders.strides[0] // orders.itemsize
        memory, other = self.memory.ctypes, self.other.ctypes
        try:
            jobs = [pool.submit(self.steps.epochs, memory, *tables, other, losses.ctypes, *sizes)]
            if self.steps.help:
                jobs.append(pool.submit(self.steps.help, other, *tables))
            while wait(jobs[:1], timeout=0.1).not_done:  # Windows ignores Ctrl-C in an endless wait
                pass
        finally:
            board[Board.STOP] = 1
        for job in jobs:
            job.result()
        return losses
