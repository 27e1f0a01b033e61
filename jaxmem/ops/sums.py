"""The distribution of a sum of independent terms, by FFT.

Each term's atoms are spread onto a periodic grid, whose FFT is the term's characteristic
function. The sum's is their product. Positions are in grid steps, except in `inverted`.
"""

from collections.abc import Callable
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.ops.interpolation import interpolate

_OFFSETS = (-2, -1, 0, 1, 2)


def binomial_table(trials: int, rate: Array) -> Array:
    """``table[n, m]``: the probability of ``m`` successes in ``n ≤ trials`` attempts.

    Pascal's rule keeps it a polynomial in ``rate``, so derivatives are finite at 0 and 1.
    """

    def step(row: Array, _: None) -> tuple[Array, Array]:
        return (1 - rate) * row + rate * jnp.roll(row, 1), row

    first = jnp.zeros(trials + 1, rate.dtype).at[0].set(1)
    return jax.lax.scan(step, first, length=trials + 1)[1]


def spectrum(positions: Array, weights: Array, size: int) -> Array:
    """Characteristic function ``[..., size // 2 + 1]`` of ``weights[..., atoms]`` at ``positions``.

    Five-point Lagrange weights keep each atom's first four moments, so the error does not build
    up over hundreds of terms that are each smaller than a step.
    """
    nearest = jnp.round(positions)
    t = positions - nearest
    shares = jnp.stack([prod((t - j) / (i - j) for j in _OFFSETS if j != i) for i in _OFFSETS])
    nodes = jnp.stack([(nearest.astype(jnp.int32) + i) % size for i in _OFFSETS])
    spread = weights[..., None, :] * jnp.expand_dims(shares, range(weights.ndim - 1))
    grid = jnp.zeros((*weights.shape[:-1], size), spread.dtype).at[..., nodes].add(spread)
    return jnp.fft.rfft(grid)


def without(terms: list[Array], counts: list[int], cases: list[tuple[int, ...]]) -> list[Any]:
    """``Π terms[i] ** counts[i]``, for each case less one factor for each index in it."""
    spare = [max(case.count(i) for case in cases) for i in range(len(terms))]
    common = prod(x ** (n - less) for x, n, less in zip(terms, counts, spare, strict=True))
    return [
        prod(
            (x for i, x in enumerate(terms) for _ in range(spare[i] - case.count(i))), start=common
        )
        for case in cases
    ]


def smoothing(size: int, noise: Array) -> Array:
    """The spectrum of Gaussian ``noise``, tapered at frequencies that the grid cannot hold."""
    angle = np.linspace(0, np.pi, size // 2 + 1).astype(noise.dtype)
    return jnp.exp(-0.5 * (noise * angle) ** 2 - 30 * (angle / np.pi) ** 6)


def cumulative(masses: Array, positions: Array) -> Array:
    """The CDF at ``positions`` of a smooth distribution with ``masses`` at nodes 0, 1, ..."""
    below = jnp.cumsum(jnp.pad(masses, 2))
    return jnp.clip(interpolate(below / below[-1], [positions + 1.5]), 0, 1)


def inverted(
    characteristic: Callable[[Array], Array], low: Array, high: Array, size: int, noise: Any = 0.0
) -> Callable[[Array], Array]:
    """The CDFs of some variables that lie between ``low`` and ``high``, plus Gaussian noise.

    ``characteristic(t)`` gives ``E exp(i t X)`` as ``[variables, len(t)]``. The result takes
    and gives ``[variables, points]``.
    """
    margin = 7 * noise + (high - low) * 8 / size + 1e-6
    low, step = low - margin, (high - low + 2 * margin) / size
    cycles = jnp.arange(size // 2 + 1) / size
    t = 2 * jnp.pi * cycles / step
    # The sinc turns a density at each node into the mass of its cell.
    filtered = jnp.exp(1j * t * low) * smoothing(size, noise / step) * jnp.sinc(cycles)
    masses = jnp.fft.irfft(characteristic(t).conj() * filtered[None])
    return lambda x: jax.vmap(cumulative)(masses, (x - low) / step)


def blurred(cdf: Callable[[Array], Array], x: Array, noise: Any) -> Array:
    """A CDF at ``x[rows, points]`` after Gaussian noise is added to its variable, if any is."""
    if noise is None:
        return cdf(x)
    nodes = np.linspace(-5, 5, 41)
    weights = np.exp(-(nodes**2) / 2) / np.exp(-(nodes**2) / 2).sum()
    shifted = cdf((x[..., None] - noise * nodes[None, None]).reshape(len(x), -1))
    return (shifted.reshape(*x.shape, -1) * weights[None, None]).sum(-1)
