"""`predict` as machine code: a model's outputs for every row of a table."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tinygrad221.compiler.assembly import MEMORY
from tinygrad221.compiler.circuits import Circuit
from tinygrad221.compiler.memory import Floats
from tinygrad221.compiler.noise import drawing_by
from tinygrad221.compiler.programs import MachineProgram
from tinygrad221.derivatives.trees import flatten
from tinygrad221.nn import as_values
from tinygrad221.training.rows import groups_of, packed, require_finite, run_in_python, traces
from tinygrad221.training.tiles import (
    SHORT_TILE,
    WORK_PER_CALL,
    load_tile,
    row_or_last,
    table_row,
    tile_row,
    tile_rows,
    work_per_row,
)

_WORK_PER_PART = WORK_PER_CALL // 10  # short, so that two threads finish together


def apply_to_rows(model: Callable[[Any], Any], X: Any) -> Floats | list[Floats]:
    groups, circuit, f = groups_of({"X": X}), Circuit(), drawing_by(None, model)
    # The machine code checks the other rows, which saves reading a long table twice.
    require_finite([group._replace(arrays=[group.arrays[0][:1]]) for group in groups], ["X"])
    shapes = []
    for run, captures, _, risks, _ in traces(f, groups, 1, [model]):
        circuit.add([*flatten(run.result), *risks], [run.inputs], captures.values)
        shapes.append(np.shape(run.result))
    count, width = sum(len(group.rows) for group in groups), max(map(math.prod, shapes))
    answers, doubtful = _compute(circuit, packed(groups, 0), count, width)
    if doubtful:
        require_finite(groups, ["X"])
    for row in doubtful:
        found = as_values(flatten(run_in_python(f, groups, row)))
        answers[row, : len(found)] = [x.data for x in found]
    if len(set(shapes)) == 1:
        return answers.reshape(count, *shapes[0])
    own = {
        row: shape
        for group, shape in zip(groups, shapes, strict=True)
        for row in group.rows.tolist()
    }
    return [x[: math.prod(own[row])].reshape(own[row]) for row, x in enumerate(answers)]


def _compute(circuit: Circuit, table: Floats, count: int, width: int) -> tuple[Floats, list[int]]:
    """The first `width` outputs of each row, and the rows that met inf or NaN."""
    program = MachineProgram(circuit, tile_rows(SHORT_TILE, circuit))
    compute = _compile_rows(program, width)
    answers, alarms = np.empty((count, width)), np.zeros(count)
    fresh, arrays = program.start_memory(), (table.ctypes, answers.ctypes, alarms.ctypes)
    stride = program.rows * math.ceil(_WORK_PER_PART / (program.rows * work_per_row(circuit)))

    def run_part(first: int) -> None:
        memory = program.memory.create()
        memory[:] = fresh
        compute(memory.ctypes, *arrays, first, min(first + stride, count))

    with ThreadPoolExecutor(max_workers=2) as pool:
        list(pool.map(run_part, range(0, count, stride)))
    return answers, np.flatnonzero(np.isnan(alarms)).tolist()


def _compile_rows(program: MachineProgram, width: int) -> Callable[..., None]:
    code, rows = program.code, program.rows
    tables = "ptr noalias %X", "ptr noalias %answers", "ptr noalias %alarms"
    with (
        code.function("run", MEMORY, *tables, "i64 %first", "i64 %last"),
        code.loop("%first", "%last", rows) as start,
    ):
        filled = code.intrinsic("smin", "i64", code.let(f"sub i64 %last, {start}"), str(rows))
        row_at = functools.partial(row_or_last, code, start)
        alarm = program.forward(load_tile(program, "%X", program.inputs[0], row_at))
        doubts = program.memory.reserve(1, rows).tolist()
        numbers = program.view(program.inputs[0], rows)
        program.add_up(program.view(doubts, rows), 0 * numbers, 0 if alarm is None else alarm)
        results = {"%answers": program.answers[:width], "%alarms": doubts}
        with code.loop(0, filled) as row:
            place = code.let(f"add i64 {start}, {row}")
            for table, addresses in results.items():
                target = table_row(program, table, place, len(addresses))
                program.assign({target: tile_row(program, addresses, row)})
    return code.compile("run")
