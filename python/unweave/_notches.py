"""Takes steady tones, such as mains hum or a DC offset (0 Hz), out of a filter's outputs."""

from collections.abc import Sequence

import numpy as np

from unweave._types import Complexes, Floats
from unweave._windows import hann

_HUM_SECONDS = 1.5  # a notch takes 1 Hz of the speech with it; a narrower one would miss a drift
_OFFSET_SECONDS = 0.2  # nothing is heard below 10 Hz
_EDGE_SECONDS = 0.5


def reach(notches: Sequence[float], fs: float) -> int:
    """The taps on each side of the present that these notches need to shift no phase."""
    return round(fs / 2 * (_HUM_SECONDS if max(notches) > 0 else _OFFSET_SECONDS))


def longest(fs: float) -> int:
    """The most taps that any notches take up."""
    return 2 * round(fs / 2 * _HUM_SECONDS)


def edge_length(notches: Sequence[float], lookahead: int, fs: float) -> int:
    """The samples at each end of a signal from which its tones are carried on, or 0 for none.

    A stream must have them all before its first output is due.
    """
    length = min(reach(notches, fs), round(_EDGE_SECONDS * fs)) if notches else 0
    return length if length <= lookahead else 0


def carve(
    taps: Floats, lookahead: int, notches: Sequence[float], fs: float, *, may_look_further: bool
) -> tuple[Floats, int]:
    """The taps with no response at `notches` (Hz), lengthened as needed, and their look-ahead."""
    if not notches:
        return taps, lookahead
    half = reach(notches, fs)
    before = max(0, half - lookahead) if may_look_further else 0
    first = max(0, lookahead + before - half)
    after = max(0, first + 2 * half - before - taps.shape[2])
    carved = np.pad(taps.astype(float), ((0, 0), (0, 0), (before, after)))
    for frequency in notches:
        wave = _wave(frequency / fs, 0, carved.shape[2])
        response = np.einsum("scn,n->sc", carved, wave.conj())[..., None]
        bump = wave[first : first + 2 * half] * _weights(frequency, 2 * half)
        carved[..., first : first + 2 * half] -= (response * bump).real
    return carved.astype(np.float32), lookahead + before


def continuation(
    edge: Floats, start: int, count: int, notches: Sequence[float], fs: float
) -> Floats:
    """The tones in `edge` (channels, n), carried on over `count` samples from its sample `start`.

    A tone that began abruptly with the recording would ring through its notch.
    """
    tones = np.zeros((len(edge), count))
    for frequency in notches:
        probe = _wave(frequency / fs, 0, edge.shape[1]).conj() * _weights(frequency, edge.shape[1])
        amplitudes = np.einsum("cn,n->c", edge, probe)[:, None]
        tones += (amplitudes * _wave(frequency / fs, start, count)).real
    return tones


def _wave(cycles_per_sample: float, start: int, count: int) -> Complexes:
    return np.asarray(np.exp(2j * np.pi * cycles_per_sample * np.arange(start, start + count)))


def _weights(frequency: float, size: int) -> Floats:
    """A window that measures a real tone's amplitude, half of which lies at minus its frequency."""
    window = hann(size).astype(float)
    return np.asarray(window * ((2 if frequency else 1) / window.sum()))
