"""Central differences that know when they cannot be trusted."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

Verdict: TypeAlias = Literal["agree", "kink", "inconclusive", "undefined", "DISAGREE"]
_AGREEMENT = 1e-6  # relative: what a central difference can be expected to reach


class Estimate(NamedTuple):
    slope: float
    doubt: float  # how far rounding and curvature may have moved it
    kink: bool

    def verdict(self, gradient: float) -> Verdict:
        if self.kink:
            return "kink"
        if not math.isfinite(self.slope + self.doubt):
            return "inconclusive"
        size = max(abs(gradient), abs(self.slope))
        if not abs(gradient - self.slope) <= _AGREEMENT * size + self.doubt or math.isinf(size):
            return "DISAGREE"
        return "inconclusive" if self.doubt > 1e3 * _AGREEMENT * size > 0 else "agree"


def central_difference(rise: Callable[[float], float], h: float, noise: float) -> Estimate:
    """The slope from `rise(t)` = f(x + t) - f(x), in which rounding is as large as `noise`."""
    right, left, far_right, far_left = (rise(t) / t for t in (h, -h, 2 * h, -2 * h))
    slope, far_slope = (right + left) / 2, (far_right + far_left) / 2
    # Where f is smooth, the gap between its one-sided slopes grows with the step. At a kink, not.
    gap, far_gap = right - left, far_right - far_left
    jump, curvature = abs(far_gap - 2 * gap), abs(far_slope - slope)
    sharp = jump > 100 * noise / h + 1e-9 * abs(slope) and abs(far_gap) < 1.7 * abs(gap)
    return Estimate(slope, 2 * (curvature + jump) + 4 * noise / h, sharp)


def tally(verdicts: list[Verdict]) -> str:
    notes = {
        "agree": "agree",
        "kink": "at a kink, where a finite difference means nothing",
        "inconclusive": "too small or too curved for a finite difference to resolve",
        "undefined": "undefined or infinite, so that nothing can be checked",
        "DISAGREE": "DISAGREE",
    }
    found = [f"{n} {note}" for name, note in notes.items() if (n := verdicts.count(name))]  # type: ignore[arg-type]
    return f"Of {len(verdicts)}: {'; '.join(found)}."
