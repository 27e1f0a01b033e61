"""Random numbers for the simulators, in float32 whatever the caller's precision.

Making random bits is most of a simulator's time, so `uniform` and `normal` spend only 16 each.
"""

from functools import cache, partial, reduce
from operator import add

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from scipy.special import ndtri

from jaxmem.ops.bits import bernoulli_words, count_bits, random_words

WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
"""Compiler options for a simulation. XLA stops at 256 bits, which halves a modern CPU's speed."""

_LEVELS = 2**16


def secrets(key: Array, count: int) -> Array:
    """Secrets for ``count`` independent draws; see `jaxmem.ops.bits.random_words`."""
    return jax.random.bits(key, (count, 2), jnp.uint32)


def kept[T](arrays: T) -> T:
    """Compute arrays once. XLA would otherwise repeat the work inside each thing that uses them."""
    return jax.lax.optimization_barrier(arrays)


def single(value: ArrayLike) -> Array:
    """A value in the simulators' precision."""
    return jnp.asarray(value, jnp.float32)


def uniform(secret: Array, shape: tuple[int, ...]) -> Array:
    """Numbers between 0 and 1, in the middle of one of 2¹⁶ equal steps."""
    return (single(_levels(secret, shape)) + 0.5) * (1 / _LEVELS)


def fine_uniform(secret: Array, shape: tuple[int, ...]) -> Array:
    """The same with 2²³ steps, for a draw that alone decides a response."""
    return kept((single((random_words(secret, shape) >> 9).astype(jnp.int32)) + 0.5) * 2.0**-23)


def normal(secret: Array, shape: tuple[int, ...]) -> Array:
    """One of 2¹⁶ quantiles of N(0, 1), scaled to a variance of 1, for the elements of a vector."""
    table = jnp.asarray(_quantiles()).at[_levels(secret, shape)]
    return kept(table.get(mode="promise_in_bounds", wrap_negative_indices=False))


def binomial(secret: Array, trials: ArrayLike, rate: ArrayLike, size: int, most: int) -> Array:
    """``size`` counts of successes in at ``most`` this many trials, by inverting their CDF."""
    trials, rate, width = single(trials), single(rate), min(most + 1, int(5.5 * most**0.5) + 8)
    first = jnp.maximum(jnp.minimum(jnp.round(trials * rate) - width // 2, trials + 1 - width), 0)
    counts = first + np.arange(width, dtype=np.float32)
    ratios = (trials + 1 - counts).clip(0) * rate / (counts.clip(1) * (1 - rate).clip(1e-20))
    # As a product with a triangle, a running sum is several times as fast on a CPU.
    running = partial(jnp.matmul, np.tri(width, dtype=np.float32), precision="highest")
    logs = jnp.where(counts > first, jnp.log(ratios.clip(1e-20)), 0)
    below, chances = kept(running(jax.nn.softmax(running(logs)))), fine_uniform(secret, (size,))
    found = reduce(add, (single(chances > below[n]) for n in range(width - 1)), 0 * chances)
    return jnp.minimum(first + found, trials)


def heads(secret: Array, trials: ArrayLike, rate: ArrayLike, size: int) -> Array:
    """The same by flipping the coins 32 at a time, which is quicker for few trials or counts."""
    total = jnp.asarray(trials).astype(jnp.uint32)

    def flip(word: Array, counts: Array) -> Array:
        flips = bernoulli_words(secret + word, rate, (size,))
        return counts + count_bits([flips >> (32 - jnp.minimum(total - 32 * word, 32))])

    return single(
        jax.lax.fori_loop(jnp.uint32(0), (total + 31) // 32, flip, jnp.zeros(size, jnp.int32))
    )


def _levels(secret: Array, shape: tuple[int, ...]) -> Array:
    words = kept(random_words(secret, (1, -(-shape[0] // 2), *shape[1:])))
    shifts = np.array([0, 16], np.uint32).reshape(2, *[1] * len(shape))
    return ((words >> shifts) % _LEVELS).astype(jnp.int32).reshape(-1, *shape[1:])[: shape[0]]


@cache
def _quantiles() -> np.ndarray:
    quantiles = ndtri((np.arange(_LEVELS) + 0.5) / _LEVELS)
    return (quantiles / quantiles.std()).astype(np.float32)
