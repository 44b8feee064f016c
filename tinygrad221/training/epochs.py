"""Driving the machine code: in calls short enough for Ctrl-C, on several cores where that pays."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tinygrad221 import graph
from tinygrad221.compiler.memory import Addresses, Floats
from tinygrad221.optim import Optimizer
from tinygrad221.training.objectives import Objective
from tinygrad221.training.steps import Steps
from tinygrad221.training.tiles import WORK_PER_CALL, start_memory

_WORK_TO_SHARE = 4_000_000  # operations in a batch, below which waking a thread costs more
_THREADS = 2  # the same on any machine, so that a seed gives the same sums
_ROWS_PER_CALL = 1_000_000  # bounds the memory that shuffled orders take


class Trainer:
    """Trains a copy of the weights. `hand_back` gives the model those of the last good epoch."""

    def __init__(self, objective: Objective, optimizer: Optimizer, batch_size: int | None) -> None:
        self.optimizer, self.count = optimizer, len(objective.inputs.table)
        self.batch = min(int(batch_size or self.count), self.count)
        self.tables = objective.inputs.table.ctypes.data, objective.targets.table.ctypes.data
        self.steps = steps = Steps(objective, optimizer, self.batch)
        self.row_work = steps.program.row_work
        self.is_shared = (
            self.batch * self.row_work > _WORK_TO_SHARE and self.batch > 2 * steps.program.rows
        )
        if self.is_shared:
            self._gradient, self._step = steps.compile_halves()
        else:
            self._epochs = steps.compile_epochs()
        places = steps.program.addresses_of(optimizer.parameters)
        offsets = np.subtract(places, steps.weights[0])
        self.kept = np.array([places, *(state[offsets] for state in steps.state)]).T
        self.memory = start_memory(steps.program)
        self.memory[self.kept[:, 1:]] = optimizer.state
        self.memory[[steps.lr, steps.steps]] = optimizer.lr, optimizer.steps
        self.last_good = self.memory.copy()

    def hand_back(self) -> None:
        optimizer, kept = self.optimizer, self.last_good[self.kept]
        for parameter, weight in zip(optimizer.parameters, kept[:, 0].tolist(), strict=True):
            parameter.data = weight
        optimizer.state, optimizer.steps = (
            kept[:, 1:].tolist(),
            int(self.last_good[self.steps.steps]),
        )

    def train(self, epochs: int, seed: int | None) -> Iterator[list[float]]:
        """Yield the losses of a few epochs at a time. Stop early if one is not finite."""
        generator = None if seed is None else np.random.default_rng(seed)
        most = max(1, min(self._rows_per_call(), _ROWS_PER_CALL) // self.count)
        orders = np.arange(self.count, dtype=np.int64)[None]
        with ThreadPoolExecutor(_THREADS - 1) as self.pool:
            for done in range(0, epochs, most):
                run = min(most, epochs - done)
                ordered = np.broadcast_to(orders, (run, self.count))
                if generator:
                    ordered = generator.permuted(
                        ordered, axis=1, out=np.empty(ordered.shape, np.int64)
                    )
                if losses := self._attempt(ordered):
                    yield losses
                    continue
                for order in ordered:  # again, one by one, to find the epoch that went wrong
                    if not (losses := self._attempt(order[None])):
                        return
                    yield losses

    def _rows_per_call(self) -> int:
        """In whole batches. A step costs about as much as a few rows do."""
        return self.batch * math.ceil(WORK_PER_CALL / (self.row_work * (self.batch + 8)))

    def _attempt(self, orders: Addresses) -> list[float]:
        """The losses of these epochs or, if they diverged, nothing, with the memory as it was."""
        losses = np.zeros(len(orders))
        if self.is_shared:
            losses[:] = [self._shared_epoch(order) for order in orders]
        else:
            stride = self._rows_per_call()
            for first in range(0, self.count, stride):
                rows = *self.tables, orders.ctypes.data, first, min(first + stride, self.count)
                epochs = losses.ctypes.data, len(orders), orders.strides[0] // 8
                self._epochs(self.memory.ctypes.data, *rows, *epochs)
        if not (np.isfinite(losses).all() and np.isfinite(self.memory[self.kept]).all()):
            self.memory[:] = self.last_good
            return []
        self.last_good = self.memory.copy()
        return list((losses / self.count).tolist())

    def _shared_epoch(self, order: Addresses) -> float:
        steps, mine = self.steps, self.memory
        if not hasattr(self, "theirs"):
            self.theirs = start_memory(steps.program)
        theirs = self.theirs
        weights, gradients = (slice(x[0], x[-1] + 1) for x in (steps.weights, steps.gradients))
        rows, tile = (*self.tables, order.ctypes.data), steps.program.rows
        stride = 2 * tile * math.ceil(WORK_PER_CALL / (self.row_work * tile))
        mine[steps.loss] = theirs[steps.loss] = 0
        for start in range(0, self.count, self.batch):
            stop = min(start + self.batch, self.count)
            theirs[weights], theirs[gradients] = mine[weights], 0
            for first in range(start, stop, stride):
                last = min(first + stride, stop)
                middle = min(last, first + tile * math.ceil((last - first) / 2 / tile))
                if middle < last:
                    help = self.pool.submit(self._gradient, theirs.ctypes.data, *rows, middle, last)
                self._gradient(mine.ctypes.data, *rows, first, middle)
                if middle < last:
                    help.result()
            mine[gradients] += theirs[gradients]
            self._step(mine.ctypes.data, stop - start)
        return float(mine[steps.loss] + theirs[steps.loss])
