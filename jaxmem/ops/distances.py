"""Weighted Minkowski distances, with slopes that stay finite where two points meet."""

from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero

from jaxmem.ops.draws import kept

UNROLLED = 32
_CUSP = 1e-12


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
    if len(weights) > UNROLLED:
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
    if _is(metric, 1):
        return _size(gap)
    return jnp.where(gap == 0, 0, jnp.exp(metric * jnp.log(jnp.where(gap == 0, 1, jnp.abs(gap)))))


@jax.custom_jvp
def _size(gap: Array) -> Array:
    return jnp.abs(gap)


_size.defjvps(lambda change, _, gap: change * jnp.sign(gap))


def root(base: Array, exponent: Any) -> Array:
    """``base^exponent``, whose slope at 0 is steep but finite.

    A slope of 0 there would hide what a dimension adds once it has some attention.
    """
    if _is(exponent, 1):
        return base
    if _is(exponent, 0.5):
        return _square_root(base)
    return _root(base, jnp.asarray(exponent, base.dtype))


def _raised(base: Array, exponent: Array) -> tuple[Array, Array]:
    """The power and its slope. A fixed exponent is traced too, so common ones are found here."""
    safe = jnp.where(base > 0, base, _CUSP)

    def general() -> Array:
        return jnp.exp(exponent * jnp.log(safe))

    which = jnp.where(exponent == 1, 0, jnp.where(exponent == 0.5, 1, 2))
    power = jax.lax.switch(which, [lambda: safe, lambda: jnp.sqrt(safe), general])
    return jnp.where(base > 0, power, base), kept(exponent * power / safe)


@jax.custom_jvp
def _square_root(base: Array) -> Array:
    return jnp.sqrt(base)


@jax.custom_jvp
def _root(base: Array, exponent: Array) -> Array:
    return _raised(base, exponent)[0]


@partial(_root.defjvp, symbolic_zeros=True)
def _root_slope(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    (value, slope), parts = _raised(*primals), []
    if not isinstance(tangents[0], SymbolicZero):
        parts.append(slope * tangents[0])
    if not isinstance(tangents[1], SymbolicZero):
        parts.append(value * jnp.log(jnp.where(value > 0, primals[0], 1)) * tangents[1])
    return value, reduce(add, parts)


_square_root.defjvps(
    lambda change, value, _: change * 0.5 / jnp.where(value > 0, value, _CUSP**0.5)
)


def _is(value: Any, number: float) -> bool:
    return not isinstance(value, jax.core.Tracer) and not np.ndim(value) and float(value) == number
