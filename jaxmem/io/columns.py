"""Checking a table's columns and turning them into integer codes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.tasks.rated import MAX_RATINGS, STATUSES

_CORRECT = {"0": 1, "1": 2, "0.0": 1, "1.0": 2, "false": 1, "true": 2}
_WORDS = {"new": 1, "no": 1, "old": 2, "yes": 2}
YES_NO = _WORDS | {"n": 1, "y": 2} | _CORRECT
STATUS_WORDS = {word: word for word in STATUSES} | {
    **dict.fromkeys(("target", "studied", "1", "1.0", "true"), "old"),
    **dict.fromkeys(("lure", "foil", "distractor", "unstudied", "0", "0.0", "false"), "new"),
}
SOURCE = "source_file"
_MAX_COUNT = 10**12


def check_table(data: pd.DataFrame) -> None:
    if not isinstance(data, pd.DataFrame):
        raise TypeError(
            f"data must be a pandas DataFrame, got {type(data).__name__}; jm.read opens a file"
        )
    if not len(data):
        raise ValueError("the data have no rows")
    if data.columns.has_duplicates:
        raise ValueError(f"column {data.columns[data.columns.duplicated()][0]!r} appears twice")


def column(data: pd.DataFrame, name: str) -> pd.Series:
    if name not in data.columns:
        hint = ". Name it in columns=, or pool all rows with by=None" * (name == "subject")
        raise ValueError(
            f"the data have no column {name!r}; they have {listed(data.columns, 20)}{hint}"
        )
    return data[name]


def with_names(data: pd.DataFrame, wanted: Iterable[str]) -> pd.DataFrame:
    """The table with each of these columns that it lacks, if it has it padded or in capitals."""
    lacking = {name.lower(): name for name in wanted if name not in data}
    plain = {own: str(own).strip().lower() for own in data}
    found = {own: lacking.pop(name) for own, name in plain.items() if name in lacking}
    return data.rename(columns=found) if found else data


def labels(data: pd.DataFrame, name: str) -> tuple[np.ndarray, list[Hashable]]:
    """Codes, and the labels in order of first appearance. An empty cell has the label None."""
    codes, found = pd.factorize(column(data, name))
    if codes.min() >= 0:
        return codes, found.tolist()
    return np.where(codes < 0, len(found), codes), [*found.tolist(), None]


def words(data: pd.DataFrame, name: str, vocabulary: Mapping[str, int]) -> np.ndarray:
    """What each word in a column stands for, whatever its letter case and padding."""
    codes, found = labels(data, name)
    meanings = np.array([vocabulary.get(str(word).strip().lower(), -1) for word in found])
    if meanings.min() < 0:
        refuse(
            data,
            name,
            meanings[codes] < 0,
            f"must be one of {listed(vocabulary, 6)}, or be recoded",
        )
    return np.asarray(meanings.take(codes))


def statuses(data: pd.DataFrame) -> tuple[np.ndarray, list[Hashable]]:
    """As `labels`, for the column ``status``."""
    return words(
        data, "status", {word: STATUSES.index(own) for word, own in STATUS_WORDS.items()}
    ), list(STATUSES)


def mapped(values: pd.Series, vocabulary: Mapping[str, Any], keeps: bool = False) -> pd.Series:
    """As `words`, but any other word is empty, or if it ``keeps`` them stays as it is."""
    codes, found = pd.factorize(values)
    meanings = [vocabulary.get(str(x).strip().lower(), x if keeps else None) for x in found]
    return pd.Series(pd.Series(meanings).array.take(codes, allow_fill=True), values.index)


def said_old(data: pd.DataFrame) -> np.ndarray:
    return words(data, "response", YES_NO) == 2


def correct(data: pd.DataFrame) -> np.ndarray:
    """Each response as 1 (wrong) or 2 (right)."""
    return binary(data, "correct")


def binary(data: pd.DataFrame, name: str) -> np.ndarray:
    """A column of 0 and 1, or of false and true, as 1 and 2."""
    if column(data, name).dtype.kind == "f":
        is_mean = ((data[name] > 0) & (data[name] < 1)).to_numpy()
        refuse(data, name, is_mean, "must be 0 or 1, unless it is fitted with loss='squares'")
    return words(data, name, _CORRECT)


def numbers(data: pd.DataFrame, name: str) -> np.ndarray:
    """Finite numbers, with NaN for an empty cell."""
    series = column(data, name)
    values = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
    refuse(data, name, ~np.isfinite(values) & series.notna().to_numpy(), "must be a number")
    return values


def has_judgements(data: pd.DataFrame) -> bool:
    """Whether a table has ratings or yes/no responses, as forced choices need not."""
    if "rating" in data or "response" not in data:
        return "rating" in data
    # A word that is recalled may happen to be one of these.
    times = data["response"].value_counts()
    known = YES_NO if "status" in data else _WORDS
    is_known = [str(word).strip().lower() in known for word in times.index]
    # So may a number, which beside a status is a judgement of some kind.
    is_coded = "status" in data and data["response"].dtype.kind in "biuf" and "old" not in data
    return bool(is_coded or times[is_known].sum() > times.sum() / 2)


def response_name(data: pd.DataFrame) -> str:
    """``rating``, or ``response`` for yes/no data."""
    return "response" if "response" in data and "rating" not in data else "rating"


def ratings(data: pd.DataFrame, scale: int | None) -> tuple[np.ndarray, int]:
    """Each row's rating, and the size of the scale, which the data decide if it is not given."""
    if response_name(data) == "response":
        if scale not in (None, 2):
            raise ValueError(f"the task has {scale} ratings, but the data have no column 'rating'")
        if data["response"].dtype.kind in "iuf":
            problem = (
                "must be 0 or 1; pass columns={'rating': 'response'} to jm.read if it is a rating"
            )
            refuse(data, "response", ~data["response"].isin([0, 1]).to_numpy(), problem)
        return 1 + said_old(data), 2
    values = whole_numbers(data, "rating")
    top = scale or MAX_RATINGS
    refuse(
        data,
        "rating",
        values < 1,
        "is off the scale, which starts at 1 unless jm.read is given scale=(0, 5) or the like",
    )
    refuse(data, "rating", values > top, f"is off the scale 1 to {top}")
    if scale is None:
        (seen,) = np.nonzero(np.bincount(values))
        scale = max(int(seen[-1]), 2)
        # One person may skip a rating, but a large sample does not.
        if len(seen) > 1 and seen[-1] - seen[-2] > (2 if len(values) < 1000 else 1):
            raise ValueError(
                f"rating {scale} lies apart from the next highest, {seen[-2]}. If it marks a "
                "missing response, recode it as None; if it is on the scale, state the scale's size"
            )
    return values, scale


def options(data: pd.DataFrame, name: str, scale: int) -> np.ndarray:
    """Responses that are numbered from 1."""
    values = whole_numbers(data, name)
    refuse(data, name, (values < 1) | (values > scale), f"is off the scale 1 to {scale}")
    return values


def counts(data: pd.DataFrame) -> np.ndarray | None:
    """Each row's count, or None where a row is a trial."""
    return natural_numbers(data, "count") if "count" in data else None


def natural_numbers(data: pd.DataFrame, name: str) -> np.ndarray:
    values = whole_numbers(data, name)
    refuse(data, name, values < 0, "cannot be negative")
    return values


def combine(codes: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Codes for the combinations of some columns' codes, and the first row of each combination."""
    joint = codes[0]
    for more in codes[1:]:
        joint = pd.factorize(joint * (int(more.max()) + 1) + more)[0]
    first = np.zeros(joint.max() + 1, np.intp)
    # Rows that are alike tend to come in runs, of which only the starts matter.
    starts = np.flatnonzero(np.concatenate([[True], joint[1:] != joint[:-1]]))
    np.maximum.at(first, joint[starts], len(joint) - starts)
    return joint, len(joint) - first


def refuse(data: pd.DataFrame, name: str, bad: np.ndarray, problem: str) -> None:
    """Raise if any row is bad, naming the first."""
    if bad.any():
        row, others = int(bad.argmax()), int(bad.sum()) - 1
        value = data[name].iloc[row]
        shown = "an empty cell" if pd.isna(value) else listed([value])
        place = f"{data.index.name or 'row'} {data.index[row]}"
        place += f" of {data[SOURCE].iloc[row]}" if SOURCE in data else ""
        more = f" (and {others:,} more)" if others else ""
        raise ValueError(f"{name} {problem}: found {shown} in {place}{more}")


def whole_numbers(data: pd.DataFrame, name: str) -> np.ndarray:
    series = column(data, name)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind == "i":
        values = series.to_numpy()
    else:
        values = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
        refuse(data, name, values != np.round(values), "must be a whole number")
    if max(values.max(initial=0), -values.min(initial=0)) > _MAX_COUNT:
        refuse(data, name, np.abs(values) > _MAX_COUNT, f"must be at most {_MAX_COUNT:.0e}")
    return values.astype(np.int64, copy=False)
