"""Summed similarity to stored exemplars, in memory that grows with them and not with the pairs.

Each function takes ``probes[probes, dimensions]``, ``exemplars[exemplars, dimensions]`` and
``weights[exemplars, sets]``, of which at most one in each row is not 0, and gives
``[probes, sets]``.
"""

from collections.abc import Callable
from functools import partial, reduce
from operator import add, mul
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxmem.ops.distances import UNROLLED, Decay, distances, gap_power, root
from jaxmem.ops.draws import kept
from jaxmem.ops.exponential import LOG2E, halved
from jaxmem.ops.linalg import contract

# In numbers: the pairs that are summed in one piece, and what one block of a larger sum may hold.
_SMALL, _CPU_ROOM, _GPU_ROOM = 2**14, 2**22, 2**27
_RUN = 8


def summed(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    if _is_small(probes, exemplars):
        return _plain(probes, exemplars, weights, decay)
    return _summed(probes, exemplars, weights, _typed(decay, probes))


def log_summed(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    """For weights ≥ 0. It stays finite where every similarity underflows."""
    if _is_small(probes, exemplars):
        return _shifted(probes, exemplars, weights, decay)
    return _log_summed(probes, exemplars, weights, _typed(decay, probes))


def _is_small(probes: Array, exemplars: Array) -> bool:
    return len(probes) * len(exemplars) <= _SMALL


def _typed(decay: Decay, like: Array) -> Decay:
    return Decay(*(jnp.asarray(x, like.dtype) for x in decay))


def _exponents(probes: Array, exemplars: Array, decay: Decay) -> Array:
    """``[exemplars, probes]``."""
    return decay.sensitivity * distances(exemplars[:, None], probes[None], *decay[1:])


def _weighed(weights: Array, similarities: Array) -> Array:
    if len(weights) <= UNROLLED:
        return contract(weights[:, :, None], similarities[:, None]).T
    return jnp.matmul(weights.T, similarities, precision="highest").T


def _plain(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    return _weighed(weights, jnp.exp(-_exponents(probes, exemplars, decay)))


def _shifted(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    """Each set's similarities are taken relative to that of its nearest member."""
    exponents, member = _exponents(probes, exemplars, decay), (weights > 0)[..., None]
    each = jnp.where(member, jax.lax.stop_gradient(exponents)[:, None], jnp.inf)
    nearest = reduce(jnp.minimum, jnp.unstack(each)) if len(each) <= UNROLLED else each.min(0)
    nearest = kept(jnp.where(jnp.isinf(nearest), 0, nearest))
    own = contract(member.swapaxes(0, 1).astype(nearest.dtype), nearest[:, None])
    sums = _weighed(weights, kept(halved(LOG2E * jnp.where(member.any(1), exponents - own, 0))))
    return jnp.log(jnp.maximum(sums, jnp.finfo(sums.dtype).tiny)) - nearest.T


def _in_blocks(function: Callable[[Array], Array], probes: Array, width: int) -> Array:
    """``width`` is how many numbers one probe takes."""
    room = _CPU_ROOM if jax.default_backend() == "cpu" else _GPU_ROOM
    blocks = -(-len(probes) // max(room // width, 1))
    if blocks == 1:
        return function(probes)
    size = -(-len(probes) // blocks)
    padded = jnp.pad(probes, ((0, blocks * size - len(probes)), (0, 0)), "edge")
    found = jax.lax.map(jax.checkpoint(function), padded.reshape(blocks, size, -1))
    return found.reshape(blocks * size, -1)[: len(probes)]


def _blocked(
    function: Callable, probes: Array, exemplars: Array, weights: Array, decay: Decay
) -> Array:
    width = len(exemplars) * (weights.shape[1] + probes.shape[1])
    return _in_blocks(lambda part: function(part, exemplars, weights, decay), probes, width)


def _in_runs(exemplars: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Exemplars of one set side by side, so that a run of them is added before anything is stored.

    Gives points ``[run, dimensions, runs]``, their weights ``[run, runs]``, and ``[runs, sets]``.
    """
    member, (count, sets) = weights != 0, weights.shape
    ranks, runs = jnp.cumsum(member, 0, jnp.int32), count // _RUN + sets
    sizes = -(-ranks[-1] // _RUN)
    ends = jnp.cumsum(sizes)
    places = contract(member.T, (ranks + _RUN * (ends - sizes)[None]).T) - 1
    index = jnp.full(runs * _RUN, count, jnp.int32)
    index = index.at[places].set(
        jnp.arange(count, dtype=jnp.int32), mode="drop", wrap_negative_indices=False
    )
    index, number = index.reshape(runs, _RUN).T, jnp.arange(runs)[:, None]
    owners = (number < ends[None]) & (number >= (ends - sizes)[None])
    own = weights.sum(1).at[index].get(mode="fill", fill_value=0)
    return exemplars.at[index].get(mode="clip").swapaxes(1, 2), own, owners.astype(weights.dtype)


@jax.custom_jvp
def _summed(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    """With a kernel of its own for each common pair of exponents."""
    if probes.shape[1] > UNROLLED:
        return _blocked(_plain, probes, exemplars, weights, decay)
    low, high = (f(jnp.stack([f(probes, 0), f(exemplars, 0)]), 0) for f in (jnp.min, jnp.max))
    attention = jnp.broadcast_to(decay.attention, low.shape)
    stored, own, owners = _in_runs(exemplars, weights)

    def total(pair: Callable, points: Array, stored: Array, own: Array) -> Array:
        stored, own = kept((stored, own))

        def block(part: Array) -> Array:
            columns = kept(part.T)[:, None]
            each = (
                w[:, None] * pair(columns, y[..., None]) for y, w in zip(stored, own, strict=True)
            )
            return jnp.matmul(owners.T, reduce(add, each), precision="highest").T

        return _in_blocks(block, points, len(owners))

    def product() -> Array:
        """``exp(−|x − y|) = min(e²ˣ, e²ʸ) / (eˣ eʸ)``, so no pair needs an exponential."""
        scale, middle = decay.sensitivity * attention, (low + high) / 2
        x, y = (
            (probes - middle[None]) * scale[None],
            (stored - middle[None, :, None]) * scale[None, :, None],
        )

        def pair(x: Array, y: Array) -> Array:
            return reduce(mul, (jnp.where(a < b, a, b) for a, b in zip(x, y, strict=True)))

        found = total(pair, jnp.exp(2 * x), jnp.exp(2 * y), own * jnp.exp(-y.sum(1)))
        return found * jnp.exp(-x.sum(1, keepdims=True))

    def powers(metric: Any, gradient: Any) -> Array:
        scale = ((decay.sensitivity * LOG2E) ** (metric / gradient) * attention) ** (1 / metric)

        def pair(x: Array, y: Array) -> Array:
            powered = reduce(add, (gap_power(a - b, metric) for a, b in zip(x, y, strict=True)))
            return halved(root(powered, gradient / metric))

        return total(
            pair,
            (probes - low[None]) * scale[None],
            (stored - low[None, :, None]) * scale[None, :, None],
            own,
        )

    common = [(1, 1), (2, 1), (2, 2)]
    cases = [(decay.metric == r) & (decay.gradient == p) for r, p in common]
    fits = (decay.sensitivity * attention * (high - low)).sum() < jnp.finfo(probes.dtype).maxexp / 4
    which = jnp.stack([cases[0] & fits, *cases, True]).argmax()
    kernels: list[Callable] = [product, *(partial(powers, *own) for own in common)]
    return jax.lax.switch(
        which, [*kernels, partial(_blocked, _plain, probes, exemplars, weights, decay)]
    )


@jax.custom_jvp
def _log_summed(probes: Array, exemplars: Array, weights: Array, decay: Decay) -> Array:
    sums = _summed(probes, exemplars, weights, decay)
    careful = partial(_blocked, _shifted, probes, exemplars, weights, decay)
    return jax.lax.cond(
        sums.min() > jnp.finfo(sums.dtype).tiny ** 0.75, lambda: jnp.log(sums), careful
    )


_summed.defjvp(partial(jax.jvp, partial(_blocked, _plain)))
_log_summed.defjvp(partial(jax.jvp, partial(_blocked, _shifted)))
