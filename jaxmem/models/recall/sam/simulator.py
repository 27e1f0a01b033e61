"""SAM's recognition, run as published."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.models.matching.lists import check_size, places, take
from jaxmem.models.matching.vectors import MAX_ELEMENTS
from jaxmem.ops.bits import random_words, threefry
from jaxmem.ops.draws import fine_uniform, kept, secrets, single

_DIGITS = 12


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
    context = a * time * (1 + v * _third(random_words(for_context, time.shape), np.uint32(1)))
    own, unrelated = kept((context * c[at.rank] * time, context * d * time**-kappa))
    image = np.full(at.items, -1, np.int32)
    image[at.studied] = np.arange(len(time))
    image = image[at.tested]
    means, is_target = unrelated[:, None], image >= 0
    if together is not None:
        together = jnp.where(is_target[None], together[:, image], 0)
        means = jnp.where(together > 0, b * context[:, None] * together, means)
    # A target's own image is summed with the rest, and then put right.
    usual = (
        take(unrelated, image.clip(0)) if together is None else means[image, np.arange(len(image))]
    )
    gain = jnp.where(is_target, take(own, image.clip(0)) - usual, 0)
    noise, own_noise = _thirds(for_probes, means, image)
    return means.sum(0) + gain + v * (noise + gain * own_noise)


def _thirds(secret: Array, means: Array, image: np.ndarray) -> tuple[Array, Array]:
    """For each probe, ``Σ_i means[i] × (−1, 0 or 1)``, and its draw for one ``image``."""
    steps = -(-len(means) // (2 * _DIGITS))
    digits = -(-len(means) // (2 * steps))
    filled = jnp.pad(means, ((0, 2 * steps * digits - len(means)), (0, 0)))
    probes, powers = (
        jnp.arange(len(image), dtype=jnp.uint32),
        3 ** np.arange(digits, dtype=np.uint32),
    )

    def add(total: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        for words, part in zip(threefry(secret, probes, step[0]), step[1], strict=True):
            total += sum(mean * _third(words, n) for mean, n in zip(part, powers, strict=True))
        return total, None

    blocks = jnp.arange(steps, dtype=jnp.uint32), kept(filled.reshape(steps, 2, digits, -1))
    total = jax.lax.scan(add, jnp.zeros(len(image), jnp.float32), blocks, unroll=8)[0]
    step, second, digit = np.unravel_index(image.clip(0), (steps, 2, digits))
    first_words, second_words = threefry(secret, probes, jnp.asarray(step, jnp.uint32))
    return total, _third(jnp.where(second > 0, second_words, first_words), powers[digit])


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


def _third(words: Array, power: Any) -> Array:
    """−1, 0 or 1 at random: the base-3 digit of a word that this power of 3 brings to the top."""
    signed = jax.lax.bitcast_convert_type(words * power, jnp.int32)
    return jnp.round(single(signed) * np.float32(3 / 2**32 * (1 - 2e-7)))
