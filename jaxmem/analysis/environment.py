"""Anderson and Schooler's (1991) analysis of when things are needed again.

An item's history changes only when a use enters or leaves the window, so the work follows the
events, and not the items times the days.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from jaxmem.core.checks import whole_number
from jaxmem.io import columns

MAX_EVENTS, MAX_WINDOW = 10**9, 2_000
_AT_ONCE = 2**18


@dataclass(frozen=True)
class NeedOdds:
    """The result of `need_odds`.

    Each table has the ``cases`` of an item with a given history, how many were ``needed`` in the
    next unit, and that as a ``probability`` and as ``odds``.

    Attributes
    ----------
    frequency, recency
        By the units of the window in which the item was used, and by those since its last use.
    spacing
        For items used exactly twice, by the ``lag`` between the uses and by ``recency``.
    slopes
        Of log odds on log frequency and on log recency, weighted by each row's precision.
    """

    frequency: pd.DataFrame
    recency: pd.DataFrame
    spacing: pd.DataFrame
    slopes: pd.Series


def need_odds(
    events: pd.DataFrame, *, item: str = "item", time: str = "time", window: int = 100,
    unit: float | str | None = None,
) -> NeedOdds:  # fmt: skip
    """Slide a window over dated events, and count how often each history is followed by a use.

    Parameters
    ----------
    events
        A row for each use of an item, in any order. Several in one unit count as one. The record
        is taken to run without a break from its first unit to its last.
    item, time
        Its columns. Times are numbers, datetimes, or text in ISO 8601.
    window
        The units of history.
    unit
        The length of a unit: by default 1 for numbers, and ``"1D"`` for dates.

    Examples
    --------
    >>> uses = pd.DataFrame({"item": list("aabaa"), "time": [0, 1, 2, 3, 4]})
    >>> need_odds(uses, window=2).recency["needed"].tolist()
    [1, 1]
    """
    columns.check_table(events)
    whole_number("the number of events", len(events), 1, MAX_EVENTS)
    window, times = whole_number("window", window, 2, MAX_WINDOW), _units(events, time, unit)
    keys = pd.factorize(columns.column(events, item))[0]
    columns.refuse(events, item, keys < 0, "must not be empty")
    if (last := int(times.max())) < window:
        raise ValueError(
            f"the events span {last + 1:,} units, so a window of {window:,} never has a next"
        )
    # Items lie so far apart on one line that no window holds two.
    stride = last + 2 * window + 2
    if (int(keys.max()) + 1) * stride >= 2**62:
        raise ValueError(f"the events span {last:,} units, which is too many; use a longer unit")
    keys *= stride
    keys += times
    del times
    keys.sort()
    cuts = np.unique(np.r_[keys.searchsorted(keys[::_AT_ONCE] // stride * stride), len(keys)])
    frequency, recency = np.zeros((2, 2, window + 2))
    spacing = np.zeros((2, window + 1, window + 2))
    for start, stop in pairwise(cuts):
        own = keys[start:stop]
        own = own[np.diff(own, prepend=-1) > 0]
        _add_frequency(frequency, own, stride, window, last)
        _add_recency(recency, spacing, own, own % stride, window, last)
    recency[0], spacing[0] = recency[0].cumsum(), spacing[0].cumsum(1)
    tables = _table(frequency, "frequency"), _table(recency, "recency")
    slopes = pd.Series({table.columns[0]: _slope(table) for table in tables})
    return NeedOdds(*tables, _table(spacing, "lag", "recency"), slopes)


def _units(events: pd.DataFrame, name: str, unit: float | str | None) -> np.ndarray:
    """The unit of each event, from 0."""
    times = columns.column(events, name)
    if not pd.api.types.is_numeric_dtype(times):
        if times.dtype.kind != "M":
            times = pd.to_datetime(times, format="ISO8601", errors="coerce")
        columns.refuse(events, name, times.isna().to_numpy(), "must be a date, as in 1991-11-30")
        if not isinstance(unit, str | None) or pd.Timedelta(unit or "1D") <= pd.Timedelta(0):
            raise ValueError(f"for dates, unit must be a length of time such as '1D', got {unit!r}")
        # A day begins at local midnight.
        times = times.dt.tz_localize(None)
        found = ((times - times.min().normalize()) // pd.Timedelta(unit or "1D")).to_numpy(np.int64)
    elif isinstance(unit, str) or not (unit is None or 0 < unit < np.inf):
        raise ValueError(f"for numbers, unit must be a positive number, got {unit!r}")
    elif times.dtype.kind in "iu" and unit is None and not times.hasnans:
        found = times.to_numpy(np.int64)
    else:
        # A time such as 0.3, in units of 0.1, must not round down.
        scaled = np.floor(columns.numbers(events, name) / (unit or 1) + 1e-9)
        columns.refuse(
            events, name, ~(np.abs(scaled) < 2**53), "must be a number of at most 15 digits"
        )
        found = scaled.astype(np.int64)
    return np.asarray(found - found.min())


def _add_frequency(
    total: np.ndarray, keys: np.ndarray, stride: int, window: int, last: int
) -> None:
    changes = np.concatenate([2 * (keys + 1) + 1, 2 * (keys + window + 1)])
    changes.sort(kind="stable")
    count = np.cumsum(2 * (changes & 1) - 1)[:-1]
    spans = np.diff(((changes >> 1) % stride).clip(window, last + 1))
    total[0] += np.bincount(count, np.where(count > 0, spans, 0), window + 2)
    before = np.arange(len(keys)) - keys.searchsorted(keys - window)
    total[1] += np.bincount(before, (keys % stride >= window) & (before > 0), window + 2)


def _add_recency(
    recency: np.ndarray,
    spacing: np.ndarray,
    keys: np.ndarray,
    times: np.ndarray,
    window: int,
    last: int,
) -> None:
    """Each use is the latest over a run of recencies, whose ends go into the row of cases."""
    gaps = np.pad(np.diff(keys).clip(max=window + 1), (2, 1), constant_values=window + 1)
    earlier, lag, following = gaps[:-2], gaps[1:-1], gaps[2:]
    first, final = (window - times).clip(1), np.minimum(following.clip(max=window), last - times)
    twice = np.maximum(first, window - lag - earlier + 1), np.minimum(final, window - lag)
    for total, row, (low, high) in (
        (recency, 0, (first, final)),
        (spacing, lag * (window + 2), twice),
    ):
        flat, kept = total.reshape(2, -1), low <= high
        np.add.at(flat[0], (row + low)[kept], 1.0)
        np.add.at(flat[0], (row + high + 1)[kept], -1.0)
        np.add.at(flat[1], (row + high)[kept & (high == following)], 1.0)


def _table(total: np.ndarray, *names: str) -> pd.DataFrame:
    index = np.nonzero(total[0])
    cases, needed = total[:, *index].astype(np.int64)
    with np.errstate(divide="ignore"):
        rates = {"probability": needed / cases, "odds": needed / (cases - needed)}
    return pd.DataFrame(
        dict(zip(names, index, strict=True)) | {"cases": cases, "needed": needed} | rates
    )


def _slope(table: pd.DataFrame) -> float:
    rows = table[(table["odds"] > 0) & np.isfinite(table["odds"])]
    if len(rows) < 2:
        return np.nan
    weights = np.sqrt(rows["needed"] * (1 - rows["probability"]))
    return float(np.polyfit(np.log(rows.iloc[:, 0]), np.log(rows["odds"]), 1, w=weights)[0])
