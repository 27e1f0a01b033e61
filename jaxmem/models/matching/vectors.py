"""What the models that add up real vectors share."""

from abc import abstractmethod
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import UNIT, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.study import Stream
from jaxmem.models.matching.episodes import running, sequence
from jaxmem.models.matching.features import FeatureModel
from jaxmem.models.matching.lists import check_size, encoded, per_class, places, take
from jaxmem.models.matching.words import unit_scaled
from jaxmem.ops.draws import normal, secrets, single

MIN_FEATURES, MAX_FEATURES = 10, 10_000
MAX_ELEMENTS = 10**7


def match(items: Array, memory: Array) -> Array:
    """The dot product of each of ``items[features, items]`` with the memory."""
    return (items * memory[:, None]).sum(0)


class VectorModel(FeatureModel):
    """A model of real vectors. They are held at √N times their size, so elements are N(0, 1)."""

    real_valued: ClassVar[bool] = True
    independent_from: ClassVar[tuple[float, int]] = (16, 200)

    features: int = option(200)

    def validate(self) -> None:
        super().validate()
        whole_number("features", self.features, MIN_FEATURES, MAX_FEATURES)

    def words(self, secret: Array, study: StudyList) -> Array:
        elements = self.features * (len(study.words) + study.presentations)
        check_size("vector elements", elements, MAX_ELEMENTS)
        return super().words(secret, study)

    def draw_words(self, secret: Array, classes: np.ndarray, study: StudyList) -> Array:
        return normal(secret, (self.features, len(classes)))

    def adopt(self, vectors: np.ndarray) -> np.ndarray:
        return unit_scaled(vectors)


class CompositeModel(VectorModel):
    """One vector, to which a presentation adds ``ρ`` of its trace and ``√(1 − ρ²)`` of noise."""

    sensitivity: ClassVar[str] = "fidelity"

    fidelity: Value = param(
        0.5, UNIT, prior=Prior(sd=0.7), plausible=(0.2, 0.9), symbol="ρ", per_item=True,
        meaning="correlation of what is stored with the true trace", tabulated=(0.0, 1.0),
    )  # fmt: skip

    @abstractmethod
    def traces(self, words: Array) -> Array:
        """What each word adds to the memory, and is matched to it by."""

    @property
    @abstractmethod
    def trace_variance(self) -> float:
        """The variance of one element of a trace."""

    def list_familiarity(self, key: Array, study: StudyList) -> Array:
        at, (for_words, for_noise) = places(study), secrets(key, 2)
        traces, (_, weights, power) = self.traces(self.words(for_words, study)), self.weights(study)
        memory = (take(traces, at.studied) * single(weights)[at.rank][None]).sum(1)
        memory += jnp.sqrt(single(power) * self.trace_variance) * normal(for_noise, memory.shape)
        return take(match(traces, memory), at.tested)

    def stream_familiarity(self, key: Array, study: Stream) -> Array:
        at, (for_words, for_noise) = sequence(study), secrets(key, 2)
        probes = self.traces(self.words(for_words, study)).T[at.word]
        share = single(self.weights(study)[1])[at.rank, None]
        noise = jnp.sqrt((1 - share**2) * self.trace_variance) * normal(for_noise, probes.shape)
        return running(probes, share * probes + noise)[at.scored]

    def weights(self, study: StudyList) -> tuple[np.ndarray, Any, Any]:
        """Each class's size and weight in memory, and the noise's power as a number of traces."""
        counts, repetitions, seconds = np.array(
            [(items.count, items.repetitions, items.seconds) for items in study.studied]
        ).T
        plain = isinstance(self.fidelity, float)
        given = np.full(len(counts), self.fidelity) if plain else per_class(self.fidelity, study)
        kept = encoded(given, seconds)
        return counts, repetitions * kept, (counts * repetitions * (1 - kept**2)).sum()
