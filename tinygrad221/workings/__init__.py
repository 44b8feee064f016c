"""A problem worked by the textbook, and held against autodiff at every step."""
