"""Dam et al., case 1: two talkers through channels A and B. Tables I and II, figures 1 and 2."""

import numpy as np

from paper_scenes import FS, in_source_order, parts, sir, through
from reproduction.race import Race, complexity_table, fit
from tables import table
from unweave.metrics import si_sdr

SECONDS = 8


def quality(demixing_filter, images, microphones=(0, 1)):
    """Each talker's SIR, then its distortion against what its entry of `microphones` hears."""
    split = parts(demixing_filter, images)
    own = in_source_order(split)[(0, 1), (0, 1)]
    return [*sir(split), *-si_sdr(images[(0, 1), microphones], own)]


def run(data, folder):
    voices = list(data.pairs(FS, SECONDS))
    races, rows = {}, []
    for number, channel in enumerate("AB", 1):
        sets = [through(channel, pair) for pair in voices]
        race = races[channel] = Race([images.sum(axis=0) for images in sets])
        race.plot(folder / f"dam_figure_{number}.png", f"Two talkers, channel {channel}")
        for name, filters in race.filters():
            rows.append(
                [channel, name, *np.mean([quality(f, sets[k]) for k, f in filters.items()], 0)]
            )
        rescaled = [
            quality(
                fit(images.sum(axis=0), method=race.method, ref_channel=0).filter, images, (0, 0)
            )
            for images in sets
        ]
        rows.append([channel, "searched, `ref_channel=0`", *np.mean(rescaled, axis=0)])
    header = ["Channel", "Step", "SIR 1", "SIR 2", "Distortion 1", "Distortion 2"]
    yield table("Dam, table I (dB)", header, rows)
    yield complexity_table("Dam, table II", "Channel", races)
