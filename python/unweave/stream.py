"""A fixed filter on a live signal."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from unweave import _checks
from unweave._convolver import Convolver
from unweave._types import Floats

if TYPE_CHECKING:
    from unweave.filter import DemixingFilter


class Stream:
    """Gives what `filter.apply` gives, `latency` samples late. `DemixingFilter.stream` makes one.

    A stream has a state, so one thread at a time may use it.
    """

    def __init__(self, filter: DemixingFilter) -> None:
        self.filter = filter
        self._convolver = Convolver(filter.taps)
        self._type: type[np.floating[Any]] = np.float32

    @property
    def latency(self) -> int:
        """The delay in samples: the filter's look-ahead, and no more."""
        return self.filter.lookahead

    def process(self, block: ArrayLike) -> Floats:
        """Filter the next block, (channels, n) -> (sources, n), for any n.

        The first `latency` samples of a stream are zero. A block that is refused, with a
        `ValueError`, leaves the stream as it was.
        """
        position = self._convolver.position
        samples = _checks.live_block(block, self.filter.n_channels, self.filter.fs, position)
        self._type = _checks.output_type(samples)
        out = self._convolver.process(samples)
        if position < self.latency:
            out[:, : self.latency - position] = 0
        return out.astype(self._type, copy=False)

    def flush(self) -> Floats:
        """End the signal and give its last (sources, latency) samples. A new one may follow."""
        rest = self.process(np.zeros((self.filter.n_channels, self.latency), self._type))
        self._convolver = Convolver(self.filter.taps)
        return rest
