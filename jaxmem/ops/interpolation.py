"""Smooth interpolation."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.ops.draws import kept

_TAIL = 6


def interpolate(values: Array, positions: Sequence[Array], row: Any = None) -> Array:
    """Catmull-Rom interpolation of ``values`` at fractional indices, one array per axis.

    The result has a continuous first derivative. The outermost nodes of each axis only shape
    the curve: positions are held within ``[1, size − 2]``. If ``row`` is given, it picks whole
    indices along a further, first axis.
    """
    sizes = values.shape if row is None else values.shape[1:]
    stencils = [_stencil(x, size) for x, size in zip(positions, sizes, strict=True)]
    first = 0 if row is None else row
    for (node, _), size in zip(stencils, sizes, strict=True):
        first = first * size + node
    flat, first = jnp.ravel(values), kept(first)

    def blend(axis: int, offset: int) -> Array:
        if axis == len(sizes):
            return flat.at[first + offset].get(mode="clip", wrap_negative_indices=False)
        parts = enumerate(stencils[axis][1])
        return reduce(add, (w * blend(axis + 1, offset * sizes[axis] + i) for i, w in parts))

    return blend(0, 0)


def _stencil(position: Array, size: int) -> tuple[Array, tuple[Array, ...]]:
    # Not jnp.clip, which halves the derivative exactly on an edge.
    position = jnp.where(position < 1, 1, jnp.where(position > size - 2, size - 2, position))
    node = jnp.minimum(jnp.floor(position), size - 3)
    t = position - node
    weights = (
        t * (t * (2 - t) - 1) / 2,
        (t * t * (3 * t - 5) + 2) / 2,
        t * (t * (4 - 3 * t) + 1) / 2,
        t * t * (t - 1) / 2,
    )
    return node.astype(jnp.int32) - 1, weights


def through(knots: Array, levels: np.ndarray, x: Array) -> Array:
    """A smooth rising curve through ``levels`` at increasing ``knots``, and straight beyond them.

    It is the cubic of Fritsch and Butland (1984). The slope at each end leans on the last few
    knots, since knots that come from a sample are noisy in its tails.
    """
    widths, rises = jnp.diff(knots), np.diff(levels)
    run = widths / rises
    # A third on the last step alone is the least that keeps the curve from turning in it.
    first, last = ((2 * own[:_TAIL].mean() + own[0])[None] / 3 for own in (run, run[::-1]))
    slopes = 1 / jnp.concatenate([first, (run[1:] + run[:-1]) / 2, last])
    node = jnp.clip((x[:, None] >= knots[None]).sum(1) - 1, 0, len(rises) - 1)
    width, rise, level = widths[node], jnp.asarray(rises)[node], jnp.asarray(levels)[node]
    t = (x - knots[node]) / width
    t = jnp.where(t < 0, 0, jnp.where(t > 1, 1, t))
    bend = (1 - t) * (slopes[node] * width - rise) - t * (slopes[node + 1] * width - rise)
    below = jnp.where(x < knots[0], slopes[0] * (x - knots[0]), 0)
    above = jnp.where(x > knots[-1], slopes[-1] * (x - knots[-1]), 0)
    return level + t * (rise + (1 - t) * bend) + below + above
