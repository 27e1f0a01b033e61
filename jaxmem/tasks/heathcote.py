"""The study lists of Heathcote's (2003) Experiments 1 and 2."""

from collections.abc import Sequence
from dataclasses import replace

from jaxmem.core import Items
from jaxmem.core.checks import whole_number
from jaxmem.tasks.cycles import MAX_TRIALS
from jaxmem.tasks.recognition import Recognition

_BUFFER_WORDS, _TARGETS, _LURES = 4, 13, 19
_SECONDS = 3.0


def heathcote_massed(
    lists: int = 18, *, similar: bool = False
) -> dict[str, dict[str, Recognition]]:
    """The massed-study group of Heathcote's (2003) Experiments 1 and 2.

    Each list takes 36 s. Weak pairs of words are shown for 3 s and strong pairs for 6 s. Half the
    lists have four strong and two weak pairs, and half have three and four; an untested 3 s pair
    begins and ends each. A test has 13 old and 19 new words, rated on six points. The column
    ``strength`` is ``strong``, ``weak`` or ``new``, and ``list_type`` tells the lists apart.

    In the paper about half the words were similar, in meaning (Experiment 1) or in spelling
    (Experiment 2), and nothing else differed between the two. With ``similar``, half of each
    strength belong to one category, and the column ``similarity`` is ``similar`` or
    ``dissimilar``. Without it all are unrelated, which keeps the likelihood numerical.

    These things are approximate:

    - Words are studied singly, each for its pair's time, and the strong ones come first.
    - The four buffer words are untested weak ones. The unscored test of one is left out.
    - Tested words are split between strong and weak in proportion, not at random. A list with
      only 12 words besides its buffers tests those 12.

    Examples
    --------
    >>> [task.list_length for task in heathcote_massed()["list_type"].values()]
    [16, 18]
    """
    return _design(lists, [(4, 2), (3, 4)], repetitions=1, seconds=2 * _SECONDS, similar=similar)


def heathcote_spaced(
    lists: int = 18, *, similar: bool = False
) -> dict[str, dict[str, Recognition]]:
    """The spaced-study group of Heathcote's (2003) Experiments 1 and 2.

    Strong pairs are shown twice for 3 s. A list has two, three or four of them, with six, four or
    two weak pairs. All else, approximations included, is as in `heathcote_massed`. Besides those,
    the three kinds of list are taken to be equally common, and repetitions have no lag.
    """
    return _design(
        lists, [(2, 6), (3, 4), (4, 2)], repetitions=2, seconds=_SECONDS, similar=similar
    )


def _design(
    lists: int, pairs: Sequence[tuple[int, int]], repetitions: int, seconds: float, similar: bool
) -> dict[str, dict[str, Recognition]]:
    each, spare = divmod(whole_number("lists", lists, 1, MAX_TRIALS), len(pairs))
    if spare:
        raise ValueError(f"lists must be a multiple of the {len(pairs)} kinds of list, got {lists}")
    tasks = {}
    for strong_pairs, weak_pairs in pairs:
        strong, weak = 2 * strong_pairs, 2 * weak_pairs
        targets = min(_TARGETS, strong + weak)
        tested = round(targets * strong / (strong + weak))
        classes = {
            "strong": Items(
                strong, targets=tested, lures=0, repetitions=repetitions, seconds=seconds
            ),
            "weak": Items(
                weak + _BUFFER_WORDS, targets=targets - tested, lures=0, seconds=_SECONDS
            ),
            "new": Items(0, lures=_LURES),
        }
        task = Recognition(ratings=6, lists=each, classes=classes, column="strength")
        if similar:
            halves = {
                (strength, kind): _half(items, kind == "similar")
                for strength, items in classes.items()
                for kind in ("similar", "dissimilar")
            }
            task = Recognition(None, 6, each, classes=halves, column=("strength", "similarity"))
        tasks[f"{strong_pairs} strong pairs"] = task
    return {"list_type": tasks}


def _half(items: Items, similar: bool) -> Items:
    count, targets, lures = (
        (n + (not similar)) // 2 for n in (items.count, items.targets, items.lures)
    )
    categories = ("similar",) * similar
    return replace(items, count=count, targets=targets, lures=lures, categories=categories)
