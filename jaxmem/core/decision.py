"""Decision rules: from evidence or strengths to responses and their probabilities."""

from functools import reduce
from operator import add

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmem.ops.draws import kept

_FEW = 4
FLOOR = 1e-12
"""The least probability that a numerical likelihood gives a rating of non-zero width."""


def rate(evidence: Array, criteria: ArrayLike) -> Array:
    """Ratings from 1: one more than the number of criteria that the evidence exceeds."""
    criteria = jnp.asarray(criteria, evidence.dtype)
    # Evidence on a lattice can equal a criterion, and rounding must not break the tie.
    criteria = criteria * (1 + 1e-6 * jnp.sign(criteria)) + 1e-8
    ratings = jnp.ones(evidence.shape, jnp.int32)
    for k in range(criteria.shape[-1]):
        ratings += evidence > criteria[k]
    return ratings


def normal_ratings(criteria: ArrayLike, mean: ArrayLike = 0.0, sd: ArrayLike = 1.0) -> Array:
    """Rating probabilities for normal evidence, with full relative precision in both tails."""
    criteria = jnp.asarray(criteria)
    infinite = jnp.isinf(criteria)
    z = (jnp.where(infinite, 0, criteria) - mean) / sd
    upper = jnp.where(infinite, criteria > 0, z > 0)
    tail = jax.lax.erfc(jnp.where(upper, z, -z) * 0.5**0.5) / 2
    # The CDF is upper + signed; differencing the two parts separately avoids 1 − (1 − tail).
    signed = kept(jnp.where(infinite, 0, jnp.where(upper, -tail, tail)))
    steps = jnp.diff(upper.astype(z.dtype), prepend=0, append=1)
    return steps + jnp.diff(signed, prepend=0, append=0)


def cdf_ratings(cdf: Array, criteria: Array) -> Array:
    """Rating probabilities ``[..., ratings]`` from a numerical CDF at ``criteria[..., k]``."""
    cdf = kept(jnp.where(jnp.isinf(criteria), criteria > 0, cdf))
    mass = jnp.diff(cdf, prepend=0, append=1)
    edges = jnp.full_like(criteria[..., :1], jnp.inf)
    wide = jnp.concatenate([criteria, edges], -1) > jnp.concatenate([-edges, criteria], -1)
    mass = jnp.where(wide & (mass < FLOOR), FLOOR, mass)
    # A transform rings at a step, and what the floor lifts must come from somewhere.
    return mass / mass.sum(-1, keepdims=True)


def choice_ratio(strengths: ArrayLike, bias: ArrayLike = 1.0) -> Array:
    """Luce's rule over the last axis: ``p_k = b_k s_k / Σ b s``; even odds if all are 0."""
    strengths = jnp.asarray(strengths)
    weighted = strengths * jnp.broadcast_to(jnp.asarray(bias), strengths.shape)
    weighted = jnp.where(weighted.sum(-1, keepdims=True) == 0, 1.0, weighted)
    return weighted / weighted.sum(-1, keepdims=True)


def softmax(logits: Array, axis: int = -1) -> Array:
    """Luce's rule for log strengths. Written out over a few responses, it is far quicker."""
    if logits.shape[axis] > _FEW:
        return jax.nn.softmax(logits, axis)
    parts = jnp.unstack(logits, axis=axis)
    top = jax.lax.stop_gradient(reduce(jnp.maximum, parts))
    strengths = kept([jnp.exp(own - top) for own in parts])
    total = reduce(add, strengths)
    return jnp.stack([own / total for own in strengths], axis)


def lapse(probabilities: Array, rate: ArrayLike) -> Array:
    """Mix in uniform guesses: ``(1 − rate) p + rate / K`` over the last axis."""
    return (1 - rate) * probabilities + rate / probabilities.shape[-1]


def choose(key: Array, probabilities: ArrayLike, trials: int) -> Array:
    """Draw responses, numbered from 1, with the given probabilities."""
    below = jnp.cumsum(jnp.asarray(probabilities))[:-1]
    draws = jax.random.uniform(key, (trials, 1), jnp.float32)
    return 1 + (draws >= below[None].astype(jnp.float32)).sum(-1, dtype=jnp.int32)


def even_criteria(ratings: int, low: float, high: float) -> np.ndarray:
    """Evenly spaced criteria from ``low`` to ``high``, or their midpoint for yes/no."""
    return np.linspace(low, high, ratings - 1) if ratings > 2 else np.array([(low + high) / 2])
