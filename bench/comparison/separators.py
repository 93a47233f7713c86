"""Each contender as a function from a case to its outputs, samples in to samples out."""

from functools import partial

import numpy as np
import pyroomacoustics as pra
from ssspy.bss.fdica import AuxLaplaceFDICA

import unweave
from live import run

_FDICA_MICROPHONES = 5  # it tries every permutation in every bin


def _offline(case):
    if len(case.references) == 1:
        return unweave.extract_speech(case.mixture, case.fs, threads=1)
    return unweave.separate(case.mixture, case.fs, n_sources=len(case.references), threads=1)


def _one_filter(case):
    found = unweave.fit(case.mixture, case.fs, n_sources=max(2, len(case.references)), threads=1)
    return found.filter.apply(case.mixture, threads=1)


def _live(case):
    layout, count = (len(case.mixture), case.fs), len(case.references)
    stream = (
        unweave.OnlineSeparator(*layout, count) if count > 1 else unweave.OnlineExtractor(*layout)
    )
    return run(stream, case.mixture, [case.fs // 100])


OURS = {"unweave": _offline, "unweave-fit": _one_filter, "unweave-live": _live}
PEERS = {  # of spectra (frames, bins, microphones) and a number of sources
    "auxiva": lambda x, n: pra.bss.auxiva(x, n_src=n, n_iter=30, model="gauss"),
    "ilrma": lambda x, n: pra.bss.ilrma(x, n_iter=50),
    "fastmnmf2": lambda x, n: pra.bss.fastmnmf2(x, n_src=n, n_iter=50),
    "fdica": lambda x, n: AuxLaplaceFDICA(record_loss=False)(x.T[:_FDICA_MICROPHONES], n_iter=30).T,
}


def _peer(algorithm, size, case):
    np.random.seed(0)  # noqa: NPY002 (the peers start from the global generator)
    stft, hop, window = pra.transform.stft, size // 4, pra.hann(size)
    spectra = stft.analysis(np.pad(case.mixture.T, ((0, size), (0, 0))), size, hop, win=window)
    separated = algorithm(spectra, max(2, len(case.references)))
    late = stft.synthesis(separated, size, hop, win=stft.compute_synthesis_window(window, hop))
    return late.T[:, size - hop :][:, : case.mixture.shape[1]]


def separator(name):
    """`unweave`, or a peer with its frame size such as `auxiva:4096`."""
    peer, _, size = name.partition(":")
    if name in OURS:
        return OURS[name]
    if peer in PEERS and size.isdigit():
        return partial(_peer, PEERS[peer], int(size))
    raise ValueError(f"{name} is none of {', '.join([*OURS, *(f'{p}:SIZE' for p in PEERS)])}")
