"""Formulas as data: parsed, evaluated in decimal, differentiated by the book. No autodiff."""
