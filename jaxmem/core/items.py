"""The words of an experiment: a class of items, and the user's own vectors for them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from math import isfinite
from typing import Any

import numpy as np

from jaxmem.core.checks import whole_number

MAX_ITEMS = 100_000
MAX_POOL = 2 * 10**7


class Pool:
    """A copy of ``vectors[words, features]`` that is compared by content, to key compiled code."""

    def __init__(self, vectors: Any) -> None:
        shape = np.shape(vectors)
        if len(shape) != 2 or not all(shape):
            raise ValueError(f"vectors must have the shape [words, features], got {shape}")
        whole_number("the number of elements in vectors", shape[0] * shape[1], 1, MAX_POOL)
        try:
            self.values = np.array(vectors, np.float64)
        except TypeError, ValueError:
            raise TypeError("vectors must hold only numbers; drop any column of words") from None
        if len(bad := np.flatnonzero(~np.isfinite(self.values).all(1) | ~self.values.any(1))):
            raise ValueError(f"row {bad[0]} of vectors is all 0, or has a value that is not finite")
        self.values.flags.writeable = False
        self._name = f"Pool({shape}, {sha256(self.values.tobytes()).hexdigest()[:32]})"

    def __repr__(self) -> str:
        return self._name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pool) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)


@dataclass(frozen=True, init=False)
class Items:
    """One class of items in each list.

    Parameters
    ----------
    count
        Distinct items studied; 0 for a class of lures only.
    targets, lures
        Studied and unstudied items tested. Every studied item is tested by default, with as
        many lures as targets.
    repetitions, seconds
        Presentations of each item, and the duration of each presentation.
    frequency
        The items' word frequency, as a label or a number, for models that respond to it.
    categories
        Deal the studied items, and likewise the lures, into this many categories, whose members
        resemble each other by the model's ``similarity``. Give names, such as ``["birds"]``, for
        categories that several classes share. By default items are unrelated.
    vectors
        ``[words, features]``, such as embeddings. Each list draws the class's items and lures
        from these rows without replacement, also across classes that are given the same array.
    """

    count: int
    targets: int
    lures: int
    repetitions: int
    seconds: float
    frequency: Hashable
    categories: int | tuple[Hashable, ...]
    vectors: Pool | None

    def __init__(
        self,
        count: int,
        *,
        targets: int | None = None,
        lures: int | None = None,
        repetitions: int = 1,
        seconds: float = 1.0,
        frequency: Hashable = None,
        categories: int | Iterable[Hashable] = 0,
        vectors: Any = None,
    ) -> None:
        count = whole_number("count", count, 0, MAX_ITEMS)
        targets = whole_number("targets", count if targets is None else targets, 0, count)
        if not (isfinite(seconds) and seconds > 0):
            raise ValueError(f"seconds must be a positive number, got {seconds!r}")
        if isinstance(categories, Iterable):
            categories = (categories,) if isinstance(categories, str) else tuple(categories)
        else:
            categories = whole_number("categories", categories, 0, count)
        if categories and vectors is not None:
            raise ValueError("give categories or vectors, not both: vectors fix the similarities")
        vars(self).update(
            count=count,
            targets=targets,
            lures=whole_number("lures", targets if lures is None else lures, 0, MAX_ITEMS),
            repetitions=whole_number("repetitions", repetitions, 1, 100),
            seconds=float(seconds),
            frequency=frequency,
            categories=categories,
            vectors=vectors if isinstance(vectors, Pool | None) else Pool(vectors),
        )
