"""What the tasks share in which criteria divide a probe's evidence into ratings."""

from collections.abc import Collection
from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import EvidenceModel, Model, RatingModel, Value
from jaxmem.core.capabilities import Recognizer
from jaxmem.core.decision import cdf_ratings, rate
from jaxmem.core.parameter import level_of
from jaxmem.tasks.building import Builder
from jaxmem.tasks.cycles import ListTask, counted
from jaxmem.tasks.emulation import Emulator, EvidenceEmulator
from jaxmem.tasks.tabulation import CdfTable, tabulate

MAX_RATINGS = 101
STATUSES = ("old", "new", "intact", "rearranged", "mixed")


class RatingTask(ListTask):
    """Responses run from 1 (sure new) to ``ratings``, and each row has a ``status``."""

    response_column: ClassVar[str] = "rating"
    emulator_kind: ClassVar[type[Emulator]] = EvidenceEmulator

    ratings: int = eqx.field(static=True, converter=counted("ratings", 2, MAX_RATINGS))

    def __repr__(self) -> str:
        return self._described(list_length=self.list_length, ratings=self.ratings)

    @property
    def responses(self) -> int:
        return self.ratings

    def signals(self, model: Model) -> list[bool]:
        """Which rows the model treats as targets."""
        return [kind.old for kind in self.study.probes]

    def accepts(self, model: Model) -> bool:
        if isinstance(model, EvidenceModel):
            return model.can_store(self.study)
        return isinstance(model, RatingModel)

    def draw(self, bound: Any, key: Array) -> Array:
        if isinstance(bound, RatingModel):
            kinds, signals = self.study.probes, self.signals(bound)
            keys = jax.random.split(key, len(kinds))
            ratings = [
                bound.at(row).draw_ratings(row_key, old, self.lists * kind.size)
                for row, kind, old, row_key in zip(self.rows(), kinds, signals, keys, strict=True)
            ]
        else:
            evidence = self.study.split(self._evidence(bound, key))
            both = zip(evidence, self._criteria(bound), strict=True)
            ratings = [self._flagged(bound, rate(own, criteria), own) for own, criteria in both]
        return jnp.concatenate([part.reshape(self.lists, -1) for part in ratings], axis=1)

    def table(self, bound: Any) -> Array:
        if isinstance(bound, RatingModel):
            rows = zip(self.rows(), self.signals(bound), strict=True)
            return jnp.stack([bound.at(row).rating_probabilities(old) for row, old in rows])
        return self._by_evidence(bound)

    def row_probabilities(self, model: Model, row: int) -> Array:
        bound: Any = self._single(model)
        return bound.at(self.rows()[row]).rating_probabilities(self.signals(bound)[row])

    def evidence_probabilities(self, model: EvidenceModel, source: Any) -> Array:
        criteria = self._criteria(model)
        x = jnp.where(jnp.isinf(criteria), 0, criteria)
        if source is None:
            return cdf_ratings(self.memory(model).evidence_cdf(x, self.study), criteria)
        return cdf_ratings(source.cdf(model, x), criteria)

    def tabulated(
        self, model: EvidenceModel, free: Collection[str], builder: Builder
    ) -> CdfTable | None:
        return tabulate(model, self.memory, self.study, free, builder)

    def rows_using(self, model: Model, name: str) -> list[int]:
        wanted = model.applies(name).items()
        rows = zip(self.rows(), self.signals(model), strict=True)
        seen = (row | {"status": "old" if old else "new"} for row, old in rows)
        return [index for index, row in enumerate(seen) if wanted <= row.items()]

    def guess(self, model: Model, rows: list[dict], counts: np.ndarray) -> dict[str, Value]:
        hits, false_alarms = (_above(rows, counts, old) for old in (True, False))
        return model.guess(self, hits, false_alarms) if isinstance(model, Recognizer) else {}

    def guess_criteria(
        self, model: Model, rough: dict[str, Value], rows: list[dict], counts: np.ndarray
    ) -> np.ndarray | None:
        if not isinstance(model, EvidenceModel):
            return None
        return model.guess_criteria(self, rough, _above(rows, counts, False))

    def _criteria(self, model: EvidenceModel) -> Array:
        criteria = model.varied().get("criteria")
        return jnp.stack(
            [
                model.criteria if criteria is None else criteria[level_of(criteria.column, row)]
                for row in self.rows()
            ]
        )


def _above(rows: list[dict], counts: np.ndarray, old: bool) -> np.ndarray:
    """Each group's share of ratings above each criterion, kept away from 0 and 1."""
    pooled = counts[:, [(row["status"] in ("old", "intact")) == old for row in rows]].sum(1) + 0.25
    above = np.cumsum(pooled[:, ::-1], axis=1)
    return above[:, -2::-1] / above[:, -1:]
