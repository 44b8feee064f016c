"""Training as machine code: the gradient of some rows, the optimiser's step, and whole epochs."""

import copy
import ctypes
from collections.abc import Callable

from tinygrad221.compiler.programs import Program
from tinygrad221.compiler.tracers import Tracer
from tinygrad221.errors import InputError
from tinygrad221.maths import Number
from tinygrad221.optim import Optimizer
from tinygrad221.training.objectives import Objective
from tinygrad221.training.tiles import table_row, tile_row, tile_rows

# Rows `first` to `last` of the tables X and y, taken in the given order.
_ROWS = "ptr noalias %X", "ptr noalias %y", "ptr noalias %order", "i64 %first", "i64 %last"
_ROW_TYPES = *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 2


class Steps:
    """Emits the code, and knows where in memory it keeps the state of training."""

    def __init__(self, objective: Objective, optimizer: Optimizer, batch: int) -> None:
        self.objective, self.optimizer, self.batch = objective, optimizer, batch
        inputs = [*objective.inputs.nodes, *objective.targets.nodes]
        rows = tile_rows(batch, [objective.loss])
        self.program = program = Program([objective.loss], inputs, rows, optimizer.parameters)
        count = len(optimizer.parameters)
        self.weights = program.addresses_of(program.leaves[:count])
        self.state = [program.memory.reserve(count) for _ in optimizer.state[0]]
        self.lr, self.steps, self.loss = program.memory.reserve(3).tolist()

    def compile_epochs(self) -> Callable[..., None]:
        """Run `epochs` epochs, adding to `losses`. Each finds its order `spacing` further on."""
        program, code = self.program, self.program.code
        parameters = *_ROWS, "ptr noalias %losses", "i64 %epochs", "i64 %spacing"
        with code.function("epochs", *parameters), code.loop(0, "%epochs") as epoch:
            order = code.element("%order", code.let(f"mul i64 {epoch}, %spacing"))
            with code.loop("%first", "%last", self.batch) as first:
                last = code.let(f"add nsw i64 {first}, {self.batch}")
                if self.batch > 1:
                    last = code.intrinsic("smin", "i64", last, "%last")
                self._gradient(order, first, last)
                self._step(code.let(f"sub i64 {last}, {first}"))
            loss, total = program.view([self.loss]), table_row(program, "%losses", epoch, 1)
            program.assign({total: total + loss, loss: 0})
        return code.compile("epochs", *_ROW_TYPES, ctypes.c_void_p, *[ctypes.c_int64] * 2)

    def compile_halves(self) -> tuple[Callable[..., None], Callable[..., None]]:
        """The gradient and the step apart, for a batch that several threads share."""
        code = self.program.code
        with code.function("gradient", *_ROWS):
            self._gradient("%order", "%first", "%last")
        with code.function("step", "i64 %count"):
            self._step("%count")
        return code.compile("gradient", *_ROW_TYPES), code.compile("step", ctypes.c_int64)

    def _gradient(self, order: str, first: str, last: str) -> None:
        """Add these rows' losses and gradients to those in memory."""
        program = self.program
        if self.batch <= program.rows:
            self._tile(order, first, last)
            return
        with program.code.loop(first, last, program.rows) as start:
            self._tile(order, start, last)

    def _tile(self, order: str, start: str, last: str) -> None:
        """A tile that is not full repeats the last row, which then counts for 0."""
        program, code = self.program, self.program.code
        counts = program.memory.reserve(1, program.rows)
        final = code.let(f"sub nsw i64 {last}, 1")
        with code.loop(0, program.rows) as row:
            position = code.let(f"add nsw i64 {start}, {row}")
            entry = code.element(order, code.intrinsic("smin", "i64", position, final))
            chosen = code.let(f"load i64, ptr {entry}")
            for name, columns in ("%X", self.objective.inputs), ("%y", self.objective.targets):
                source = table_row(program, name, chosen, len(columns.nodes))
                program.assign(
                    {tile_row(program, program.addresses_of(columns.nodes), row): source}
                )
            is_real = code.let(f"icmp slt i64 {position}, {last}")
            count = code.let(f"select i1 {is_real}, double 1.0, double 0.0")
            code.do(
                f"store double {count}, ptr {code.element(code.element('%memory', row), counts[0])}"
            )
        seed = program.view(counts, program.rows) if program.rows > 1 else 1.0
        program.forward()
        total = program.view([self.loss])
        loss = program.view(program.addresses_of(program.outputs), program.rows)
        program.add_up(total, seed * loss, start=total)
        distance = program.backward(seed)
        self.gradients = [address + distance for address in self.weights]

    def _step(self, count: str) -> None:
        """`Optimizer.step`, then `zero_grad`."""
        program, optimizer = self.program, copy.copy(self.optimizer)
        optimizer.lr = program.view([self.lr])  # type: ignore[assignment]
        steps = program.view([self.steps])
        share = Tracer(
            f"bitcast double {program.code.let(f'sitofp i64 {count} to double')} to {{floats}}"
        )
        shared: list[Number] = [1 / share, *optimizer.rates(steps + 1)]
        stored = [program.view([address]) for address in program.memory.reserve(len(shared))]
        program.assign({steps: steps + 1, **dict(zip(stored, shared, strict=True))})
        weights, gradients = program.view(self.weights), program.view(self.gradients)
        state = [program.view(addresses) for addresses in self.state]
        mean = gradients * stored[0] if self.batch > 1 else gradients
        change, *remembered = optimizer.update(tuple(stored[1:]), mean, *state)
        updated = dict(zip(state, remembered, strict=True))
        program.assign({weights: weights + change, gradients: 0, **updated})
