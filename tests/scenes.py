"""Simulated scenes that the tests share. Each is rendered once and is read-only."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import lfilter

from unweave import metrics, simulate

SENSOR_NOISE_DB = -45


@dataclass(frozen=True)
class Scene:
    images: np.ndarray  # (talkers, microphones, samples)
    mixture: np.ndarray  # (microphones, samples), float32, with sensor noise
    fs: int

    def gain(self, outputs, ref_channel=0):
        """Mean SDR gain in dB over the reference microphone, under the best pairing."""
        references = self.images[:, ref_channel]
        return metrics.sdr_gain(references, self.mixture[ref_channel], outputs).mean()

    def gains_in(self, outputs, start, stop):
        """The SDR gain of each output (columns) for each talker (rows), between these seconds."""
        span = np.s_[..., start * self.fs : stop * self.fs]
        before, after = (
            metrics.sdr_matrix(self.images[:, 0][span], y[span]) for y in (self.mixture[0], outputs)
        )
        return after - before


@cache
def scene(fs=16_000, *, seconds=10, rt60=0.2, seed=0, **layout):
    """The shipped voices in a room; `layout` takes the options of `simulate.conversation`."""
    images = simulate.conversation(fs, room=simulate.Room(rt60=rt60), **layout)
    return _with_hiss(images[..., : round(seconds * fs)], fs=fs, seed=seed)


def _heard(sources, angles, **layout):
    return simulate.conversation(sources=sources, angles=angles, **layout)


def _with_hiss(images, rest=0.0, fs=16_000, seed=0):
    sound = images.sum(axis=0) + rest
    hiss = np.random.default_rng(seed).standard_normal(sound.shape)
    mixture = (sound + hiss * sound.std() * 10 ** (SENSOR_NOISE_DB / 20)).astype(np.float32)
    images.flags.writeable = mixture.flags.writeable = False
    return Scene(images, mixture, fs)


def long_voices(seconds):
    """The two clips over and over, never at the same offset from each other."""
    woman, man = simulate.clips()
    return np.array(
        [np.resize(woman, seconds * 16_000), np.resize(man[:-23_456], seconds * 16_000)]
    )


def noise(kind, n_samples, seed=0):
    """A fan, or clatter: bright ringing knocks, more kurtotic than speech, over a little hiss."""
    rng = np.random.default_rng(seed)
    white = rng.standard_normal(n_samples)
    if kind == "fan":
        return lfilter([1, -1], np.poly([0.95, 0.8]), white)
    knocks = (rng.random(n_samples) < 3 / 16_000) * rng.exponential(size=n_samples)
    ringing = lfilter([1], [1, -0.995], knocks) * np.diff(white, prepend=0)
    return ringing + 0.05 * rng.standard_normal(n_samples)


@cache
def noisy(kind, *, snr=0.0, voice=0, seconds=10, n_microphones=2, distance=1.0):
    """One talker beside a `noise`, or amid fans on every side if `kind` is "diffuse"."""
    layout = {"n_microphones": n_microphones, "room": simulate.Room(size=(7, 6, 3), rt60=0.3)}
    talker = _heard(long_voices(seconds)[voice, None], (-35,), distance=distance, **layout)
    angles = range(10, 360, 50) if kind == "diffuse" else (40,)
    sounds = [noise("fan" if kind == "diffuse" else kind, talker.shape[2], a) for a in angles]
    rest = _heard(sounds, angles, distance=1.8, **layout).sum(axis=0)
    return _with_hiss(talker, rest * talker[0, 0].std() / rest[0].std() * 10 ** (-snr / 20))


def move_beside_the_other():
    """After 10 s a talker leaves one side of the room for a seat 20° from the other talker."""
    other, walker = long_voices(24)
    early = np.arange(len(walker)) < 10 * 16_000
    before, after, sitter = _heard([walker * early, walker * ~early, other], (60, -20, -40))
    return _with_hiss(np.array([0.5 * (before + after), 0.6 * sitter]))


@cache
def meeting(*, moves_to=None, turns=None, other=None, seconds=40):
    """A talker at -50°, who may move halfway through, and at 10° a second one or a `noise`.

    With `turns`, each speaks alone for that many seconds.
    """
    voices, time = long_voices(seconds), np.arange(seconds * 16_000) / 16_000
    if turns:
        voices = voices * [time // turns % 2 == 0, time // turns % 2 == 1]
    if other:
        voices[1] = noise(other, len(time))
    early = time < seconds / 2
    seats = (-50, -50 if moves_to is None else moves_to, 10)
    before, after, second = _heard([voices[0] * early, voices[0] * ~early, voices[1]], seats)
    first = (before + after) / np.sqrt(2)
    return _with_hiss(first[None], second) if other else _with_hiss(np.array([first, second]))
