"""Counts the sources: one more is tried for as long as every group looks like a source."""

import math

import numpy as np

from unweave._native import core
from unweave._types import Floats
from unweave.methods.coarse_to_fine.components import Components
from unweave.methods.coarse_to_fine.grouping import activity
from unweave.methods.coarse_to_fine.refining import first_shares
from unweave.methods.coarse_to_fine.seeding import seed

_LOWEST = 200.0  # Hz
_ECHO = (1.0, 0.6, 0.36)  # the power that may linger 1, 2 and 3 frames after a sound
_CLEAR_LEAD = 3.0


def count(components: Components) -> Floats:
    """The shares (sources, components, bins) of the most sources that are all distinct."""
    best: Floats = np.ones((1, *components.prominence.shape), np.float32)
    for n_sources in range(2, len(components.prominence) + 1):
        shares = first_shares(components, seed(components, n_sources))
        if not distinct(components, shares):
            break
        best = shares
    return best


def distinct(components: Components, shares: Floats) -> bool:
    """Whether every group is a source, and not another's echo or the room's diffuse noise.

    A source has moments of its own, and its onsets are no other's. The line between the two
    measures is a logistic fit to measured and simulated rooms.
    """
    firm = shares**3 / (shares**3).sum(axis=0)
    alone = 2.2 * math.log(_least_own_power(components, firm) + 1e-3)
    return alone - 6.5 * _most_shared_onsets(components, firm) + 11.4 > 0


def _least_own_power(components: Components, shares: Floats) -> float:
    """The least share of a bin's power that a group has where no echo of the others explains it."""
    level = components.level
    lowest = min(level.bins_below(_LOWEST), level.n_bins // 4)
    powers = core.pool(
        components.amplitudes, shares * components.prominence, True, components.threads
    )
    powers = np.ascontiguousarray(powers[lowest::3, :, : components.n_frames])
    lingering = powers.copy()
    for lag, decay in enumerate(_ECHO, 1):
        np.maximum(lingering[..., lag:], decay * powers[..., :-lag], out=lingering[..., lag:])
    others = lingering.sum(axis=1, keepdims=True) - lingering
    return float((powers * (powers > _CLEAR_LEAD * others)).mean(axis=(0, 2)).min())


def _most_shared_onsets(components: Components, shares: Floats) -> float:
    """The highest correlation between two groups' changes of level, up to a frame apart."""
    steps = np.diff(np.log(activity(components, shares)[:, : components.n_frames]))
    steps /= np.sqrt((steps**2).sum(axis=1, keepdims=True)) + 1e-9
    apart = ~np.eye(len(steps), dtype=bool)
    return max(
        float(np.einsum("at,bt->ab", steps, np.roll(steps, lag, axis=1))[apart].max())
        for lag in (0, 1)
    )
