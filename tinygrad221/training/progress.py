"""One line on standard error, redrawn by a carriage return, which notebooks also understand."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_WIDTH, _PAUSE = 20, 0.1


@contextmanager
def progress_bar(epochs: int, wanted: bool | None) -> Iterator[Callable[[int, str], None]]:
    """Gives a function that takes the number of epochs done, and a remark."""
    if wanted is None:
        wanted = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
    start = shown = time.monotonic()
    line = ""

    def show(done: int, remark: str) -> None:
        nonlocal line, shown
        now, bar = time.monotonic(), "#" * (_WIDTH * done // epochs)
        left = timedelta(seconds=min(round((now - start) * (epochs - done) / done), 10**9))
        line = f"\r[{bar:.<{_WIDTH}}] {done}/{epochs}  {remark}  {left} left".ljust(len(line))
        if now > shown + _PAUSE:
            shown = now
            print(line, end="", file=sys.stderr, flush=True)

    try:
        yield show if wanted else lambda done, remark: None
    finally:
        if line:
            print(line, file=sys.stderr)
