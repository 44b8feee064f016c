"""From a graph of `Value`s to machine code.

circuits   numbers the steps of one graph, or of several; `sums` turns chains of + into `dot`
waves      puts the steps in order, with those together that do the same thing
bundles    gives them addresses in `memory`, so that each wave is a few regular loops
programs   runs each bundle's rule on tracers, and `backward` chains the slopes
tracers    a number that writes down what is done to it; `elementary` has its exp and log
kernels    turns what a tracer wrote into vector `loops`
schedules  runs the kernels in order, and lets them be shared
assembly   LLVM's text, and the CPU that it is compiled for
alarms     notices where Python would have raised an error
lookups    `take`; and `noise` has dropout's random numbers
functions  `jit`; `arguments` takes its numbers apart, and `tapes` lets it reuse machine code

tracing    gets the graph, and refuses a function whose later calls might make another:
  observing   draws, clocks, files and copies, seen in a run; `identity` refuses == and lookups
  captures    all that the function can reach; `holders` looks into objects, `bytecode` into code
  stand_ins   tells a log from state
  type_tests  branches on the type of a number; `integers` finds where NumPy would wrap around
"""

from collections.abc import Callable
from typing import Any

from tinygrad221.errors import needs_extra


def jit(f: Callable[..., Any], *, frozen: bool = False) -> Callable[..., Any]:
    """`f` as machine code, which takes and returns plain numbers: `jit(value_and_grad(f))`.

    `f` is traced, on `Value`s, for each shape of arguments, and again when anything that it reaches
    has changed. `frozen` promises that only the `data` of weights will, which saves that check.
    """
    with needs_extra("train"):
        from tinygrad221.compiler.functions import compile_on_demand

    return compile_on_demand(f, frozen)
