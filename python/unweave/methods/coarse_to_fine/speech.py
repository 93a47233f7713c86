"""The default method's variant for one talker in noise."""

from dataclasses import dataclass

import numpy as np

from unweave._convolution import Convolution
from unweave._types import Floats
from unweave.methods.base import Job, Method, Solution
from unweave.methods.coarse_to_fine import levels, microphones, speech_shares
from unweave.methods.coarse_to_fine.components import running_cost
from unweave.methods.coarse_to_fine.counting import persistence
from unweave.methods.coarse_to_fine.levels import Level
from unweave.methods.coarse_to_fine.noisiness import noisiness
from unweave.methods.coarse_to_fine.refining import Pass, Separation, first_components
from unweave.methods.coarse_to_fine.response import to_taps

_LONGEST_FRAME = 1.0  # seconds
_ONE_PLACE = -0.7  # with less persistence than this, all sound comes from the talker's place
_PASSES = (Pass(5, speech_shares.later), *2 * [Pass(3, speech_shares.later, guided=True)])


@dataclass(frozen=True, kw_only=True)
class SpeechAndNoise(Method):
    """Two outputs that add up to the reference microphone: the talker, and then all the rest."""

    def solve(self, job: Job) -> Solution:
        progress = running_cost(job.report)
        n_channels, n_samples = job.samples.shape
        # Steady noise gives the per-bin separation less to go by, so it stops a level sooner.
        first, last, longer = levels.plan(job.fs, n_samples, 2 * _LONGEST_FRAME)
        rows = microphones.most_different(job.samples, microphones.ENOUGH, job.ref_channel or 0)
        reference, samples = rows.index(job.ref_channel or 0), microphones.take(job.samples, rows)
        taps = np.zeros((2, n_channels, last.n_fft), np.float32)
        if persistence(samples, last, longer, job.threads)[1] > _ONE_PLACE:
            components = first_components(samples, first, progress, job.threads)
            separation = Separation(components, speech_shares.first(components), [reference] * 2)
            del components
            separation.refine(samples, last, _PASSES, progress)
            separation.response[1] = np.eye(len(rows))[reference, :, None] - separation.response[0]
            taps[:, rows] = to_taps(separation.response)
            taps[1] *= noisiness(_powers(taps, first, job), first)
        if not taps[1].any():
            taps = taps[..., :1]
        taps[0] = -taps[1]
        taps[0, rows[reference], taps.shape[2] // 2] += 1
        return Solution(taps=taps, lookahead=taps.shape[2] // 2, mixing=None, converged=True)


def _powers(taps: Floats, level: Level, job: Job) -> Floats:
    """(bins, outputs, frames) of the filtered samples."""
    count = job.samples.shape[1]
    outputs = Convolution(taps)(job.samples, taps.shape[2] // 2, count, threads=job.threads)
    return levels.powers(level.spectra(outputs, job.threads), level)
