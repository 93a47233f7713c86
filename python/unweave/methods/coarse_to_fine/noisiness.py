"""Whether there is noise to take out. A split of clean speech in two would only eat the talker."""

import math

import numpy as np

from unweave._types import Floats
from unweave.methods.coarse_to_fine.levels import Level

_LOWEST = 100.0  # Hz
_PAUSES = 0.2  # the share of the frames, the talker's quietest, in which the noise is measured
_LEAK = 0.02  # of the rest into the talker; a pause with a loud knock in it is still a pause
_ECHO_SECONDS = 0.9
_ECHO_DOUBT = 2.0  # a slope understates how much is echo
_CLEAN, _NOISY = 20.0, 17.5  # dB; above this SNR a filter's errors outweigh the noise
_ALL_ECHO, _NO_ECHO = 0.75, 0.2


def noisiness(powers: Floats, level: Level) -> float:
    """From 0 to 1, how much of the rest to take away; `powers` are (bins, [talker, rest], frames).

    Noise goes on in the talker's pauses, and does not follow what they said before.
    """
    talker, rest = powers[min(level.bins_below(_LOWEST), level.n_bins // 4) :].swapaxes(0, 1)
    loudness = talker.sum(axis=0) - _LEAK * rest.sum(axis=0)
    pauses = np.argsort(loudness)[: max(2, int(_PAUSES * len(loudness)))]
    said = np.cumsum(talker, axis=1, dtype=float)
    reach = round(_ECHO_SECONDS * level.fs / level.hop)
    lingering = said[:, np.maximum(pauses - 1, 0)] - said[:, np.maximum(pauses - 1 - reach, 0)]
    echo = _part_that_follows(rest[:, pauses], lingering)
    noise = rest[:, pauses].mean(axis=1).sum() * max(1 - _ECHO_DOUBT * max(echo, 0), 0.03)
    snr = 10 * math.log10((talker + rest).mean(axis=1).sum() / (noise + 1e-20) + 1e-20)
    return _ramp(snr, _CLEAN, _NOISY) * _ramp(echo, _ALL_ECHO, _NO_ECHO)


def _part_that_follows(powers: Floats, cause: Floats) -> float:
    """The slope of one on the other over time, with each bin at a mean of one."""
    means = powers.mean(axis=1, keepdims=True) + 1e-20
    cause = cause / (cause.mean(axis=1, keepdims=True) + 1e-20) - 1
    weighted = np.sqrt(means) * cause
    return float((weighted * (powers / means - 1)).sum() / ((weighted * cause).sum() + 1e-20))


def _ramp(value: float, zero: float, one: float) -> float:
    return min(max((value - zero) / (one - zero), 0), 1)
