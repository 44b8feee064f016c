"""`prove`: autodiff on symbols, shown to equal the delta formulas for all weights and inputs."""

from typing import TYPE_CHECKING

from tinygrad221.errors import needs_extra
from tinygrad221.text.files import PathLike
from tinygrad221.textbook.problems import Problem

if TYPE_CHECKING:
    from tinygrad221.solving.proofs.proving import Proof


def prove(problem: Problem | PathLike = "two-two-one") -> "Proof":
    """Prove the closed-form derivatives of a problem. Its numbers play no part."""
    with needs_extra("symbolic"):
        from tinygrad221.solving.proofs import proving

    return proving.prove(problem)
