"""The working in matrix notation: z = W x + b, δ = (Wᵀ δ) ⊙ f'(z), dL/dW = δ aᵀ.

Each line here only gathers lines of the plan, and every result is theirs.
"""

from tinygrad221.textbook.matrices.lines import ArrayLine, Matrices
from tinygrad221.textbook.matrices.of_formulas import FormulaMatrices
from tinygrad221.textbook.matrices.of_networks import NetworkMatrices
from tinygrad221.textbook.problems.networks import Network
from tinygrad221.textbook.witness import Plan

__all__ = ["ArrayLine", "Matrices", "matrices_of"]


def matrices_of(plan: Plan) -> Matrices:
    written = plan.problem.written
    if isinstance(written, Network):
        return NetworkMatrices(plan, written)
    return FormulaMatrices(plan, written)
