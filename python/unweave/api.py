"""From samples to a filter, and to separated sources."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from unweave import _checks, _conditioning, _seats
from unweave._excerpt import excerpt
from unweave._types import Floats
from unweave.filter import DemixingFilter
from unweave.methods.base import Job, Method
from unweave.methods.coarse_to_fine import CoarseToFine
from unweave.recording import ArrayRecording, Recording

Callback = Callable[[int, float], object]

DEFAULT_METHOD: Method = CoarseToFine()


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """What `fit` found.

    Attributes
    ----------
    filter : DemixingFilter
    cost : ndarray, shape (n_iter + 1,)
        The method's cost at the start and after each iteration.
    converged : bool
        Whether the method met its tolerance before it ran out of iterations.
    cost_evaluations : int
        How often a line search evaluated the cost.
    channels : tuple of int
        The channels that the filter uses: all but the dead ones and the copies.
    """

    filter: DemixingFilter
    cost: Floats
    converged: bool
    cost_evaluations: int
    channels: tuple[int, ...]

    @property
    def n_iter(self) -> int:
        return len(self.cost) - 1


def separate(
    x: ArrayLike,
    fs: float,
    *,
    n_sources: int | None = None,
    method: Method | None = None,
    ref_channel: int | None = 0,
    callback: Callback | None = None,
    threads: int | None = None,
) -> Floats:
    """Separate the sources in a recording, (channels, samples) -> (sources, samples).

    The parameters and errors are those of `fit`. Each output has no delay, and the level and colour
    that its source has at the reference microphone. It is float64 if `x` is, otherwise float32.
    """
    x = _checks.mixture(x)
    found = fit(
        x,
        fs,
        n_sources=n_sources,
        method=method,
        ref_channel=ref_channel,
        callback=callback,
        threads=threads,
    )
    return found.filter.apply(x, threads=threads)


def fit(
    x: ArrayLike,
    fs: float,
    *,
    n_sources: int | None = None,
    method: Method | None = None,
    ref_channel: int | None = 0,
    callback: Callback | None = None,
    threads: int | None = None,
) -> Fit:
    """Find the filter that separates the sources in a recording.

    Parameters
    ----------
    x : shape (channels, samples)
        Integers or floats at any scale; never changed. Of a long recording, up to two minutes
        spread over its length are used.
    fs : float
        The sample rate in Hz.
    n_sources : int, optional
        At most the number of usable channels. By default the method decides.
    method : Method, optional
        Such as ``SteepestDescent(n_fft=512)``.
    ref_channel : int or None
        The microphone whose level and colour the outputs take; if it is dead, the nearest channel
        that is not. None keeps the method's own scaling.
    callback : callable, optional
        Called as ``callback(iteration, cost)`` at the start (iteration 0) and after each iteration.
        An exception that it raises ends the fit.
    threads : int, optional
        At most this many threads; by default one for each core. It does not change the result.

    Raises
    ------
    ValueError
        If the recording cannot be separated or an option is impossible. It names the cause.
    """
    return fit_recording(
        ArrayRecording(_checks.mixture(x), _checks.rate(fs)),
        n_sources=n_sources,
        method=method,
        ref_channel=ref_channel,
        callback=callback,
        threads=threads,
    )


def fit_recording(
    recording: Recording,
    *,
    n_sources: int | None = None,
    method: Method | None = None,
    ref_channel: int | None = 0,
    callback: Callback | None = None,
    threads: int | None = None,
) -> Fit:
    """`fit` for a `Recording` of any length, in bounded memory."""
    fs, threads = _checks.rate(recording.fs), _checks.thread_count(threads)
    _checks.extent(recording.n_channels, recording.n_samples, fs)
    method = DEFAULT_METHOD if method is None else method
    if not isinstance(method, Method):
        raise ValueError(f"method must be an instance such as SteepestDescent(), not {method!r}")
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function of (iteration, cost), not {callback!r}")
    if ref_channel is not None:
        ref_channel = _checks.whole_number("ref_channel", ref_channel, 0, recording.n_channels - 1)
    if n_sources is not None:
        n_sources = _checks.whole_number("n_sources", n_sources, 1)
        _require_microphones(n_sources, recording.n_channels, {})

    clean = _conditioning.condition(excerpt(recording), fs, ref_channel)
    _require_microphones(n_sources or 1, len(clean.channels), clean.unusable)
    costs: list[float] = []

    def report(cost: float) -> None:
        costs.append(float(cost))
        if callback is not None:
            callback(len(costs) - 1, costs[-1])

    job = Job(
        samples=clean.samples,
        fs=fs,
        n_sources=n_sources,
        ref_channel=clean.ref_row,
        threads=threads,
        report=report,
    )
    solution = method.solve(job)
    if solution.taps.shape[2] == 1:  # a lone source is its microphone, to the last sample
        clean = replace(clean, notches=())
    unordered = clean.filter(solution.taps, solution.lookahead)
    return Fit(
        filter=replace(unordered, taps=unordered.taps[_seats.order(solution.mixing, fs)]),
        cost=np.array(costs),
        converged=solution.converged,
        cost_evaluations=solution.cost_evaluations,
        channels=tuple(clean.channels),
    )


def _require_microphones(n_sources: int, n_usable: int, unusable: dict[int, str]) -> None:
    if n_sources > n_usable:
        faults = f": {_conditioning.describe(unusable)}" if unusable else ""
        raise ValueError(
            f"{n_sources} sources are more than the {n_usable} usable channels{faults}; "
            f"ask for at most {n_usable}, or record with more microphones"
        )
