"""An exponential for inner loops."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import Chebyshev, Polynomial

LOG2E = 1.4426950408889634


@jax.custom_jvp
def halved(x: Array) -> Array:
    """``2⁻ˣ`` for x ≥ 0, to 10⁻¹² or float32's rounding. XLA's own took twice as long on a CPU."""
    info = jnp.finfo(x.dtype)
    x = jnp.where(x > 1 - info.minexp, 1 - info.minexp, x)
    whole = jnp.floor(x)
    rest, (first, *terms) = x - whole, _coefficients(info.bits)
    value = jnp.full_like(x, first)
    for term in terms:
        value = value * rest + term
    # This leaves the whole part's exponent field in the last bits.
    field = (1.5 * 2.0**info.nmant + info.maxexp - 1) - whole
    bits = jax.lax.bitcast_convert_type(field, np.dtype(f"int{info.bits}")) << info.nmant
    return value * jax.lax.bitcast_convert_type(bits, x.dtype)


halved.defjvps(lambda change, value, _: change * value * -float(np.log(2)))


@jax.custom_jvp
def logistic(x: Array) -> Array:
    odds = halved(LOG2E * jnp.abs(x))
    return jnp.where(x > 0, 1, odds) / (1 + odds)


logistic.defjvps(lambda change, value, _: change * value * (1 - value))


@cache
def _coefficients(bits: int) -> list[float]:
    """Highest first. The last is exactly 1, so that identical stimuli have a similarity of 1."""
    series = Chebyshev.interpolate(np.exp2, 8 if bits == 64 else 5, [-1, 0])
    terms = [float(x) * (-1) ** n for n, x in enumerate(series.convert(kind=Polynomial).coef)]
    return [*terms[:0:-1], 1.0]
