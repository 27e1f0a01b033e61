"""The history factor: how likely an item is to be needed, given when it has been.

Given desirability λ, the unseen level of use r is a Markov process on (0, 1]. Its distribution,
weighted by the chance of the history so far, is held at Chebyshev points, where it follows a linear
equation. That is solved by squaring, for a grid of λ that is then summed over.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import chebyshev

from jaxmem.core import Value

_POINTS, _SQUARINGS = 10, 48
_LEVELS = (1 + chebyshev.chebpts2(_POINTS)) / 2


class Environment(NamedTuple):
    """v, b, d and β."""

    shape: Value
    rate: Value
    decay: Value
    revival_rate: Value


def history_factors(world: Environment, waits: np.ndarray, used: np.ndarray) -> Array:
    """For items that wait ``waits[items, uses + 1]`` before each use, and then until now.

    A use that is not ``used[items, uses]`` is padding.
    """
    v, b, d, beta = (jnp.asarray(x) for x in world)
    uses, lifetime = used.sum(1), waits.sum(1)
    unrevived = jnp.exp(-d * lifetime) * (v + uses) / (b + _exposure(d, lifetime))
    typical = jnp.where(beta > 0, beta, 1)
    revived = _revived(Environment(v, b, d, typical), waits, used)
    return jnp.maximum(jnp.where(beta > 0, revived, unrevived), jnp.finfo(unrevived.dtype).tiny)


def _exposure(rate: Array, time: np.ndarray) -> Array:
    """``∫ exp(−rate t)`` up to this time."""
    small = rate * time < 1e-6
    return jnp.where(
        small, time * (1 - rate * time / 2), -jnp.expm1(-rate * time) / jnp.where(small, 1, rate)
    )


def _revived(world: Environment, waits: np.ndarray, used: np.ndarray) -> Array:
    (v, b, d, beta), uses, lifetime = world, used.sum(1), waits.sum(1)
    steady = beta / (d + beta)
    usual = steady * lifetime + (1 - steady) * _exposure(d + beta, lifetime)
    # One grid serves every item, so that each distinct wait is solved once.
    count = v + uses
    middles = jnp.log(count / (b + usual))
    low = (middles - 2.5 / jnp.sqrt(count) - 8 / count - 0.5).min()
    high = (middles + 3.6 / jnp.sqrt(count) + 0.2).max()
    span = np.log((1 + uses.max()) / (1 + uses.min())) + np.log1p(lifetime.max() / 1000)
    size = int((10 + span) * max(1.6, 0.45 * uses.max() ** 0.5 + 1))
    logs = jax.lax.stop_gradient(low + (high - low) * np.linspace(0, 1, size))
    distinct, index = np.unique(waits.round(9), return_inverse=True)
    fading, reviving = _generators()
    generator = (d * fading + beta * reviving)[None] - jnp.exp(logs)[:, None, None] * np.diag(
        _LEVELS
    )[None]
    flows = _flows(distinct[:, None, None, None] * generator[None])

    def step(state: tuple[Array, Array], event: tuple) -> tuple[tuple, None]:
        weights = (state[0][..., None] * flows[event[0]]).sum(2)
        weights = jnp.where(event[1][:, None, None], weights * _LEVELS[None, None], weights)
        total = jnp.maximum(weights.sum(-1), 1e-30)
        return (weights / total[..., None], state[1] + jnp.log(total)), None

    fresh = jnp.zeros((len(waits), size, _POINTS)).at[..., -1].set(1)
    prior = count[:, None] * logs[None] - b * jnp.exp(logs)[None]
    events = index.reshape(waits.shape).T, np.pad(used, ((0, 0), (0, 1))).T
    weights, evidence = jax.lax.scan(step, (fresh, prior), events)[0]
    rates = jnp.exp(logs)[None] * (weights * _LEVELS[None, None]).sum(-1)
    return (jax.nn.softmax(evidence) * rates).sum(1)


def _flows(exponents: Array) -> Array:
    """The exponential of each matrix. Squaring what it adds to the identity keeps the digits."""

    def product(left: Array, right: Array) -> Array:
        return jnp.matmul(left, right, precision="highest")

    halvings = (
        jnp.ceil(jnp.log2(jax.lax.stop_gradient(jnp.abs(exponents).sum(-1).max((1, 2))) + 1e-9)) + 5
    )
    halvings = jnp.clip(halvings, 0, _SQUARINGS)[:, None, None, None]
    small = exponents * 2.0**-halvings
    square = product(small, small)
    change = small + square / 2 + product(square, small / 6 + square / 24)

    def doubled(change: Array, done: Array) -> tuple[Array, None]:
        def double() -> Array:
            return jnp.where(done < halvings, 2 * change + product(change, change), change)

        return jax.lax.cond(done < halvings.max(), double, lambda: change), None

    return jax.lax.scan(doubled, change, jnp.arange(_SQUARINGS))[0] + np.eye(_POINTS)[None, None]


def _generators() -> tuple[np.ndarray, np.ndarray]:
    """How decay and revival change a function of r, at the points."""
    x, identity = 2 * _LEVELS - 1, np.eye(_POINTS)
    slopes = 2 * chebyshev.chebval(x, chebyshev.chebder(identity)).T
    derivative = slopes @ np.linalg.inv(chebyshev.chebvander(x, _POINTS - 1))
    return -_LEVELS[:, None] * derivative, identity[-1][None] - identity
