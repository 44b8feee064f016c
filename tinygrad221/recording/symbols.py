"""The functions of `maths` for SymPy expressions."""

import sympy
from sympy import Expr, cos, exp, log, sech, sin, sqrt, tanh

__all__ = ["cos", "exp", "log", "sech", "sin", "sqrt", "tanh"]

maximum, minimum = sympy.Max, sympy.Min
power = quiet_power = sympy.Pow
quiet_log, quiet_product = log, sympy.Mul


def sigmoid(x: Expr) -> Expr:
    return 1 / (1 + exp(-x))


def sigmoid_slope(x: Expr) -> Expr:
    return sigmoid(x) * sigmoid(-x)


def log_of_sum(*terms: Expr) -> Expr:
    return log(sympy.Add(*terms))


def softplus(x: Expr) -> Expr:
    return log(1 + exp(x))


def if_at_most(x: Expr, limit: Expr, then: Expr, otherwise: Expr) -> Expr:
    return sympy.Piecewise((then, sympy.Le(x, limit)), (otherwise, True))
