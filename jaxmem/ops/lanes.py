"""Running many short searches side by side, with the search on the last axis of every array.

``vmap`` would put it first, and a CPU would then vectorise nothing over a list of 20 words.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import custom_vmap

from jaxmem.ops.bits import threefry
from jaxmem.ops.draws import kept, single
from jaxmem.ops.linalg import contract

_CPU_LANES = 256


def in_lanes(kernel: Callable[[Any], Array], inputs: Any) -> Array:
    """One search. Under any depth of ``vmap``, ``kernel`` gets them all along a last axis."""

    @custom_vmap
    def many(inputs: Any) -> Array:
        count = len(jax.tree.leaves(inputs)[0])
        calls = -(-count // _CPU_LANES) if jax.default_backend() == "cpu" else 1
        lanes = -(-count // calls)

        def dealt(x: Array) -> Array:
            spare = jnp.broadcast_to(x[-1:], (calls * lanes - count, *x.shape[1:]))
            return jnp.moveaxis(
                jnp.concatenate([x, spare]).reshape(calls, lanes, *x.shape[1:]), 1, -1
            )

        found = jnp.moveaxis(jax.lax.map(kernel, jax.tree.map(dealt, inputs)), -1, 1)
        return found.reshape(-1, *found.shape[2:])[:count]

    @many.def_vmap
    def _(size: int, batched: list, inputs: Any) -> tuple[Array, bool]:
        def folded(x: Array, has_axis: bool) -> Array:
            x = x if has_axis else jnp.broadcast_to(x, (size, *x.shape))
            return x.reshape(size * x.shape[1], *x.shape[2:])

        found = many(jax.tree.map(folded, inputs, batched[0]))
        return found.reshape(size, -1, *found.shape[1:]), True

    return many(jax.tree.map(lambda x: jnp.asarray(x)[None], inputs))[0]


def uniforms(secret: Array, stream: Any, count: int) -> Array:
    """``[count, lanes]`` of 2¹⁶ levels between 0 and 1, from ``secret[2, lanes]``."""
    counter = jnp.arange(-(-count // 4), dtype=jnp.uint32)[:, None]
    first, second = kept(threefry(secret[:, None], counter, jnp.asarray(stream).astype(jnp.uint32)))
    halves = jnp.concatenate([first >> 16, second >> 16, first % 2**16, second % 2**16])[:count]
    return (single(halves.astype(jnp.int32)) + 0.5) * 2.0**-16


def sampled(weights: Array, draws: Array) -> Array:
    """For each of ``draws[count, lanes]``, a row in proportion to ``weights[rows, lanes]``."""
    # As a product with a triangle, a running sum is several times as fast on a CPU.
    below = jnp.matmul(np.tri(len(weights), dtype=np.float32), weights, precision="highest")
    passed = (below[:, None] < (draws * below[-1:])[None]).astype(jnp.int32)
    return kept(contract(passed, jnp.ones_like(passed)).astype(jnp.int32))


def picked(array: Array, rows: Array) -> Array:
    """``array[rows[..., lane], lane]``."""
    index = rows.reshape(-1, rows.shape[-1])
    found = jnp.take_along_axis(
        array, index, 0, mode="promise_in_bounds", wrap_negative_indices=False
    )
    return found.reshape(rows.shape)


def placed(array: Array, rows: Array, values: Array) -> Array:
    """The array with ``values`` in one row of each lane. A row out of range changes nothing."""
    here = np.arange(len(array), dtype=np.int32)[:, None] == rows[None]
    return jnp.where(here, values[None], array)


def rounded(value: Array, draw: Array) -> Array:
    """One of the two nearest whole numbers, with this mean."""
    return jnp.floor(jnp.minimum(value, 2**30) + draw).astype(jnp.int32)
