"""What the models share that match a probe against everything stored."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from jaxmem.core import NON_NEGATIVE, UNIT, Items, Prior, StudyList, Value, option, param
from jaxmem.core.checks import one_of, whole_number
from jaxmem.core.items import MAX_ITEMS
from jaxmem.core.study import PairList, Stream
from jaxmem.models.matching.base import ProcessModel
from jaxmem.models.matching.lists import study_time


class GlobalModel(ProcessModel):
    """A model whose memory holds a trace of every item, extra-list items included."""

    strengthens: ClassVar[bool] = False
    """Whether the model as published keeps one trace for all of an item's presentations."""
    independent_from: ClassVar[tuple[float, int]] = (np.inf, 0)
    """The items and features from which a forced choice can ignore dependence; measured."""

    similarity: Value = param(
        None, UNIT, prior=Prior(median=0.2, sd=0.7), plausible=(0.05, 0.4), optional=True,
        meaning="correlation between two members of a category", free=False, tabulated=(0.0, 0.9),
    )  # fmt: skip
    background: int = option(0)
    repeats: str = option("separate")

    def validate(self) -> None:
        super().validate()
        whole_number("background", self.background, 0, MAX_ITEMS)
        one_of("repeats", self.repeats, ("separate", "strengthened"))

    def check_repeats(self, study: StudyList) -> None:
        if isinstance(study, Stream) and self.is_separate == self.strengthens:
            raise ValueError(f"continuous recognition does not take repeats={self.repeats!r} here")

    @property
    def is_separate(self) -> bool:
        return self.repeats == "separate"

    def stored(self, study: StudyList) -> StudyList:
        if not (self.is_separate or self.strengthens):
            study = replace(study, classes=tuple(map(_massed, study.classes)))
        return study.with_background(self.background) if self.background else study

    def can_store(self, study: StudyList) -> bool:
        return True

    def has_cdf(self, study: StudyList) -> bool:
        # Separate traces of one word are alike, which these models' transforms cannot allow for.
        split = self.strengthens and self.is_separate
        return self.covers(study) and not (split and any(c.repetitions > 1 for c in study.studied))

    def covers(self, study: StudyList) -> bool:
        """Whether the model's transform takes this kind of list."""
        return study.is_plain

    def has_independent_probes(self, study: StudyList) -> bool:
        counts, times = np.array([(c.count, study_time(c)) for c in study.studied]).T
        # A few strong items can make most of the noise.
        items = (counts * times**2).sum() ** 2 / (counts * times**4).sum()
        least, features = self.independent_from
        return bool(items > least - 1e-6 and getattr(self, "features", 0) >= features)

    def needs(self, name: str, task: Any) -> bool:
        return name in task.study.involves or super().needs(name, task)

    def free_by_default(self, task: Any, vary: Mapping[str, str]) -> set[str]:
        rows = task.rows()
        # Beyond the criteria and sensitivity, it takes a further kind of trial to tell.
        spare = len(rows) > (2 if "status" in rows[0] else 1)
        if isinstance(task.study, PairList):
            spare = len({row["status"] for row in rows}) > 2
        extra = task.study.involves & set(self.specs()) if spare else set()
        return super().free_by_default(task, vary) | extra

    def working_set(self, task: Any) -> int:
        study = self.stored(task.study)
        vectors = study.presentations + len(study.words)
        pools = sum(len(pool.values) for pool in study.pools())
        return pools + vectors * max(study.presentations, getattr(self, "features", 1))


def association_param(
    median: float, plausible: tuple, tabulated: tuple, symbol: str, meaning: str
) -> Any:
    """Declare how strongly the two words of a pair are bound."""
    return param(
        None, NON_NEGATIVE, prior=Prior(median=median, sd=0.5, spread=0.4), plausible=plausible,
        symbol=symbol, meaning=meaning, free=False, optional=True, tabulated=tabulated,
    )  # fmt: skip


def _massed(items: Items) -> Items:
    return replace(items, repetitions=1, seconds=study_time(items))
