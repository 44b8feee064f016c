"""An equation in plain text, with its matrices set in rows beside each other."""

import re
from collections.abc import Iterator

from tinygrad221.documents.blocks import ArrayEquation
from tinygrad221.textbook.formulas.printing import MATRIX, PLAIN, rows_of

Box = list[str]  # rows of one length


def rows(equation: ArrayEquation, margin: int, width: int) -> Iterator[str]:
    """As many stages to a row as fit. One that is too long breaks before an operator."""
    name, *stages = equation.stages(PLAIN, str)
    row, indent = [f"  {name:<{margin}}"], " " * (margin + 2)
    for position, stage in enumerate(stages):
        boxes = list(_pieces(f" = {stage}", width - len(indent) - 2))
        for index, box in enumerate(boxes):
            needed = len(box[0]) if index else sum(len(x[0]) for x in boxes)
            if (position or index) and len(row[0]) + needed > width:
                yield from _finished(row)
                row = [indent + "  " * bool(index)]
            row = _beside(row, box)
    yield from _finished(row)


def _pieces(stage: str, room: int) -> Iterator[Box]:
    for term in re.split(r"(?= [-+] )", stage):
        yield from map(
            _box, [term] if len(_box(term)[0]) <= room else re.split(r"(?= [×@⊙] )", term)
        )


def _finished(box: Box) -> list[str]:
    return [row.rstrip() for row in box] + [""] * (len(box) > 1)


def _box(text: str) -> Box:
    box = [""]
    for k, piece in enumerate(MATRIX.split(text)):
        box = _beside(box, _matrix(piece) if k % 2 else [piece])
    return box


def _matrix(numeral: str) -> Box:
    table = rows_of(numeral)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [f"[{'  '.join(map(str.rjust, row, widths))}]" for row in table]


def _beside(left: Box, right: Box) -> Box:
    """With their middles level."""
    height = max(len(left), len(right))

    def padded(box: Box) -> Box:
        blank, above = " " * len(box[0]), (height - 1) // 2 - (len(box) - 1) // 2
        return [blank] * above + box + [blank] * (height - len(box) - above)

    return [a + b for a, b in zip(padded(left), padded(right), strict=True)]
