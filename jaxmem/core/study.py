"""What a task tells a model about one list: of single words, of pairs, or a running stream."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from jax import Array

from jaxmem.core.items import Items, Pool

BLANK = -1
"""In place of a word, where one word of a pair is tested alone."""


class Probes(NamedTuple):
    """The test items of one class and status in each list."""

    item_class: int
    old: bool
    size: int


type Overlap = tuple[tuple[int, tuple[bool, ...]], ...]
"""The studied items that hold a probe's words: each one's class rank, and which words it holds."""


class Trials(ABC):
    """The scored trials of one list, each of which a model gives one number of evidence."""

    @property
    @abstractmethod
    def probes(self) -> tuple[Probes, ...]:
        """The kinds of trial, in order."""

    def evidence(self, model: Any, key: Array) -> Array:
        """Simulate one list."""
        return model.evidence(key, self)

    def split(self, evidence: Any) -> list[Any]:
        """``evidence[..., probes]`` for each kind of trial."""
        ends = np.cumsum([0, *(kind.size for kind in self.probes)])
        return [evidence[..., start:stop] for start, stop in pairwise(ends)]


@dataclass(frozen=True)
class StudyList(Trials):
    """The make-up of a list of single words, and of its test."""

    classes: tuple[Items, ...]

    @property
    def studied(self) -> tuple[Items, ...]:
        """The classes that have studied items. A per-item parameter has an entry for each."""
        return tuple(items for items in self.classes if items.count)

    @property
    def probes(self) -> tuple[Probes, ...]:
        """The kinds of test item in order: class by class, targets before lures."""
        return tuple(
            Probes(index, old, size)
            for index, items in enumerate(self.classes)
            for old, size in ((True, items.targets), (False, items.lures))
            if size
        )

    @property
    def words(self) -> np.ndarray:
        """The class of each distinct word: class by class, the studied ones before the lures."""
        return np.repeat(np.arange(len(self.classes)), [c.count + c.lures for c in self.classes])

    @property
    def presentations(self) -> int:
        return sum(items.count * items.repetitions for items in self.classes)

    @property
    def is_related(self) -> bool:
        """Whether any words are not independent random draws."""
        return any(items.categories or items.vectors for items in self.classes)

    @property
    def is_plain(self) -> bool:
        """Whether this is a list of unrelated single words, followed by its test."""
        return type(self) is StudyList and not self.is_related

    @property
    def involves(self) -> set[str]:
        """The parameters that matter here but not in a plain list, for a model that has them."""
        return {"similarity"} if any(items.categories for items in self.classes) else set()

    def rank(self, item_class: int) -> int:
        """A class's place among those that have studied items."""
        return sum(bool(items.count) for items in self.classes[:item_class])

    def overlaps(self) -> tuple[Overlap, ...]:
        """One for each kind of probe; none at all if the items of a list cannot be told so."""
        return tuple(((self.rank(c), (True,)),) * old for c, old, _ in self.probes)

    def pools(self) -> dict[Pool, np.ndarray]:
        """The words that are drawn from each of the user's arrays of vectors."""
        given = [items.vectors for items in self.classes]
        return {
            pool: np.flatnonzero(np.array([own == pool for own in given])[self.words])
            for pool in given
            if pool
        }

    def with_background(self, count: int) -> Self:
        """The list with a last class of extra-list items, which are never tested."""
        return replace(self, classes=(*self.classes, Items(count, targets=0)))


@dataclass(frozen=True)
class PairList(StudyList):
    """A list whose items are pairs of numbered words.

    ``pairs`` holds the studied ones class by class, ``tests`` the probes of each of ``kinds`` in
    turn, and ``origins`` the class of each word.
    """

    pairs: tuple[tuple[int, int], ...]
    tests: tuple[tuple[int, int], ...]
    kinds: tuple[Probes, ...]
    origins: tuple[int, ...]

    @property
    def probes(self) -> tuple[Probes, ...]:
        return self.kinds

    @property
    def words(self) -> np.ndarray:
        return np.array(self.origins)

    @property
    def involves(self) -> set[str]:
        return {"association"}

    @property
    def has_fan(self) -> bool:
        """Whether any word is in more than one pair."""
        return len({word for pair in self.pairs for word in pair}) < 2 * len(self.pairs)

    def overlaps(self) -> tuple[Overlap, ...]:
        ranks = [rank for rank, items in enumerate(self.studied) for _ in range(items.count)]
        holder = {(side, w): n for n, pair in enumerate(self.pairs) for side, w in enumerate(pair)}
        known = {word for _, word in holder}
        found = []
        for probe in self.tests:
            held = [holder.get(place) for place in enumerate(probe) if place[1] != BLANK]
            if sum(word in known for word in probe) > sum(n is not None for n in held):
                return ()  # A word has changed sides.
            items = (n for n in dict.fromkeys(held) if n is not None)
            found.append(tuple((ranks[n], tuple(own == n for own in held)) for n in items))
        kinds = [{found[n] for n in kind} for kind in self.split(np.arange(len(found)))]
        return () if self.has_fan or max(map(len, kinds)) > 1 else tuple(map(min, kinds))

    def with_background(self, count: int) -> Self:
        fresh = len(self.origins) + 2 * np.arange(count)
        return replace(
            super().with_background(count),
            pairs=(*self.pairs, *((word, word + 1) for word in fresh.tolist())),
            origins=self.origins + (len(self.classes),) * (2 * count),
        )


@dataclass(frozen=True)
class Stream(StudyList):
    """Words that are each judged and then stored, and that come once or twice.

    ``shown`` holds the word of each trial, and ``scored`` the trials of each of ``kinds`` in turn.
    """

    shown: tuple[int, ...]
    scored: tuple[int, ...]
    kinds: tuple[Probes, ...]

    @property
    def probes(self) -> tuple[Probes, ...]:
        return self.kinds

    @property
    def presentations(self) -> int:
        return len(self.shown)

    @property
    def involves(self) -> set[str]:
        return {"decay", "forgetting"}

    def overlaps(self) -> tuple[Overlap, ...]:
        return ()

    def with_background(self, count: int) -> Self:
        first = len(self.words)
        return replace(
            super().with_background(count),
            shown=(*range(first, first + count), *self.shown),
            scored=tuple(trial + count for trial in self.scored),
        )
