"""Where a list's items lie in a simulator's arrays, and what study does to each class."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Items, StudyList
from jaxmem.core.checks import listed

MAX_MATCHES = 10**10


class Places(NamedTuple):
    """Items are numbered class by class, the studied ones before the lures."""

    item_class: np.ndarray
    tested: np.ndarray
    """The item of each probe."""
    studied: np.ndarray
    rank: np.ndarray
    """For each studied item, its class's place in `StudyList.studied`."""
    presented: np.ndarray
    """For each presentation, its item's place in ``studied``."""

    @property
    def items(self) -> int:
        return len(self.item_class)

    def traced(self, separate: bool) -> np.ndarray:
        """For each trace, its item's place in ``studied``."""
        return self.presented if separate else np.arange(len(self.studied))


def places(study: StudyList) -> Places:
    start, tested, studied = 0, [], []
    for items in study.classes:
        studied.append(start + np.arange(items.count))
        tested += [studied[-1][: items.targets], start + items.count + np.arange(items.lures)]
        start += items.count + items.lures
    rank = np.repeat(np.arange(len(study.studied)), [items.count for items in study.studied])
    repetitions = np.array([items.repetitions for items in study.studied])[rank]
    return Places(
        study.words,
        np.concatenate(tested),
        np.concatenate(studied),
        rank,
        np.repeat(np.arange(len(rank)), repetitions),
    )


def take(array: Array, index: np.ndarray) -> Array:
    """``array[..., index]``, by slices where the index has few runs, since a gather is slow."""
    runs = np.split(index, np.flatnonzero(np.diff(index) != 1) + 1)
    if len(runs) > 16:
        return array[..., index]
    return jnp.concatenate([array[..., run[0] : run[-1] + 1] for run in runs], axis=-1)


def check_size(what: str, size: float, limit: float) -> None:
    """Refuse a design that would not fit in memory or would take hours."""
    if size > limit:
        raise ValueError(f"this list needs {size:,.0f} {what}, and the limit is {limit:,.0f}")


def encoded(rate: Any, chances: Any) -> Any:
    """The probability of storing a feature in this many independent chances."""
    if isinstance(chances, int | float) and chances == 1:
        return rate
    xp = rate.__array_namespace__()
    return xp.where(rate < 1, 1 - xp.where(rate < 1, 1 - rate, 1) ** chances, 1)


def per_class(value: Any, study: StudyList) -> Array:
    """A value for each studied class. Extra-list items, which come last, get the others' mean."""
    value = jnp.atleast_1d(value)
    return jnp.concatenate([value, jnp.full(len(study.studied) - len(value), value.mean())])


def study_time(items: Items) -> float:
    return items.repetitions * items.seconds


def frequency_of(items: Items) -> str | None:
    """``high``, ``low``, or None for words of no stated frequency."""
    label = items.frequency.lower() if isinstance(items.frequency, str) else items.frequency
    if label not in ("high", "low", None):
        raise ValueError(f"this model takes a frequency of 'high' or 'low', got {listed([label])}")
    return label  # type: ignore[return-value]


def expected(values: Array, study: StudyList) -> Mapping[str | None, Array]:
    """For each word frequency, the mean of a class's ``values`` over the test's targets.

    A subject cannot know how well a probe was learned, only what the test holds.
    """
    labels = [frequency_of(items) for items in study.studied]
    targets = np.array([items.targets + 1e-9 * items.count for items in study.studied])
    means = {}
    for label in map(frequency_of, study.classes):
        weights = targets * [own == label or label not in labels for own in labels]
        means[label] = (values * (weights / weights.sum())).sum()
    return means
