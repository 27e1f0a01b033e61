"""ACT*."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import SCALE, UNIT, Interval, Prior, Retrieval, TraceModel, Value, param
from jaxmem.core.histories import Histories
from jaxmem.core.recalling import base_time_param
from jaxmem.models.activation.timing import cutoff_param, race
from jaxmem.tasks import PairedAssociates


class ACTStar(TraceModel):
    """ACT* (Anderson, 1983): activation spreads by relative node strength, and sets a rate.

    A trace's strength is ``s = Σ t^−b`` over the ages of its presentations. A node passes its
    activation to its neighbours in proportion to their strengths, R, and at rest
    ``A = p (I − pR)⁻¹ C``, with the cues as the sources C. Each presentation forms the trace with
    probability f. Retrieval then takes an exponential time at rate A, up to the cutoff K.

    This is a reconstruction, and the network is ours. A trace links two equally strong concepts.
    A cue's other traces, all taken as formed, lead to concepts with no further links.
    """

    is_timed: ClassVar[bool] = True

    source: Value = param(
        None, SCALE, prior=Prior(sd=0.5, spread=0.3), symbol="C", tabulated=(1e-3, 1e4),
        meaning="activation of a cue, as a rate per second",
    )  # fmt: skip
    formation_rate: Value = param(
        0.6, UNIT, prior=Prior(sd=0.6, spread=0.4), plausible=(0.35, 0.8), symbol="f",
        meaning="probability that a presentation forms the trace",
    )  # fmt: skip
    prior_strength: Value = param(
        0.3, SCALE, prior=Prior(sd=0.5, spread=0.3), symbol="s₀", tabulated=(1e-4, 1000),
        meaning="strength of a cue's traces from before the experiment",
    )  # fmt: skip
    decay: Value = param(
        0.5, UNIT, plausible=(0.3, 0.7), symbol="b", meaning="exponent of a presentation's decay"
    )
    maintenance: Value = param(
        0.8, Interval(0.01, 0.99), symbol="p", meaning="share of its input that a node keeps"
    )
    cutoff: Value = cutoff_param("K")
    base_time: Value = base_time_param()

    def activation(self, histories: Histories) -> Array:
        """The target's at rest, with the dead ends solved out."""
        histories.check_ages(self)
        strengths = (histories.shown * jnp.exp(-self.decay * np.log(histories.ages))).sum(-1)
        own, kept = strengths[:, :1], self.maintenance**2
        rest = (histories.rivals * strengths[:, None]).sum(-1) + self.prior_strength
        share = own / (own + rest)
        gains = kept * share / (1 - (1 - share) * kept / (2 - kept))
        returned = jnp.where(histories.sources, gains, kept).sum(1) / 2
        return self.source * (gains * histories.sources).sum(1) / (1 - returned)

    def retrieval(self, histories: Histories) -> Retrieval:
        probability, time = race(self.activation(histories), self.cutoff, histories.is_known)
        latency = None if self.base_time is None else self.base_time + time
        return Retrieval(probability, latency, 1.0 if histories.is_known else self.formation_rate)

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = {"source": True, "prior_strength": False, "maintenance": False}
        if not task.is_known:
            several = task.histories.kinds(task.histories.ages[:, 0]) > 1
            own |= {"formation_rate": several, "decay": False, "cutoff": task.is_timed and several}
        return task.uses(own, {"base_time": True})

    def recall_defaults(self, task: Any) -> dict[str, Value]:
        return {"source": 2.0 if task.is_known else 1.0}

    def example_task(self) -> PairedAssociates:
        return PairedAssociates(latency=True, lists=2)
