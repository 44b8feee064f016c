"""Running a table through a program, a tile of rows at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad221 import graph
from tinygrad221.compiler import assembly
from tinygrad221.compiler.assembly import MEMORY
from tinygrad221.compiler.functions import recording
from tinygrad221.compiler.memory import Floats, View
from tinygrad221.compiler.programs import Program
from tinygrad221.engine import Value
from tinygrad221.errors import InputError
from tinygrad221.trees import flatten

WORK_PER_CALL = 500_000_000  # some hundredths of a second
_MOST_ROWS, _MOST_NUMBERS = 128, 32_768  # in one tile, so that it stays in the cache


class Columns(NamedTuple):
    """A table, and the nodes that stand for its columns."""

    table: Floats
    nodes: list[Value]
    first_row: Any  # the nodes, nested as the user's rows were


def as_array(data: Any, name: str) -> Floats:
    try:
        array = np.asarray(data, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold plain numbers, as many in each row: {error}") from None
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{name} has no rows of numbers.")
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(array))[0]
        raise InputError(f"{name}{where.tolist()} is {array[tuple(where)]}, not a finite number.")
    return array


def columns_of(array: Floats) -> Columns:
    table = array.reshape(len(array), -1)
    nodes = [Value(number) for number in table[0].tolist()]
    return Columns(table, nodes, np.array(nodes).reshape(array.shape[1:]).tolist())


def tile_rows(batch: int, outputs: Sequence[Value]) -> int:
    """How many rows to compute at once: whole vectors, and a batch in equal parts."""
    lanes = min(assembly.PROCESSOR.lanes, 2 ** math.ceil(math.log2(batch)))
    most = min(_MOST_ROWS, _MOST_NUMBERS // (1 + len(graph.inner_nodes(*outputs))))
    tiles = math.ceil(batch / max(lanes, most - most % lanes))
    return lanes * math.ceil(batch / tiles / lanes)


def work_per_row(outputs: Sequence[Value]) -> int:
    """Roughly what a row costs, counted in the terms of a weighted sum."""
    return 1 + sum(12 + len(graph.inputs(node)) // 2 for node in graph.inner_nodes(*outputs))


def table_row(program: Program, table: str, row: str, width: int) -> View:
    """One row of the array that the pointer `table` leads to."""
    start = program.code.element(table, program.code.let(f"mul nsw i64 {row}, {width}"))
    return program.view(range(width), base=start)


def tile_row(program: Program, addresses: Sequence[int], row: str) -> View:
    """One row of the tile."""
    return program.view(addresses, base=program.code.element("%memory", row))


def start_memory(program: Program) -> Floats:
    memory = program.memory.create()
    memory[program.addresses_of(program.leaves)] = [leaf.data for leaf in program.leaves]
    return memory


def apply_to_rows(model: Callable[[Any], Any], X: Any) -> Floats:
    inputs = columns_of(as_array(X, "X"))
    with recording():
        result = model(inputs.first_row)
    outputs, count = flatten(result), len(inputs.table)
    rows = tile_rows(_MOST_ROWS, [x for x in outputs if isinstance(x, Value)])
    program = Program(outputs, inputs.nodes, rows)
    code = program.code
    parameters = MEMORY, "ptr noalias %X", "ptr noalias %answers", "i64 %first", "i64 %last"
    with code.function("run", *parameters), code.loop("%first", "%last", rows) as start:
        filled = code.intrinsic("smin", "i64", code.let(f"sub i64 %last, {start}"), str(rows))
        with code.loop(0, filled) as row:
            source = table_row(
                program, "%X", code.let(f"add i64 {start}, {row}"), len(inputs.nodes)
            )
            program.assign({tile_row(program, program.addresses_of(inputs.nodes), row): source})
        program.forward()
        with code.loop(0, filled) as row:
            target = table_row(
                program, "%answers", code.let(f"add i64 {start}, {row}"), len(outputs)
            )
            program.assign({target: tile_row(program, program.addresses_of(program.outputs), row)})
    run = code.compile("run")
    memory, answers = start_memory(program), np.empty((count, *np.shape(result)))
    pointers = [array.ctypes.data for array in (memory, inputs.table, answers)]
    stride = rows * math.ceil(WORK_PER_CALL / (rows * work_per_row(program.outputs)))
    for first in range(0, count, stride):
        run(*pointers, first, min(first + stride, count))
    return answers
