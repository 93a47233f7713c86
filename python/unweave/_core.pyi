"""The C++ core. Every variant (_core_baseline, _core_avx2, _core_avx512) has this interface."""

from unweave._types import Floats, Tiles

LANES: int
MAX_CHANNELS: int

# cpp/stft.cpp
def stft(
    samples: Floats,
    window: Floats,
    hop: int,
    start: int,
    n_frames: int,
    n_bins: int,
    threads: int = 1,
) -> Tiles:
    """(channels, samples) -> (tiles, frames, channels, 2, LANES), up to the tile of bin n_bins - 1.

    Frame t begins at sample start + t * hop; the signal is zero outside its own length.
    """
