"""Linear algebra for many small matrices, with the batch on the last axis.

That layout turns every step into a long vector operation, where LAPACK would be called once
for each matrix. The gradients are written out because they vectorise as well, and JAX's do not.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

_UNROLLED, _LONGEST = 36, 100


@jax.custom_vjp
def inverse_cholesky(matrices: Array) -> Array:
    """Lower-triangular ``W[n, n, batch]`` with ``WᵀW`` the inverse of each positive matrix."""
    size = len(matrices)
    identity = jnp.broadcast_to(jnp.eye(size, dtype=matrices.dtype)[..., None], matrices.shape)

    def eliminate(state: tuple[Array, Array], j: Array) -> tuple[tuple[Array, Array], Array]:
        # Carrying the pivot row stops XLA from recomputing its root for every entry.
        rest, row = state
        rest = rest - row[:size, None] * row[None]
        row = rest[j] * jax.lax.rsqrt(rest[j, j])[None]
        return (rest, row), row[size:]

    both = jnp.concatenate([matrices, identity], axis=1)
    return jax.lax.scan(eliminate, (both, jnp.zeros_like(both[0])), jnp.arange(size))[1]


@jax.custom_vjp
def times(matrices: Array, vectors: Array) -> Array:
    """``matrices[m, n, batch]`` times ``vectors[n, batch]``."""
    return contract(matrices.swapaxes(0, 1), vectors[:, None])


def contract(left: Array, right: Array, longest: int = _UNROLLED) -> Array:
    """``Σ_i left[i] * right[i]``, with broadcasting."""
    if len(left) > longest:
        return (left * right).sum(0)
    # XLA's CPU backend vectorises a chain of additions, but not a reduction over a leading axis.
    return sum((left[i] * right[i] for i in range(1, len(left))), left[0] * right[0])


def inner(left: Array, right: Array) -> Array:
    """`contract` for a network's layers, which repay a longer chain."""
    return contract(left, right, _LONGEST)


@jax.custom_jvp
def total(array: Array) -> Array:
    """The sum over the first axis, by `contract`, whose own gradient would pad every row."""
    return contract(array, jnp.ones_like(array))


def _inverse_cholesky_gradient(root: Array, outer: Array) -> tuple[Array]:
    lower = (np.tri(len(root)) - np.eye(len(root)) / 2).astype(root.dtype)[..., None]
    inner = _cross(outer.swapaxes(0, 1), root.swapaxes(0, 1)) * -lower
    return (_cross(_cross(inner, root), root),)


def _times_gradient(saved: tuple[Array, Array], outer: Array) -> tuple[Array, Array]:
    matrices, vectors = saved
    return outer[:, None] * vectors[None], contract(matrices, outer[:, None])


def _cross(left: Array, right: Array) -> Array:
    """``leftᵀ right``."""
    return contract(left[:, :, None], right[:, None])


inverse_cholesky.defvjp(lambda x: (inverse_cholesky(x),) * 2, _inverse_cholesky_gradient)
total.defjvp(lambda x, slope: (total(*x), slope[0].sum(0)))
times.defvjp(lambda *saved: (times(*saved), saved), _times_gradient)
