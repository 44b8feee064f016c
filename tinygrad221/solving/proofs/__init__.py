"""`prove`: autodiff on symbols, shown to equal the delta formulas for all weights and inputs."""

from tinygrad221.errors import needs_extra

with needs_extra("symbolic"):
    from tinygrad221.solving.proofs.proving import Proof, prove

__all__ = ["Proof", "prove"]
