"""`take`: a lookup in a list, by an index that compiled code learns only as it runs."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from tinygrad221 import maths
from tinygrad221.compiler.profiling import profiling
from tinygrad221.derivatives.trees import flatten, rebuild
from tinygrad221.engine import Operation, Value, _undefined, record
from tinygrad221.maths import PLAIN, SHUT, Number, as_number, at_most
from tinygrad221.recording.guards import compiling


def take(items: Sequence[Any], index: Number) -> Any:
    """`items[index]`, for a list of numbers or of rows. The index may be a `Value` or a float.

    The gradient goes to the item that was taken. As in Python, -1 is the last.
    """
    if not isinstance(index, Value):
        return items[_position(index, len(items))]
    place = position(index, len(items))
    if not compiling.get() and all(isinstance(x, Value) for x in flatten(items[place.data])):
        return items[place.data]
    listed = [items[k] for k in range(len(items))]
    # A trace watches every call, which for a whole table would take ten times as long as the work.
    with profiling(None) if compiling.get() else nullcontext():
        rows = list(map(flatten, listed))
        if len(set(map(len, rows))) > 1:
            raise ValueError("take needs rows of one length, when its index is a Value.")
        taken = [record(TAKE, place, *column) for column in zip(*rows, strict=True)]
    return rebuild(listed[0], taken)


def _position(index: Number, count: Number) -> int:
    number = as_number(index)
    if type(number) not in PLAIN:
        raise TypeError(f"An index is a number, not the {type(index).__name__} {index!r}.")
    if not (-count <= number < count and number % 1 == 0):  # type: ignore[operator]
        error = IndexError(f"the index is not a whole number from {-count:.0f} to {count - 1:.0f}")
        raise _undefined(error, "take", f"{count:.0f} items", index)
    return int(number % count)


position = maths.Function(_position, lambda index, count, y: (SHUT, SHUT), name="position")


def _choose(place: Number, *items: Number) -> tuple[Number, ...]:
    """Each item lies behind a gate, which is open at its own place."""
    if type(place) in PLAIN:
        slopes: list[Number] = [SHUT] * len(items)
        slopes[int(place)] = 1
        return items[int(place)], SHUT, *slopes
    return (
        record(TAKE, place, *items),
        SHUT,
        *[at_most(abs(place - k), 0) for k in range(len(items))],
    )


TAKE = Operation("take", _choose)
