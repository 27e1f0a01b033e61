"""SAM's two steps, in closed form for one cue that is used until it has failed often enough."""

import jax.numpy as jnp
from jax import Array

from jaxmem.core import Value


def sampled_within(share: Array, attempts: int) -> Array:
    """The chance that an image with this ``share`` of the strength is sampled at least once."""
    return 1 - (1 - share) ** attempts


def recalled(share: Array, strength: Value, attempts: int) -> Array:
    """Under the retry rule an image has one chance of recovery, however often it is sampled."""
    return sampled_within(share, attempts) * -jnp.expm1(-strength)
