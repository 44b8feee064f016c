"""How many multiply-adds this machine can do in a second, with all its numbers in registers."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.timing import best_times
from tinygrad221.compiler.assembly import MEMORY, PROCESSOR, Assembly, vector

CHAINS, TURNS = 12, 20_000_000


def multiply_adds_per_second(cores: int = min(2, os.cpu_count() or 1)) -> float:
    code, kind = Assembly(), vector(PROCESSOR.lanes)
    with code.function("run", MEMORY):
        places = [code.element("%memory", k * PROCESSOR.lanes) for k in range(CHAINS + 1)]
        factor, *starts = (code.let(f"load {kind}, ptr {x}, align 8") for x in places)
        sums = [code.variable(kind, start) for start in starts]
        with code.loop(0, TURNS):
            for total in sums:
                so_far = code.let(f"load {kind}, ptr {total}")
                more = code.intrinsic("fmuladd", kind, factor, factor, so_far)
                code.do(f"store {kind} {more}, ptr {total}")
        for total, place in zip(sums, places, strict=False):
            code.do(f"store {kind} {code.let(f'load {kind}, ptr {total}')}, ptr {place}, align 8")
    run = code.compile("run")
    memories = [np.linspace(0, 1, (CHAINS + 1) * PROCESSOR.lanes).ctypes for _ in range(cores)]
    with ThreadPoolExecutor(cores) as pool:
        seconds = best_times({"all": lambda: list(pool.map(run, memories))}, rounds=50)["all"]
    return cores * TURNS * CHAINS * PROCESSOR.lanes / seconds
