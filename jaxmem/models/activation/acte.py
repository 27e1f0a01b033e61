"""ACTE."""

from collections.abc import Mapping
from typing import Any, ClassVar

from jaxmem.core import SCALE, Prior, Retrieval, TraceModel, Value, param
from jaxmem.core.histories import Histories
from jaxmem.core.recalling import base_time_param
from jaxmem.models.activation.timing import cutoff_param, race
from jaxmem.tasks import Fan


class ACTE(TraceModel):
    """ACTE (Anderson, 1976): nodes are on or off, and activation takes time to cross a link.

    A link of strength s, from a node whose links total S, is crossed in an exponential time with
    mean ``a S / s``. Paths from several cues race, and recall means arriving before the cutoff T.

    This is a reconstruction. Each presentation adds 1 to a link's strength, and nothing decays.
    """

    is_timed: ClassVar[bool] = True

    link_time: Value = param(
        None, SCALE, prior=Prior(sd=0.5, spread=0.3), symbol="a", tabulated=(1e-3, 1000),
        meaning="mean seconds to cross a node's only link",
    )  # fmt: skip
    prior_strength: Value = param(
        None, SCALE, prior=Prior(sd=0.5, spread=0.3), symbol="S₀", tabulated=(1e-3, 1e5),
        meaning="strength of a cue's links from before the experiment, in presentations",
    )  # fmt: skip
    cutoff: Value = cutoff_param("T")
    base_time: Value = base_time_param()

    def retrieval(self, histories: Histories) -> Retrieval:
        strengths = histories.presentations.astype("float32")
        own = strengths[:, :1]
        totals = own + (histories.rivals * strengths[:, None]).sum(-1) + self.prior_strength
        rate = (histories.sources * own / totals).sum(1) / self.link_time
        probability, time = race(rate, self.cutoff, histories.is_known)
        return Retrieval(probability, None if self.base_time is None else self.base_time + time)

    def uses(self, task: Any) -> Mapping[str, bool]:
        histories = task.histories
        shares = histories.kinds(histories.presentations[:, 0], histories.fans, histories.sources)
        # Accuracy identifies only T/a, and in latency T trades against the base time.
        cutoff = {} if task.is_known else {"cutoff": False}
        own = {"link_time": True, "prior_strength": shares > 1, **cutoff}
        return task.uses(own, {"base_time": True})

    def recall_defaults(self, task: Any) -> dict[str, Value]:
        time, prior = (0.3, 1.0) if task.is_known else (0.8, 8.0)
        return {"link_time": time, "prior_strength": prior}

    def example_task(self) -> Fan:
        return Fan()
