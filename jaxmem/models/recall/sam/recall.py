"""SAM's recall: its further parameters, free recall by search, and cued recall in closed form."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import (
    NON_NEGATIVE,
    SCALE,
    UNIT,
    Prior,
    Retrieval,
    SearchModel,
    Spec,
    TraceModel,
    Value,
    option,
    param,
)
from jaxmem.core.checks import whole_number
from jaxmem.core.histories import Histories
from jaxmem.core.recalling import Arrangement, RecallList, base_time_param
from jaxmem.models.recall.sam.search import Search, Settings
from jaxmem.models.recall.sampling import recalled
from jaxmem.ops.draws import single
from jaxmem.ops.lanes import in_lanes, secret_of
from jaxmem.tasks import FreeRecall

_BUFFER = 4
_STRENGTHS = {"context_strength": 0.1, "pair_strength": 0.1, "self_strength": 0.1, "residual": 0.02}
_CATEGORIES = {"context_strength": 1.2, "residual": 0.2, "increment": 2.0, "max_failures": 15.0}


class SAMRecall(SearchModel, TraceModel):
    """What `SAM` adds for recall. The strengths that recognition shares are declared there."""

    is_timed: ClassVar[bool] = True
    recall_only: ClassVar[frozenset[str]] = frozenset(
        {
            "increment", "pair_increment", "self_increment", "max_failures", "buffer_output",
            "category_strength", "semantic_strength", "context_overlap", "extra_list",
            "sample_time", "base_time", "scatter",
        }
    )  # fmt: skip

    increment: Value = param(
        None, SCALE, prior=Prior(sd=0.6, spread=0.3), symbol="e",
        meaning="strength that a recall adds from the context; also f and g, unless they are given",
    )  # fmt: skip
    pair_increment: Value = param(
        None, NON_NEGATIVE, prior=Prior(median=0.7, sd=0.6), symbol="f", optional=True,
        meaning="strength that a recall adds between the cue and the image",
    )  # fmt: skip
    self_increment: Value = param(
        None, NON_NEGATIVE, prior=Prior(median=0.7, sd=0.6), symbol="g", optional=True,
        meaning="strength that a recall adds from the word to its own image",
    )  # fmt: skip
    max_failures: Value = param(
        None, SCALE, prior=Prior(sd=0.5, spread=0.3), symbol="Kmax",
        meaning="failures in all that end the search",
    )  # fmt: skip
    buffer_output: Value = param(
        None, UNIT, prior=Prior(median=0.9, sd=1.2, spread=0.7), plausible=(0.7, 0.95),
        meaning="probability that a word in the buffer is said at once",
    )  # fmt: skip
    category_strength: Value = param(
        None, SCALE, prior=Prior(median=1.7, sd=0.5, spread=0.3), symbol="b",
        meaning="strength of a category's name to its members, per second",
    )  # fmt: skip
    semantic_strength: Value = param(
        None, SCALE, prior=Prior(median=0.3, sd=0.6, spread=0.3), tabulated=(1e-4, 100),
        meaning="strength of a word to the image of an associate, from before the experiment",
    )  # fmt: skip
    context_overlap: Value = param(
        None, UNIT, prior=Prior(median=0.5), plausible=(0.2, 0.8), tabulated=(0.001, 1.0),
        meaning="share of the context's strength that is left in a changed context",
    )  # fmt: skip
    extra_list: Value = param(
        None, NON_NEGATIVE, prior=Prior(median=0.05), symbol="Z",
        meaning="strength of the cues to all images from outside the list",
    )  # fmt: skip
    sample_time: Value = param(
        None, SCALE, prior=Prior(median=0.5, sd=0.5, spread=0.3), plausible=(0.3, 0.8),
        meaning="seconds taken by one sample", tabulated=(1e-3, 100),
    )  # fmt: skip
    base_time: Value = base_time_param()
    cue_failures: int | None = option(None)
    rechecking: bool = option(True)

    def validate(self) -> None:
        super().validate()
        if self.cue_failures is not None:
            whole_number("cue_failures", self.cue_failures, 1, 1000)

    def spec_for(self, name: str, task: Any) -> Spec:
        # Recognition's tables end short of the strengths that recall can take.
        is_shared = task.is_recall and name not in self.recall_only
        return replace(self.spec(name), tabulated=None) if is_shared else self.spec(name)

    def recall_list(self: Any, key: Array, study: RecallList, arranged: Arrangement) -> Array:
        more = (
            self.increment if x is None else x for x in (self.pair_increment, self.self_increment)
        )
        pair = self.category_strength if study.categories else self.pair_strength
        values = (
            self.context_strength, pair, self.self_strength, self.residual, self.increment, *more,
            self.max_failures, self.buffer_output,
        )  # fmt: skip
        settings = Settings(*(single(0 if x is None else x) for x in values))
        search = Search(
            study, self.buffer or _BUFFER, self.cue_failures or (15 if study.categories else 3),
            self.rechecking and not study.categories,
        )  # fmt: skip
        return in_lanes(search, (secret_of(key), settings, arranged))

    def can_search(self, study: RecallList) -> bool:
        return study.cues_are_categories or not (study.categories and study.cues)

    def retrieval(self: Any, histories: Histories) -> Retrieval:
        time = histories.presentations * histories.seconds
        rivals, own, studied = histories.rivals[:, 0], time[:, 0], ~histories.semantic
        meaning = self.semantic_strength if histories.has_meaning else 0.0
        link = self.association * own * studied + meaning * (histories.related | histories.semantic)
        cue = own + (rivals * time).sum(1)
        total = own * link + self.association * (rivals * time**2).sum(1)
        total += jnp.where(studied, self.self_strength * cue**2, self.residual * own)
        total += 2 * self.residual * (histories.others * time).sum(1)
        total += (histories.crossed & studied) * own * (meaning - self.residual)
        context = self.context_strength * jnp.ones(len(own))
        if histories.changed.any():
            context *= jnp.where(histories.changed, self.context_overlap, 1)
        share = context * own * link / (context * total + self.extra_list + 1e-30)
        attempts, latency = self.cue_failures or 3, None
        if self.sample_time is not None:
            waits = jnp.stack([(1 - share) ** n for n in range(attempts)], 1)
            samples = (waits * np.arange(1.0, attempts + 1)[None]).sum(1) / waits.sum(1)
            latency = self.base_time + self.sample_time * samples
        return Retrieval(recalled(share, context * own + link, attempts), latency)

    def can_retrieve(self, histories: Histories) -> bool:
        # Nothing here depends on time, or combines two cues.
        return not histories.is_known and bool(
            histories.others.any() or histories.ages.shape[1] > 1
        )

    def depends_on_others(self, name: str) -> bool:
        return name == "context_strength"

    def uses(self, task: Any) -> Mapping[str, bool]:
        if isinstance(task, FreeRecall):
            return self._searching(task.study)
        histories = task.histories
        own = dict.fromkeys(("context_strength", "self_strength", "residual", "extra_list"), False)
        # The cue's strength is all that one rate can tell.
        own["association"] = not histories.semantic.all()
        if histories.has_meaning:
            plain = not (histories.related | histories.semantic).all()
            own["semantic_strength"] = histories.semantic.any() or (
                plain and histories.related.any()
            )
        if histories.changed.any():
            own["context_overlap"] = False
        return task.uses(own, {"sample_time": True, "base_time": False})

    def recall_defaults(self, task: Any) -> dict[str, Value]:
        usual = _STRENGTHS | {"increment": 0.7, "max_failures": 30.0, "extra_list": 0.0}
        return usual | (
            _CATEGORIES if isinstance(task, FreeRecall) and task.study.categories else {}
        )

    def _searching(self: Any, study: RecallList) -> dict[str, bool]:
        # Kmax and the increments trade almost exactly against the strengths.
        held = ["residual", "increment", "pair_increment"] + ["max_failures"] * (
            not study.cues_are_categories
        )
        own = dict.fromkeys(held, False) | {"context_strength": True}
        if study.categories:
            return own | {"category_strength": True, "context_strength": False}
        places, pace = self.buffer or _BUFFER, np.mean(study.seconds)
        remains = bool((1 - 1 / places) ** (study.delay / pace) > 0.25)
        return own | {
            "pair_strength": True,
            "self_strength": False,
            "self_increment": False,
            "buffer_output": remains,
        }
