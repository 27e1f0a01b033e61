"""MINERVA 2's parameters and defaults."""

from functools import lru_cache, reduce
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri

from jaxmem.core import UNIT, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.recalling import CuedList
from jaxmem.core.study import BLANK, PairList, Stream
from jaxmem.models.matching.base import Landmarks
from jaxmem.models.matching.features import RecallingModel
from jaxmem.models.matching.lists import encoded, per_class
from jaxmem.models.matching.minerva2 import pairs, simulator
from jaxmem.models.matching.minerva2.distribution import intensity_cdf
from jaxmem.models.matching.minerva2.moments import PLAUSIBLE, Memory
from jaxmem.models.matching.words import unit_scaled
from jaxmem.ops.draws import secrets, single, uniform

MAX_FEATURES = 1024
_TABULATED = (0.01, 1.0)
_RATES = np.linspace(0.05, 0.95, 19)


class Minerva2(RecallingModel):
    """MINERVA 2 (Hintzman, 1984, 1988): a trace for every presentation, matched in parallel.

    Items are random vectors of −1, 0 and +1. A trace keeps each feature with probability L and
    otherwise holds 0. A probe's similarity to trace i is ``S_i = Σ_j P_j T_ij / N_R``, where
    ``N_R`` counts the features that are non-zero in either. ``criteria`` divide the echo
    intensity ``Σ S_i³`` into ratings. A pair is stored and matched as one long vector.
    In cued recall the second half of the probe is blank, and the response is the word whose cosine
    with that half of the echo's content is highest.

    Three choices are ours. ``S_i = 0`` where ``N_R = 0``. Each second of study is a further
    chance to store a feature, so a presentation stores it with probability
    ``1 − (1 − L)^seconds``. Word frequency has no effect, since memory holds only the list.

    Parameters
    ----------
    features
        The length of each vector.
    zero_rate
        The share of an item's features that are 0; 0 gives vectors of ±1.

    Examples
    --------
    >>> import jax
    >>> from jaxmem.tasks import Recognition
    >>> model = Minerva2(learning_rate=0.7)
    >>> Recognition(list_length=32, lists=4).simulate(model, jax.random.key(0)).shape
    (4, 64)
    """

    sensitivity: ClassVar[str] = "learning_rate"
    independent_from: ClassVar[tuple[float, int]] = (32, 20)
    _highest_criterion: ClassVar[float] = np.inf

    learning_rate: Value = param(
        0.5, UNIT, prior=Prior(sd=0.7, spread=0.5), plausible=PLAUSIBLE, symbol="L",
        meaning="probability of storing a feature", per_item=True, tabulated=_TABULATED,
    )  # fmt: skip
    forgetting: Value = param(
        None, UNIT, prior=Prior(median=0.008, sd=0.6), plausible=(0.002, 0.02), symbol="F",
        meaning="probability of losing a stored feature before a test, or per continuous trial",
        free=False, optional=True, tabulated=(0.0, 0.1),
    )  # fmt: skip
    features: int = option(20)
    zero_rate: float = option(1 / 3)

    def validate(self) -> None:
        super().validate()
        whole_number("features", self.features, 1, MAX_FEATURES)
        if not 0 <= self.zero_rate < 1:
            raise ValueError(f"zero_rate must be at least 0 and below 1, got {self.zero_rate!r}")

    def draw_words(self, secret: Array, classes: np.ndarray, study: StudyList) -> Array:
        draws, half = uniform(secret, (self.features, len(classes))), (1 - self.zero_rate) / 2
        return single(draws < half) - single(draws > 1 - half)

    def adopt(self, vectors: np.ndarray) -> np.ndarray:
        """Scaled so that a vector's similarity to itself is 1, which leaves −1, 0 and +1 alone."""
        return unit_scaled(vectors) * np.sqrt((vectors != 0).mean(1, keepdims=True))

    def list_familiarity(self, key: Array, study: StudyList) -> Array:
        if study.is_plain:
            return simulator.intensities(key, self._memory(study), self._rates(study))
        return simulator.related_intensities(*self._drawn(key, study), study)

    def pair_familiarity(self, key: Array, study: PairList) -> Array:
        return simulator.pair_intensities(*self._drawn(key, study), study)

    def matches(self, key: Array, study: CuedList) -> Array:
        return simulator.echo_matches(*self._drawn(key, study), study)

    def stream_familiarity(self, key: Array, study: Stream) -> Array:
        return simulator.stream_intensities(*self._drawn(key, study), study, self.forgetting)

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        cdf = pairs.pair_intensity_cdf if isinstance(study, PairList) else intensity_cdf
        return cdf(x, self._rates(study), jnp.asarray(self.noise_sd, float), self._memory(study))

    def covers(self, study: StudyList) -> bool:
        if not isinstance(study, PairList) or study.is_related:
            return study.is_plain
        once = all(items.repetitions == 1 for items in self.stored(study).studied)
        return once and self.features <= pairs.MAX_FEATURES and bool(study.overlaps())

    def landmarks(self, study: StudyList) -> Landmarks:
        memory = self._memory(study)
        rates = memory.at(self.learning_rate)
        return Landmarks(0, memory.lure_sd(rates), memory.target_mean(rates))

    def is_lattice(self, study: StudyList) -> bool:
        return bool(self._memory(study).is_lattice())

    def evidence_range(self, study: StudyList) -> tuple[float, float, float]:
        memory, noise = self._memory(self.stored(study)), float(self.noise_sd)
        rates = np.ones(len(memory.study.studied))
        reach = memory.background_reach(rates, noise)
        finest = np.hypot(memory.lure_sd(_TABULATED[0] * rates), noise)
        return float(finest), float(-reach), float(reach + memory.own_reach(rates))

    def guess(self, task: Any, hits: np.ndarray, false_alarms: np.ndarray) -> dict[str, Value]:
        if not task.study.is_plain:
            return super().guess(task, hits, false_alarms)
        sds, means = _by_rate(self._memory(self.stored(task.study)))
        # Targets spread out as they grow stronger, so the ROC rises more slowly than their mean.
        separation = np.maximum.accumulate(means / np.hypot(sds, 0.5 * means))
        observed = (ndtri(hits) - ndtri(false_alarms)).mean(1)
        return {"learning_rate": np.interp(observed, separation, _RATES)}

    def guess_criteria(
        self, task: Any, rough: dict[str, Value], false_alarms: np.ndarray
    ) -> np.ndarray:
        if not task.study.is_plain:
            return super().guess_criteria(task, rough, false_alarms)
        rates: Any = rough.get("learning_rate", jax.tree.leaves(self.learning_rate)[0])
        sds = np.interp(rates, _RATES, _by_rate(self._memory(self.stored(task.study)))[0])
        return -ndtri(false_alarms) * np.reshape(sds, (-1, 1))

    def _steps(self, study: StudyList) -> Any:
        lowest = reduce(np.fmin, map(np.asarray, jax.tree.leaves(self.learning_rate)))
        lost = reduce(np.fmax, map(np.asarray, [0, *jax.tree.leaves(self.forgetting)]))
        return self._memory(study).is_lattice(lowest * (1 - lost))

    def _drawn(self, key: Array, study: StudyList) -> tuple[Array, Array, Array]:
        for_words, for_storage = secrets(key, 2)
        return for_storage, self.words(for_words, study), single(self._rates(study))

    def _memory(self, study: StudyList) -> Memory:
        words = study.tests[0] if isinstance(study, PairList) else (0,)
        probed = self.features * sum(word != BLANK for word in words)
        return Memory(self.features * len(words), float(self.zero_rate), study, probed)

    def _rates(self, study: StudyList) -> Array:
        rates = per_class(self.learning_rate, study)
        rates = jnp.stack([encoded(rates[i], c.seconds) for i, c in enumerate(study.studied)])
        lasting = self.forgetting is None or isinstance(study, Stream)
        return rates if lasting else rates * (1 - self.forgetting)


@lru_cache(maxsize=64)
def _by_rate(memory: Memory) -> np.ndarray:
    """The lures' SD and the targets' mean, in closed form, which is quicker than simulating."""
    rates = map(memory.at, _RATES)
    return np.array([(memory.lure_sd(each), memory.target_mean(each)) for each in rates]).T
