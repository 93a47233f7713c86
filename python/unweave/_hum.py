"""Finds a DC offset and mains hum, and removes them from the samples that a method sees."""

import numpy as np

from unweave import _notches, limits
from unweave._filtered import Filtered
from unweave._types import Floats
from unweave._windows import hann
from unweave.filter import DemixingFilter
from unweave.recording import ArrayRecording

LOW_RATE = 500  # Hz; enough for the first three harmonics of the mains

_MAINS = (50.0, 60.0)
_MAINS_TOLERANCE = 0.01
_HARMFUL = 10**-2.5  # a weaker share of a channel's power costs less than its notch would
_PROMINENT = 12.0  # a tone's power over that of the bins around it
_SURROUNDINGS = np.array([-8, -7, -6, -5, -4, -3, 3, 4, 5, 6, 7, 8])
_MOST_FRAMES = 16


def find(samples: Floats, power: Floats, low: Floats, low_rate: float, fs: float) -> list[float]:
    """The frequencies of the steady tones that would spoil a separation; 0 for an offset.

    `power` is each channel's mean square, and `low` the samples at `low_rate`. Clean recordings,
    which are most, are cleared by a look at `low` alone.
    """
    offset = low.mean(axis=1, keepdims=True)
    offsets = [0.0] if np.any(offset[:, 0] ** 2 > _HARMFUL * power) else []
    power = np.maximum(power - offset[:, 0] ** 2, 1e-6 * power)
    spectra, width = _steady_spectra(low - offset, low_rate)
    guesses = np.outer(_MAINS, (1, 2, 3))
    found, excess = _tones(spectra / power[:, None], width, guesses.ravel(), _MAINS_TOLERANCE)
    if excess.max() < _HARMFUL:
        return offsets
    strongest = int(excess.argmax())
    mains = found[strongest] / (strongest % 3 + 1)
    guesses = mains * np.arange(1, min(limits.MAX_NOTCHES, int(0.45 * fs / mains)))
    spectra, width = _steady_spectra(samples - offset, fs)
    found, excess = _tones(spectra / power[:, None], width, guesses, 0.002)
    return offsets + [float(frequency) for frequency in found[excess > _HARMFUL / 10]]


def remove(samples: Floats, notches: list[float], fs: float) -> None:
    """Take the tones out of `samples`, in place."""
    carved = _notches.carve(np.ones((1, 1, 1)), 0, notches, fs, may_look_further=True)
    notch = DemixingFilter(*carved, fs, notches=tuple(notches))
    for channel in samples:
        channel[:] = Filtered(notch, ArrayRecording(channel[None], fs)).read(0, len(channel))[0]


def _steady_spectra(samples: Floats, fs: float) -> tuple[Floats, float]:
    """Each bin's median power over time, to which speech adds little, and a bin's width in Hz."""
    length = samples.shape[1]
    size = min(round(fs), length // 2)
    count = min(_MOST_FRAMES, 2 * length // size - 1)
    frames = np.arange(count)[:, None] * (length - size) // (count - 1) + np.arange(size)
    window = hann(size) * np.float32(8**0.5 / size)  # a tone's bin then holds the tone's power
    spectra = [np.abs(np.fft.rfft(channel[frames] * window)) ** 2 for channel in samples]
    return np.sort(spectra, axis=1)[:, (count - 1) // 2], fs / size


def _tones(
    spectra: Floats, width: float, guesses: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """The frequency of the peak near each guess, and its power if it is a tone, otherwise 0."""
    steps = np.linspace(1 - tolerance, 1 + tolerance, 9)
    near = np.rint(np.outer(guesses / width, steps)).astype(int)
    peaks = near[np.arange(len(near)), spectra.max(axis=0)[near].argmax(axis=1)]
    around = spectra.take(peaks[:, None] + _SURROUNDINGS, axis=1, mode="clip")
    floor = np.sort(around)[..., len(_SURROUNDINGS) * 3 // 4]
    excess = np.where(spectra[:, peaks] > _PROMINENT * floor, spectra[:, peaks], 0)
    # Under a Hann window, three magnitudes give a lone tone's place between bins exactly.
    left, centre, right = np.sqrt(spectra[excess.argmax(axis=0), peaks + np.c_[-1:2]])
    shift = 2 * (right - left) / np.maximum(left + 2 * centre + right, 1e-30)
    return (peaks + shift) * width, excess.max(axis=0)
