"""Driving the machine code. It runs in threads, so that Python stays free to notice Ctrl-C."""

import math
import random
from bisect import bisect_left
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from tinygrad221.compiler.memory import Addresses, Floats
from tinygrad221.derivatives.sweeps import gradients
from tinygrad221.errors import InputError
from tinygrad221.optim import Optimizer
from tinygrad221.training.objectives import Task, has_dropout
from tinygrad221.training.sharing import Board
from tinygrad221.training.steps import Plan, compile_steps
from tinygrad221.training.tiles import WORK_PER_CALL

_ROWS_PER_CALL = 4_000_000  # bounds the memory that shuffled orders take
_ROWS_PER_STEP = 8  # the optimiser's step costs about as much as so many rows


class Options(NamedTuple):
    batch_size: int | None
    shuffle: bool
    seed: int | None
    patience: int | None
    clip: float | None
    schedule: Callable[[int], float] | None


class Trainer:
    """Trains a copy of the weights. `hand_back` gives the model those of the last good epoch."""

    def __init__(
        self, task: Task, validation: Task | None, optimizer: Optimizer, options: Options
    ) -> None:
        self.task, self.validation, self.optimizer = task, validation, optimizer
        self.options, self.count = options, task.size
        self.fine_in_python: int | None = None  # a row that stopped only the machine code
        self.has_diverged = False
        self.batch = min(int(options.batch_size or self.count), self.count)
        self.seed = options.seed
        if self.seed is None and (options.shuffle or has_dropout(task.circuit)):
            self.seed = random.getrandbits(64)
        self.key = random.Random(int(self.seed or 0)).getrandbits(50)  # of row 0 in this epoch
        plan = Plan(self.batch, options.clip is not None, options.schedule is not None)
        held = validation.circuit if validation else None
        self.steps = steps = compile_steps(task.circuit, held, optimizer, plan)
        self.weights = np.array([steps.program.leaves[x] for x in optimizer.parameters])
        self.state = np.array(steps.state, int).reshape(-1, len(self.weights)).T
        self.state = self.state[self.weights - steps.weights[0]]
        program = (steps.validation or steps.training).program  # which has the leaves of both
        self.memory = program.start_memory()
        self.other = program.start_memory() if steps.help else self.memory
        self.memory[self.state] = optimizer.state
        limits = options.clip or math.inf, options.patience or math.inf
        self.memory[list(steps.cells)] = optimizer.lr, optimizer.steps, *limits, math.inf, 0
        self.changing = np.array([*chain(*steps.kept, *steps.best), *steps.cells])
        self.last_good = self.memory[self.changing]

    def hand_back(self, best: bool) -> None:
        """`best` goes back to the epoch with the lowest validation loss."""
        memory, optimizer, steps = self.memory.copy(), self.optimizer, self.steps
        memory[self.changing] = self.last_good
        if best:
            memory[[*chain(*steps.kept)]] = memory[[*chain(*steps.best)]]
        self._set_weights(memory)
        optimizer.state = memory[self.state].tolist()
        optimizer.steps = int(memory[steps.cells.steps])

    def _set_weights(self, memory: Floats) -> None:
        weights = memory[self.weights].tolist()
        for parameter, weight in zip(self.optimizer.parameters, weights, strict=True):
            parameter._number = weight

    def train(self, epochs: int) -> Iterator[Floats]:
        """Yield the two losses of a few epochs at a time. Stop early if one is not finite.

        If Python would have raised an error in that epoch, as for log(0), that is raised.
        """
        cells = self.steps.cells
        with ThreadPoolExecutor(max_workers=2) as pool:
            for orders in self._orders(epochs):
                waiting = [orders]
                while waiting:
                    orders = waiting.pop()
                    if (losses := self._attempt(pool, orders)) is not None:
                        yield losses
                        if self.memory[cells.waited] >= self.memory[cells.patience]:
                            return
                    elif len(orders) > 1:  # again, in halves, to find the epoch that went wrong
                        waiting += orders[len(orders) // 2 :], orders[: len(orders) // 2]
                    else:
                        self.has_diverged = True
                        self._ask_python(pool, orders[0])
                        return

    def _orders(self, epochs: int) -> Iterator[Addresses]:
        """The order of the rows in each epoch, for as many epochs as make a short call."""
        work = self.steps.row_work * (self.batch + _ROWS_PER_STEP) // self.batch
        size = self.count + (self.validation.size if self.validation else 0)
        most = max(1, min(WORK_PER_CALL // work, _ROWS_PER_CALL) // size)
        generator = np.random.default_rng(self.seed) if self.options.shuffle else None
        rows = np.arange(self.count, dtype=np.int64)
        for done in range(0, epochs, most):
            orders = np.broadcast_to(rows, (min(most, epochs - done), self.count))
            yield generator.permuted(orders, axis=1, out=orders.copy("C")) if generator else orders

    def _attempt(self, pool: ThreadPoolExecutor, orders: Addresses) -> Floats | None:
        """The losses of these epochs or, if they diverged, nothing, with the memory as it was."""
        held = self.validation.size if self.validation else 1
        try:
            losses = self._run(pool, orders, held) / [self.count, held]
        except InputError:  # the schedule's, at a step that patience may never reach
            if self.options.patience and len(orders) > 1:
                return None
            raise
        if not (np.isfinite(losses).all() and self._is_sound(self.weights, self.state)):
            self.memory[self.changing] = self.last_good
            return None
        self.last_good = self.memory[self.changing]
        self.key += len(losses) * self.count
        return losses

    def _is_sound(self, *parts: Addresses) -> bool:
        return all(np.isfinite(self.memory[addresses]).all() for addresses in parts)

    def _ask_python(self, pool: ThreadPoolExecutor, order: Addresses) -> None:
        """Find the first row that spoils a loss or a weight, and let the engine compute it."""

        def spoil(rows: Addresses) -> bool:
            loss = self._run(pool, rows[None])[0, 0] if rows.size else 0
            return not (math.isfinite(loss) and self._is_sound(self.weights))

        def first_spoil(count: int) -> bool:
            self.memory[self.changing] = self.last_good
            return spoil(order[:count])

        def spoil_validation(held: int) -> bool:
            self.memory[self.changing] = self.last_good
            return not np.isfinite(self._run(pool, order[None], held)).all()

        culprit = bisect_left(range(1, self.count + 1), True, key=first_spoil)
        with suppress(OverflowError):  # which is divergence
            if culprit < self.count and not first_spoil(culprit - culprit % self.batch):
                self._set_weights(self.memory)  # those that it met
                loss = self.task.try_row(row := int(order[culprit]), self.key)
                self.memory[self.steps.cells.lr] = 0  # so that the size of the step is not to blame
                numbers = loss.data, *gradients(loss, self.optimizer.parameters)
                if all(map(math.isfinite, numbers)) and spoil(order[culprit : culprit + 1]):
                    self.fine_in_python = row
            elif culprit == self.count and self.validation:
                row = bisect_left(range(1, self.validation.size), True, key=spoil_validation)
                first_spoil(self.count)
                self._set_weights(self.memory)
                self.validation.try_row(row, 0)

    def _run(self, pool: ThreadPoolExecutor, orders: Addresses, held: int = 1) -> Floats:
        losses, board = np.zeros((len(orders), 2)), np.zeros(len(Board), dtype=np.int64)
        board[Board.KEY] = self.key
        tables = [array.ctypes for array in (board, *self.task.tables, orders)]
        more = *(self.validation or self.task).tables, self._factors(*orders.shape), losses
        sizes = *orders.shape, orders.strides[0] // orders.itemsize, held
        memory, other = self.memory.ctypes, self.other.ctypes
        try:
            arrays = [array.ctypes for array in more]
            jobs = [pool.submit(self.steps.epochs, memory, *tables, other, *arrays, *sizes)]
            if self.steps.help:
                jobs.append(pool.submit(self.steps.help, other, *tables))
            while wait(jobs[:1], timeout=0.1).not_done:  # Windows ignores Ctrl-C in an endless wait
                pass
        finally:
            board[Board.STOP] = 1
        for job in jobs:
            job.result()
        return losses[: board[Board.EPOCHS]]

    def _factors(self, epochs: int, rows: int) -> Floats:
        """What the schedule gives for each of the coming steps."""
        if self.options.schedule is None:
            return np.empty(0)
        first = int(self.memory[self.steps.cells.steps])
        steps = range(first, first + epochs * math.ceil(rows / self.batch))
        factors = np.fromiter(map(self.options.schedule, steps), float, len(steps))
        for k in np.flatnonzero(~(np.isfinite(factors) & (factors >= 0)))[:1]:
            raise InputError(f"schedule({steps[k]}) is {factors[k]}, not a factor from 0 up.")
        return factors
