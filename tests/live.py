"""Runs a whole signal through a stream."""

import itertools

import numpy as np


def run(stream, x, sizes=(4_000,)):
    """The outputs without their delay, for blocks of these sizes in turn."""
    blocks, start = [], 0
    for size in itertools.cycle(sizes):
        if start >= x.shape[1]:
            return np.concatenate([*blocks, stream.flush()], axis=-1)[..., stream.latency :]
        blocks.append(stream.process(x[:, start : start + size]))
        assert blocks[-1].shape[-1] == min(size, x.shape[1] - start)
        start += size
