"""Backprop as on paper: formulas, problem files, and the closed-form derivation. No autodiff."""
