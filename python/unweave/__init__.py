"""Blind separation of talkers from a recording with two or more microphones."""

from unweave.api import extract_speech, fit, separate
from unweave.canceller import NoiseCanceller
from unweave.filter import DemixingFilter
from unweave.fitting import Fit
from unweave.methods.coarse_to_fine import CoarseToFine
from unweave.methods.conjugate_gradient import ConjugateGradient
from unweave.methods.fixed_step import FixedStep
from unweave.methods.penalized import Penalized
from unweave.methods.steepest_descent import SteepestDescent
from unweave.online import OnlineExtractor, OnlineSeparator
from unweave.pictures import plot
from unweave.speech_choice import kurtosis, pick_speech
from unweave.stream import Stream

__all__ = [
    "CoarseToFine",
    "ConjugateGradient",
    "DemixingFilter",
    "Fit",
    "FixedStep",
    "NoiseCanceller",
    "OnlineExtractor",
    "OnlineSeparator",
    "Penalized",
    "SteepestDescent",
    "Stream",
    "extract_speech",
    "fit",
    "kurtosis",
    "pick_speech",
    "plot",
    "separate",
]
