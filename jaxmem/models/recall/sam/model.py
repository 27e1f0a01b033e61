"""SAM's parameters and defaults."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import (
    NON_NEGATIVE,
    POSITIVE,
    UNIT,
    Interval,
    Items,
    Prior,
    StudyList,
    Value,
    option,
    param,
)
from jaxmem.core.checks import whole_number
from jaxmem.core.study import PairList, Stream
from jaxmem.models.matching.base import Landmarks
from jaxmem.models.matching.lists import check_size, per_class
from jaxmem.models.matching.traces import GlobalModel, association_param
from jaxmem.models.matching.vectors import MAX_ELEMENTS
from jaxmem.models.matching.words import categories, pooled, unit_scaled
from jaxmem.models.recall.sam import cues
from jaxmem.models.recall.sam.distribution import familiarity_cdf, moments
from jaxmem.models.recall.sam.histories import lure_band
from jaxmem.models.recall.sam.simulator import Strengths, familiarities
from jaxmem.models.recall.sam.terms import summed_cdf
from jaxmem.ops.draws import secrets, single

_SIZES = (
    "self_strength", "context_strength", "residual", "differentiation", "association", "similarity",
)  # fmt: skip


class SAM(GlobalModel):
    """SAM's recognition (Gillund & Shiffrin, 1984): ``Σ_i S(context, i) S(probe, i)``.

    An item's image has spent t seconds in the rehearsal buffer. Its mean strength is ``a t`` to
    the context, and to a probe ``c t`` if it is that item, ``b t_ij`` if the two were rehearsed
    together for ``t_ij`` seconds, and otherwise ``d t^−κ``. Each strength is multiplied by
    1 − v, 1 or 1 + v at random. ``criteria`` divide the sum into ratings.

    κ = 0 is the 1984 model. κ = 1 gives differentiation (Shiffrin, Ratcliff & Clark, 1990), in
    which strengthening an image adds no noise for other probes.

    Each word of a pair has its own image, and the two are rehearsed together. The two words of a
    probe are both cues, each with a weight of 1/2: ``Σ_i S(context, i) √(S(A, i) S(B, i))``. In
    continuous recognition, the evidence is the sum less what a new word would get on average.

    This is a reconstruction, and the form of the differentiation and the defaults are ours.
    Presentations come in random order and strengthen one image; each enters the buffer in a
    random place once it is full. A related probe's mean strength lies ``similarity`` of the way
    from ``d t^−κ`` to ``c t``; for the user's vectors that share is their cosine, if positive.

    Parameters
    ----------
    buffer
        Presentations rehearsed at once. With 1, an item is studied only while it is shown. A
        larger buffer makes t so variable that targets spread far more than people's do.
    """

    sensitivity: ClassVar[str] = "self_strength"
    dependence_order: ClassVar[int] = 12
    strengthens: ClassVar[bool] = True

    self_strength: Value = param(
        0.4, NON_NEGATIVE, prior=Prior(sd=0.5, spread=0.4), plausible=(0.2, 0.7), symbol="c",
        meaning="strength of an item to its own image, per second", per_item=True,
        tabulated=(0.001, 5.0),
    )  # fmt: skip
    context_strength: Value = param(
        0.25, POSITIVE, symbol="a", free=False,
        meaning="strength of the context to an image, per second",
    )  # fmt: skip
    pair_strength: Value = param(
        0.05, NON_NEGATIVE, plausible=(0.02, 0.2), symbol="b", free=False, tabulated=(0.0, 1.0),
        meaning="strength between two items, per second of rehearsal together",
    )  # fmt: skip
    residual: Value = param(
        0.075, POSITIVE, symbol="d", free=False, meaning="strength of a probe to any other image"
    )
    variability: Value = param(
        0.5, UNIT, plausible=(0.3, 0.7), symbol="v", free=False, tabulated=(0.1, 1.0),
        meaning="how far a strength may lie from its mean, as a share of it",
    )  # fmt: skip
    differentiation: Value = param(
        0.0, Interval(0, 2), prior=Prior(median=0.7), symbol="κ", free=False, tabulated=(0.0, 2.0),
        meaning="how fast an image's residual strength falls with study",
    )  # fmt: skip
    association: Value = association_param(
        0.2,
        (0.1, 0.5),
        (0.01, 2.0),
        "b",
        "strength between the words of a studied pair, per second",
    )
    buffer: int = option(1)
    repeats: str = option("strengthened")

    def validate(self) -> None:
        super().validate()
        whole_number("buffer", self.buffer, 1, 10)

    def familiarity(self, key: Array, study: StudyList) -> Array:
        if study.is_plain and not self._has_copies(study):
            return familiarities(key, self._strengths(study), study, self.buffer)
        self.check_repeats(study)
        key, for_words = jax.random.split(key)
        draws, model = secrets(key, 3), jax.tree.map(single, self)
        cueing = model._cueing(study, model._likeness(study, for_words), draws[0])
        return cueing.familiarities(draws[1:], self.variability)

    def free_by_default(self, task: Any, vary: Mapping[str, str]) -> set[str]:
        # Unless a word has several partners, swapping b and c changes no prediction.
        fan = getattr(task.study, "has_fan", False)
        return super().free_by_default(task, vary) - (set() if fan else {"association"})

    def has_cdf(self, study: StudyList) -> bool:
        return super().has_cdf(study) or (self.buffer == 1 and not study.pools())

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        if study.is_plain and not self._has_copies(study):
            return familiarity_cdf(x, self._strengths(study), study, self.buffer, self.noise_sd)
        self.check_repeats(study)
        cueing = self._cueing(study, self._likeness(study))
        # Which terms are equal does not depend on the values, and is needed while tracing.
        draws = np.random.default_rng(0).uniform(0.2, 0.9, (len(_SIZES), len(study.studied)))
        values = dict(zip(_SIZES, draws[:, 0], strict=True)) | {"self_strength": draws[0]}
        with jax.core.eval_context():
            arbitrary = self.with_values(values)
            telling = np.asarray(arbitrary._cueing(study, arbitrary._likeness(study)).terms())
        return summed_cdf(x, cueing, telling, study, self.variability, self.noise_sd)

    def landmarks(self, study: StudyList) -> Landmarks:
        if self._has_copies(study):
            images = (Items(c.count * c.repetitions, seconds=c.seconds) for c in study.studied)
            study = StudyList(tuple(images))
        band = lure_band(study, self.buffer)
        means, variances = moments(self._strengths(None), band)
        time = np.average(band.time, weights=band.counts.sum(0))
        own = self.context_strength * self.self_strength * time**2
        return Landmarks(means.mean(), (variances.mean() + means.var()) ** 0.5, means.mean() + own)

    def is_lattice(self, study: StudyList) -> bool:
        return True

    def _has_copies(self, study: StudyList) -> bool:
        return self.is_separate and any(items.repetitions > 1 for items in study.studied)

    def _cueing(self, study: StudyList, like: Array, secret: Array | None = None) -> cues.Cueing:
        strengths = self._strengths(study)
        if not isinstance(study, PairList | Stream):
            return cues.of_list(strengths, like, study, self.is_separate, self.buffer, secret)
        if self.buffer > 1:
            raise ValueError(
                f"in this task SAM rehearses only what is being shown, but buffer is {self.buffer}"
            )
        if isinstance(study, Stream):
            return cues.of_stream(strengths, like, study)
        return cues.of_pairs(
            strengths._replace(pair=self.association), like, study, self.is_separate
        )

    def _likeness(self, study: StudyList, key: Any = None) -> Array:
        """``[words, words]`` from 0 for unrelated words to 1 for the same. Vectors need a key."""
        check_size("pairs of words", len(study.words) ** 2, MAX_ELEMENTS)
        like = jnp.eye(len(study.words), dtype=jnp.float32)
        if "similarity" in study.involves:
            own = jnp.asarray(categories(study))
            alike = (own[:, None] == own[None]) & (own >= 0)[None]
            like = jnp.maximum(like, alike * self.similarity)
        if pools := study.pools():
            size = next(iter(pools)).values.shape[1]
            words = pooled(key, jnp.zeros((size, len(like)), jnp.float32), study, unit_scaled)
            like = jnp.maximum(like, jnp.matmul(words.T, words, precision="highest") / size)
        return like

    def _strengths(self, study: StudyList | None) -> Strengths:
        own = None if study is None else per_class(self.self_strength, study)
        return Strengths(
            self.context_strength, own, self.pair_strength, self.residual, self.variability,
            self.differentiation,
        )  # fmt: skip
