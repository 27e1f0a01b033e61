"""What the global models share whose words are vectors of features."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import numpy as np
from jax import Array

from jaxmem.core import StudyList
from jaxmem.core.recalling import CleanUpModel
from jaxmem.core.study import PairList, Stream
from jaxmem.models.matching.traces import GlobalModel
from jaxmem.models.matching.words import pooled, related
from jaxmem.ops.draws import kept, secrets


class FeatureModel(GlobalModel):
    """Its simulators take their vectors from `words`, which adds categories and the user's own."""

    real_valued: ClassVar[bool] = False

    @abstractmethod
    def list_familiarity(self, key: Array, study: StudyList) -> Array:
        """`familiarity` for a list of single words."""

    @abstractmethod
    def stream_familiarity(self, key: Array, study: Stream) -> Array:
        """`familiarity` for continuous recognition."""

    @abstractmethod
    def draw_words(self, secret: Array, classes: np.ndarray, study: StudyList) -> Array:
        """``[features, words]``: a fresh random vector for a word of each of these classes."""

    @abstractmethod
    def adopt(self, vectors: np.ndarray) -> np.ndarray:
        """The user's ``[words, features]`` as `draw_words` would give them, or a ValueError."""

    def can_store(self, study: StudyList) -> bool:
        return not isinstance(study, PairList)

    def familiarity(self, key: Array, study: StudyList) -> Array:
        if not isinstance(study, Stream):
            return self.list_familiarity(key, study)
        self.check_repeats(study)
        return self.stream_familiarity(key, study)

    def words(self, secret: Array, study: StudyList) -> Array:
        """``[features, words]`` for one list."""
        if not study.is_related:
            return self.draw_words(secret, study.words, study)
        size = vars(self)["features"]
        for pool in study.pools():
            if (given := pool.values.shape[1]) != size:
                raise ValueError(
                    f"the vectors have {given} features and the model {size}; pass features={given}"
                )
        keys = jax.random.split(jax.random.wrap_key_data(secret, impl="threefry2x32"), 3)
        words = self.draw_words(secrets(keys[0], 1)[0], study.words, study)

        def draw(secret: Array, classes: np.ndarray) -> Array:
            return self.draw_words(secret, classes, study)

        words = related(keys[1], words, study, self.similarity, draw, self.real_valued)
        return kept(pooled(keys[2], words, study, self.adopt))


class PairModel(FeatureModel):
    """One that also stores pairs of words."""

    @abstractmethod
    def pair_familiarity(self, key: Array, study: PairList) -> Array:
        """`familiarity` for a list of pairs."""

    def can_store(self, study: StudyList) -> bool:
        return True

    def familiarity(self, key: Array, study: StudyList) -> Array:
        if isinstance(study, PairList):
            return self.pair_familiarity(key, study)
        return super().familiarity(key, study)


class RecallingModel(CleanUpModel, PairModel):
    """One that also recalls a cue's partner."""

    def uses(self, task: Any) -> Mapping[str, bool]:
        shared = {"association", "decay", "forgetting"} & set(self.specs())
        return dict.fromkeys(shared, False) | {self.sensitivity: True}
