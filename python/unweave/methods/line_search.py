"""Steps that minimise the cost along a line, on which it is a quartic (Dam et al., eq. 18-19)."""

import math
from collections.abc import Callable

Quartic = tuple[float, float, float, float, float]
"""Coefficients in rising powers of the step."""

_MAX_TRIALS = 60  # as printed, no loop of procedure III.1 ends on a flat line


class CostChange:
    """g(step) − g(0), which keeps its precision when it is small. Counts its evaluations."""

    def __init__(self, quartic: Quartic) -> None:
        self.quartic = quartic
        self.evaluations = 0

    def at(self, step: float) -> float:
        self.evaluations += 1
        _, c1, c2, c3, c4 = self.quartic
        return step * (c1 + step * (c2 + step * (c3 + step * c4)))


def parabolic_step(
    g: Callable[[float], float], step: float, growth: float, accuracy: float
) -> float:
    """Procedure III.1, for a `g` with g(0) = 0. Returns 0 if no step lowers it."""
    mu0 = g0 = 0.0
    for _ in range(_MAX_TRIALS):  # step 2
        mu1, g1 = step, g(step)
        if g1 < g0:
            break
        step /= growth
    else:
        return 0.0
    for _ in range(_MAX_TRIALS):  # step 3
        step *= growth
        mu2, g2 = mu1 + step, g(mu1 + step)
        if g2 >= g1:
            break
        mu0, g0, mu1, g1 = mu1, g1, mu2, g2
    for _ in range(_MAX_TRIALS):  # steps 4 to 6
        left, right = (mu1 - mu0) * (g1 - g2), (mu1 - mu2) * (g1 - g0)
        if left == right:
            break
        a = mu1 - 0.5 * ((mu1 - mu0) * left - (mu1 - mu2) * right) / (left - right)  # eq. 21
        ga = g(a)
        if abs(ga - g1) < accuracy:
            return a if ga < g1 else mu1
        if ga < g1 and a < mu1:
            mu1, g1, mu2, g2 = a, ga, mu1, g1
        elif ga < g1:
            mu0, g0, mu1, g1 = mu1, g1, a, ga
        elif a < mu1:
            mu0, g0 = a, ga
        else:
            mu2, g2 = a, ga
    return mu1


def exact_step(quartic: Quartic) -> float:
    """The positive step at which the quartic is lowest, or 0 if it does not start downhill."""
    _, c1, c2, c3, c4 = quartic
    if not c1 < 0:
        return 0.0
    # The derivative's roots in 1 / step: that cubic's leading coefficient is never zero.
    steps = [1 / root for root in _real_roots(2 * c2 / c1, 3 * c3 / c1, 4 * c4 / c1) if root > 0]
    return steps[0] if len(steps) == 1 else min([0.0, *steps], key=CostChange(quartic).at)


def _real_roots(a: float, b: float, c: float) -> list[float]:
    """Of t³ + a t² + b t + c, in closed form: `np.roots` takes longer than a whole iteration."""
    q, r = (a * a - 3 * b) / 9, (2 * a**3 - 9 * a * b + 27 * c) / 54
    if r * r < q**3:
        angle = math.acos(max(-1.0, min(1.0, r / math.sqrt(q**3))))
        return [-2 * math.sqrt(q) * math.cos((angle + k * math.tau) / 3) - a / 3 for k in range(3)]
    u = -math.copysign(math.cbrt(abs(r) + math.sqrt(r * r - q**3)), r)
    return [u + (q / u if u else 0.0) - a / 3]
