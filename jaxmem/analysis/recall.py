"""Measures of free recall. Their definitions and columns are Psifr's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxmem.core.checks import whole_number
from jaxmem.inference.roles import Names
from jaxmem.io import columns
from jaxmem.io.recalls import Recalls, recalls, with_lengths, words
from jaxmem.io.tally import SAMPLES, grouped, names
from jaxmem.tasks.free_recall import MAX_LENGTH

_NEVER = MAX_LENGTH + 1


class _Lists(NamedTuple):
    """``output[lists, longest]`` numbers each list's correct recalls from 0, and is −1 for a word
    that could not be one.
    """

    found: Recalls
    group: np.ndarray
    groups: pd.DataFrame
    output: np.ndarray

    @classmethod
    def of(cls, data: pd.DataFrame, by: Names, category: str | None = None) -> _Lists:
        columns.check_table(data)
        data = with_lengths(data) if "list_length" in names(by) else data
        group, groups = grouped(data, names(by))
        found = recalls(data, names(by), category=category or "category")
        inside = np.arange(found.cues.shape[1]) < found.length[:, None]
        if category:
            columns.column(data, category)
            if (inside & (found.category == 0)).any():
                raise ValueError(f"every studied word needs a {category!r}")
        output, sequences = np.where(inside & ~found.is_cue, _NEVER, -1), found.sequences()
        owner, place = np.nonzero(sequences)
        output[owner, sequences[owner, place] - 1] = place
        return cls(found, group[found.first], groups, output)

    def added(self, values: np.ndarray) -> np.ndarray:
        """``[lists, ...]`` summed within each group."""
        total = np.zeros((len(self.groups), *values.shape[1:]), np.result_type(values, int))
        np.add.at(total, self.group, values.astype(total.dtype))
        return total

    def transitions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The list, and the words from 0, of each pair of correct recalls with nothing between."""
        found, right = self.found, self.found.is_correct
        (first,) = np.nonzero(right[:-1] & right[1:] & (np.diff(found.owner) == 0))
        return found.owner[first], found.position[first] - 1, found.position[first + 1] - 1

    def table(self, keys: dict[str, np.ndarray], **values: np.ndarray) -> pd.DataFrame:
        size = next(iter(values.values())).size // len(self.groups)
        table = self.groups.iloc[np.arange(len(self.groups)).repeat(size)].reset_index(drop=True)
        tiled = {name: np.tile(x, len(self.groups)) for name, x in keys.items()}
        return table.assign(**tiled, **{name: x.ravel() for name, x in values.items()})

    def rates(self, keys: dict, actual: np.ndarray, possible: np.ndarray) -> pd.DataFrame:
        return self.table(keys, prob=_ratio(actual, possible), actual=actual, possible=possible)


def serial_position(data: pd.DataFrame, by: Names = "subject") -> pd.DataFrame:
    """The share of lists in which the word at each serial position, ``input``, has a ``recall``.

    ``by`` names the columns of a group, as in `jaxmem.fit`. Part-list cues are never scored.

    Examples
    --------
    >>> said = {"list": [1, 1, 2], "output_position": [1, 2, 1], "serial_position": [3, 1, 3]}
    >>> serial_position(pd.DataFrame(said).assign(list_length=3), by=None)["recall"].tolist()
    [0.5, 0.0, 1.0]
    """
    lists = _Lists.of(data, by)
    possible = lists.added(lists.output >= 0)
    share = _ratio(possible - lists.added(lists.output == _NEVER), possible)
    table = lists.table({"input": np.arange(possible.shape[1]) + 1}, recall=share)
    return table[possible.ravel() > 0].reset_index(drop=True)


def first_recall(data: pd.DataFrame, by: Names = "subject", output: int = 1) -> pd.DataFrame:
    """The ``prob`` that each ``input`` position is the first correct recall, or a later ``output``.

    It is the ``actual`` count over the lists in which that was ``possible``, which leaves out those
    with too few recalls.
    """
    lists, place = _Lists.of(data, by), whole_number("output", output, 1, MAX_LENGTH) - 1
    actual = lists.output == place
    possible = (lists.output >= place) & actual.any(1, keepdims=True)
    keys = {"input": np.arange(actual.shape[1]) + 1}
    table = lists.rates(keys, lists.added(actual), lists.added(possible))
    return table[lists.added(lists.output >= 0).ravel() > 0].reset_index(drop=True)


def lag_crp(data: pd.DataFrame, by: Names = "subject") -> pd.DataFrame:
    """The ``prob`` of a transition of each ``lag``: its ``actual`` count, over the ``possible``.

    A transition to or from an intrusion or a repeat does not count.
    """
    lists = _Lists.of(data, by)
    (owner, before, after), length = lists.transitions(), lists.output.shape[1]
    start = lists.group[owner] * (2 * length - 1) + length - 1 - before
    size, done = len(lists.groups) * (2 * length - 1), lists.output[owner, before]
    possible = np.zeros(size, int)
    for word in range(length):
        possible += np.bincount(start[lists.output[owner, word] > done] + word, minlength=size)
    actual = np.bincount(start + after, minlength=size)
    return lists.rates({"lag": np.arange(1 - length, length)}, actual, possible)


def category_clustering(
    data: pd.DataFrame, by: Names = "subject", category: str = "category"
) -> pd.DataFrame:
    """How far recall is grouped by the ``category`` of the studied words.

    ``prob`` is that of staying in a category, over the transitions on which that was ``possible``.
    ``lbc`` (list-based clustering) and ``arc`` (the adjusted ratio) are means over lists, of the
    correct recalls alone. Each is 0 at chance, and ``arc`` is 1 at most. A list with no recalls
    has neither.
    """
    lists = _Lists.of(data, by, category)
    found, (owner, before, after) = lists.found, lists.transitions()
    own, done, is_open = found.category[owner, before], lists.output[owner, before], owner < 0
    for word in range(lists.output.shape[1]):
        is_open |= (found.category[owner, word] == own) & (lists.output[owner, word] > done)
    actual, possible = (
        np.bincount(lists.group[owner[x]], minlength=len(lists.groups))
        for x in (found.category[owner, after] == own, is_open)
    )
    said = np.take_along_axis(np.pad(found.category, ((0, 0), (1, 0))), found.sequences(), 1)
    sizes = np.column_stack([(said == n + 1).sum(1) for n in range(found.category.max())])
    total, runs = sizes.sum(1), ((said[:, 1:] == said[:, :-1]) & (said[:, 1:] > 0)).sum(1)
    chance = _ratio((total - 1) * (found.length / found.category.max(1) - 1), found.length - 1)
    expected = _ratio((sizes * (sizes - 1)).sum(1), total)
    scores = {
        "lbc": np.where(total > 0, runs - chance, np.nan),
        "arc": _ratio(runs - expected, total - (sizes > 0).sum(1) - expected),
    }
    means = {
        name: _ratio(lists.added(np.nan_to_num(x)), lists.added(np.isfinite(x)))
        for name, x in scores.items()
    }
    return lists.rates({}, actual, possible).assign(**means)


def recall_errors(data: pd.DataFrame, by: Names = "subject") -> pd.DataFrame:
    """The mean numbers in a list of ``correct`` recalls, ``repeats`` and ``intrusions``.

    A repeated intrusion is an intrusion each time. ``prior_list`` counts those that the subject had
    studied in an earlier list, if the table has the words. ``empty`` is the share of the ``lists``
    that have no response.
    """
    lists = _Lists.of(data, by)
    found, size = lists.found, len(lists.found.first)
    kinds = {
        "correct": found.is_correct,
        "repeats": found.repeat & (found.position > 0),
        "intrusions": found.position == 0,
    }
    if "item" in data:
        kinds["prior_list"] = kinds["intrusions"] & _studied_earlier(data, names(by))[found.row]
    each: dict[str, np.ndarray] = {
        name: np.bincount(found.owner[x], minlength=size) for name, x in kinds.items()
    }
    each["empty"] = np.bincount(found.owner, minlength=size) == 0
    count = lists.added(np.ones(size, int))
    return lists.table(
        {}, lists=count, **{name: lists.added(x) / count for name, x in each.items()}
    )


def _studied_earlier(data: pd.DataFrame, by: list[str]) -> np.ndarray:
    """For each row, whether the subject had studied its word in an earlier list.

    Lists come in the order of their numbers, or if their ids are text, of the table.
    """
    order = [
        data[name] if data[name].dtype.kind in "iuf" else pd.factorize(data[name])[0]
        for name in ("session", "list")
        if name in data
    ]
    when = data.groupby(order, dropna=False).ngroup()
    is_study = data["trial_type"].astype(str).str.strip().str.lower() == "study"
    person = [
        name for name in data if name == "subject" or (name in by and str(name).lower() in SAMPLES)
    ]
    keys = [words(data), *(data[name] for name in person)]
    return np.asarray(when.where(is_study).groupby(keys).transform("min") < when)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=np.abs(bottom) > 1e-9)
