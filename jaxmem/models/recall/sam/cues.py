"""SAM's recognition from the full table of strengths, for anything but a plain list.

``like[words, words]`` runs from 0 for unrelated words to 1 for the same word.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.core.study import BLANK, PairList, Stream
from jaxmem.models.matching.episodes import links, sequence
from jaxmem.models.matching.lists import check_size, places
from jaxmem.models.matching.vectors import MAX_ELEMENTS
from jaxmem.models.recall.sam.simulator import Strengths, rehearse
from jaxmem.ops.draws import kept, secrets, single, uniform


class Images(NamedTuple):
    """Each image's word, time, and ``c t``; and its time ``[images, words]`` with each word."""

    word: np.ndarray
    time: Value
    own: Value
    together: Value = None


def of_list(
    key: Array, strengths: Strengths, like: Array, study: StudyList, buffer: int, separate: bool
) -> Array:
    at, (for_rehearsal, *draws) = places(study), secrets(key, 3)
    traced = at.traced(separate)
    check_size("probe-image pairs", max(at.items, len(at.presented)) ** 2, MAX_ELEMENTS)
    rank, word = at.rank[traced], at.studied[traced]
    seconds = np.array([items.seconds for items in study.studied], np.float32)[rank]
    presented = np.arange(len(traced)) if separate else at.presented
    time, together = single(seconds * np.bincount(presented)), None
    if buffer > 1:
        time, between = rehearse(for_rehearsal, seconds, presented, buffer)
        others = jnp.zeros((len(word), at.items), jnp.float32).at[:, word].add(between)
        together = jnp.where(word[:, None] == jnp.arange(at.items)[None], 0, others)
    images = Images(word, time, single(strengths.own)[rank] * time, together)
    context, cued = _drawn(draws, strengths, like, images)
    return (context * cued).sum(0)[at.tested]


def of_pairs(
    key: Array, strengths: Strengths, like: Array, study: PairList, separate: bool
) -> Array:
    at = links(study)
    shown, partner, rank = at.stored.ravel(), at.stored[::-1].ravel(), np.tile(at.rank, 2)
    word, image = (shown, np.arange(len(shown))) if separate else np.unique_inverse(shown)
    check_size("probe-image pairs", len(word) * len(like), MAX_ELEMENTS)
    seconds = np.array([items.seconds for items in study.studied], np.float32)[rank]
    together = np.zeros((len(word), len(like)), np.float32)
    np.add.at(together, (image, partner), seconds)
    own = jnp.zeros(len(word), jnp.float32).at[image].add(single(strengths.own)[rank] * seconds)
    images = Images(word, together.sum(1), own, together)
    context, cued = _drawn(list(secrets(key, 2)), strengths, like, images)
    # A word that is tested alone has all the weight.
    first, second = kept(cued.T)[np.where(at.tested == BLANK, at.tested[::-1], at.tested)]
    return (context.T * jnp.sqrt(first * second)).sum(1)


def of_stream(key: Array, strengths: Strengths, like: Array, study: Stream) -> Array:
    at = sequence(study)
    time = single(
        np.array([items.seconds for items in study.studied])[at.rank] * (1 + at.is_repeat)
    )
    images = Images(at.word, time, single(strengths.own)[at.rank] * time)
    context, cued = _drawn(list(secrets(key, 2)), strengths, like, images)
    usual = single(strengths.context * strengths.residual * time ** (1 - strengths.differentiation))
    return jnp.where(at.current(), context * cued[:, at.word[at.scored]] - usual[:, None], 0).sum(0)


def _drawn(
    draws: list[Array], strengths: Strengths, like: Array, images: Images
) -> tuple[Array, Array]:
    """Each image's strength to the context, ``[images, 1]``, and to each word."""
    (a, _, b, d, v, kappa), time = map(single, strengths), single(images.time)[:, None]
    unrelated = kept(d * time**-kappa)
    means = unrelated + like[images.word] * (images.own[:, None] - unrelated)
    if images.together is not None:
        means = jnp.where(images.together > 0, b * images.together, means)
    context, cued = (
        mean * (1 + v * (jnp.floor(3 * uniform(secret, mean.shape)) - 1))
        for mean, secret in zip((a * time, means), draws, strict=True)
    )
    return context, cued
