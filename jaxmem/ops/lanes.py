"""Running many short searches side by side, with the search on the last axis of every array.

``vmap`` would put it first, and a CPU would then vectorise nothing over a list of 20 words.
"""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from operator import add
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import custom_vmap

from jaxmem.ops.bits import random_words, threefry
from jaxmem.ops.draws import kept, secrets, single

_CPU_LANES, _VECTOR, _FEW = 128, 32, 16


def in_lanes(
    kernel: Callable[..., Array], inputs: Any, *common: Any, most: int = _CPU_LANES
) -> Array:
    """One search. Under any depth of ``vmap``, ``kernel`` gets them all along a last axis.

    It also gets ``common`` as it is. On a CPU it is given at ``most`` this many at once.
    """

    @custom_vmap
    def many(inputs: Any, common: tuple) -> Array:
        count = len(jax.tree.leaves(inputs)[0])
        calls = -(-count // most) if jax.default_backend() == "cpu" else 1
        # A loop over a part of a vector is slower than one over a whole one.
        vector = _VECTOR if count > 16 or most == _CPU_LANES else 8
        lanes = vector * -(-count // (calls * vector))

        def dealt(x: Array) -> Array:
            spare = jnp.broadcast_to(x[-1:], (calls * lanes - count, *x.shape[1:]))
            return jnp.moveaxis(
                jnp.concatenate([x, spare]).reshape(calls, lanes, *x.shape[1:]), 1, -1
            )

        found = jax.lax.map(lambda own: kernel(own, *common), jax.tree.map(dealt, inputs))
        found = jnp.moveaxis(found, -1, 1)
        return found.reshape(-1, *found.shape[2:])[:count]

    @many.def_vmap
    def _(size: int, batched: list, inputs: Any, common: tuple) -> tuple[Array, bool]:
        if any(jax.tree.leaves(batched[1])):

            def one(index: Array) -> Array:
                own = jax.tree.map(lambda x, has: x[index] if has else x, [inputs, common], batched)
                return many(*own)

            return jax.lax.map(one, jnp.arange(size)), True

        def folded(x: Array, has_axis: bool) -> Array:
            x = x if has_axis else jnp.broadcast_to(x, (size, *x.shape))
            return x.reshape(size * x.shape[1], *x.shape[2:])

        found = many(jax.tree.map(folded, inputs, batched[0]), common)
        return found.reshape(size, -1, *found.shape[1:]), True

    return many(jax.tree.map(lambda x: jnp.asarray(x)[None], inputs), common)[0]


def keys(key: Array, count: int) -> Array:
    """As ``jax.random.split``, which takes a twentieth of a search's time."""
    return jax.random.wrap_key_data(
        random_words(secrets(key, 1)[0], (count, 2)), impl="threefry2x32"
    )


def secret_of(key: Array) -> Array:
    """For a search that makes no other use of its key."""
    return jax.random.key_data(key)[-2:]


def uniforms(secret: Array, stream: Any, count: int) -> Array:
    """``[count, lanes]`` of 2¹⁶ levels between 0 and 1, from ``secret[2, lanes]``."""
    return jnp.concatenate(uniform_pairs(secret, stream, -(-count // 2)))[:count]


def uniform_pairs(secret: Array, stream: Any, count: int) -> tuple[Array, Array]:
    """Two such arrays, from the halves of one array of words."""
    counter = jnp.arange(count, dtype=jnp.uint32)[:, None]
    words = kept(threefry(secret[:, None], counter, jnp.asarray(stream).astype(jnp.uint32))[0])
    high, low = (
        (single(x.astype(jnp.int32)) + 0.5) * 2.0**-16 for x in (words >> 16, words % 2**16)
    )
    return high, low


def shuffles(secret: Array, stream: int, passes: int, size: int) -> Array:
    """``[passes × size, lanes]``: a random order of 0 to ``size − 1`` in each pass."""
    counter = jnp.arange(passes, dtype=jnp.uint32)[:, None]
    words = kept(threefry(secret[:, None], counter, jnp.uint32(stream))[0])
    # One word for each pass is enough. A one-to-one mixing of it gives each place a distinct mark.
    marks = words[:, None] + np.arange(size, dtype=np.uint32)[None, :, None] * np.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        marks = (marks ^ marks >> shift) * np.uint32(factor)
    marks = kept(marks ^ marks >> 16)
    if size > _VECTOR:
        return jnp.argsort(marks, 1).astype(jnp.int32).reshape(passes * size, -1)
    # Sorting does not vectorise, and the ranks of the marks are as random an order.
    ranks = reduce(add, ((marks[:, n, None] < marks).astype(jnp.int32) for n in range(size)))
    return kept(ranks.reshape(passes * size, -1))


def sampled(weights: Array, draws: Array) -> Array:
    """For up to four ``draws[count, lanes]``, a row in proportion to ``weights[rows, lanes]``.

    XLA vectorises a chain of additions with one result, so the rows are counted in its bytes.
    """
    rows, shifts = jnp.unstack(kept(weights)), 8 * np.arange(len(draws), dtype=np.uint32)
    marks = jnp.unstack(draws * kept(reduce(add, rows))[None])
    counts = jnp.zeros(draws.shape[1], jnp.uint32)
    for below in accumulate(rows[:-1]):
        for mark, shift in zip(marks, shifts, strict=True):
            counts += jnp.where(below < mark, np.uint32(1) << shift, np.uint32(0))
    return kept((kept(counts)[None] >> shifts[:, None] & 255).astype(jnp.int32))


def picked(array: Array, rows: Array) -> Array:
    """``array[rows[..., lane], lane]``. Kept apart, since what it joined would not vectorise."""
    index = rows * rows.shape[-1] + jax.lax.broadcasted_iota(jnp.int32, rows.shape, rows.ndim - 1)
    return kept(array.ravel().at[index].get(mode="promise_in_bounds", wrap_negative_indices=False))


def looked_up(table: Any, index: Array) -> Array:
    """``table[index]``. Choices among a few entries vectorise, and a gather does not."""
    table = jnp.asarray(table)
    if len(table) > _FEW:
        return table[index]
    found = jnp.broadcast_to(table[0], index.shape)
    for number in range(1, len(table)):
        found = jnp.where(index == number, table[number], found)
    return found


def placed(array: Array, rows: Array, values: Array) -> Array:
    """The array with ``values`` in one row of each lane. A row out of range changes nothing."""
    here = np.arange(len(array), dtype=np.int32)[:, None] == rows[None]
    return jnp.where(here, values[None], array)


def rounded(value: Array, draw: Array) -> Array:
    """One of the two nearest whole numbers, with this mean."""
    return jnp.floor(jnp.minimum(value, 2**30) + draw).astype(jnp.int32)
