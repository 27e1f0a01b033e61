"""Circular convolution and correlation, the binding operations of holographic memories."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
lazy from scipy.fft import next_fast_len


def convolve(f: ArrayLike, g: ArrayLike, *, truncated: bool = False) -> Array:
    """Circular convolution along the last axis: ``out[x] = Σ_i f[i] g[(x − i) mod N]``.

    Leading axes broadcast. ``truncated`` gives the central N elements of the linear convolution
    instead, for an odd N.

    Examples
    --------
    >>> convolve([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]).round().tolist()
    [31.0, 31.0, 28.0]
    >>> convolve([1.0, 2.0, 3.0], [4.0, 5.0, 6.0], truncated=True).round().tolist()
    [13.0, 28.0, 27.0]
    """
    first, second, features = _spectra(f, g, truncated)
    return from_spectrum(first * second, features, truncated)


def correlate(cue: ArrayLike, memory: ArrayLike) -> Array:
    """Circular correlation along the last axis: ``out[x] = Σ_i cue[i] memory[(x + i) mod N]``.

    For random vectors of unit expected length, ``correlate(f, convolve(f, g))`` is a noisy ``g``.
    """
    first, second, features = _spectra(cue, memory)
    return jnp.fft.irfft(first.conj() * second, features)


def to_spectrum(f: Array, truncated: bool) -> Array:
    """The form in which convolving is multiplying, for vectors that are convolved many times."""
    return jnp.fft.rfft(f, _period(f.shape[-1], truncated))


def from_spectrum(product: Array, features: int, truncated: bool) -> Array:
    """The convolution of two vectors, from the product of their spectra."""
    first = features // 2 * truncated
    return jnp.fft.irfft(product, _period(features, truncated))[..., first : first + features]


def inner(first: Array, second: Array) -> Array:
    """The real part of ``first @ second.T``, at half the cost of the whole product."""
    left, right = jnp.hstack([first.real, -first.imag]), jnp.hstack([second.real, second.imag])
    return jnp.matmul(left, right.T, precision="highest")


def _period(features: int, truncated: bool) -> int:
    if truncated and not features % 2:
        raise ValueError(f"truncating needs vectors of odd length, got {features}")
    # What wraps around then lands outside the centre.
    return next_fast_len(features + features // 2, real=True) if truncated else features


def _spectra(f: ArrayLike, g: ArrayLike, truncated: bool = False) -> tuple[Array, Array, int]:
    f, g = jnp.asarray(f), jnp.asarray(g)
    if f.ndim == 0 or f.shape[-1:] != g.shape[-1:]:
        raise ValueError(f"vectors must have the same length, got shapes {f.shape} and {g.shape}")
    first, second = jnp.broadcast_arrays(to_spectrum(f, truncated), to_spectrum(g, truncated))
    return first, second, f.shape[-1]
