"""Backprop as a textbook does it: a list of lines, each a formula in earlier results.

Nothing here touches the engine or its derivative rules. That makes it an independent witness.
"""

from tinygrad221.textbook.witness.model import Line, evaluate
from tinygrad221.textbook.witness.plan import Plan

__all__ = ["Line", "Plan", "evaluate"]
