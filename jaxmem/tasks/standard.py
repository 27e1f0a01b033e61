"""The standard designs of item recognition, ready-made."""

from collections.abc import Iterable

from jaxmem.core import Items
from jaxmem.core.checks import whole_number
from jaxmem.core.items import MAX_ITEMS
from jaxmem.tasks.recognition import Recognition


def frequency_judgement(items: int = 4, most: int = 5, lists: int = 1) -> Recognition:
    """Lists with ``items`` words at each number of ``presentations`` from 0 to ``most``.

    Criteria divide familiarity into judgements, as they do into ratings. A ``rating`` is one more
    than the judged number of presentations, and ``status`` is ``new`` for words never shown.

    Examples
    --------
    >>> frequency_judgement(most=2).rows()[0]
    {'presentations': 0, 'status': 'new'}
    """
    items, most = whole_number("items", items, 1, 1000), whole_number("most", most, 1, 100)
    shown = {count: Items(items, lures=0, repetitions=count) for count in range(1, most + 1)}
    classes = {0: Items(0, lures=items)} | shown
    return Recognition(classes=classes, column="presentations", ratings=most + 1, lists=lists)


def list_length(
    lengths: Iterable[int] = (16, 64), ratings: int = 6, lists: int = 1
) -> dict[str, dict[int, Recognition]]:
    """Lists of each ``length``, all with as many targets as the shortest."""
    lengths = [whole_number("a length", length, 1, MAX_ITEMS) for length in lengths]
    return {"length": {n: Recognition(n, ratings, lists, targets=min(lengths)) for n in lengths}}


def list_strength(
    items: int = 32, repetitions: int = 3, ratings: int = 6, lists: int = 1
) -> dict[str, dict[str, Recognition]]:
    """Lists whose ``list_type`` is ``pure weak``, ``pure strong``, or ``mixed`` half and half.

    The column ``strength`` is ``weak`` (one presentation), ``strong`` or ``new``. Criteria
    usually differ between the lists, so fit with ``vary={"criteria": "list_type"}``.
    """
    items = whole_number("items", items, 2, MAX_ITEMS)

    def task(strong: int) -> Recognition:
        classes = {
            "weak": Items(items - strong, lures=0),
            "strong": Items(strong, lures=0, repetitions=repetitions),
            "new": Items(0, lures=items),
        }
        return Recognition(None, ratings, lists, classes=classes, column="strength")

    strong = {"pure weak": 0, "mixed": items // 2, "pure strong": items}
    return {"list_type": {name: task(count) for name, count in strong.items()}}


def word_frequency(items: int = 16, ratings: int = 6, lists: int = 1) -> Recognition:
    """Lists with ``items`` targets and lures of ``high`` and of ``low`` ``frequency``."""
    classes = {kind: Items(items, frequency=kind) for kind in ("high", "low")}
    return Recognition(None, ratings, lists, classes=classes, column="frequency")


def category_length(
    lengths: Iterable[int] = (2, 6), categories: int = 4, ratings: int = 6, lists: int = 1
) -> Recognition:
    """Lists that mix ``categories`` categories of each ``category_length``.

    Each category is tested with as many targets as the shortest has members, and as many related
    lures. Unrelated lures have a ``category_length`` of 0.

    Examples
    --------
    >>> category_length([3]).rows()[1:]
    [{'category_length': 3, 'status': 'new'}, {'category_length': 0, 'status': 'new'}]
    """
    lengths = [whole_number("a length", length, 1, MAX_ITEMS) for length in lengths]
    tested = whole_number("categories", categories, 1, MAX_ITEMS) * min(lengths)
    classes = {n: Items(n * categories, targets=tested, categories=categories) for n in lengths}
    classes[0] = Items(0, lures=tested)
    return Recognition(None, ratings, lists, classes=classes, column="category_length")
