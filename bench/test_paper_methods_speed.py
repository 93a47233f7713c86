"""The papers' methods against Dam et al.'s steepest descent in NumPy, from samples to filter.

OPENBLAS_NUM_THREADS=1 pytest bench/test_paper_methods_speed.py -s
"""

import timeit

import pytest

import unweave
from oracle import dam
from paper_scenes import FS, through

OPTIONS = {"n_fft": 512, "filter_length": 128, "n_blocks": 4}


@pytest.fixture(scope="module")
def mixture():
    """Channel B, with the channels levelled as `fit` does, so that both solve one problem."""
    x = through("B").sum(axis=0)
    return x / x.std(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def baseline(mixture):
    """The transcription's best time and its final cost."""
    seconds = min(timeit.repeat(lambda: dam.steepest_descent(mixture), number=1, repeat=3))
    return seconds, dam.steepest_descent(mixture)[1][-1]


@pytest.mark.parametrize(
    ("kind", "target"), [(unweave.SteepestDescent, 25), (unweave.ConjugateGradient, 60)]
)
def test_speedup_over_numpy(benchmark, mixture, baseline, kind, target):
    seconds, cost = baseline
    fit = benchmark(unweave.fit, mixture, FS, method=kind(**OPTIONS), threads=1)
    assert fit.cost[-1] < 1.02 * cost
    if benchmark.enabled:
        speedup = benchmark.extra_info["speedup"] = seconds / benchmark.stats["min"]
        print(f"\n{kind.__name__}: {speedup:.0f} times NumPy's {seconds:.2f} s; target {target}")
        assert speedup >= target
