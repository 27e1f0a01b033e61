"""The distribution of SAM's familiarity when nothing is rehearsed at random.

Every image then adds an independent term of a known mean size. A list has few different sizes, so
the characteristic function is a product of a few powers, mixed over the probes of a kind.
"""

from itertools import product

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.models.recall.sam.cues import Cueing
from jaxmem.ops.sums import inverted


def summed_cdf(
    x: Array, cueing: Cueing, telling: np.ndarray, study: StudyList, v: Value, noise: Value
) -> Array:
    """``telling`` is ``cueing.terms()`` at values which leave equal only what is always equal."""
    # The multipliers of the context's strength and of each cue's, as −1, 0 or 1 times v.
    signs = np.array(list(product((-1, 0, 1), repeat=1 + len(cueing.cues))))
    signs, ways = np.unique(np.c_[signs[:, 0], np.sort(signs[:, 1:])], axis=0, return_counts=True)
    factors = 1 + v * signs[:, 0]
    factors *= jnp.maximum(1 + v * signs[:, 1:], 1e-12).prod(1) ** (1 / len(cueing.cues))
    chances, rows = ways / ways.sum(), []
    terms = study.split(cueing.terms())
    offsets = study.split(jnp.broadcast_to(cueing.offsets(), telling.shape[1:]))
    for own, known, offset, points in zip(terms, study.split(telling), offsets, x, strict=True):
        _, where, size = np.unique(known, return_index=True, return_inverse=True)
        counts = np.array([np.bincount(column, minlength=len(where)) for column in size.T])
        counts, probes, shares = np.unique(counts, axis=0, return_index=True, return_counts=True)
        mixture = counts.astype(float), offset[probes], shares / shares.sum()
        rows.append(_mixed(points, own.ravel()[where], factors, chances, *mixture, v, noise))
    return jnp.stack(rows)


def _mixed(
    x: Array, sizes: Array, factors: Array, chances: np.ndarray, counts: np.ndarray, offsets: Array,
    shares: np.ndarray, v: Value, noise: Value,
) -> Array:  # fmt: skip
    """A share of the probes have ``counts[sizes]`` terms of each size, less an offset."""

    def characteristic(t: Array) -> Array:
        angles = (factors[:, None] * sizes[None])[..., None] * t[None, None]
        logs = jnp.log((chances[:, None, None] * jnp.exp(1j * angles)).sum(0))
        total = jnp.matmul(counts, logs, precision="highest") - 1j * offsets[:, None] * t[None]
        return (shares[:, None] * jnp.exp(total)).sum(0, keepdims=True)

    means = (counts * sizes[None]).sum(1) * (chances * factors).sum() - offsets
    reach = 7 * v * jnp.sqrt((counts * sizes[None] ** 2).sum(1) + 1e-12)
    low = jnp.maximum(means - reach, -offsets).min()
    return inverted(characteristic, low, (means + reach).max(), 2048, noise)(x[None])[0]
