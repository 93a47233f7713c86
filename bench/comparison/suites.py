"""Scenes whose answer is known: read from folders, or simulated."""

from dataclasses import dataclass

import numpy as np
import soundfile

import scenes


@dataclass(frozen=True)
class Case:
    mixture: np.ndarray  # (microphones, samples)
    references: np.ndarray  # (talkers, samples), as the first microphone hears them
    fs: int


def read(folders):
    """Suites by their folders' names; folders of one name make one suite."""
    suites = {}
    for folder in folders:
        mixtures = sorted(folder.glob("*/mixture.wav"))
        if not mixtures:
            raise ValueError(f"{folder} has no subfolder with a mixture.wav")
        suites.setdefault(folder.resolve().name, []).extend(map(_read_case, mixtures))
    return suites


def _read_case(path):
    mixture, fs = soundfile.read(path, always_2d=True)
    sources = sorted(path.parent.glob("source_*.wav"))
    if not sources:
        raise ValueError(f"{path.parent} has no source_*.wav")
    references = [soundfile.read(source, always_2d=True)[0][:, 0] for source in sources]
    return Case(np.ascontiguousarray(mixture.T), np.array(references), fs)


def simulated(seed=0, count=4):
    """The shipped synthetic voices in rooms with echoes of 0.2 to 0.6 s."""
    rng = np.random.default_rng(seed)

    def talking(n_talkers, n_microphones):
        return scenes.scene(
            rt60=rng.uniform(0.2, 0.6),
            n_microphones=n_microphones,
            spacing=rng.uniform(0.1, 0.4) / (n_microphones - 1),
            angles=tuple(rng.choice(np.arange(-70.0, 71, 28), n_talkers, replace=False)),
            distance=rng.uniform(0.8, 1.7),
        )

    noises = [(kind, n) for kind in ("fan", "clatter") for n in (2, 4)]
    suites = {
        "stereo": [talking(2, 2) for _ in range(count)],
        "array": [talking(2, 3 + k % 4) for k in range(count)],
        "crowd": [talking(3, 3 + k % 2) for k in range(count)],
        "appliance": [scenes.noisy(kind, n_microphones=n) for kind, n in noises[:count]],
    }
    return {
        name: [Case(s.mixture.astype(float), s.images[:, 0], s.fs) for s in suite]
        for name, suite in suites.items()
    }
