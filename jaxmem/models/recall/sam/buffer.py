"""SAM's rehearsal buffer in free recall, for many lists along a last axis."""

from math import ceil
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.recalling import RecallList
from jaxmem.ops.lanes import placed, uniforms

# After this many distractors for each place, a word remains in one list of 160,000.
_FLUSH = 12


class Rehearsal(NamedTuple):
    """When each word entered ``[words, 1]`` and left ``[words, lanes]``.

    ``held[places, lanes]`` has the words that are still there at the test, or −1.
    """

    start: np.ndarray
    end: Array
    held: Array


def rehearsed(secret: Array, study: RecallList, buffer: int) -> Rehearsal:
    """Each arrival takes a random place in a full buffer. Distractors come at the list's pace."""
    length, pace = study.length, float(np.mean(study.seconds))
    distractors = min(ceil(round(study.delay / pace, 6)), _FLUSH * buffer + buffer)
    onsets = np.cumsum(
        [0, *study.seconds[:-1], *[study.seconds[-1], *[pace] * distractors][:distractors]],
        dtype=np.float32,
    )
    arrivals = np.arange(len(onsets), dtype=np.int32)
    drawn = (uniforms(secret, 0, len(onsets)) * buffer).astype(jnp.int32)
    places = jnp.where(arrivals[:, None] < buffer, arrivals[:, None], drawn)

    def earlier(ousted: Array, arrival: tuple) -> tuple:
        place, onset = arrival
        end = sum(jnp.where(place == n, ousted[n], 0) for n in range(buffer))
        return placed(ousted, place, jnp.broadcast_to(onset, place.shape)), end

    never = jnp.full((buffer, secret.shape[1]), jnp.inf, jnp.float32)
    end: Array = jax.lax.scan(earlier, never, (places, onsets), reverse=True)[1][:length]
    stays = jnp.isinf(end)[None] & (
        places[None, :length] == np.arange(buffer, dtype=np.int32)[:, None, None]
    )
    held = (stays * (arrivals[None, :length, None] + 1)).sum(1, dtype=jnp.int32) - 1
    return Rehearsal(
        onsets[:length, None], jnp.minimum(end, np.float32(sum(study.seconds) + study.delay)), held
    )
