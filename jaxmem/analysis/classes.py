"""Counts for each class of test item, and which lures each class of targets is set against."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.inference.roles import Names
from jaxmem.io import columns
from jaxmem.io.judgements import standardised
from jaxmem.io.tally import names, tally
from jaxmem.models import UVSD
from jaxmem.tasks import Recognition

type Label = dict[str, Hashable]


@dataclass(frozen=True)
class Classes:
    """``counts[groups, classes, ratings]``. A class is a status with a level of each condition."""

    groups: pd.DataFrame
    conditions: list[str]
    labels: list[Label]
    counts: np.ndarray
    pooled: tuple[str, ...]

    @classmethod
    def of(
        cls, data: pd.DataFrame, conditions: Names, by: Names, ratings: int | None, pool: Names
    ) -> Classes:
        conditions, by = names(conditions), names(by)
        used = [*by, *conditions, "status", "rating", "count"]
        if twice := [name for name in used if used.count(name) > 1]:
            raise ValueError(
                f"{twice[0]!r} has two roles; by= and conditions= must name different columns, "
                "other than status, rating and count"
            )
        task = None if ratings is None else Recognition(ratings=ratings)
        try:
            counted = tally(
                _as_items(standardised(data)),
                UVSD(),
                task,
                by=by,
                conditions=conditions,
                pool=names(pool),
            )
        except ValueError as error:
            # The tally's advice names the argument of `fit`.
            raise ValueError(str(error).replace("in vary=", "in conditions=")) from None
        for note in counted.notes:
            warnings.warn(note, stacklevel=3)
        if not counted.observed.any():
            raise ValueError("the data have no trials: every count is 0")
        labels = list(compress(counted.design.rows(), counted.observed))
        counts = counted.counts[:, counted.observed]
        return cls(counted.groups, conditions, labels, counts, counted.pooled)

    @property
    def trials(self) -> np.ndarray:
        """``[groups, classes]``."""
        return self.counts.sum(-1).astype(np.int64)

    @property
    def above(self) -> np.ndarray:
        """``[groups, classes, cuts]``: how many ratings exceed 1, 2, and so on."""
        return np.cumsum(self.counts[..., :0:-1], axis=-1)[..., ::-1]

    def having(self, status: str) -> list[int]:
        """The classes of one status."""
        found = [index for index, label in enumerate(self.labels) if label["status"] == status]
        if not found:
            raise ValueError(f"the data have no trials with status {status!r}")
        return found

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The old and the new class of each comparison.

        Targets meet the lures that share most of their conditions, and each of them in a tie.
        """
        pairs, lures = [], self.having("new")
        for old in self.having("old"):
            shared = [len(self.labels[old].items() & self.labels[new].items()) for new in lures]
            pairs += [(old, new) for new, n in zip(lures, shared, strict=True) if n == max(shared)]
        olds, news = np.transpose(pairs)
        return olds, news

    def pair_labels(self) -> pd.DataFrame:
        """A row for each comparison: the targets' conditions, then the lures'."""
        old, new = (pd.DataFrame(self.labels)[self.conditions].iloc[i] for i in self.pairs())
        return beside(old, new.add_prefix("lure_"))

    def by_pair(self, values: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """A table of ``values[groups, comparisons, ...]``, wherever a group has the targets."""
        return self.table(self.pair_labels(), self.trials[:, self.pairs()[0]] > 0, values)

    def table(
        self, labels: pd.DataFrame, kept: np.ndarray, values: Mapping[str, np.ndarray]
    ) -> pd.DataFrame:
        """A row for each entry of ``values[groups, labels, ...]`` that ``kept`` marks."""
        table = labelled(self.groups, labels, kept, values)
        table.attrs["pooled"] = self.pooled
        return table


def labelled(
    groups: pd.DataFrame, labels: pd.DataFrame, kept: np.ndarray, values: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """Flatten ``values[groups, labels, ...]``, which broadcast, where ``kept[groups, labels]``."""
    shape = np.broadcast_shapes(*(value.shape for value in values.values()))
    shape = (*kept.shape, *shape[2:])
    group, label = (np.repeat(index, np.prod(shape[2:], dtype=int)) for index in np.nonzero(kept))
    flat = {name: np.broadcast_to(value, shape)[kept].ravel() for name, value in values.items()}
    return beside(groups.iloc[group], labels.iloc[label], pd.DataFrame(flat))


def beside(*parts: pd.DataFrame) -> pd.DataFrame:
    """Join tables row for row, refusing a user's column that has the name of a result."""
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    if table.columns.has_duplicates:
        clash = listed(table.columns[table.columns.duplicated()])
        raise ValueError(f"{clash} is also the name of a result; rename the column")
    return table


def _as_items(data: pd.DataFrame) -> pd.DataFrame:
    """Intact pairs as ``old``, and the one other status of a pair test as ``new``."""
    columns.check_table(data)
    if "status" not in data:
        return data
    codes, words = columns.statuses(data)
    seen = [words[code] for code in np.unique(codes)]
    if set(seen) <= {"old", "new"}:
        return data
    if "intact" not in seen or "old" in seen or len(seen) > 2:
        raise ValueError(
            f"the data have the statuses {listed(seen)}; keep the rows of 'intact' and one other"
        )
    return data.assign(status=np.where(codes == words.index("intact"), "old", "new"))
