"""Recognition after studying pairs of words: of whole pairs, or of one word with a cue."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count as numbers
from typing import Any

import equinox as eqx

from jaxmem.core import EvidenceModel, Items, Model
from jaxmem.core.checks import listed, whole_number
from jaxmem.core.items import MAX_ITEMS
from jaxmem.core.study import BLANK, PairList, Probes
from jaxmem.tasks.cycles import Labels, classes_of, labelled
from jaxmem.tasks.rated import RatingTask

_STATUSES = ("intact", "rearranged", "mixed", "new")

type Pair = tuple[Any, Any]


@dataclass(frozen=True, init=False)
class Pairs:
    """One class of pairs in each list. No word is in two pairs, or is tested twice.

    Parameters
    ----------
    count
        Distinct pairs studied; 0 for a class of new pairs only.
    intact, rearranged, mixed, new
        Probes of each kind: a studied pair, the first word of one with the second of another,
        a studied first word with a new word, and two new words. Each but the last uses up one
        studied pair. If none is given, half the pairs are intact and the rest rearranged.
    repetitions, seconds, frequency, vectors
        As in `Items`.
    """

    count: int
    probes: tuple[int, ...]
    items: Items

    def __init__(
        self,
        count: int,
        *,
        intact: int = 0,
        rearranged: int = 0,
        mixed: int = 0,
        new: int = 0,
        **settings: Any,
    ) -> None:
        items = _untested(count, settings)
        given = zip(_STATUSES, (intact, rearranged, mixed, new), strict=True)
        probes = tuple(whole_number(name, size, 0, MAX_ITEMS) for name, size in given)
        probes = probes if any(probes) or not count else (count // 2, count - count // 2, 0, 0)
        if sum(probes[:3]) > count:
            raise ValueError(
                f"intact, rearranged and mixed use {sum(probes[:3])} studied pairs, "
                f"but there are only {count}"
            )
        if probes[1] == 1:
            raise ValueError("rearranging takes at least 2 pairs, got 1")
        vars(self).update(count=items.count, probes=probes, items=items)


class PairRecognition(RatingTask):
    """Judge whether two words were studied together, from 1 (sure not) to ``ratings``.

    ``status`` is ``intact``, ``rearranged``, ``mixed`` (one word is new) or ``new``. A detection
    model takes the last of these that the test has as its lures, and all others as targets, so
    with three or more use ``vary={"mu": "status"}``.

    Parameters
    ----------
    list_length, ratings, lists, classes, column
        As in `Recognition`, but counting pairs, and with `Pairs` for classes.
    intact, rearranged, mixed, new, repetitions, seconds, frequency, vectors
        As in `Pairs`, for a list with one class.
    studied, tested
        In place of all those, the words themselves, for a design in which a word has several
        partners: every presentation of a pair, and ``{label: probes}`` with the labels in
        ``column``. Statuses follow from the words, whose order within a pair counts.

    Examples
    --------
    >>> PairRecognition(24, intact=8, rearranged=8, mixed=8, new=8).rows()[1]
    {'status': 'rearranged'}
    >>> fan = [("a", "x"), ("a", "y"), ("b", "z")]
    >>> PairRecognition(studied=fan, tested={2: [("a", "x"), ("a", "z")]}, column="fan").rows()
    [{'fan': 2, 'status': 'intact'}, {'fan': 2, 'status': 'rearranged'}]
    """

    kinds: tuple[tuple[tuple[str, Hashable], ...], ...] = eqx.field(static=True)

    def __init__(
        self,
        list_length: int | None = None,
        ratings: int = 6,
        lists: int = 1,
        *,
        classes: Mapping[Any, Pairs] | None = None,
        column: str | tuple[str, ...] = "item_class",
        studied: Iterable[Pair] | None = None,
        tested: Mapping[Any, Iterable[Pair]] | None = None,
        **settings: Any,
    ) -> None:
        if studied is None and tested is None:
            found, columns, labels = classes_of(Pairs, list_length, classes, column, settings)
            self.study, statuses = _arranged(found)
            self.columns, self.labels = columns, labels
            own = [labels[kind.item_class] for kind in self.study.probes]
        elif studied is None or not isinstance(tested, Mapping) or classes or list_length:
            raise TypeError(
                "give studied=[pairs] with tested={label: [pairs]}, and no list_length or classes"
            )
        else:
            columns, labels = labelled(column, tested)
            self.study, statuses, own = _written(studied, labels, tested.values(), settings)
            self.columns, self.labels = (), ((),) * len(self.study.classes)
        if "intact" not in statuses or len(set(statuses)) < 2:
            raise ValueError(f"a test needs intact pairs and others, got {listed(set(statuses))}")
        self.kinds = tuple(
            (*zip(columns, label, strict=True), ("status", status))
            for label, status in zip(own, statuses, strict=True)
        )
        self.ratings, self.lists = ratings, lists

    def rows(self) -> list[dict[str, Hashable]]:
        return [dict(kind) for kind in self.kinds]

    def signals(self, model: Model) -> list[bool]:
        if isinstance(model, EvidenceModel):
            return super().signals(model)
        ranks = [_STATUSES.index(str(row["status"])) for row in self.rows()]
        return [rank < max(ranks) for rank in ranks]


class CuedRecognition(RatingTask):
    """Judge the second word of a pair as ``old`` or ``new``, beside a studied first word.

    A target comes with its own partner, and a lure with the first word of another studied pair.

    Parameters
    ----------
    list_length, ratings, lists
        As in `PairRecognition`.
    targets, lures
        Each uses up one studied pair. By default, each has half.
    cued
        False tests the second words alone, which is the control condition.
    repetitions, seconds, frequency, vectors
        As in `Items`.
    """

    def __init__(
        self,
        list_length: int = 32,
        ratings: int = 6,
        lists: int = 1,
        *,
        targets: int | None = None,
        lures: int | None = None,
        cued: bool = True,
        **settings: Any,
    ) -> None:
        length = whole_number("list_length", list_length, 2, MAX_ITEMS)
        targets = whole_number(
            "targets", length // 2 if targets is None else targets, 1, length - 1
        )
        spare = length - targets
        lures = whole_number("lures", min(targets, spare) if lures is None else lures, 1, spare)
        self.study = _arranged([Pairs(length, intact=targets, mixed=lures, **settings)], cued)[0]
        self.columns, self.labels, self.ratings, self.lists = (), ((),), ratings, lists

    def rows(self) -> list[dict[str, Hashable]]:
        return [{"status": "old"}, {"status": "new"}]


def _untested(count: int, settings: dict[str, Any]) -> Items:
    if unknown := set(settings) - {"repetitions", "seconds", "frequency", "vectors"}:
        raise TypeError(f"pairs have no setting {listed(sorted(unknown))}")
    return Items(count, targets=0, **settings)


def _arranged(classes: Sequence[Pairs], cued: bool = True) -> tuple[PairList, list[str]]:
    """Number the words of some classes. Also gives the status of each kind of probe."""
    pairs, tests, kinds, statuses, origins, word = [], [], [], [], [], numbers()
    for index, own in enumerate(classes):
        studied = [(next(word), next(word)) for _ in range(own.count)]
        intact, rearranged, mixed, new = own.probes
        swapped = studied[intact : intact + rearranged]
        probes = [
            studied[:intact],
            [(a, swapped[n - 1][1]) for n, (a, _) in enumerate(swapped)],
            [(a, next(word)) for a, _ in studied[own.count - mixed :]],
            [(next(word), next(word)) for _ in range(new)],
        ]
        for status, part in zip(_STATUSES, probes, strict=True):
            tests += [(a if cued else BLANK, b) for a, b in part]
            kinds += [Probes(index, status == "intact", len(part))] * bool(part)
            statuses += [status] * bool(part)
        pairs += studied
        origins += [index] * (2 * own.count + mixed + 2 * new)
    items = tuple(own.items for own in classes)
    return PairList(items, tuple(pairs), tuple(tests), tuple(kinds), tuple(origins)), statuses


def _written(
    studied: Iterable[Pair], labels: Labels, tested: Iterable[Iterable[Pair]], settings: dict
) -> tuple[PairList, list[str], list[tuple]]:
    """Number the user's words. Also gives each kind of probe's status and label."""
    if unknown := set(settings) - {"seconds", "frequency"}:
        raise TypeError(f"{listed(sorted(unknown))} cannot be given with studied=")
    words: dict[Hashable, int] = {}

    def numbered(pair: Pair) -> tuple[int, int]:
        if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
            raise ValueError(f"a pair must be two different words, got {pair!r}")
        if any(word is None or word != word for word in pair):
            raise ValueError(f"the pair {tuple(pair)!r} lacks a word")
        return words.setdefault(pair[0], len(words)), words.setdefault(pair[1], len(words))

    shown = Counter(map(numbered, studied))
    known, tests, kinds, statuses, own = len(words), [], [], [], []
    for label, given in zip(labels, tested, strict=True):
        probes = list(map(numbered, given))
        ranks = [0 if p in shown else 1 + (p[0] >= known) + (p[1] >= known) for p in probes]
        for rank in sorted(set(ranks)):
            tests += [probe for probe, its in zip(probes, ranks, strict=True) if its == rank]
            kinds.append(Probes(0, not rank, ranks.count(rank)))
            statuses.append(_STATUSES[rank])
            own.append(label)
    sizes = sorted(Counter(shown.values()).items())
    classes = tuple(_untested(size, settings | {"repetitions": times}) for times, size in sizes)
    pairs = tuple(sorted(shown, key=shown.__getitem__))
    return PairList(classes, pairs, tuple(tests), tuple(kinds), (0,) * len(words)), statuses, own
