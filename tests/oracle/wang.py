"""Wang et al., equation by equation, with the shapes of `dam`. Results are per bin.

Gradients follow the paper: they are twice the derivatives by the conjugate.
"""

import numpy as np

from oracle.dam import adjoint, error, gamma, project


def squared_norms(a):
    return (np.abs(a) ** 2).reshape(len(a), -1).sum(axis=1)


def denoised(R, noise):
    """R_X - R_V of eq. 5, for noise powers (bins, channels)."""
    return R - noise[:, None, :, None] * np.eye(R.shape[-1])


def excess(W):
    """diag(W - I): (bins, sources, 1)."""
    return np.einsum("kii->ki", W[..., : W.shape[1]])[..., None] - 1


def diagonal_penalty(W, eta):
    """J_C of eq. 11, and the blended gradient that follows eq. 14."""
    blend = eta * np.eye(*W.shape[1:]) + (1 - eta) * W
    return squared_norms(excess(W)), 2 * excess(W) * blend


def unitary_penalty(W):
    gap = W @ adjoint(W) - np.eye(W.shape[1])
    return squared_norms(gap), 4 * gap @ W


def noise_gradient(W, R):
    """Eq. 13."""
    return -4 * np.einsum("kic,kbij,kjc->kc", W.conj(), error(W, R), W).real


def descend(R, n_sources, length, n_iter, *, alpha, weight, penalty):
    """Eq. 12, 14, 17 and 18, with `penalty(W)` one of the above; returns the taps."""
    n_bins, n_blocks, n_channels, _ = R.shape
    W = np.tile(np.eye(n_sources, n_channels, dtype=complex), (n_bins, 1, 1))
    for _ in range(n_iter):
        of_errors = 4 * (error(W, R) @ W[:, None] @ R).sum(axis=1)
        of_penalty = penalty(W)[1]
        error_step = alpha * gamma(R)
        penalty_step = 0.2 / (0.04 + n_blocks * np.sqrt(squared_norms(of_penalty)))
        W = W - error_step[:, None, None] * of_errors
        W = project(W - penalty_step[:, None, None] * weight * n_blocks * of_penalty, length)
    return np.fft.irfft(W, axis=0)[:length].transpose(1, 2, 0)
