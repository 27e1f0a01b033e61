"""SAM's recognition, run as published."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.models.matching.lists import check_size, places
from jaxmem.models.matching.vectors import MAX_ELEMENTS
from jaxmem.ops.bits import random_words
from jaxmem.ops.draws import fine_uniform, kept, secrets, single

_DIGITS = 8


class Strengths(NamedTuple):
    """a, c for each studied class, b, d, v and κ."""

    context: Value
    own: Value
    pair: Value
    residual: Value
    variability: Value
    differentiation: Value


def familiarities(key: Array, strengths: Strengths, study: StudyList, buffer: int) -> Array:
    """Rehearse a list, and return the familiarity of each probe."""
    at, (a, c, b, d, v, kappa) = places(study), map(single, strengths)
    pairs = max(len(at.tested) * len(at.studied), (buffer > 1) * len(at.presented) ** 2)
    check_size("probe-image pairs", pairs, MAX_ELEMENTS)
    for_rehearsal, for_context, for_probes = secrets(key, 3)
    seconds = np.array([items.seconds for items in study.studied], np.float32)[at.rank]
    if buffer == 1:
        time, together = single(seconds * np.bincount(at.presented)), None
    else:
        time, together = rehearse(for_rehearsal, seconds, at.presented, buffer)
    context = a * time * (1 + v * _third(random_words(for_context, time.shape), 0))
    own, unrelated = kept((context * c[at.rank] * time, context * d * time**-kappa))
    image = np.full(at.items, -1, np.int32)
    image[at.studied] = np.arange(len(time))
    image, rows = image[at.tested], -(-len(time) // _DIGITS)
    if together is not None:
        together = jnp.where(image[None] >= 0, together[:, image], 0)
    words, total = kept(random_words(for_probes, (rows, len(image)))), single(0)
    for digit in range(_DIGITS):
        index = digit * rows + np.arange(rows, dtype=np.int32)[:, None]

        def part(values: Array, first: int = digit * rows) -> Array:
            values = values.reshape(len(time), -1)
            return jnp.pad(values, ((0, -len(time) % _DIGITS), (0, 0)))[first : first + rows]

        means = kept(part(unrelated))
        if together is not None:
            means = jnp.where(part(together) > 0, b * part(context) * part(together), means)
        means = jnp.where(jnp.equal(index, image[None]), kept(part(own)), means)
        total += means * (1 + v * _third(words, digit))
    return kept(total).sum(0)


def rehearse(
    secret: Array, seconds: np.ndarray, presented: np.ndarray, buffer: int
) -> tuple[Array, Array]:
    """Each item's time in the buffer, and each pair's time there together."""
    order, slots = fine_uniform(secret, (2, len(presented)))
    shown, index = seconds[presented], np.arange(len(presented))
    earlier = (order[None] < order[:, None]) | (
        (order[None] == order[:, None]) & (index[None] < index[:, None])
    )
    start, place = (earlier * shown[None]).sum(1), earlier.sum(1, dtype=jnp.float32)
    slots = jnp.where(place < buffer, place, jnp.floor(slots * buffer))
    ousts = earlier.T & (slots[None] == slots[:, None])
    end = jnp.where(ousts, start[None], shown.sum()).min(1)
    overlap = jnp.minimum(end[None], end[:, None]) - jnp.maximum(start[None], start[:, None])
    # Rounding must not make neighbours of two presentations that only met at a changeover.
    together, time = jnp.where(overlap > shown.min() / 2, overlap, 0), end - start
    if len(presented) > len(seconds):
        owner = single(presented[None] == np.arange(len(seconds))[:, None])
        time = jnp.matmul(owner, time, precision="highest")
        together = jnp.einsum("ip,pq,jq->ij", owner, together, owner, precision="highest")
    return time, together


def _third(words: Array, digit: int) -> Array:
    """−1, 0 or 1 at random: a base-3 digit of the fraction that a random word stands for."""
    return single(((words * np.uint32(3**digit) >> 2) * 3 >> 30).astype(jnp.int32) - 1)
