"""Running a table through a program, a tile of rows at a time."""

import math
from collections.abc import Callable, Sequence

from tinygrad221 import rules
from tinygrad221.compiler import assembly
from tinygrad221.compiler.assembly import Assembly, vector
from tinygrad221.compiler.circuits import Circuit
from tinygrad221.compiler.memory import View, spacing
from tinygrad221.compiler.programs import MachineProgram

WORK_PER_CALL = 500_000_000  # some hundredths of a second
# A short tile stays in the nearest cache. Wide layers gain more from long sums over rows.
SHORT_TILE, _LONG_TILE, _WIDE, _MOST_NUMBERS = 128, 256, 50, 65_536
_FILLS_VECTORS = 2000  # so large a row fills them with its own neurons, better than a few rows can


def tile_rows(batch: int, circuit: Circuit) -> int:
    """How many rows to compute at once: whole vectors, and a batch in equal parts."""
    if circuit.is_ragged:  # neighbouring rows take different steps
        return 1
    if 2 * batch <= assembly.PROCESSOR.lanes and work_per_row(circuit) > _FILLS_VECTORS:
        return 1
    lanes = min(assembly.PROCESSOR.lanes, 2 ** math.ceil(math.log2(batch)))
    nodes = 1 + sum(1 for step in circuit.steps if step.rule)
    wanted = _LONG_TILE if work_per_row(circuit) > _WIDE * nodes else SHORT_TILE
    most = min(wanted, _MOST_NUMBERS // nodes)
    tiles = math.ceil(batch / max(lanes, most - most % lanes))
    return lanes * math.ceil(batch / tiles / lanes)


def work_per_row(circuit: Circuit) -> int:
    """Roughly what a row of the average shape costs, counted in the terms of a weighted sum."""
    work = sum(
        shapes.bit_count() * (12 + (len(operands[0]) if rule is rules.dot else 0))
        for (rule, operands), shapes in zip(circuit.steps, circuit.needed_by, strict=True)
        if rule
    )
    return 1 + work // len(circuit.outputs)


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
    program: MachineProgram, table: str, addresses: list[int], row_at: Callable[[str], str]
) -> str:
    """Fill a tile from a table, and give its shape. `row_at` names the row for each position."""
    code, width = program.code, len(addresses)
    if program.circuit.is_ragged:  # the table is as `rows.packed` lays it out
        entry = code.element(table, code.let(f"mul nsw i64 {row_at('0')}, 3"))
        shape, start, count = code.integers(entry, 3)
        if addresses:
            _copy(code, code.element("%memory", addresses[0]), code.element(table, start), count)
        return shape
    if program.rows == 1:
        program.assign({program.view(addresses): table_row(program, table, row_at("0"), width)})
        return "0"
    side, gap = min(program.lanes, program.rows), spacing(program.rows)
    whole = width - width % side
    with code.loop(0, program.rows, side) as position:
        rows = [row_at(code.let(f"add nsw i64 {position}, {k}")) for k in range(side)]
        sources = [table_row(program, table, row, width).base for row in rows]
        corner = code.element(code.element("%memory", addresses[0]), position)
        if whole:
            with code.loop(0, whole, side) as column:
                _transpose(code, sources, corner, gap, column, side)
        if whole < width:
            _transpose(code, sources, corner, gap, str(whole), width - whole)
    return "0"


def _copy(code: Assembly, target: str, source: str, count: str) -> None:
    """At least one."""
    with code.loop(0, count) as k:
        number = code.let(f"load double, ptr {code.element(source, k)}")
        code.do(f"store double {number}, ptr {code.element(target, k)}")


def _transpose(
    code: Assembly, sources: list[str], corner: str, gap: int, column: str, count: int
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
    first = code.element(corner, code.let(f"mul nsw i64 {column}, {gap}"))
    for k, name in enumerate(square[:count]):
        code.do(f"store {vector(side)} {name}, ptr {code.element(first, k * gap)}, align 8")
