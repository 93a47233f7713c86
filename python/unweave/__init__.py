"""Blind separation of talkers from a recording with two or more microphones."""

from unweave.methods.conjugate_gradient import ConjugateGradient
from unweave.methods.fixed_step import FixedStep
from unweave.methods.penalized import Penalized
from unweave.methods.steepest_descent import SteepestDescent

__all__ = [
    "ConjugateGradient",
    "FixedStep",
    "Penalized",
    "SteepestDescent",
]
