"""REM's parameters and defaults."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmem.core import UNIT, Interval, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.study import PairList, Stream
from jaxmem.models.matching.base import Landmarks, LikelihoodRatioModel
from jaxmem.models.matching.features import PairModel
from jaxmem.models.matching.lists import encoded, frequency_of, per_class, study_time
from jaxmem.models.matching.rem import simulator
from jaxmem.models.matching.rem.distribution import RATES, log_odds_cdf
from jaxmem.models.matching.rem.simulator import CEILING, Process, trace_odds
from jaxmem.ops.draws import secrets, single, uniform
from jaxmem.ops.sums import blurred

MAX_FEATURES, MAX_VALUE = 100, 50


def _geometric(default: float, symbol: str, meaning: str, low: float, high: float) -> Any:
    return param(
        default, Interval(*RATES), plausible=(low, high), symbol=symbol, meaning=meaning,
        free=False, tabulated=RATES,
    )  # fmt: skip


class REM(PairModel, LikelihoodRatioModel):
    """REM.1 (Shiffrin & Steyvers, 1997): the mean likelihood ratio of the traces.

    Features are 1, 2, ... with probability ``q(v) = g(1 − g)^(v − 1)``. Each attempt fills a
    still empty feature with probability u*, correctly with probability c and otherwise with a
    fresh draw. A trace's ratio λ multiplies ``(c + (1 − c) q(v)) / q(v)`` for each stored feature
    that matches the probe, and ``1 − c`` for each that does not. ``criteria`` divide the log of
    the mean λ into ratings, so 0 is the published criterion. Above 30 it counts as infinite,
    and it is never below −30.

    Repetitions strengthen one trace. Words of ``high`` or ``low`` frequency are generated at
    their own rate, while storage errors and λ always use ``base_rate``. A pair is stored and
    matched as one vector of twice the length.

    Parameters
    ----------
    attempts
        Storage attempts in each second of study.
    features
        The length of each vector.

    Examples
    --------
    >>> round(float(REM().odds([6, 1, 1, 3], [[0, 1, 0, 3], [2, 2, 1, 0]])), 3)
    5.382
    """

    sensitivity: ClassVar[str] = "storage_rate"
    independent_from: ClassVar[tuple[float, int]] = (64, 20)
    strengthens: ClassVar[bool] = True
    # Even in a long list, a target's own trace leaves ripples that make local maxima.
    _slight_smoothing: ClassVar[dict[str, Value]] = {"noise": np.array(0.1)}

    storage_rate: Value = param(
        0.04, UNIT, prior=Prior(sd=0.6, spread=0.4), plausible=(0.02, 0.1), symbol="u*",
        meaning="probability that an attempt stores a feature", per_item=True,
        tabulated=(0.002, 0.3),
    )  # fmt: skip
    copy_accuracy: Value = param(
        0.7, UNIT, prior=Prior(sd=0.5, spread=0.3), plausible=(0.5, 0.85), symbol="c", free=False,
        meaning="probability that a stored feature is copied correctly", tabulated=(0.2, 0.95),
    )  # fmt: skip
    base_rate: Value = _geometric(0.4, "g", "geometric rate of feature values", 0.3, 0.5)
    high_rate: Value = _geometric(0.45, "g_H", "that of high-frequency words", 0.4, 0.55)
    low_rate: Value = _geometric(0.325, "g_L", "that of low-frequency words", 0.25, 0.4)
    attempts: int = option(10)
    features: int = option(20)
    repeats: str = option("strengthened")

    def validate(self) -> None:
        super().validate()
        whole_number("attempts", self.attempts, 1, 1000)
        whole_number("features", self.features, 1, MAX_FEATURES)

    def odds(self, probe: ArrayLike, traces: ArrayLike) -> Array:
        """The odds that ``probe[features]`` is old, given ``traces[traces, features]``."""
        probe, traces = jnp.asarray(probe), jnp.asarray(traces)
        if traces.ndim != 2 or probe.shape != traces.shape[1:]:
            raise ValueError(f"a probe of shape {probe.shape} cannot match traces {traces.shape}")
        return trace_odds(probe[:, None], traces.T, self.copy_accuracy, self.base_rate).mean()

    def draw_words(self, secret: Array, classes: np.ndarray, study: StudyList) -> Array:
        rates = single(self._process(study).words)[classes][None]
        return simulator.geometric(uniform(secret, (self.features, len(classes))), rates)

    def adopt(self, vectors: np.ndarray) -> np.ndarray:
        if (vectors < 1).any() or (vectors > MAX_VALUE).any() or (vectors % 1).any():
            raise ValueError(f"REM takes vectors of whole numbers from 1 to {MAX_VALUE}")
        return vectors

    def list_familiarity(self, key: Array, study: StudyList) -> Array:
        return simulator.list_log_odds(*self._drawn(key, study), study, self.is_separate)

    def pair_familiarity(self, key: Array, study: PairList) -> Array:
        return simulator.pair_log_odds(*self._drawn(key, study), study, self.is_separate)

    def stream_familiarity(self, key: Array, study: Stream) -> Array:
        return simulator.stream_log_odds(*self._drawn(key, study), study)

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        cdf = log_odds_cdf(self._process(study), study, self.features)
        return blurred(cdf, x, self.noise)

    def covers(self, study: StudyList) -> bool:
        short = not isinstance(study, PairList) or 2 * self.features <= MAX_FEATURES
        return short and not study.is_related and bool(study.overlaps())

    def landmarks(self, study: StudyList) -> Landmarks:
        # Log odds are their own scale: lures have an SD near 1 in most designs.
        return Landmarks(-1.0, 1.0, 2.5)

    def evidence_range(self, study: StudyList) -> tuple[float, float, float]:
        return 1.5, 0.1 - CEILING, CEILING

    def is_lattice(self, study: StudyList) -> bool:
        return sum(items.count for items in study.studied) < 16 or self.features < 16

    def _drawn(self, key: Array, study: StudyList) -> tuple[Array, Array, Process]:
        draws = secrets(key, 3)
        return draws[1:], self.words(draws[0], study), self._process(study)

    def _process(self, study: StudyList) -> Process:
        times = [c.seconds if self.is_separate else study_time(c) for c in study.studied]
        chances = self.attempts * np.array(times)
        words = [getattr(self, f"{frequency_of(items) or 'base'}_rate") for items in study.classes]
        stored = encoded(per_class(self.storage_rate, study), chances)
        return Process(stored, self.copy_accuracy, self.base_rate, jnp.stack(words))
