"""Quality and time of one separator on one case."""

import time
from dataclasses import dataclass

import numpy as np
from pystoi import stoi

from unweave import metrics


@dataclass(frozen=True)
class Score:
    gain: float
    stoi: float
    seconds: float


def score(separate, case, windows):
    """One pairing serves all `windows` (seconds), and picks among a peer's spare outputs."""
    start = time.process_time()
    try:
        outputs = np.atleast_2d(separate(case))
    except np.linalg.LinAlgError:  # a peer that gives up leaves its user with the microphone
        outputs = microphone(case)
    seconds = time.process_time() - start
    if not np.isfinite(outputs).all():
        outputs = microphone(case)
    spans = [np.s_[:, a * case.fs : b * case.fs] for a, b in windows] or [np.s_[:]]
    before, after = (
        np.mean([metrics.sdr_matrix(case.references[span], y[span]) for span in spans], axis=0)
        for y in (case.mixture[:1], outputs)
    )
    paired = metrics.pairing(after)
    gain = np.mean((after - before)[range(len(paired)), paired])
    heard = [stoi(*pair, case.fs) for pair in zip(case.references, outputs[paired], strict=True)]
    return Score(gain, np.mean(heard), seconds)


def microphone(case):
    return case.mixture[[0] * len(case.references)]
