"""Stands in for sounddevice in the manual's examples: a stream plays a scene to its callback."""

import numpy as np

from scenes import scene


class Stream:
    def __init__(self, *, samplerate, channels, callback, blocksize=0, dtype="float32", **_):
        self._inputs, self._outputs = (channels,) * 2 if isinstance(channels, int) else channels
        self._fs, self._callback, self._dtype = int(samplerate), callback, dtype
        self._blocksize = blocksize or 173  # 0 leaves the size to the device

    def __enter__(self):
        heard = scene(self._fs, seconds=2, n_microphones=self._inputs).mixture.T.astype(self._dtype)
        played = np.full((len(heard), self._outputs), np.nan, self._dtype)
        size = self._blocksize
        end = len(heard) // size * size
        for start in range(0, end, size):
            block = slice(start, start + size)
            self._callback(heard[block].copy(), played[block], size, None, 0)
        assert np.isfinite(played[:end]).all(), "the callback did not fill its output"
        assert played[:end].std() > 0.01 * heard.std(), "the callback played silence"
        return self

    def __exit__(self, *exception):
        pass


def sleep(milliseconds):
    pass
