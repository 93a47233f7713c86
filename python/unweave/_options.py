"""Checks and defaults that the papers' algorithms share."""

import math
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike, NDArray

from unweave import _checks, limits


def check_number(name: str, value: object, least: float, most: float = math.inf) -> None:
    if not isinstance(value, Real) or not math.isfinite(value) or not least <= float(value) <= most:
        bounds = f"of {least:g} or more" if most == math.inf else f"from {least:g} to {most:g}"
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}")


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def check_n_fft(n_fft: int | None) -> None:
    if n_fft is not None:
        _checks.whole_number("n_fft", n_fft, 8, limits.MAX_FRAME)
        if n_fft % 4:
            raise ValueError(f"n_fft must be a multiple of 4, since the hop is a quarter: {n_fft}")


def check_outputs(outputs: ArrayLike) -> NDArray[Any]:
    """An array that has the shape (outputs, samples) of a separation."""
    array = _checks.real_array(outputs, "the outputs")
    if array.ndim != 2 or array.size == 0 or len(array) > limits.MAX_CHANNELS:
        transposed = array.ndim == 2 and 0 < array.shape[1] <= limits.MAX_CHANNELS < len(array)
        raise ValueError(
            f"the outputs must have shape (1 to {limits.MAX_CHANNELS} outputs, samples), not "
            f"{array.shape}{'; they look transposed, so pass y.T' if transposed else ''}"
        )
    return array


def frame_size(n_fft: int | None, fs: float) -> int:
    """`n_fft`, or else the fast size nearest to Dam et al.'s 64 ms."""
    if n_fft is not None:
        return int(n_fft)
    sizes = (odd << power for odd in (2, 3) for power in range(2, 15))
    return min(sizes, key=lambda size: abs(math.log(size / (0.064 * fs))))
