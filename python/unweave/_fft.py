"""Sizes at which the FFT is fast."""

import math


def fast_size(least: float) -> int:
    """An even size of at least `least` whose prime factors are small."""
    return min(odd << math.ceil(math.log2(max(least / odd, 2))) for odd in (1, 3, 5))
