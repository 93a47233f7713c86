"""The analysis window."""

from functools import lru_cache

import numpy as np

from unweave._types import Floats


@lru_cache(maxsize=16)
def hann(size: int) -> Floats:
    """The periodic Hann window, as read-only float32."""
    window = (0.5 - 0.5 * np.cos(2 * np.pi / size * np.arange(size))).astype(np.float32)
    window.flags.writeable = False
    return window
