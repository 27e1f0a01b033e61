"""Reading tables of free recall: Psifr's, and those with a serial position for each output."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.io import columns
from jaxmem.tasks.free_recall import MAX_LENGTH
from jaxmem.tasks.records import ranks

_TYPES = {"study": 0, "recall": 1, "cue": 2}


class Recalls(NamedTuple):
    """The lists of a table. Serial positions are from 1, and categories as they appear from 1.

    Attributes
    ----------
    first, length
        ``[lists]``: a list's first row in the table, and its number of words.
    owner, position, repeat, row
        For each response, list by list and in order: its list; its serial position, or 0 for an
        intrusion; whether the list has had it before; and its row.
    category, cues
        ``[lists, longest]``, filled with 0. A cue is a serial position, or a category if it is not
        a word.
    """

    first: np.ndarray
    length: np.ndarray
    owner: np.ndarray
    position: np.ndarray
    repeat: np.ndarray
    row: np.ndarray
    category: np.ndarray
    cues: np.ndarray
    cues_are_categories: bool = False

    @property
    def is_cue(self) -> np.ndarray:
        """``[lists, longest]``: the words that were given as cues."""
        given = np.zeros((len(self.first), self.cues.shape[1] + 1), bool)
        given[np.arange(len(given))[:, None], self.cues] = not self.cues_are_categories
        return given[:, 1:]

    @property
    def is_correct(self) -> np.ndarray:
        """For each response, whether it is the first recall of a word that was not a cue."""
        return (self.position > 0) & ~self.repeat & ~self.is_cue[self.owner, self.position - 1]

    def sequences(self) -> np.ndarray:
        """``[lists, longest]``: the serial positions of those, in order, and then 0."""
        found, kept = np.zeros(self.cues.shape, np.int32), self.is_correct
        found[self.owner[kept], ranks(self.owner[kept])] = self.position[kept]
        return found


def is_free_recall(data: pd.DataFrame) -> bool:
    return _is_psifr(data) or {"serial_position", "output_position"} <= set(data)


def with_lengths(data: pd.DataFrame) -> pd.DataFrame:
    """Psifr's table with a column ``list_length``, by which tasks may be keyed."""
    if "list_length" in data or not (_is_psifr(data) and {"list", "position"} <= set(data)):
        return data
    is_study = data["trial_type"].isin([x for x in data["trial_type"].unique() if _is_study(x)])
    studied = pd.to_numeric(data["position"], errors="coerce").where(is_study)
    keys = [data[name] for name in _identity(data, ())]
    longest = studied.groupby(keys, dropna=False).transform("max")
    return data.assign(list_length=longest.fillna(0).astype(int))


def recalls(
    data: pd.DataFrame, keys: Sequence[str] = (), length: int | None = None,
    category: str = "category",
) -> Recalls:  # fmt: skip
    """``keys`` are further columns that tell lists apart. ``length`` serves if none is given."""
    columns.check_table(data)
    if "count" in data:
        raise ValueError("free recall needs each list's own responses, and not a table of counts")
    if not is_free_recall(data):
        raise ValueError(
            "free recall needs the columns list, position, trial_type and item, or else list, "
            f"output_position and serial_position; the data have {listed(data.columns, 20)}"
        )
    columns.refuse(
        data, "list", columns.column(data, "list").isna().to_numpy(), "must not be empty"
    )
    number, first = columns.combine(
        [columns.labels(data, name)[0] for name in _identity(data, keys)]
    )
    if _is_psifr(data):
        return _of_items(data, number, first, category)
    if "list_length" in data:
        lengths = columns.whole_numbers(data, "list_length")[first]
    elif length is None:
        raise ValueError("a table of serial positions needs a column 'list_length'")
    else:
        lengths = np.full(len(first), length)
    is_said = data["serial_position"].notna().to_numpy()
    row = np.flatnonzero(is_said | data["output_position"].notna())
    row = _until_last(_in_order(data, row, number, "output_position"), number, is_said)
    given = data.iloc[row].fillna({"serial_position": 0})
    outputs = columns.whole_numbers(given, "output_position")
    columns.refuse(
        given, "output_position", outputs != ranks(number[row]) + 1,
        "must run from 1 with no gap in each list. Keep intrusions, as serial position 0, and do "
        "not divide the data by a column that changes within a list",
    )  # fmt: skip
    position = columns.whole_numbers(given, "serial_position")
    off = (position < 0) | (position > lengths[number[row]])
    columns.refuse(given, "serial_position", off, "must be within the list, or 0 for an intrusion")
    blank = _blank(lengths)
    repeat = _repeats(number[row], position) & (position > 0)
    return Recalls(first, lengths, number[row], position, repeat, row, blank, blank)


def words(data: pd.DataFrame, name: str = "item") -> np.ndarray:
    """A code for each word, whatever its letter case and padding; −1 for an empty cell."""
    codes, found = pd.factorize(data[name])
    if data[name].dtype.kind in "iuf":
        return np.asarray(codes)
    plain = pd.Series(found, dtype=str).str.strip().str.casefold()
    return np.r_[pd.factorize(plain.where(plain != ""))[0], -1][codes]


def _is_psifr(data: pd.DataFrame) -> bool:
    if not {"trial_type", "item"} <= set(data):
        return False
    return bool({"study", "recall"} & {str(x).strip().lower() for x in data["trial_type"].unique()})


def _identity(data: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """The columns that tell lists apart. Length and pace do only if list numbers restart."""
    names = list(dict.fromkeys([*keys, *(c for c in ("subject", "session") if c in data), "list"]))
    more = [c for c in ("list_length", "seconds_per_item") if c in data and c not in names]
    place = ["trial_type", "position"] if _is_psifr(data) else ["output_position"]
    if more and set(place) <= set(data) and data.duplicated(names + place).any():
        return names + more
    return names


def _until_last(rows: np.ndarray, number: np.ndarray, is_said: np.ndarray) -> np.ndarray:
    """Without the blanks that end each list. An earlier one stays, as an intrusion."""
    last, index = np.full(number.max() + 1, -1), np.arange(len(rows))
    np.maximum.at(last, number[rows][is_said[rows]], index[is_said[rows]])
    limits: Any = last.take(number.take(rows))
    return rows.compress(limits >= index)


def _is_study(kind: object) -> bool:
    return str(kind).strip().lower() == "study"


def _of_items(data: pd.DataFrame, number: np.ndarray, first: np.ndarray, name: str) -> Recalls:
    kind, word = columns.words(data, "trial_type", _TYPES), words(data)
    has_place = columns.column(data, "position").notna().to_numpy()
    studied, row, cued = (
        _in_order(data, np.flatnonzero(own), number, "position")
        for own in (kind == 0, (kind == 1) & ((word >= 0) | has_place), kind == 2)
    )
    row = _until_last(row, number, word >= 0)
    lengths, place = np.bincount(number[studied], minlength=len(first)), ranks(number[studied])
    lacking = lengths[number] == 0
    columns.refuse(data, "list", lacking, "has no rows whose trial_type is 'study'")
    shown = data.iloc[studied]
    gap = columns.whole_numbers(shown, "position") != place + 1
    columns.refuse(shown, "position", gap, "must run from 1 with no gap in each list's study rows")
    columns.refuse(shown, "item", word[studied] < 0, "must not be empty at study")
    keys = number * (word.max() + 2) + word + 1
    known = pd.Index(keys[studied])
    columns.refuse(shown, "item", known.duplicated(), "is studied twice in one list")
    serial = np.r_[place + 1, 0]
    category, cues = _blank(lengths), _blank(lengths)
    by_name = bool(len(cued) and (word[cued] < 0).all())
    given = serial[known.get_indexer(keys[cued])]
    if name in data:
        label = words(data, name)
        labels = number * (label.max() + 2) + label + 1
        code, distinct = pd.factorize(labels[studied])
        numbered = np.r_[ranks(distinct // (label.max() + 2)) + 1, 0]
        category[number[studied], place] = numbered[code] * (label[studied] >= 0)
        given = numbered[pd.Index(distinct).get_indexer(labels[cued])] if by_name else given
    unknown = (given == 0) | _repeats(number[cued], given)
    columns.refuse(
        data.iloc[cued], name if by_name and name in data else "item", unknown,
        "of a cue must be in its list, and be given once",
    )  # fmt: skip
    cues[number[cued], ranks(number[cued])] = given
    position, repeat = serial[known.get_indexer(keys[row])], _repeats(number[row], word[row])
    return Recalls(first, lengths, number[row], position, repeat, row, category, cues, by_name)


def _blank(lengths: np.ndarray) -> np.ndarray:
    if not 1 <= lengths.min() <= lengths.max() <= MAX_LENGTH:
        worst = lengths.max() if lengths.min() > 0 else lengths.min()
        raise ValueError(f"a list has {worst:,} words; it must have from 1 to {MAX_LENGTH}")
    return np.zeros((len(lengths), lengths.max()), np.int32)


def _in_order(data: pd.DataFrame, rows: np.ndarray, number: np.ndarray, name: str) -> np.ndarray:
    """These rows, list by list and by their place in the list."""
    own = data[[name] if name in data else data.columns].iloc[rows]
    place = columns.whole_numbers(own, name)
    columns.refuse(
        own, name, _repeats(number[rows], place),
        "comes twice in one list. If lists are numbered afresh in each condition, name its column "
        "in by= or key the tasks by it",
    )  # fmt: skip
    return rows[np.lexsort((place, number[rows]))]


def _repeats(owner: np.ndarray, values: np.ndarray) -> np.ndarray:
    codes, found = pd.factorize(values)
    return np.asarray(pd.Index(owner * len(found) + codes).duplicated())
