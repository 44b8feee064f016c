"""Where a number stands in a calculation of many steps, and working back from there."""

from collections.abc import Callable, Iterable, MutableMapping
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class CircularError(Exception):
    """A mistake's formulas make a line depend on itself, so nobody can have made it."""


class Place(NamedTuple):
    step: int
    name: str


def settle(
    place: Place,
    known: MutableMapping[Place, T],
    operands_of: Callable[[Place], Iterable[Place]],
    work_out: Callable[[Place], T],
) -> T:
    """Add `place` to `known`, after all that it needs. No recursion: steps may be many."""
    waiting, opened = [place], set()
    while waiting:
        if (top := waiting[-1]) in known:
            waiting.pop()
        elif not (missing := [x for x in operands_of(top) if x not in known]):
            known[top] = work_out(top)
        elif top in opened:
            raise CircularError(top.name)
        else:
            opened.add(top)
            waiting += missing
    return known[place]
