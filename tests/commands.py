"""What the tests of the command line and of corpora share."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import soundfile

from unweave import DemixingFilter

FS = 16_000
COMMAND = [sys.executable, "-m", "unweave"]


def write(path, samples, fs=FS, subtype="FLOAT"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("wb") as file:
        container = "FLAC" if str(path).endswith("flac") else "WAV"
        soundfile.write(file, np.transpose(samples), fs, subtype, format=container)


def read(*paths):
    """Mono files as the rows of an array."""
    return np.array([soundfile.read(path, dtype="float32")[0] for path in paths])


def noise(seed, n_channels=2, n_samples=4000):
    """Multiples of 1/128, which every format keeps exactly."""
    steps = np.random.default_rng(seed).integers(-32, 32, (n_channels, n_samples))
    return steps.astype(np.float32) / 128


def sum_and_difference(lookahead=0):
    taps = np.zeros((2, 2, 2 * lookahead + 1))
    taps[..., lookahead] = [[1, 1], [1, -1]]
    return DemixingFilter(taps, lookahead, FS)


def assert_sum_and_difference(outputs, x):
    np.testing.assert_allclose(outputs, [x[0] + x[1], x[0] - x[1]], atol=1e-5)


def files(folder="."):
    """Everything under a folder, hidden files and empty folders included."""
    ends = (p for p in Path(folder).rglob("*") if not p.is_dir() or not any(p.iterdir()))
    return sorted(path.relative_to(folder).as_posix() for path in ends)


def start(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *arguments], **{**pipes, **options})


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)
