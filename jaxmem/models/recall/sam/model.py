"""SAM's strengths, and its recognition."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import (
    NON_NEGATIVE,
    POSITIVE,
    SCALE,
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
from jaxmem.models.recall.sam.recall import SAMRecall
from jaxmem.models.recall.sam.simulator import Strengths, familiarities
from jaxmem.models.recall.sam.terms import summed_cdf
from jaxmem.ops.draws import secrets, single

_STRENGTHS = {
    "context_strength": 0.25,
    "pair_strength": 0.05,
    "self_strength": 0.4,
    "residual": 0.075,
}
_SIZES = (
    "self_strength", "context_strength", "residual", "differentiation", "association", "similarity",
)  # fmt: skip


class SAM(SAMRecall, GlobalModel):
    """SAM, the search of associative memory, in recognition and in recall.

    **Recognition** (Gillund & Shiffrin, 1984) is by ``Σ_i S(context, i) S(probe, i)``.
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

    **Recall** (Raaijmakers & Shiffrin, 1980, 1981) has the same mean strengths, without v or κ. An
    image is sampled in proportion to the product of its strengths to the cues, and recovered with
    probability ``1 − exp(−their sum)``. One that failed gets another chance only with a new cue.

    In free recall the buffer is emptied first, in random order. The search starts from the
    context, and each word recalled gets the increments and becomes a second cue, until it has
    failed ``cue_failures`` times in a row. After Kmax failures in all, each recalled word is
    rechecked as a cue. A Kmax that is not whole is one of the two nearest in each list. Part-list
    cues come first, and count towards Kmax. ``buffer_output`` is ours; 1 is the published model.

    A list with categories has no buffer or word cues. A word from a category not yet searched
    makes its name the cue, with the strength ``category_strength × t`` to members and ``d t`` to
    others. Only the context's failures count towards Kmax. Given names are used once each.

    In cued recall each pair is rehearsed alone, and each word has an image. A cue has up to
    ``cue_failures`` samples, which take ``sample_time`` each, and tests leave memory unchanged.

    Left out, a, b, c and d are 0.25, 0.05, 0.4 and 0.075 in recognition, and 0.1, 0.1, 0.1 and
    0.02 in recall, with e = 0.7 and Kmax = 30. With categories a = 1.2, d = 0.2, e = 2, Kmax = 15.

    Parameters
    ----------
    buffer
        Presentations rehearsed at once: by default 4 in free recall, and 1 in recognition, where
        more makes t so variable that targets spread far more than people's do.
    cue_failures
        Lmax: by default 3, or 15 with categories.
    rechecking
        Whether free recall ends with it.
    """

    sensitivity: ClassVar[str] = "self_strength"
    dependence_order: ClassVar[int] = 12
    strengthens: ClassVar[bool] = True

    self_strength: Value = param(
        None, NON_NEGATIVE, prior=Prior(sd=0.5, spread=0.4), plausible=(0.2, 0.7), symbol="c",
        meaning="strength of an item to its own image, per second", per_item=True,
        tabulated=(0.001, 5.0),
    )  # fmt: skip
    context_strength: Value = param(
        None, SCALE, prior=Prior(sd=0.6, spread=0.4), symbol="a", free=False,
        meaning="strength of the context to an image, per second",
    )  # fmt: skip
    pair_strength: Value = param(
        None, NON_NEGATIVE, plausible=(0.02, 0.2), symbol="b", free=False, tabulated=(0.0, 1.0),
        meaning="strength between two items, per second of rehearsal together",
    )  # fmt: skip
    residual: Value = param(
        None, POSITIVE, symbol="d", free=False, meaning="strength of a probe to any other image"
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
    buffer: int | None = option(None)
    repeats: str = option("strengthened")

    def validate(self) -> None:
        super().validate()
        whole_number("buffer", 1 if self.buffer is None else self.buffer, 1, 10)

    def familiarity(self, key: Array, study: StudyList) -> Array:
        if study.is_plain and not self._has_copies(study):
            return familiarities(key, self._strengths(study), study, self._places)
        self.check_repeats(study)
        key, for_words = jax.random.split(key)
        draws, model = secrets(key, 3), jax.tree.map(single, self)
        cueing = model._cueing(study, model._likeness(study, for_words), draws[0])
        return cueing.familiarities(draws[1:], self.variability)

    def free_by_default(self, task: Any, vary: Mapping[str, str]) -> set[str]:
        if task.is_recall:
            return super().free_by_default(task, vary)
        # Unless a word has several partners, swapping b and c changes no prediction.
        fan = getattr(task.study, "has_fan", False)
        return super().free_by_default(task, vary) - (set() if fan else {"association"})

    def has_cdf(self, study: StudyList) -> bool:
        return super().has_cdf(study) or (self._places == 1 and not study.pools())

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        if study.is_plain and not self._has_copies(study):
            return familiarity_cdf(x, self._strengths(study), study, self._places, self.noise_sd)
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
        band = lure_band(study, self._places)
        means, variances = moments(self._strengths(None), band)
        time = np.average(band.time, weights=band.counts.sum(0))
        own = self.context_strength * self.self_strength * time**2
        return Landmarks(means.mean(), (variances.mean() + means.var()) ** 0.5, means.mean() + own)

    def is_lattice(self, study: StudyList) -> bool:
        return True

    @property
    def _places(self) -> int:
        return self.buffer or 1

    def _declared(self) -> dict[str, Value]:
        return super()._declared() | _STRENGTHS

    def _medians(self) -> dict[str, Value]:
        return super()._medians() | {name: np.array(x) for name, x in _STRENGTHS.items()}

    def _has_copies(self, study: StudyList) -> bool:
        return self.is_separate and any(items.repetitions > 1 for items in study.studied)

    def _cueing(self, study: StudyList, like: Array, secret: Array | None = None) -> cues.Cueing:
        strengths = self._strengths(study)
        if not isinstance(study, PairList | Stream):
            return cues.of_list(strengths, like, study, self.is_separate, self._places, secret)
        if self._places > 1:
            raise ValueError(
                f"in this task SAM rehearses only what is being shown, but buffer is {self._places}"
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
        a, b, c, d = (
            x if (own := getattr(self, n)) is None else own for n, x in _STRENGTHS.items()
        )
        each = None if study is None else per_class(c, study)
        return Strengths(a, each, b, d, self.variability, self.differentiation)
