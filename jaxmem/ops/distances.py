"""Weighted Minkowski distances, and sums of the similarities that decay with them."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

_UNROLLED = 32
# In pairs: what is summed in one piece, and what one step of a larger sum takes.
_SMALL, _CPU_BLOCK, _GPU_BLOCK = 2**14, 2**20, 2**26
_CUSP = 1e-12
_COMMON = (1, 1), (2, 1), (2, 2)


class Decay(NamedTuple):
    """Similarity is ``exp(−sensitivity × d^gradient)``, with ``attention[dimensions]`` in d."""

    sensitivity: Any
    attention: Any
    metric: Any
    gradient: Any


def distances(x: Array, y: Array, attention: Any, metric: Any, exponent: Any = 1) -> Array:
    """``d^exponent`` between points that broadcast, with their dimensions last.

    Where two points meet, the slope in their coordinates is taken to be 0.
    """
    weights = jnp.broadcast_to(jnp.asarray(attention, x.dtype), x.shape[-1:])
    if len(weights) > _UNROLLED:
        terms = gap_power(x - y, metric)
        powered = (terms * jnp.broadcast_to(weights, terms.shape)).sum(-1)
    else:
        each = zip(jnp.unstack(x, axis=-1), jnp.unstack(y, axis=-1), weights, strict=True)
        powered = reduce(add, (weight * gap_power(a - b, metric) for a, b, weight in each))
    return root(powered, exponent / metric)


def gap_power(gap: Array, metric: Any) -> Array:
    """``|gap|^metric``."""
    if _is(metric, 2):
        return gap * gap
    size = jnp.where(gap == 0, 1, jnp.abs(gap))
    return jnp.where(gap == 0, 0, size if _is(metric, 1) else jnp.exp(metric * jnp.log(size)))


def root(base: Array, exponent: Any) -> Array:
    """``base^exponent``, whose slope at 0 is steep but finite.

    A slope of 0 there would hide what a dimension adds once it has some attention.
    """
    if _is(exponent, 1):
        return base
    return _root(_is(exponent, 0.5), base, jnp.asarray(exponent, base.dtype))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _root(is_square: bool, base: Array, exponent: Array) -> Array:
    if is_square:
        return jnp.sqrt(base)
    return jnp.where(base > 0, jnp.exp(exponent * jnp.log(jnp.where(base > 0, base, 1))), base)


@_root.defjvp
def _root_slope(is_square: bool, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    (base, exponent), value = primals, _root(is_square, *primals)
    safe = jnp.where(base > 0, base, _CUSP)
    slope = exponent * jnp.where(base > 0, value, _CUSP**exponent) / safe
    return value, slope * tangents[0] + value * jnp.log(safe) * tangents[1]


def _is(value: Any, number: float) -> bool:
    return not isinstance(value, jax.core.Tracer) and not np.ndim(value) and float(value) == number


def log_summed_similarity(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    """``[probes, sets]``: the log of each probe's similarity, summed with the
    ``weights[exemplars, sets]``, of which one in each row may be above 0.

    It stays finite where every similarity underflows, and its memory grows with the exemplars
    and not with the pairs.
    """
    if len(probes) * len(exemplars) <= _SMALL:
        return _shifted(probes, exemplars, weights, decay)
    decay = Decay(*(jnp.asarray(x, probes.dtype) for x in decay))
    return _large(probes, exemplars, weights, decay)


def _exponents(probes: Array, exemplars: Array, decay: Decay) -> Array:
    return decay.sensitivity * distances(probes[:, None], exemplars[None], *decay[1:])


def _shifted(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    exponents, member = _exponents(probes, exemplars, decay), weights > 0
    still = jax.lax.stop_gradient(exponents)
    nearest = jnp.where(member.T[:, None], still[None], jnp.inf).min(-1)
    nearest = jnp.where(jnp.isinf(nearest), 0, nearest)
    own = jnp.where(member.T[:, None], nearest[..., None], 0).sum(0)
    near = jnp.exp(jnp.minimum(own - exponents, 30))
    sums = jnp.matmul(near, weights, precision="highest")
    return jnp.log(jnp.maximum(sums, jnp.finfo(sums.dtype).tiny)) - nearest.T


def _in_blocks(function: Callable[[Array], Array], probes: Array, width: int) -> Array:
    room = _CPU_BLOCK if jax.default_backend() == "cpu" else _GPU_BLOCK
    blocks = -(-len(probes) // max(room // max(width, 1), 1))
    if blocks <= 1:
        return function(probes)
    size = -(-len(probes) // blocks)
    padded = jnp.pad(probes, ((0, blocks * size - len(probes)), (0, 0)), "edge")
    found = jax.lax.map(jax.checkpoint(function), padded.reshape(blocks, size, -1))
    return found.reshape(blocks * size, -1)[: len(probes)]


def _careful(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    one = partial(_shifted, exemplars=exemplars, weights=weights, decay=decay)
    return _in_blocks(one, probes, weights.size * probes.shape[1])


def summed(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    """The sums themselves, for any weights."""
    by_dimension = jax.lax.optimization_barrier(exemplars.T)
    width = len(exemplars) * (probes.shape[1] if probes.shape[1] > _UNROLLED else 1)

    def block(part: Array) -> Array:
        near = jnp.exp(-_exponents(part, by_dimension.T, decay))
        return jnp.matmul(near, weights, precision="highest")

    return _in_blocks(block, probes, width)


@jax.custom_jvp
def _large(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    """Plain sums, with no powers for the common metrics, unless one of them underflows."""

    def sums(metric: Any, gradient: Any) -> Array:
        return summed(probes, exemplars, weights, decay._replace(metric=metric, gradient=gradient))

    which = jnp.stack([*((decay.metric == r) & (decay.gradient == p) for r, p in _COMMON), True])
    found = jax.lax.switch(which.argmax(), [partial(sums, *x) for x in (*_COMMON, decay[2:])])
    return jax.lax.cond(
        found.min() > jnp.finfo(found.dtype).tiny ** 0.75,
        lambda: jnp.log(found),
        lambda: _careful(probes, exemplars, weights, decay),
    )


_large.defjvp(lambda primals, tangents: jax.jvp(_careful, primals, tangents))
