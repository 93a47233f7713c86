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

# cpp/covariances.cpp
def update_covariances(
    covariances: Tiles, block: int, spectra: Tiles, weights: Floats, keep: float, threads: int = 1
) -> None:
    """R <- keep R + sum over t of weights[t] x_t x_t^H, on one block of the covariances.

    They are (tiles, blocks, channels, channels, 2, LANES). Equal weights give a block's mean, and
    geometric ones the recursive update.
    """

# cpp/least_squares.cpp. `demixing` is (tiles, sources, channels, 2, LANES). `weights` is (tiles,
# LANES), and weighs the bins in what is returned, not in what is written to `out`.
def cost(demixing: Tiles, covariances: Tiles, weights: Tiles, threads: int = 1) -> float:
    """The squared off-diagonal entries of W R W^H, summed over blocks and bins."""

def gradient(
    demixing: Tiles, covariances: Tiles, weights: Tiles, out: Tiles, threads: int = 1
) -> float:
    """Returns the cost, and writes each bin's derivative by conj(W)."""

def noise_gradient(
    demixing: Tiles, covariances: Tiles, weights: Tiles, out: Tiles, threads: int = 1
) -> float:
    """Returns the cost, and writes its derivative by the sensor noise: (tiles, channels, LANES)."""

def quartic(
    demixing: Tiles, covariances: Tiles, weights: Tiles, direction: Tiles, threads: int = 1
) -> tuple[float, float, float, float, float]:
    """The cost at demixing - step * direction, as coefficients of rising powers of the step."""

# cpp/penalties.cpp
def diagonal_penalty(
    demixing: Tiles, eta: float, weights: Tiles, out: Tiles, threads: int = 1
) -> float:
    """Returns |diag(W - I)|^2, and writes diag(W - I) (eta I + (1 - eta) W)."""

def unitary_penalty(demixing: Tiles, weights: Tiles, out: Tiles, threads: int = 1) -> float:
    """Returns |W W^H - I|^2, and writes its derivative by conj(W)."""

# cpp/projection.cpp
def project(
    matrices: Tiles, n_fft: int, length: int, clear_diagonal: bool, threads: int = 1
) -> None:
    """Cuts every entry of (tiles, sources, channels, 2, LANES) to a filter of `length` taps."""
