"""Running a table through a program, a tile of rows at a time."""

import math
from collections.abc import Callable, Sequence

from tinygrad221.compiler import assembly
from tinygrad221.compiler.assembly import Assembly, vector
from tinygrad221.compiler.memory import UNIT, Floats, View
from tinygrad221.compiler.programs import MachineProgram
from tinygrad221.engine import Value
from tinygrad221.recording import graph

WORK_PER_CALL = 500_000_000  # some hundredths of a second
# A short tile stays in the nearest cache. Wide layers gain more from long sums over rows.
SHORT_TILE, _LONG_TILE, _WIDE, _MOST_NUMBERS = 128, 256, 50, 65_536


def tile_rows(batch: int, outputs: Sequence[Value]) -> int:
    """How many rows to compute at once: whole vectors, and a batch in equal parts."""
    lanes = min(assembly.PROCESSOR.lanes, 2 ** math.ceil(math.log2(batch)))
    nodes = 1 + len(graph.inner_nodes(*outputs))
    wanted = _LONG_TILE if work_per_row(outputs) > _WIDE * nodes else SHORT_TILE
    most = min(wanted, _MOST_NUMBERS // nodes)
    tiles = math.ceil(batch / max(lanes, most - most % lanes))
    return lanes * math.ceil(batch / tiles / lanes)


def work_per_row(outputs: Sequence[Value]) -> int:
    """Roughly what a row costs, counted in the terms of a weighted sum."""
    return 1 + sum(12 + len(graph.inputs(node)) // 2 for node in graph.inner_nodes(*outputs))


def table_row(program: MachineProgram, table: str, row: str, width: int) -> View:
    """One row of the array that the pointer `table` leads to."""
    start = program.code.element(table, program.code.let(f"mul nsw i64 {row}, {width}"))
    return program.view(range(width), base=start)


def tile_row(program: MachineProgram, addresses: Sequence[int], row: str) -> View:
    """One row of the tile."""
    return program.view(addresses, base=program.code.element("%memory", row))


def row_or_last(code: Assembly, start: str, position: str) -> str:
    """A tile that is not full repeats the last row."""
    row, final = code.let(f"add nsw i64 {start}, {position}"), code.let("sub nsw i64 %last, 1")
    return code.intrinsic("smin", "i64", row, final)


def load_tile(
    program: MachineProgram, table: str, nodes: list[Value], row_at: Callable[[str], str]
) -> None:
    """Fill the nodes' tile from a table. `row_at` says which row goes in each of its positions."""
    code, addresses = program.code, program.addresses_of(nodes)
    if program.rows == 1:
        program.assign(
            {program.view(addresses): table_row(program, table, row_at("0"), len(nodes))}
        )
        return
    side, spacing = min(program.lanes, program.rows), program.view(addresses).strides[UNIT]
    whole = len(nodes) - len(nodes) % side
    with code.loop(0, program.rows, side) as position:
        rows = [row_at(code.let(f"add nsw i64 {position}, {k}")) for k in range(side)]
        sources = [table_row(program, table, row, len(nodes)).base for row in rows]
        corner = code.element(code.element("%memory", addresses[0]), position)
        if whole:
            with code.loop(0, whole, side) as column:
                _transpose(code, sources, corner, spacing, column, side)
        if whole < len(nodes):
            _transpose(code, sources, corner, spacing, str(whole), len(nodes) - whole)


def _transpose(
    code: Assembly, sources: list[str], corner: str, spacing: int, column: str, count: int
) -> None:
    """Turn a square of rows into columns, by riffling its halves together like cards."""
    side, half = len(sources), len(sources) // 2
    rows = [
        code.let(f"load {vector(count)}, ptr {code.element(x, column)}, align 8") for x in sources
    ]
    square = [code.pick(row, count, range(side)) for row in rows]
    riffle = [lane for k in range(side) for lane in (k, side + k)]
    for _ in range(int(math.log2(side))):
        pairs = zip(square[:half], square[half:], strict=True)
        square = [code.pick(a, side, riffle[k : k + side], b) for a, b in pairs for k in (0, side)]
    first = code.element(corner, code.let(f"mul nsw i64 {column}, {spacing}"))
    for k, name in enumerate(square[:count]):
        code.do(f"store {vector(side)} {name}, ptr {code.element(first, k * spacing)}, align 8")


def start_memory(program: MachineProgram) -> Floats:
    memory = program.memory.create()
    memory[program.addresses_of(program.leaves)] = [leaf.data for leaf in program.leaves]
    return memory
