"""Item recognition: study a list, then judge old and new probes."""

from collections.abc import Hashable, Mapping
from typing import Any

from jaxmem.core import Items, StudyList
from jaxmem.tasks.cycles import classes_of
from jaxmem.tasks.rated import RatingTask


class Recognition(RatingTask):
    """Old/new recognition with confidence ratings.

    Responses have shape ``[lists, probes]`` and run from 1 (sure new) to ``ratings``. Within a
    list the probes come class by class, targets before lures.

    Parameters
    ----------
    list_length
        Items studied in each list: 32 unless ``classes`` is given.
    ratings
        Points on the scale; 2 is yes/no.
    lists
        Study-test cycles, each with new items and an empty memory.
    targets, lures, repetitions, seconds, frequency, categories, vectors
        As in `Items`, for a list with one class of items.
    classes, column
        Labelled `Items` for a mixed list, and the data column that holds their labels.
        With a tuple of columns, each label is a tuple.

    Examples
    --------
    >>> classes = {"weak": Items(16), "strong": Items(16, repetitions=3)}
    >>> Recognition(classes=classes, column="strength").rows()[2]
    {'strength': 'strong', 'status': 'old'}
    """

    def __init__(
        self,
        list_length: int | None = None,
        ratings: int = 6,
        lists: int = 1,
        *,
        classes: Mapping[Any, Items] | None = None,
        column: str | tuple[str, ...] = "item_class",
        **items: Any,
    ) -> None:
        found, self.columns, self.labels = classes_of(Items, list_length, classes, column, items)
        self.study, self.ratings, self.lists = StudyList(found), ratings, lists

    def rows(self) -> list[dict[str, Hashable]]:
        return [
            dict(zip(self.columns, self.labels[kind.item_class], strict=True))
            | {"status": "old" if kind.old else "new"}
            for kind in self.study.probes
        ]
