"""One way to time things and to print the result, for every part."""

import gc
import math
import os
import platform
import time
from collections.abc import Callable, Mapping


def best_times(
    contenders: Mapping[str, Callable[[], object]], rounds: int = 5, calls: int = 1
) -> dict[str, float]:
    """Each contender's best seconds for a call. They take turns, so that noise hits them alike."""
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(rounds):
        for name, work in contenders.items():
            gc.collect()  # nobody pays for another's garbage
            start = time.perf_counter()
            for _ in range(calls):
                work()
            best[name] = min(best[name], (time.perf_counter() - start) / calls)
    return best


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * size:  # which would round to 1000 of the next unit
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def report(
    work: str,
    ours: float,
    peers: Mapping[str, float] | None = None,
    target: float | None = None,
    show: Callable[[float], str] = duration,
) -> None:
    """Print one row: our cost, each peer's, and how many times better we are than the best."""
    row = f"  {work:<44} {show(ours):>9}"
    if peers:
        ratio = min(peers.values()) / ours
        row += f"  {ratio:6.1f}x"
        if target:
            row += f"  {'meets' if ratio >= target else 'MISSES'} {target:g}x"
        row += "  (" + ", ".join(f"{name} {show(cost)}" for name, cost in peers.items()) + ")"
    print(row, flush=True)


def time_alone(name: str, work: Callable[[], object], rounds: int = 3) -> None:
    """Time and report work that has no peer."""
    report(name, best_times({name: work}, rounds)[name])


def machine() -> str:
    return f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores"
