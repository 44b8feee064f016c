"""Scalar autodiff for understanding backpropagation."""

import importlib
from typing import TYPE_CHECKING, Any

from tinygrad221 import recording  # noqa: F401, which completes `Value`
from tinygrad221.derivatives.primitives import primitive
from tinygrad221.derivatives.transforms import grad, hessian, jacobian, jvp, value_and_grad
from tinygrad221.engine import Value, dot
from tinygrad221.nn import MLP

if TYPE_CHECKING:
    from tinygrad221.compiler import jit
    from tinygrad221.compiler.lookups import take
    from tinygrad221.derivatives.checking import gradcheck
    from tinygrad221.derivatives.faults import first_non_finite
    from tinygrad221.display.drawing import draw
    from tinygrad221.marking import check
    from tinygrad221.optim import SGD, Adam
    from tinygrad221.solving.comparison import compare
    from tinygrad221.solving.proofs import prove
    from tinygrad221.solving.solutions import solve
    from tinygrad221.textbook.problems import Problem
    from tinygrad221.training import fit

__all__ = [
    "MLP", "SGD", "Adam", "Problem", "Value", "check", "compare", "dot", "draw",
    "first_non_finite", "fit", "grad", "gradcheck", "hessian", "jacobian", "jit", "jvp",
    "primitive", "prove", "solve", "take", "value_and_grad",
]  # fmt: skip

# Loaded on first use, so that importing the engine needs only the standard library.
_HOMES = {
    "Adam": "optim",
    "Problem": "textbook.problems",
    "SGD": "optim",
    "check": "marking",
    "compare": "solving.comparison",
    "draw": "display.drawing",
    "first_non_finite": "derivatives.faults",
    "fit": "training",
    "gradcheck": "derivatives.checking",
    "jit": "compiler",
    "prove": "solving.proofs",
    "solve": "solving.solutions",
    "take": "compiler.lookups",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
