"""`predict` as machine code: a model's outputs for every row of a table."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tinygrad221.compiler.alarms import risks_in, sound_alarm
from tinygrad221.compiler.assembly import MEMORY
from tinygrad221.compiler.memory import Floats
from tinygrad221.compiler.programs import MachineProgram
from tinygrad221.compiler.tracing import trace
from tinygrad221.derivatives.trees import flatten
from tinygrad221.engine import Value
from tinygrad221.nn import as_values
from tinygrad221.training.rows import (
    as_array,
    examples,
    require_floats_to_do,
    row_of,
    run_in_python,
)
from tinygrad221.training.tiles import (
    SHORT_TILE,
    WORK_PER_CALL,
    load_tile,
    row_or_last,
    start_memory,
    table_row,
    tile_row,
    tile_rows,
    work_per_row,
)

_WORK_PER_PART = WORK_PER_CALL // 10  # short, so that two threads finish together


def apply_to_rows(model: Callable[[Any], Any], X: Any) -> Floats:
    table = as_array(X, "X")
    run, captures, _ = trace(model, row_of([table], 0), [model], examples(X))
    require_floats_to_do(model, run, X)
    outputs, count = flatten(run.result), len(table)
    wanted = [*outputs, *run.unused_risks(captures.values)]
    rows = tile_rows(SHORT_TILE, [x for x in wanted if isinstance(x, Value)])
    program = MachineProgram(wanted, run.inputs, rows, given=captures.values)
    risks = risks_in(program)
    compute = _compile_rows(program, run.inputs, len(outputs), risks)
    answers, alarms = np.empty((count, *np.shape(run.result))), np.empty(count if risks else 0)
    fresh, arrays = start_memory(program), (table.ctypes, answers.ctypes, alarms.ctypes)
    stride = rows * math.ceil(_WORK_PER_PART / (rows * work_per_row(program.outputs)))

    def run_part(first: int) -> None:
        memory = program.memory.create()
        memory[:] = fresh
        compute(memory.ctypes, *arrays, first, min(first + stride, count))

    with ThreadPoolExecutor(max_workers=2) as pool:
        list(pool.map(run_part, range(0, count, stride)))
    for row in np.flatnonzero(np.isnan(alarms)).tolist():
        found = as_values(flatten(run_in_python(model, [table], row)))
        answers[row] = np.reshape([x.data for x in found], answers.shape[1:])
    return answers


def _compile_rows(
    program: MachineProgram, inputs: list[Value], width: int, risks: list[Value]
) -> Callable[..., None]:
    """For each row: the first `width` outputs, and an alarm, if there are any `risks`."""
    code, rows = program.code, program.rows
    tables = "ptr noalias %X", "ptr noalias %answers", "ptr noalias %alarms"
    alarm = program.memory.reserve(1, rows).tolist()
    with (
        code.function("run", MEMORY, *tables, "i64 %first", "i64 %last"),
        code.loop("%first", "%last", rows) as start,
    ):
        filled = code.intrinsic("smin", "i64", code.let(f"sub i64 %last, {start}"), str(rows))
        load_tile(program, "%X", inputs, functools.partial(row_or_last, code, start))
        program.forward()
        sound_alarm(program, risks, program.view(alarm, rows), start=0)
        results = {"%answers": program.addresses_of(program.outputs[:width])}
        if risks:
            results["%alarms"] = alarm
        with code.loop(0, filled) as row:
            place = code.let(f"add i64 {start}, {row}")
            for table, addresses in results.items():
                target = table_row(program, table, place, len(addresses))
                program.assign({target: tile_row(program, addresses, row)})
    return code.compile("run")
