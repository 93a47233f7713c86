"""Checks of the options of the papers' algorithms."""

import math
from numbers import Integral, Real


def check_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ValueError(f"{name} must be a whole number {_span(least, most)}, not {value!r}")


def check_number(name: str, value: object, least: float, most: float = math.inf) -> None:
    if not isinstance(value, Real) or not math.isfinite(value) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number {_span(least, most)}, not {value!r}")


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def check_n_fft(n_fft: int | None) -> None:
    if n_fft is not None:
        check_count("n_fft", n_fft, 8, 65536)
        if n_fft % 4:
            raise ValueError(f"n_fft must be a multiple of 4, since the hop is a quarter: {n_fft}")


def frame_size(n_fft: int | None, fs: float) -> int:
    """`n_fft`, or else the fast size nearest to Dam et al.'s 64 ms."""
    if n_fft is not None:
        return int(n_fft)
    sizes = (odd << power for odd in (2, 3) for power in range(2, 15))
    return min(sizes, key=lambda size: abs(math.log(size / (0.064 * fs))))


def _span(least: float, most: float) -> str:
    return f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
