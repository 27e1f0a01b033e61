"""Each group's data, as the likelihood takes them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

type EitherArray = Any
"""A NumPy array on the host, and a JAX array inside compiled code."""


class Observed(NamedTuple):
    """Arrays with the group on their first axis.

    Attributes
    ----------
    counts
        ``[groups, slots, responses]``. A slot is a row of the design, or where a formula changes
        from trial to trial, the trials of a row that are alike.
    covariates
        ``[groups, slots, columns]``: the formulas' terms in that case, and then room for the
        effects of items. Otherwise it has no columns.
    between
        ``[groups, effects]``: what multiplies each of the group's effects.
    items
        ``[groups, slots]``: the number of each slot's item, or 0 if items play no part.
    records
        ``[groups, cases, rows, fields]``, as in `jaxmem.tasks.records`. There are no cases where
        the counts say everything.
    """

    counts: EitherArray
    covariates: EitherArray
    between: EitherArray
    items: EitherArray
    records: EitherArray

    @classmethod
    def plain(cls, counts: np.ndarray, effects: int, records: np.ndarray | None = None) -> Observed:
        """Counts, where there is no formula."""
        slots = counts.shape[:2]
        between = np.broadcast_to(1.0, (len(counts), effects))
        records = np.zeros((len(counts), 0, 0, 0)) if records is None else records
        items = np.broadcast_to(np.int32(0), slots)
        return cls(counts, np.zeros((*slots, 0)), between, items, records)

    def take(self, groups: Any) -> Observed:
        return Observed(*(x[groups] for x in self))


class Drawn(NamedTuple):
    """Simulated `Observed.counts` and `Observed.records`, with a leading axis of replicates."""

    counts: np.ndarray
    records: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray) -> Drawn:
        return cls(counts, np.zeros((*counts.shape[:2], 0, 0, 0)))

    def each(self, observed: Observed) -> Iterator[Observed]:
        for counts, records in zip(*self, strict=True):
            yield observed._replace(counts=counts, records=records)

    def pooled(self) -> Drawn:
        """With each replicate's groups as one."""
        replicates, groups, cases, *rest = self.records.shape
        records = self.records.reshape(replicates, 1, groups * cases, *rest)
        return Drawn(self.counts.sum(1, keepdims=True), records)
