"""Each group's data, as the likelihood takes them."""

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
    """

    counts: EitherArray
    covariates: EitherArray
    between: EitherArray
    items: EitherArray

    @classmethod
    def plain(cls, counts: np.ndarray, effects: int) -> Observed:
        """Counts, where there is no formula."""
        slots = counts.shape[:2]
        between = np.broadcast_to(1.0, (len(counts), effects))
        return cls(counts, np.zeros((*slots, 0)), between, np.broadcast_to(np.int32(0), slots))

    def take(self, groups: Any) -> Observed:
        return Observed(*(x[groups] for x in self))
