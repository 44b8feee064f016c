"""From a graph of `Value`s to machine code.

bundles    gathers nodes that do the same thing, such as the neurons of a layer
programs   runs each bundle's rule on tracers, forward and backward
tracers    a number that writes down what is done to it; `elementary` has its exp and log
kernels    turns what a tracer wrote into vector loops
assembly   LLVM's text, and the CPU that it is compiled for
functions  `jit`; `captures` watches the weights that a function reads
"""

from collections.abc import Callable
from typing import Any

from tinygrad221.errors import needs_extra


def jit(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f` as machine code, which takes and returns plain numbers: `jit(value_and_grad(f))`.

    `f` runs once, on `Value`s, for each shape of arguments. Weights that it reaches from outside
    are read afresh on every call.
    """
    with needs_extra("train"):
        from tinygrad221.compiler.functions import compile_on_demand

    return compile_on_demand(f)
