"""The categories and cues of a free-recall list, which may be drawn afresh for each."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxmem.core.checks import listed, one_of, whole_number
from jaxmem.core.recalling import Arrangement


@dataclass(frozen=True)
class Plan:
    """``category`` numbers each word's, and ``labels`` names them unless each list shuffles them.

    There are ``count`` cues. They are ``listed``, or else drawn and put in this ``order``.
    """

    length: int
    category: tuple[int, ...]
    labels: tuple[Hashable, ...]
    count: int
    listed: tuple[int, ...]
    cues_are_categories: bool
    order: str

    @classmethod
    def of(cls, length: int, categories: Any, cues: Any, category_cues: Any, order: str) -> Plan:
        one_of("cue_order", order, ("random", "forward", "backward"))
        labels: tuple[Hashable, ...] = ()
        if isinstance(categories, Iterable):
            given = list(categories)
            if len(given) != length:
                raise ValueError(f"categories has {len(given)} labels for {length} words")
            labels = tuple(dict.fromkeys(given))
            category = tuple(map(labels.index, given))
        else:
            size = whole_number("categories", categories, 0, length)
            if size and length % size:
                raise ValueError(f"{length} words do not make {size} equal categories")
            category = tuple(n * size // length for n in range(length if size else 0))
        by_name = isinstance(category_cues, Iterable) or bool(category_cues)
        if by_name and (not category or isinstance(cues, Iterable) or cues):
            raise ValueError("category_cues needs categories, and cannot go with part-list cues")
        if isinstance(category_cues, Iterable):
            names = [category_cues] if isinstance(category_cues, str) else list(category_cues)
            if not names or not set(names) <= set(labels):
                raise ValueError(
                    f"category_cues has {listed(names)}, but the labels given in categories are "
                    f"{listed(labels) or 'none'}"
                )
            own = tuple(map(labels.index, names))
        elif isinstance(cues, Iterable):
            own = tuple(whole_number("a cue's position", n, 1, length) - 1 for n in cues)
        else:
            count = len(set(category)) if by_name else whole_number("cues", cues, 0, length - 1)
            return cls(length, category, labels, count, (), by_name, order)
        if len(set(own)) < len(own) or (len(own) == length and not by_name):
            raise ValueError("cues must all differ, and leave some word to recall")
        return cls(length, category, labels, len(own), own, by_name, order)

    def draw(self, key: Any) -> Arrangement:
        """One list's."""
        category, cues = (jnp.array(x, jnp.int32) for x in (self.category, self.listed))
        if self.category and not self.labels:
            category = jax.random.permutation(jax.random.fold_in(key, 0), category)
        if self.count and not self.listed:
            among = self.count if self.cues_are_categories else self.length
            cues = jnp.arange(among, dtype=jnp.int32)
            cues = jax.random.permutation(jax.random.fold_in(key, 1), cues)[: self.count]
            if self.order != "random":
                place = (
                    (category[None] == cues[:, None]).argmax(1)
                    if self.cues_are_categories
                    else cues
                )
                cues = cues[jnp.argsort(place, descending=self.order == "backward")]
        return Arrangement(category, cues)

    def mismatch(self, category: np.ndarray, cues: np.ndarray) -> tuple[np.ndarray, str]:
        """Which lists it cannot have drawn, and why. Categories are numbered as they appear."""
        if self.labels:
            if (bad := (category != self.category).any(1)).any():
                return bad, "its categories are not in the task's order"
        elif self.category:
            counts = (category[..., None] == np.arange(max(self.category) + 1)).sum(1)
            if (bad := (counts != self.category.count(0)).any(1)).any():
                return bad, f"it does not have {max(self.category) + 1} equal categories"
        if self.listed:
            return (cues != self.listed).any(1), "its cues are not the task's"
        signs = {"random": (1, -1), "forward": (1,), "backward": (-1,)}[self.order]
        bad = ~np.isin(np.sign(np.diff(cues)), signs).all(1)
        return bad, f"its cues are not different ones in {self.order} order"
