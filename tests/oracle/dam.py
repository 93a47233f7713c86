"""Dam et al. (2007), equation by equation.

W is (bins, sources, channels) and R is (bins, blocks, channels, channels), over the bins from DC
to Nyquist.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def off(a):
    return a * (1 - np.eye(*a.shape[-2:]))


def spectra(x, n_fft, hop):
    """Eq. 3 under a periodic Hann window: (bins, channels, frames)."""
    window = np.hanning(n_fft + 1)[:-1]
    frames = sliding_window_view(x, n_fft, axis=-1)[:, ::hop]
    return np.fft.rfft(frames * window).transpose(2, 0, 1)


def block_covariances(X, n_blocks):
    """Eq. 4. Blocks differ by at most one frame, so that none is left over."""
    edges = np.arange(n_blocks + 1) * X.shape[-1] // n_blocks
    blocks = np.split(X, edges[1:-1], axis=-1)
    return np.stack([b @ adjoint(b) / b.shape[-1] for b in blocks], axis=1)


def gamma(R):
    return 1 / (np.abs(R) ** 2).sum(axis=(1, 2, 3))


def bin_weights(n_bins):
    """Half of each bin's count in the whole spectrum: DC and Nyquist have no mirror image."""
    return np.r_[0.5, np.ones(n_bins - 2), 0.5]


def error(W, R):
    """Eq. 6."""
    return off(W[:, None] @ R @ adjoint(W)[:, None])


def cost(W, R, weights):
    """Eq. 5."""
    return bin_weights(len(W)) * weights @ (np.abs(error(W, R)) ** 2).sum(axis=(1, 2, 3))


def gradient(W, R, weights):
    """Eq. 15, before its diagonal is cleared."""
    return 2 * weights[:, None, None] * (error(W, R) @ W[:, None] @ R).sum(axis=1)


def project(W, length):
    """Eq. 7-10."""
    return np.fft.rfft(np.fft.irfft(W, axis=0)[:length], 2 * (len(W) - 1), axis=0)


def line_search(g, g0, step=1.0, growth=3.0, accuracy=1e-4):
    """Procedure III.1; returns the step and its cost."""
    m0, m1, g1 = 0.0, step, g(step)
    while g0 <= g1:
        m1 = step = step / growth
        g1 = g(m1)
    while True:
        step *= growth
        m2, g2 = m1 + step, g(m1 + step)
        if g1 <= g2:
            break
        m0, g0, m1, g1 = m1, g1, m2, g2
    while True:
        p, q = (m1 - m0) * (g1 - g2), (m1 - m2) * (g1 - g0)
        a = m1 - 0.5 * ((m1 - m0) * p - (m1 - m2) * q) / (p - q)
        ga = g(a)
        if abs(ga - g1) < accuracy:
            return (a, ga) if ga < g1 else (m1, g1)
        if a < m1 and ga < g1:
            m2, g2, m1, g1 = m1, g1, a, ga
        elif a < m1:
            m0, g0 = a, ga
        elif ga < g1:
            m0, g0, m1, g1 = m1, g1, a, ga
        else:
            m2, g2 = a, ga


def steepest_descent(x, n_fft=512, length=128, n_blocks=4, tolerance=2e-4, max_iter=1000):
    """Procedure III.2; returns the taps (sources, channels, length) and every iteration's cost."""
    R = block_covariances(spectra(x, n_fft, n_fft // 4), n_blocks)
    weights = gamma(R)
    W = np.tile(np.eye(len(x), dtype=complex), (len(R), 1, 1))
    costs = [cost(W, R, weights)]
    for _ in range(max_iter):
        D = project(off(gradient(W, R, weights)), length)
        step, value = line_search(lambda mu, W=W, D=D: cost(W - mu * D, R, weights), costs[-1])
        W = W - step * D
        costs.append(value)
        if abs(costs[-1] - costs[-2]) < tolerance * costs[-1]:
            break
    return np.fft.irfft(W, axis=0)[:length].transpose(1, 2, 0), np.array(costs)


def kurtosis(y, n_fft):
    """Eq. 29, over the whole spectrum: (outputs,)."""
    Y = spectra(y, n_fft, n_fft // 4)
    Y = np.concatenate([Y, Y[-2:0:-1].conj()])
    power = np.mean(np.abs(Y) ** 2, axis=-1)
    excess = np.mean(np.abs(Y) ** 4, axis=-1) - 2 * power**2 - np.abs(np.mean(Y**2, axis=-1) ** 2)
    return (excess / power**2).sum(axis=0)


def cancel(Y, d, kappa, step, beta, smoothing, lagged):
    """Eq. 31-35 in one bin, for Y (outputs, frames) with the speech in row d: (frames,)."""
    noises = np.pad(np.delete(Y, d, axis=0), ((0, 0), (kappa - 1, 0)))
    c, variance, z = np.zeros(kappa * len(noises), complex), 0.0, np.zeros(Y.shape[1], complex)
    for n in range(len(z)):
        xi = noises[:, n : n + kappa].ravel()
        z[n] = Y[d, n] - np.vdot(c, xi)
        updated = (1 - smoothing) * variance + smoothing * abs(z[n]) ** 2
        f = step / (kappa * (variance if lagged else updated) + step * np.vdot(xi, xi).real)
        c, variance = (1 - beta) * c + z[n].conj() * xi * f, updated
    return z
