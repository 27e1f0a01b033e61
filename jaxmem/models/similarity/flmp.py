"""The fuzzy logical model of perception."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import UNIT, ChoiceModel, Each, Prior, Support, Value, option, param
from jaxmem.core.decision import softmax
from jaxmem.core.gauges import Gauged
from jaxmem.models.similarity.declarations import check_levels, levels_of, logged
from jaxmem.tasks import Categorization


class FLMP(ChoiceModel):
    """The fuzzy logical model of perception (Oden and Massaro, 1978). For two factors and two
    responses, ``P(1) = a v / (a v + (1 − a)(1 − v))``, so that logits add.

    Each distinct value in a column of the task's coordinates is a level. ``truth`` has each level's
    support for response 1, factor after factor, with levels in rising order. With more responses,
    the same follows for each but the last, which all are set against.

    A constant can move between the factors' logits, so estimates give each factor the same sum.
    That is needless where trials leave a factor out: name the value that marks them as ``absent``,
    and its truth is held at a half.

    For truths that follow from distances, use `Prototype` with ``metric`` equal to ``gradient``.
    """

    truth: Value = param(
        None, Each(UNIT), prior=Prior(sd=1.2, spread=0.6), symbol="s",
        meaning="each level's support for a response",
    )  # fmt: skip
    absent: float | None = option(None)

    def check(self, task: Any) -> None:
        check_levels(self, task)

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {"truth": (sum(task.stimuli.distinct) * (task.responses - 1),)}

    def owners(self, name: str, task: Any) -> list:
        return levels_of(task) if name == "truth" else super().owners(name, task)

    def defaults(self, task: Any) -> dict[str, Value]:
        return {"truth": np.full(self.shape_of("truth", task), 0.5)}

    def gauge(self, name: str, task: Any) -> Support | None:
        if name != "truth":
            return None
        sizes = task.stimuli.distinct
        factors = np.repeat(np.eye(len(sizes)), sizes, axis=1)
        values = np.concatenate(levels_of(task))
        held = np.eye(len(values))[values == self.absent]
        loose = factors[~(factors @ held.T).any(1)]
        flat = np.concatenate([held, loose[1:] - loose[:1]])
        return Gauged(UNIT, np.kron(np.eye(task.responses - 1), flat)) if len(flat) else None

    def categorize(self, task: Any) -> Array:
        truth = jnp.asarray(self.truth).reshape(task.responses - 1, -1)
        firsts = np.cumsum([0, *task.stimuli.distinct[:-1]], dtype=np.int32)
        logits = (logged(truth) - logged(1 - truth))[
            :, task.of_probes(task.stimuli.codes) + firsts[None]
        ]
        if self.absent is not None:
            logits = jnp.where((task.probes == self.absent)[None], 0, logits)
        return softmax(jnp.pad(logits.sum(-1).T, ((0, 0), (0, 1))))

    def example_task(self) -> Categorization:
        return Categorization(list(np.ndindex(5, 5)), trials=24, responses=2)
