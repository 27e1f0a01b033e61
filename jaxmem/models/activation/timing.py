"""What the models share in which retrieval takes an exponential time, and may be cut off."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxmem.core import SCALE, Prior, Value, param


def cutoff_param(symbol: str) -> Any:
    return param(
        5.0, SCALE, prior=Prior(sd=0.4, spread=0.2), plausible=(3.0, 7.0), symbol=symbol,
        meaning="seconds after which retrieval is given up", tabulated=(0.01, 1000),
    )  # fmt: skip


def race(rate: Array, cutoff: Value, is_known: bool) -> tuple[Value, Array]:
    """The chance of finishing before the cutoff, and the mean time if so."""
    rate = jnp.maximum(rate, 1e-12)
    if is_known:
        return 1.0, 1 / rate
    x = rate * cutoff
    safe = jnp.clip(x, 0.1, 50)
    # The two terms cancel where the rate is low.
    share = jnp.where(x < 0.1, 0.5 - x / 12 + x**3 / 720, 1 / x.clip(0.1) - 1 / jnp.expm1(safe))
    return -jnp.expm1(-x), cutoff * share
