"""Training in machine code, and what the `train` and `predict` commands need around it."""

from tinygrad221.training.fitting import DivergenceError, History, fit, predict

__all__ = ["DivergenceError", "History", "fit", "predict"]
