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
from jaxmem.ops.draws import kept, single, uniform


class Cueing(NamedTuple):
    """Each image's mean strength to the context, ``[images, 1]``, and to each word.

    ``cues[1 or 2, probes]`` are the words of each probe. Where not every image is in memory,
    ``held[images, probes]`` marks those that are, and each has ``usual`` taken from its term.
    """

    context: Array
    strengths: Array
    cues: np.ndarray
    held: Value = True
    usual: Value = 0.0

    def terms(self) -> Array:
        """``[images, probes]``: what each image adds to the familiarity."""
        first, *second = kept(self.strengths.T)[self.cues]
        cued = jnp.sqrt(first * second[0] + 1e-30) if second else first
        return jnp.where(self.held, self.context * cued.T, 0)

    def offsets(self) -> Value:
        return jnp.where(self.held, self.usual, 0).sum(0) if np.ndim(self.held) else 0.0

    def familiarities(self, secrets: Array, variability: Value) -> Array:
        """Draw every strength, and sum each probe's terms."""
        context, strengths = (
            single(mean) * (1 + single(variability) * (jnp.floor(3 * uniform(s, mean.shape)) - 1))
            for mean, s in zip(self[:2], secrets, strict=True)
        )
        terms = self._replace(context=context, strengths=strengths).terms()
        return terms.sum(0) - single(self.offsets())


def of_list(
    strengths: Strengths, like: Array, study: StudyList, separate: bool, buffer: int, secret: Value
) -> Cueing:
    """Only a ``buffer`` above 1 needs a ``secret``."""
    at = places(study)
    traced = at.traced(separate)
    check_size("probe-image pairs", max(at.items, len(at.presented)) ** 2, MAX_ELEMENTS)
    rank, word = at.rank[traced], at.studied[traced]
    seconds = np.array([items.seconds for items in study.studied], np.float32)[rank]
    presented = np.arange(len(traced)) if separate else at.presented
    time, together = single(seconds * np.bincount(presented)), None
    if buffer > 1:
        time, between = rehearse(secret, seconds, presented, buffer)
        others = jnp.zeros((len(word), at.items), jnp.float32).at[:, word].add(between)
        together = jnp.where(word[:, None] == jnp.arange(at.items)[None], 0, others)
    means = _means(strengths, like[word], time, strengths.own[rank] * time, together)
    return Cueing(*means, at.tested[None])


def of_pairs(strengths: Strengths, like: Array, study: PairList, separate: bool) -> Cueing:
    at = links(study)
    shown, partner, rank = at.stored.ravel(), at.stored[::-1].ravel(), np.tile(at.rank, 2)
    word, image = (shown, np.arange(len(shown))) if separate else np.unique_inverse(shown)
    check_size("probe-image pairs", len(word) * len(like), MAX_ELEMENTS)
    seconds = np.array([items.seconds for items in study.studied], np.float32)[rank]
    together = np.zeros((len(word), len(like)), np.float32)
    np.add.at(together, (image, partner), seconds)
    own = jnp.zeros(len(word), strengths.own.dtype).at[image].add(strengths.own[rank] * seconds)
    means = _means(strengths, like[word], together.sum(1), own, together)
    return Cueing(*means, at.tested[(at.tested != BLANK).all(1)])


def of_stream(strengths: Strengths, like: Array, study: Stream) -> Cueing:
    at = sequence(study)
    seconds = np.array([items.seconds for items in study.studied], np.float32)[at.rank]
    time = single(seconds * (1 + at.is_repeat))
    context, means = _means(strengths, like[at.word], time, strengths.own[at.rank] * time, None)
    usual = context * strengths.residual * time[:, None] ** -strengths.differentiation
    return Cueing(context, means, at.word[at.scored][None], at.current(), usual)


def _means(
    strengths: Strengths, like: Array, time: Value, own: Array, together: Value
) -> tuple[Array, Array]:
    """From each image's time, its ``c t``, and its time ``together[images, words]`` with others."""
    unrelated = kept(strengths.residual * time[:, None] ** -strengths.differentiation)
    means = unrelated + like * (own[:, None] - unrelated)
    if together is not None:
        means = jnp.where(together > 0, strengths.pair * together, means)
    return strengths.context * time[:, None], means
