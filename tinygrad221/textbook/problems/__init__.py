"""Problems: a network or a formula with its numbers, from a TOML file or from Python."""

from tinygrad221.textbook.problems.problem import Problem, as_problem
from tinygrad221.textbook.problems.sources import example_names, example_text

__all__ = ["Problem", "as_problem", "example_names", "example_text"]
