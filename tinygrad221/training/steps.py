"""Training as machine code: the gradient of some rows, the optimiser's step, and whole epochs."""

import copy
import math
from collections.abc import Hashable

import numpy as np

from tinygrad221.compiler.alarms import risks_in, sound_alarm
from tinygrad221.compiler.assembly import MEMORY
from tinygrad221.compiler.functions import remember
from tinygrad221.compiler.memory import View
from tinygrad221.compiler.programs import MachineProgram
from tinygrad221.compiler.tapes import Tape
from tinygrad221.compiler.tracers import Tracer
from tinygrad221.optim import SGD, Adam, Optimizer
from tinygrad221.recording import graph
from tinygrad221.training import sharing
from tinygrad221.training.objectives import Objective
from tinygrad221.training.sharing import TABLES
from tinygrad221.training.tiles import load_tile, row_or_last, table_row, tile_rows, work_per_row

_WORK_TO_SHARE, _ROWS_TO_SHARE = 50_000, 96  # below either, handing over costs what it saves
_MOST_REMEMBERED = 4
_compiled: dict[Hashable, "Steps"] = {}


def compile_steps(objective: Objective, optimizer: Optimizer, batch: int) -> "Steps":
    """Calling `fit` again on the same model costs only the tracing."""
    key = _fingerprint(objective, optimizer), batch
    steps = _compiled.get(key) or Steps(objective, optimizer, batch)
    remember(_compiled, key, steps, _MOST_REMEMBERED)
    return steps


def _fingerprint(objective: Objective, optimizer: Optimizer) -> Hashable:
    """Equal for two calls that need the same machine code."""
    if type(optimizer) not in (SGD, Adam):
        return object()  # a user's own update may read anything, so it is always compiled again
    tape = Tape([objective.loss], [*objective.inputs, *objective.targets], objective.given)
    settings = [getattr(optimizer, name, None) for name in ("momentum", "betas", "eps")]
    sizes = len(objective.inputs), len(optimizer.state[0])
    parameters = tuple(map(id, optimizer.parameters))
    return tape.structure(), tape.sources(), parameters, repr(settings), sizes


class Steps:
    """The compiled `epochs` and `help`, and the addresses of the state of training."""

    def __init__(self, objective: Objective, optimizer: Optimizer, batch: int) -> None:
        self.objective, self.optimizer, self.batch = objective, optimizer, batch
        self.row_work = work_per_row([objective.loss])
        is_shared = batch >= _ROWS_TO_SHARE and batch * self.row_work >= _WORK_TO_SHARE
        self.share = math.ceil(batch / 2) if is_shared else batch
        inputs = [*objective.inputs, *objective.targets]
        rows = tile_rows(self.share, [objective.loss])
        self.program = program = MachineProgram(
            [objective.loss], inputs, rows, optimizer.parameters, objective.given
        )
        self.code = program.code
        frozen = program.leaves[len(optimizer.parameters) :]
        if not set(optimizer.parameters).isdisjoint(graph.nodes(*frozen)):
            raise ValueError(
                "The loss uses a Value that was computed from the parameters beforehand, so it "
                "would not follow them. Compute it inside the model or the loss function."
            )
        self.weights = program.addresses_of(program.leaves[: len(optimizer.parameters)])
        self.state = [program.memory.reserve(len(self.weights)) for _ in optimizer.state[0]]
        self.lr, self.steps, self.loss = program.memory.reserve(3).tolist()
        self._define_gradient()
        if is_shared:
            sharing.define_help(self.code)
        self._define_epochs()
        self.epochs = self.code.compile("epochs")
        self.help = self.code.compile("help") if is_shared else None

    def _define_epochs(self) -> None:
        """Each epoch takes `count` rows in the given order. The next order is `spacing` further."""
        program, code = self.program, self.code
        more = "ptr %other", "ptr noalias %losses", "i64 %epochs", "i64 %count", "i64 %spacing"
        with code.function("epochs", MEMORY, *TABLES, *more), code.loop(0, "%epochs") as epoch:
            start = code.let(f"mul nsw i64 {epoch}, %spacing")
            stop = code.let(f"add nsw i64 {start}, %count")
            with code.loop(start, stop, self.batch) as first:
                last = self._ahead(first, self.batch, stop)
                if self.share < self.batch:
                    self._shared_gradient(first, last)
                else:
                    sharing.call(code, "gradient", "%memory", first, last)
                self._step(code.let(f"sub i64 {last}, {first}"))
                sharing.return_if_stopped(code)
            loss = program.view([self.loss])
            program.assign({table_row(program, "%losses", epoch, 1): loss, loss: 0})

    def _shared_gradient(self, first: str, last: str) -> None:
        program = self.program
        program.assign({program.view(self.weights, base="%other"): program.view(self.weights)})
        sharing.share_gradient(self.code, first, self._ahead(first, self.share, last), last)
        for sums in self.gradients, [self.loss]:
            mine, theirs = program.view(sums), program.view(sums, base="%other")
            program.assign({mine: mine + theirs, theirs: 0})

    def _define_gradient(self) -> None:
        """Add the losses and gradients of rows `first` to `last` to those in memory."""
        code, rows = self.code, self.program.rows
        parameters = MEMORY, *TABLES, "i64 %first", "i64 %last"
        with code.function("gradient", *parameters, linkage="internal"):
            if self.share <= rows:
                self._tile("%first")
                return
            with code.loop("%first", "%last", rows) as start:
                sharing.return_if_stopped(code)
                self._tile(start)

    def _tile(self, start: str) -> None:
        program, code = self.program, self.code

        def row_at(position: str) -> str:
            entry = code.element("%order", row_or_last(code, start, position))
            return code.let(f"load i64, ptr {entry}")

        load_tile(program, "%X", self.objective.inputs, row_at)
        load_tile(program, "%y", self.objective.targets, row_at)
        seed = 1.0 if program.rows == 1 else self._real_rows(start)
        program.forward()
        loss = program.view(program.addresses_of(program.outputs), program.rows)
        total = program.view([self.loss])
        program.add_up(total, seed * loss, start=total)
        sound_alarm(program, risks_in(program, seen=program.outputs), total, start=total)
        distance = program.backward(seed)
        self.gradients = [address + distance for address in self.weights]

    def _real_rows(self, start: str) -> View:
        """1 for each row of the tile, and 0 for the repeats that fill it up."""
        program, code, rows = self.program, self.code, self.program.rows
        ones_then_zeros = program.memory.store(np.repeat([1.0, 0.0], rows))
        missing = code.let(f"sub i64 {code.let(f'add i64 {start}, {rows}')}, %last")
        window = code.element("%memory", code.intrinsic("smax", "i64", missing, "0"))
        seed = program.view(program.memory.reserve(1, rows), rows)
        program.assign({seed: program.view(ones_then_zeros[:1], rows, base=window)})
        return seed

    def _step(self, count: str) -> None:
        """`Optimizer.step` on the mean gradient of `count` rows, then `zero_grad`."""
        program, optimizer = self.program, copy.copy(self.optimizer)
        vars(optimizer)["lr"] = program.view([self.lr])  # so that a new rate needs no compiling
        steps = program.view([self.steps])
        as_float = self.code.let(f"uitofp i64 {count} to double")
        shared = [
            1 / Tracer(f"bitcast double {as_float} to {{floats}}"),
            *optimizer.rates(steps + 1),
        ]
        stored = [program.view([address]) for address in program.memory.reserve(len(shared))]
        program.assign({steps: steps + 1, **dict(zip(stored, shared, strict=True))})
        (per_row, *rates), state = stored, [program.view(addresses) for addresses in self.state]
        weights, gradients = program.view(self.weights), program.view(self.gradients)
        mean = gradients * per_row if self.batch > 1 else gradients
        change, *remembered = optimizer.update(tuple(rates), mean, *state)
        updated = dict(zip(state, remembered, strict=True))
        program.assign({weights: weights + change, gradients: 0, **updated})

    def _ahead(self, first: str, distance: int, limit: str) -> str:
        ahead = self.code.let(f"add nsw i64 {first}, {distance}")
        return ahead if distance == 1 else self.code.intrinsic("smin", "i64", ahead, limit)
