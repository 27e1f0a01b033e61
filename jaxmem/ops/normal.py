"""Integrals of the normal distribution."""

from functools import cache, reduce
from operator import add

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from scipy.special import ndtri
lazy from scipy.stats import qmc

from jaxmem.ops.draws import kept

_NODES = 12
_FAR = 38.0


def normal_cdf(z: ArrayLike) -> Array:
    return jax.lax.erfc(jnp.asarray(z) * -(0.5**0.5)) / 2


def bivariate_normal_cdf(x: ArrayLike, y: ArrayLike, correlation: ArrayLike) -> Array:
    """``P(X < x, Y < y)`` for standard normals with this correlation. The arguments broadcast.

    It is built from Owen's T function, and its absolute error in float64 is under 10⁻¹³ for any
    correlation inside ±1. The derivatives are closed forms, and stay finite at ±1.

    Examples
    --------
    >>> round(float(bivariate_normal_cdf(0.0, 0.0, 0.5)), 5)
    0.33333
    """
    x, y, correlation = (1.0 * own for own in jnp.broadcast_arrays(x, y, correlation))
    most = 1 - jnp.finfo(jnp.result_type(x, y, correlation)).eps
    return _bivariate(x.clip(-_FAR, _FAR), y.clip(-_FAR, _FAR), correlation.clip(-most, most))


@jax.custom_jvp
def _bivariate(x: Array, y: Array, correlation: Array) -> Array:
    # Owen's formula divides by each limit, and is continuous where one is 0.
    x, y = (jnp.where(jnp.abs(own) < 1e-18, 1e-18, own) for own in (x, y))
    given_x, given_y, _ = _conditional(x, y, correlation)
    total = _half_less_owen(x, given_x) + _half_less_owen(y, given_y)
    return kept((total - jnp.where((x < 0) != (y < 0), 0.5, 0)).clip(0, 1))


@_bivariate.defjvp
def _bivariate_slope(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    x, y, correlation = primals
    given_x, given_y, width = _conditional(x, y, correlation)
    slopes = kept(
        [
            _density(x) * normal_cdf(given_x),
            _density(y) * normal_cdf(given_y),
            _density(x) * _density(given_x) / width,
        ]
    )
    return _bivariate(*primals), reduce(add, map(jnp.multiply, slopes, tangents, strict=True))


def _conditional(x: Array, y: Array, correlation: Array) -> tuple[Array, Array, Array]:
    width = jnp.sqrt((1 - correlation) * (1 + correlation))
    return (y - correlation * x) / width, (x - correlation * y) / width, width


def _density(z: Array) -> Array:
    return jnp.exp(-z * z / 2) * float(2 * np.pi) ** -0.5


def _half_less_owen(h: Array, m: Array) -> Array:
    """``Φ(h) / 2 − T(h, m / h)``. A slope above 1 is exchanged for its inverse."""
    sizes = jnp.abs(h), jnp.abs(m)
    large, small = jnp.maximum(*sizes), jnp.minimum(*sizes)
    slope, (nodes, weights) = small / large, np.polynomial.legendre.leggauss(_NODES)
    owen = jnp.zeros_like(h)
    for node, weight in zip(((nodes + 1) / 2).tolist(), weights.tolist(), strict=True):
        square = 1 + (slope * node) ** 2
        owen += weight * jnp.exp(large * large * square / -2) / square
    owen *= slope / float(4 * np.pi)
    first, second = (normal_cdf(-size) for size in sizes)
    owen = jnp.where(sizes[1] > sizes[0], (first + second) / 2 - first * second - owen, owen)
    return jnp.where(h > 0, 1 - first, first) / 2 - jnp.where((h < 0) != (m < 0), -owen, owen)


def chi_cdf(radius: Array, dimensions: int) -> Array:
    """The chance that a standard normal point lies within this radius."""
    half, is_odd = radius * radius / 2, dimensions % 2
    term = jnp.exp(-half) * (radius * float(2 / np.pi) ** 0.5 if is_odd else 1)
    total = jax.lax.erf(radius * 0.5**0.5) if is_odd else jnp.ones_like(half)
    for order in np.arange(1 + is_odd / 2, dimensions / 2 + 0.5).tolist():
        total, term = total - term, term * half / order
    return total


def normal_points(count: int, dimensions: int) -> Array:
    """``[count, dimensions]`` of fixed quasi-random normals, each beside its opposite."""
    return jnp.asarray(_points(count, dimensions).view())


@cache
def _points(count: int, dimensions: int) -> np.ndarray:
    points = ndtri(qmc.Sobol(dimensions, rng=0).random(count // 2))
    points = np.concatenate([points, -points])
    return np.asarray(points / points.std(0))
