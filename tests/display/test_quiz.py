"""Which typed numbers the page's quiz takes for right."""

import math

import pytest
import sympy

from tinygrad221.display.pages.quiz import accepted


@pytest.mark.parametrize(
    ("result", "digits", "old", "right", "wrong"),
    [
        (0.527472, 6, None, [0.527, 0.5275, 0.527471], [0.5, 0.52, -0.527472]),
        (0.527472, 1, None, [0.5, 0.527], [0.6]),
        (-0.001913, 6, None, [-0.0019, -0.00191], [0, -0.002, 0.001913]),
        (0.00003, 6, None, [0.00003], [0, -0.00003]),
        (0.149781, 6, 0.15, [0.1498, 0.14978], [0.15]),
        (0.2, 6, 0.2, [0.2], [0.21]),
        (1e-17, 6, None, [0], [0.0001]),
    ],
)
def test_roundings_are_right_and_nothing_else(result, digits, old, right, wrong):
    low, high = accepted(result, digits, old)
    assert [x for x in right + wrong if low <= x <= high] == right


@pytest.mark.parametrize("result", [math.inf, math.nan, sympy.Symbol("t")])
def test_what_cannot_be_typed_has_no_box(result):
    assert accepted(result, 6) is None
