"""Circular convolution and correlation, the binding operations of holographic memories."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from scipy.fft import next_fast_len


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
    first, second, size = _spectra(f, g, truncated)
    whole, features = jnp.fft.irfft(first * second, size), jnp.asarray(f).shape[-1]
    return whole[..., features // 2 : features // 2 + features] if truncated else whole


def correlate(cue: ArrayLike, memory: ArrayLike) -> Array:
    """Circular correlation along the last axis: ``out[x] = Σ_i cue[i] memory[(x + i) mod N]``.

    For random vectors of unit expected length, ``correlate(f, convolve(f, g))`` is a noisy ``g``.
    """
    first, second, features = _spectra(cue, memory)
    return jnp.fft.irfft(first.conj() * second, features)


def _spectra(f: ArrayLike, g: ArrayLike, truncated: bool = False) -> tuple[Array, Array, int]:
    f, g = jnp.asarray(f), jnp.asarray(g)
    if f.ndim == 0 or f.shape[-1:] != g.shape[-1:]:
        raise ValueError(f"vectors must have the same length, got shapes {f.shape} and {g.shape}")
    size = f.shape[-1]
    if truncated:
        if not size % 2:
            raise ValueError(f"truncating needs vectors of odd length, got {size}")
        # What wraps around then lands outside the centre.
        size = next_fast_len(size + size // 2, real=True)
    first, second = jnp.broadcast_arrays(jnp.fft.rfft(f, size), jnp.fft.rfft(g, size))
    return first, second, size
