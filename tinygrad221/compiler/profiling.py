"""Being told of each call that Python makes, or for a while of none."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


@contextmanager
def profiling(notice: Callable[[FrameType, str, Any], None] | None) -> Iterator[None]:
    """Python tells `notice` of each call and return."""
    before: Any = sys.getprofile()
    collects = gc.isenabled()
    gc.disable()  # a collection runs strangers' code, at any moment
    sys.setprofile(notice)
    try:
        yield
    finally:
        sys.setprofile(before if callable(before) else None)
        if hasattr(before, "enable"):  # cProfile, which is not a function
            before.enable()
        if collects:
            gc.enable()
