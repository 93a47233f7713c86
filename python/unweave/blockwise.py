"""Fitting and filtering in flat memory, for recordings of any length."""

from collections.abc import Iterator

from unweave import _checks
from unweave._filtered import Filtered
from unweave._types import Floats
from unweave.api import Callback, fit_recording
from unweave.filter import DemixingFilter
from unweave.methods.base import Method
from unweave.recording import Recording

__all__ = ["apply_blocks", "fit_recording", "separate_blocks"]

_VALUES_PER_BLOCK = 2**21
_FILTERS_PER_BLOCK = 4  # each block reads one filter's length of samples over again


def apply_blocks(
    filter: DemixingFilter, recording: Recording, *, threads: int | None = None
) -> Iterator[Floats]:
    """The filter's outputs, in blocks (sources, n) that join to the recording's length.

    A recording with another rate or channel count is refused by this call, before any block.
    """
    outputs = Filtered(filter, recording, _checks.thread_count(threads))
    step = max(_VALUES_PER_BLOCK // filter.n_channels, _FILTERS_PER_BLOCK * filter.taps.shape[2])
    length = recording.n_samples
    return (outputs.read(start, min(start + step, length)) for start in range(0, length, step))


def separate_blocks(
    recording: Recording,
    *,
    n_sources: int | None = None,
    method: Method | None = None,
    ref_channel: int | None = 0,
    callback: Callback | None = None,
    threads: int | None = None,
) -> Iterator[Floats]:
    """What `separate` gives, in blocks (sources, n). This call fits; the iterator filters."""
    found = fit_recording(
        recording,
        n_sources=n_sources,
        method=method,
        ref_channel=ref_channel,
        callback=callback,
        threads=threads,
    )
    return apply_blocks(found.filter, recording, threads=threads)
