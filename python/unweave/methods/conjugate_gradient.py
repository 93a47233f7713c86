"""Polak-Ribière conjugate gradients on the cost and constraints of Dam et al. (2007)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unweave.methods.least_squares import LeastSquaresMethod
from unweave.methods.line_search import exact_step
from unweave.methods.problem import Problem


@dataclass(frozen=True, kw_only=True)
class ConjugateGradient(LeastSquaresMethod):
    """Solves the problem of `SteepestDescent` in a fraction of its iterations.

    The other options are those of `LeastSquaresMethod`.

    Parameters
    ----------
    tolerance : float
        Stop when an iteration changes the cost by less than this share of it. Its iterations go
        further, so the default ends about where `SteepestDescent` does.
    """

    tolerance: float = 2e-3

    def iterate(self, problem: Problem) -> Iterator[float]:
        cost: float | None = problem.evaluate()
        gradient = problem.gradient
        weights = np.broadcast_to(problem.weights[:, None, None, None], gradient.shape).copy()
        direction, weighted = gradient.copy(), gradient * weights
        energy = float(np.vdot(gradient, weighted))
        while cost is not None:
            yield cost
            cost = problem.descend(direction, exact_step(problem.quartic(direction)), cost)
            overlap = float(np.vdot(gradient, weighted))
            np.multiply(gradient, weights, weighted)
            previous, energy = energy, float(np.vdot(gradient, weighted))
            direction *= max(0.0, (energy - overlap) / previous) if previous else 0.0
            direction += gradient
