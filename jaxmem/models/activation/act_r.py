"""ACT-R's declarative memory."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from scipy.special import expit

from jaxmem.core import NON_NEGATIVE, REAL, SCALE, Prior, Retrieval, TraceModel, Value, param
from jaxmem.core.histories import Histories
from jaxmem.core.recalling import base_time_param
from jaxmem.tasks import PairedAssociates

# Tanh-sinh quadrature on (0, 1), whose nodes crowd towards the integrand's singular ends.
_STEPS = np.linspace(-3, 3, 31)
_NODES, _REST = expit(np.pi * np.sinh([_STEPS, -_STEPS]))
_WEIGHTS = _NODES * _REST * np.cosh(_STEPS) / (_NODES * _REST * np.cosh(_STEPS)).sum()


class ACTR(TraceModel):
    """ACT-R's retrieval of a chunk, by base-level and spreading activation.

    ``A = ln Σ t^−d + Σ_j W_j (S − ln fan_j)``, where t is each presentation's age in seconds and
    the cues share W equally. A chunk is retrieved if A plus logistic noise exceeds τ, so
    ``P = 1 / (1 + exp((τ − A) / s))``, and that takes ``F exp(−A − noise)``.

    The spreading term and the latency are reconstructions. A mean latency is over the retrievals
    that succeed. Facts in the fan task have a base level of 0, no noise and no threshold. Only
    presentations count as uses, and each response has its own retrieval.

    Examples
    --------
    >>> round(float(jnp.exp(ACTR(decay=0.5).base_level([1.0, 4.0]))), 3)
    1.5
    """

    is_timed: ClassVar[bool] = True

    threshold: Value = param(
        -1.7, REAL, prior=Prior(sd=0.5, spread=0.25), plausible=(-2.2, -1.3), symbol="τ",
        meaning="activation needed for retrieval",
    )  # fmt: skip
    noise: Value = param(
        0.45, SCALE, prior=Prior(sd=0.4, spread=0.25), plausible=(0.3, 0.7), symbol="s",
        meaning="scale of the logistic noise in activation", tabulated=(0.01, 100),
    )  # fmt: skip
    decay: Value = param(
        0.5, NON_NEGATIVE, prior=Prior(sd=0.3, spread=0.15), plausible=(0.35, 0.65), symbol="d",
        meaning="exponent of a presentation's decay",
    )  # fmt: skip
    attention: Value = param(
        None, NON_NEGATIVE, prior=Prior(median=1.0, sd=0.3, spread=0.2), symbol="W",
        meaning="activation that the cues spread; by default 1 in interference and fan, else 0",
    )  # fmt: skip
    association: Value = param(
        None, REAL, prior=Prior(median=1.6, sd=0.5, spread=0.25), symbol="S",
        meaning="strength of association from a cue with a fan of 1",
    )  # fmt: skip
    latency_factor: Value = param(
        None, SCALE, prior=Prior(median=0.5, sd=0.5, spread=0.3), plausible=(0.3, 0.8), symbol="F",
        meaning="seconds taken to retrieve at an activation of 0", tabulated=(1e-4, 1000),
    )  # fmt: skip
    base_time: Value = base_time_param()

    def base_level(self, ages: ArrayLike, shown: ArrayLike = True) -> Array:
        """``ln Σ t^−d`` over the last axis, of the ages that are ``shown``."""
        terms = -self.decay * jnp.log(jnp.asarray(ages))
        return jax.nn.logsumexp(terms, -1, where=jnp.broadcast_to(shown, terms.shape))

    def activation(self, histories: Histories) -> Array:
        histories.check_ages(self)
        shown = histories.shown[:, 0] | ~histories.shown[:, 0, -1:]
        strengths = histories.sources * (self.association - np.log(histories.fans))
        spread = self.attention * strengths.sum(1) / histories.cues
        return self.base_level(histories.ages[:, 0], shown) + spread

    def retrieval(self, histories: Histories) -> Retrieval:
        activation = self.activation(histories)
        if histories.is_known:
            return Retrieval(1.0, self.base_time + self.latency_factor * jnp.exp(-activation))
        logit = (activation - self.threshold) / self.noise
        if self.latency_factor is None:
            return Retrieval(jax.nn.sigmoid(logit))
        # At the share x of the successes, the noise has lifted A to τ + s ln(1 + (1 − x) / (x q)).
        excess = jax.nn.softplus(np.log(_REST / _NODES)[None] + jax.nn.softplus(logit)[:, None])
        time = (jnp.exp(-self.threshold - self.noise * excess) * _WEIGHTS[None]).sum(1)
        return Retrieval(jax.nn.sigmoid(logit), self.base_time + self.latency_factor * time)

    def uses(self, task: Any) -> Mapping[str, bool]:
        histories = task.histories
        own = {"attention": False, "association": task.is_known}
        if not task.is_known:
            # A change of d is nearly a change of τ and s, and for one presentation exactly so.
            several = histories.kinds(histories.ages[:, 0], histories.fans) > 1
            own |= {"threshold": True, "noise": several, "decay": False}
        return task.uses(own, {"latency_factor": True, "base_time": task.is_known or several})

    def recall_defaults(self, task: Any) -> dict[str, Value]:
        # Where no cue has a fan, spreading would only shift the threshold.
        return {"attention": float(task.has_fan)}

    def example_task(self) -> PairedAssociates:
        return PairedAssociates(latency=True, lists=2)
