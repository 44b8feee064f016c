"""Machine code that adds up the losses of some rows and, in training, their gradients."""

import numpy as np

from tinygrad221.compiler.assembly import MEMORY
from tinygrad221.compiler.memory import View
from tinygrad221.compiler.programs import MachineProgram
from tinygrad221.training import sharing
from tinygrad221.training.objectives import has_dropout
from tinygrad221.training.sharing import TABLES, Board
from tinygrad221.training.tiles import load_tile, row_or_last


class Batches:
    """Defines a function that adds the losses of rows `first` to `last` to the number `total`.

    For training, `most` is how many those may be, and they are taken in the given order. Then each
    gradient gathers `distance` after its weight.
    """

    def __init__(self, name: str, program: MachineProgram, most: int | None = None) -> None:
        self.program, self.code, self.trains = program, program.code, most is not None
        self.total, self.distance = int(program.memory.reserve(1)[0]), 0
        with self.code.function(
            name, MEMORY, *TABLES, "i64 %first", "i64 %last", linkage="internal"
        ):
            self.code.jump_if(self.code.let("icmp sge i64 %first, %last"))
            if most is not None and most <= program.rows:
                self._tile("%first")
                return
            with self.code.loop("%first", "%last", program.rows) as start:
                sharing.return_if_stopped(self.code)
                self._tile(start)

    def _tile(self, start: str) -> None:
        program, code = self.program, self.code

        def row_at(position: str) -> str:
            place = row_or_last(code, start, position)
            return code.integers(code.element("%order", place), 1)[0] if self.trains else place

        shape = load_tile(program, "%X", program.inputs[0], row_at)
        load_tile(program, "%y", program.inputs[1], row_at)
        if has_dropout(program.circuit):
            with code.loop(0, program.rows) as position:
                key = code.let(f"add i64 {sharing.read(code, Board.KEY)}, {row_at(position)}")
                place = code.element(code.element("%memory", program.inputs[2][0]), position)
                code.do(f"store double {code.let(f'sitofp i64 {key} to double')}, ptr {place}")
        seed = 1.0 if program.rows == 1 else self._real_rows(start)
        alarm = program.forward(shape, checks_answers=True)
        loss, total = program.view(program.answers, program.rows), program.view([self.total])
        program.add_up(total, seed * (loss if alarm is None else loss + alarm), start=total)
        if self.trains:
            self.distance = program.backward(seed, shape)

    def _real_rows(self, start: str) -> View:
        """1 for each row of the tile, and 0 for the repeats that fill it up."""
        program, code, rows = self.program, self.code, self.program.rows
        ones_then_zeros = program.memory.store(np.repeat([1.0, 0.0], rows)).tolist()
        missing = code.let(f"sub i64 {code.let(f'add i64 {start}, {rows}')}, %last")
        window = code.element("%memory", code.intrinsic("smax", "i64", missing, "0"))
        seed = program.view(program.memory.reserve(1, rows).tolist(), rows)
        program.assign({seed: program.view(ones_then_zeros[:1], rows, base=window)})
        return seed
