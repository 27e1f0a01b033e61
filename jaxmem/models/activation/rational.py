"""Anderson and Milson's rational memory."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmem.core import (
    NON_NEGATIVE,
    REAL,
    SCALE,
    Interval,
    Prior,
    Retrieval,
    TraceModel,
    Value,
    param,
)
from jaxmem.core.histories import Histories
from jaxmem.core.recalling import base_time_param
from jaxmem.models.activation.need import Environment, history_factors
from jaxmem.tasks import Retention


class RationalMemory(TraceModel):
    """Rational memory (Anderson & Milson, 1989): retrieve while ``p V > C``.

    The odds that a memory is needed are a history factor times a context factor. An item's uses
    come at the rate ``λ r(t)``. Its desirability λ is Gamma(v, b), and ``r = exp(−d t)`` returns to
    1 at each revival, which come at the rate β. The history factor is the expected rate now, given
    the item's uses. The context factor is ``Π P(cue | item) / P(cue)``.

    With noise in the threshold, ``P = 1 / (1 + exp((τ − ln odds) / s))``, where
    ``τ = ln(C / (V − C))``. Retrieval takes ``F odds^−k``.

    This is a reconstruction. An item begins with its first presentation, and each is a use. In an
    experiment a cue's ratio is 1/fan, times a constant that τ and F absorb unless some probes have
    more cues than others. Since v, b, d and β
    describe the environment and not the person, they are fixed unless you free them.

    Examples
    --------
    >>> round(float(RationalMemory(decay=0, revival_rate=0).history_factor([50.0, 10.0])), 4)
    0.0267
    """

    is_timed: ClassVar[bool] = True

    threshold: Value = param(
        -5.8, REAL, prior=Prior(sd=0.7, spread=0.3), plausible=(-6.4, -5.2), symbol="τ",
        meaning="log odds of need at which the gain p·V equals the cost C",
    )  # fmt: skip
    noise: Value = param(
        0.8, SCALE, prior=Prior(sd=0.4, spread=0.25), plausible=(0.5, 1.2), symbol="s",
        meaning="scale of the logistic noise in the threshold", tabulated=(0.01, 100),
    )  # fmt: skip
    decay: Value = param(
        1.0, NON_NEGATIVE, plausible=(0.7, 1.4), symbol="d",
        meaning="rate at which use of an item dies away",
    )  # fmt: skip
    revival_rate: Value = param(
        0.04, NON_NEGATIVE, plausible=(0.02, 0.08), symbol="β",
        meaning="rate at which an item becomes as new",
    )  # fmt: skip
    shape: Value = param(
        2.0, Interval(0.5, 50), symbol="v", meaning="shape of the distribution of desirability"
    )
    rate: Value = param(
        100.0, SCALE, symbol="b", meaning="rate of the distribution of desirability",
        tabulated=(1, 1e6),
    )  # fmt: skip
    association: Value = param(
        None, SCALE, prior=Prior(median=3.0, sd=0.5, spread=0.25), tabulated=(0.01, 1e4),
        meaning="P(cue | item) / P(cue) for a cue with a fan of 1, in the fan task",
    )  # fmt: skip
    latency_factor: Value = param(
        None, SCALE, prior=Prior(median=0.03, sd=0.7, spread=0.3), plausible=(0.02, 0.05),
        symbol="F", meaning="seconds taken to retrieve at even odds", tabulated=(1e-8, 1000),
    )  # fmt: skip
    latency_exponent: Value = param(
        None, SCALE, prior=Prior(median=0.5, sd=0.3, spread=0.15), symbol="k", tabulated=(0.01, 5),
        meaning="how steeply latency falls with the odds",
    )  # fmt: skip
    base_time: Value = base_time_param()

    def history_factor(self, ages: ArrayLike, lifetime: float | None = None) -> Array:
        """The expected rate of use now, of an item that was used these ``ages`` ago.

        It began ``lifetime`` ago, by default with its first use. The times must be plain numbers.
        """
        uses = -np.sort(-np.asarray(ages, float).ravel())
        start = uses[0] if lifetime is None and len(uses) else lifetime
        if (
            start is None
            or not np.isfinite(times := np.r_[start, uses, 0]).all()
            or (np.diff(times) > 0).any()
        ):
            raise ValueError(
                "ages must be from 0 to the lifetime, which an unused item must be given"
            )
        return history_factors(
            self._environment, -np.diff(times)[None], np.ones((1, len(uses)), bool)
        )[0]

    @staticmethod
    def context_factor(counts: ArrayLike, cues: ArrayLike) -> Array:
        """Each item's ``Π P(cue | item) / P(cue)``, over the cues that are present.

        ``counts[items, cues]`` says how often each occurred with each, and ``cues`` has the numbers
        of the columns that are present.
        """
        counts = jnp.asarray(counts, float)
        expected = jnp.outer(counts.sum(1), counts.sum(0)) / counts.sum()
        ratios = jnp.where(expected > 0, counts / jnp.where(expected > 0, expected, 1), 1)
        return ratios[:, jnp.asarray(cues, int)].prod(1)

    def retrieves(self, odds: ArrayLike) -> Array:
        """Whether ``p V > C`` for memories with these odds of being needed."""
        return jnp.asarray(odds) > jnp.exp(self.threshold)

    def retrieval(self, histories: Histories) -> Retrieval:
        ages = histories.ages[:, 0]
        waits = -np.diff(ages, axis=1, prepend=ages[:, :1], append=0)
        history = history_factors(self._environment, waits, histories.shown[:, 0])
        odds = jnp.log(history) - (histories.sources * np.log(histories.fans)).sum(1)
        if histories.is_known:
            odds += jnp.log(self.association) * histories.sources.sum(1)
        latency = None
        if self.latency_factor is not None:
            latency = self.base_time + self.latency_factor * jnp.exp(-self.latency_exponent * odds)
        return Retrieval(jax.nn.sigmoid((odds - self.threshold) / self.noise), latency)

    def uses(self, task: Any) -> Mapping[str, bool]:
        histories = task.histories
        several = histories.kinds(histories.ages[:, 0], histories.fans) > 1
        own = dict.fromkeys(("decay", "revival_rate", "shape", "rate"), False)
        own |= {"association": True} if task.is_known else {"threshold": True, "noise": several}
        timing = {"latency_factor": True, "latency_exponent": False, "base_time": several}
        return task.uses(own, timing)

    def example_task(self) -> Retention:
        return Retention((0.5, 1, 2, 3, 5, 10))

    @property
    def _environment(self) -> Environment:
        return Environment(self.shape, self.rate, self.decay, self.revival_rate)
