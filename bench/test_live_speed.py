"""Streams that learn, in blocks of 10 ms on one thread.

OPENBLAS_NUM_THREADS=1 pytest bench/test_live_speed.py -s
"""

import time

import numpy as np
import pytest

import unweave
from workloads import talk

SECONDS = 40


@pytest.mark.parametrize(
    ("n_channels", "fs", "least_speed", "longest_ms"), [(2, 16_000, 30, 5), (4, 48_000, 3, np.inf)]
)
def test_online_separator(benchmark, n_channels, fs, least_speed, longest_ms):
    blocks, times = np.split(talk(SECONDS, n_channels, fs), 100 * SECONDS, axis=1), []

    def stream():
        live = unweave.OnlineSeparator(n_channels, fs)
        for block in blocks:
            start = time.perf_counter()
            outputs = live.process(block)
            times.append(time.perf_counter() - start)
        return outputs

    assert not np.allclose(*benchmark.pedantic(stream, rounds=3))
    if benchmark.enabled:
        speed, slow = SECONDS / benchmark.stats["median"], 1e3 * np.percentile(times, 99.9)
        print(f"\n{speed:.0f} times real time; 99.9 % of blocks within {slow:.1f} ms")
        assert speed >= least_speed and slow <= longest_ms
