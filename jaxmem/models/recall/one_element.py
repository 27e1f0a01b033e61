"""Bower's one-element model."""

from collections.abc import Mapping
from typing import Any

from jaxmem.core import UNIT, Prior, Retrieval, TraceModel, Value, param
from jaxmem.core.histories import Histories
from jaxmem.tasks import PairedAssociates


class OneElement(TraceModel):
    """The one-element model (Bower, 1961): a pair is learned all at once, and for good.

    Until then its response is a guess, right with probability g = 1/``alternatives`` of the task.
    So ``P(error on trial n) = (1 − g)(1 − c)^(n − 1)``. This is a reconstruction.

    An error after learning cannot happen, so one late error puts learning after it.
    """

    learning_rate: Value = param(
        0.35, UNIT, prior=Prior(sd=0.7), plausible=(0.1, 0.6), symbol="c",
        meaning="probability that a presentation teaches the pair",
    )  # fmt: skip

    def retrieval(self, histories: Histories) -> Retrieval:
        return Retrieval(1.0, None, self.learning_rate)

    def uses(self, task: Any) -> Mapping[str, bool]:
        return task.uses({"learning_rate": True}, {})

    def example_task(self) -> PairedAssociates:
        return PairedAssociates(alternatives=2)
