"""The Atkinson-Shiffrin buffer model."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxmem.core import SCALE, UNIT, Prior, Retrieval, TraceModel, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.histories import Histories
from jaxmem.tasks import Retention

MAX_LAG = 10_000


class AtkinsonShiffrin(TraceModel):
    """The buffer model (Atkinson & Shiffrin, 1968) of a running series of pairs.

    A pair enters a full ``buffer`` of r with probability α, and displaces one at random, so it
    leaves with probability k = α/r on each trial. It is recalled while it is there. Long-term
    information grows by θ for each of the j trials that it stays, and then shrinks by the factor τ
    on each trial, so that at lag i it is retrieved with probability ``1 − exp(−jθτ^(i − j))``.

    This is a reconstruction. The lag is a delay in the task's trials, which must be whole, and each
    pair is shown once.
    """

    entry_rate: Value = param(
        0.6, UNIT, prior=Prior(sd=0.6, spread=0.4), plausible=(0.4, 0.85), symbol="α",
        meaning="probability that a pair enters the buffer",
    )  # fmt: skip
    transfer_rate: Value = param(
        0.4, SCALE, prior=Prior(sd=0.5, spread=0.3), plausible=(0.2, 0.6), symbol="θ",
        meaning="information stored for each trial in the buffer", tabulated=(1e-3, 100),
    )  # fmt: skip
    persistence: Value = param(
        0.93, UNIT, prior=Prior(sd=0.6, spread=0.3), plausible=(0.88, 0.96), symbol="τ",
        meaning="share of that information that outlasts a trial", tabulated=(0.01, 1.0),
    )  # fmt: skip
    buffer: int = option(2)

    def validate(self) -> None:
        super().validate()
        whole_number("buffer", self.buffer, 1, 100)

    def retrieval(self, histories: Histories) -> Retrieval:
        lags = histories.ages[:, 0] / histories.seconds[:, :1]
        if not np.allclose(lags, lags.round()) or lags.max() > MAX_LAG or lags.min() < 0.5:
            raise ValueError(
                f"each delay must be a whole number of trials of {histories.seconds[0, 0]:g} s, "
                f"from 1 to {MAX_LAG:,}"
            )
        lags = lags.round()
        stays, leaves = np.arange(1.0, lags.max() + 1)[None], self.entry_rate / self.buffer
        lasts = jnp.log(jnp.maximum(1 - leaves, 1e-30))
        kept = jnp.exp(np.maximum(lags - stays, 0) * jnp.log(jnp.maximum(self.persistence, 1e-30)))
        found = -jnp.expm1(-self.transfer_rate * stays * kept)
        stored = (leaves * jnp.exp(lasts * (stays - 1)) * (stays <= lags) * found).sum(1)
        return Retrieval(self.entry_rate * (jnp.exp(lasts * lags[:, 0]) + stored))

    def can_retrieve(self, histories: Histories) -> bool:
        return super().can_retrieve(histories) and histories.ages.shape[1:] == (1, 1)

    def uses(self, task: Any) -> Mapping[str, bool]:
        names = "entry_rate", "transfer_rate", "persistence"
        return task.uses({name: n < task.histories.delays for n, name in enumerate(names)}, {})

    def example_task(self) -> Retention:
        return Retention((1, 2, 3, 5, 8, 12, 17, 30), trials=100, alternatives=26)
