"""Continuous recognition: one running sequence, in which every trial is both test and study."""

from collections.abc import Hashable, Iterable
from itertools import count
from typing import Any

import equinox as eqx
import numpy as np

from jaxmem.core import Items
from jaxmem.core.checks import listed, whole_number
from jaxmem.core.study import Probes, Stream
from jaxmem.tasks.rated import RatingTask

MAX_LENGTH = 3000
_SPACING = 2.5


class ContinuousRecognition(RatingTask):
    """Words come twice, and each trial asks whether its word has come before.

    A second presentation is ``old``, with the number of trials between the two as its ``lag``. A
    first is ``new``, with an empty ``lag``. The lags take turns through one fixed sequence, in
    which two trials in five are old. Words that come once fill the gaps, and simulated data give
    each word's place as ``trial``.

    Parameters
    ----------
    lags
        0 is an immediate repetition.
    items
        Words at each lag.
    ratings, lists
        As in `Recognition`.
    warm_up
        Trials that open the sequence and are not scored. By default two more than the longest
        lag, so that every lag is tested over the same stretch of the sequence.
    seconds, frequency, vectors
        As in `Items`.

    Examples
    --------
    >>> ContinuousRecognition(lags=[0, 8]).rows()
    [{'lag': 0, 'status': 'old'}, {'lag': 8, 'status': 'old'}, {'lag': None, 'status': 'new'}]
    """

    lags: tuple[int, ...] = eqx.field(static=True)

    def __init__(
        self,
        lags: Iterable[int] = (0, 4, 16, 32),
        items: int = 12,
        ratings: int = 6,
        lists: int = 1,
        *,
        warm_up: int | None = None,
        **settings: Any,
    ) -> None:
        if unknown := set(settings) - {"seconds", "frequency", "vectors"}:
            raise TypeError(f"continuous recognition has no setting {listed(sorted(unknown))}")
        self.lags = tuple(whole_number("a lag", lag, 0, MAX_LENGTH) for lag in lags)
        if not self.lags or len(set(self.lags)) < len(self.lags):
            raise ValueError(f"lags must be one or more different numbers, got {self.lags}")
        items = whole_number("items", items, 1, MAX_LENGTH // (2 * len(self.lags)))
        first = max(self.lags) + 2 if warm_up is None else warm_up
        ends = _placed(self.lags, items, whole_number("warm_up", first, 1, MAX_LENGTH))
        starts = ends - np.array(self.lags)[:, None] - 1
        source = np.arange(whole_number("the number of trials", ends.max() + 1, 1, MAX_LENGTH))
        source[ends] = starts
        words, shown = np.unique(source, return_inverse=True)
        new = words[words >= first]
        kinds = (Probes(0, True, items),) * len(self.lags) + (Probes(0, False, len(new)),)
        scored = np.r_[ends.ravel(), new]
        classes = (Items(len(words), targets=0, **settings),)
        self.study = Stream(classes, tuple(shown.tolist()), tuple(scored.tolist()), kinds)
        self.columns, self.labels, self.ratings, self.lists = (), ((),), ratings, lists

    def __repr__(self) -> str:
        items = self.study.probes[0].size
        return self._described(lags=list(self.lags), items=items, ratings=self.ratings)

    def rows(self) -> list[dict[str, Hashable]]:
        old: list[dict[str, Hashable]] = [{"lag": lag, "status": "old"} for lag in self.lags]
        return [*old, {"lag": None, "status": "new"}]

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        rows, described = super().trials()
        places = np.array(vars(self.study)["scored"]) + 1
        return rows, described | {"trial": np.broadcast_to(places, rows.shape)}


def _placed(lags: tuple[int, ...], items: int, first: int) -> np.ndarray:
    """``[lags, items]``: the trial of each second presentation, at or soon after its turn."""
    taken: set[int] = set()
    ends = np.zeros((len(lags), items), int)
    for turn in range(ends.size):
        item, place = divmod(turn, len(lags))
        index = (place + item) % len(lags)
        gap = lags[index] + 1
        due = max(first + 1 + int(_SPACING * turn), gap)
        end = next(t for t in count(due) if t not in taken and t - gap not in taken)
        ends[index, item] = end
        taken |= {end, end - gap}
    return ends
