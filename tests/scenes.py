"""Simulated scenes that the tests share. Each is rendered once and is read-only."""

from dataclasses import dataclass
from functools import cache

import numpy as np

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


@cache
def scene(fs=16_000, *, seconds=10, rt60=0.2, seed=0, **layout):
    """The shipped voices in a room; `layout` takes the options of `simulate.conversation`."""
    images = simulate.conversation(fs, room=simulate.Room(rt60=rt60), **layout)
    images = images[..., : round(seconds * fs)]
    speech = images.sum(axis=0)
    hiss = np.random.default_rng(seed).standard_normal(speech.shape)
    mixture = (speech + hiss * speech.std() * 10 ** (SENSOR_NOISE_DB / 20)).astype(np.float32)
    images.flags.writeable = mixture.flags.writeable = False
    return Scene(images, mixture, fs)
