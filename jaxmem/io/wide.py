"""Tables with a column for each response: of ratings, of hits and misses, or of confusions."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.io import columns
from jaxmem.io.cells import refuse_thousands
from jaxmem.io.tables import check_rows

type Spread = dict[str, dict[str, str]]
"""For each column of counts, what its name says about them."""

_GAP, _STATUS = r"[\s_.:-]*", r"(?P<status>old|new|target|lure|foil)s?"
_RATING = rf"(?:(?:rating|response|confidence|conf|resp|r){_GAP})?(?P<rating>\d+)"
_OUTCOMES = {
    "hits?": ("old", "yes"), "miss(?:es)?": ("old", "no"),
    f"fas?|false{_GAP}alarms?": ("new", "yes"), f"crs?|correct{_GAP}rejections?": ("new", "no"),
}  # fmt: skip
_TOTALS = "total", "sum"
_SAID = {"rating", "response", "confidence", "correct"}


def spread_of(header: Sequence[str], pattern: str | None) -> Spread:
    """The columns that match a user's pattern, or one of the usual forms."""
    if pattern is not None:
        return _matching(header, _expression(pattern))
    if _SAID & (names := {name.lower() for name in header}):
        return {}
    if "status" in names:
        return _matching(header, _RATING)
    outcomes = {
        name: {"status": status, "response": response}
        for text, (status, response) in _OUTCOMES.items()
        for name in _matching(header, text, 1)
    }
    both = _matching(header, _STATUS + _GAP + _RATING) or _matching(
        header, _RATING + _GAP + _STATUS
    )
    return both or (outcomes if len(outcomes) == 4 else {})


def confused(header: Sequence[str], firsts: Sequence[Any]) -> list[str]:
    """The names that are also the labels of these first rows, as in a confusion matrix."""
    labels = {str(own).strip().lower() for own in firsts} - {"", *_TOTALS}
    found = [name for name in header if name.lower() in labels]
    return found if len(found) == len(labels) > 1 else []


def lengthened(
    table: pd.DataFrame, pattern: str | None, grouped: Mapping[str, str | None]
) -> pd.DataFrame:
    """With a row for each count, if it has a column for each response."""
    header = list(map(str, table.columns))
    table, spread = table.set_axis(header, axis=1), spread_of(header, pattern)
    if pattern is not None and not spread:
        raise ValueError(f"no two columns match wide={pattern!r}; they are {listed(header, 20)}")
    if not spread and not (_SAID - {"response"} | {"status", "count", "first"}) & {
        name.lower() for name in header
    }:
        table, spread = _matrix(table)
    if not spread:
        return table
    kept = table.drop(columns=list(spread))
    said = pd.DataFrame(spread.values())
    for name in spread:
        refuse_thousands(name, grouped.get(name))
    if pattern is None and "rating" in said:
        _refuse_lost_ratings(kept, said["rating"].astype(int))
    if clash := [name for name in (*said, "count") if name in map(str.lower, kept)]:
        raise ValueError(
            f"the names of the columns of counts give {clash[0]!r}, which is also a column"
        )
    if said.duplicated().any():
        raise ValueError(
            f"two columns hold the counts of {said[said.duplicated()].iloc[0].to_dict()}"
        )
    check_rows(len(table) * len(spread), "Read fewer at once")
    counts = np.stack([columns.natural_numbers(table, name) for name in spread], 1)
    rows, places = np.indices(counts.shape).reshape(2, -1)
    labels = {
        name: _labels(own, kept.get("stimulus") if name == "response" else None)
        for name, own in said.items()
    }
    return kept.iloc[rows].assign(
        **{name: own.take(places) for name, own in labels.items()}, count=counts.ravel()
    )


def _refuse_lost_ratings(kept: pd.DataFrame, ratings: pd.Series) -> None:
    starts = re.compile(rf"({_STATUS}{_GAP})?{_RATING}(?!\d)|.*sure", re.IGNORECASE).match
    odd = [name for name in kept if kept[name].dtype.kind in "if" and starts(name)]
    if odd or ratings.min() > 1 or ratings.nunique() <= ratings.max() - ratings.min():
        raise ValueError(
            f"the columns of counts have the ratings {listed(sorted(set(ratings)))}"
            f"{f', and {odd[0]!r} may be another' if odd else ''}. Name every one in the same way"
        )


def _matrix(table: pd.DataFrame) -> tuple[pd.DataFrame, Spread]:
    """The rows' labels are in the last column that has them, after any ids."""
    for place, name in reversed([*enumerate(table.columns[:8])]):
        labels, later = table[name].head(10**4).dropna().unique(), table.columns[place + 1 :]
        is_label = (
            name != "subject"
            and len(labels) <= table.shape[1]
            and not confused(table.columns[:place], labels)
        )
        if not (is_label and (found := confused(later, labels))):
            continue
        totals = [own for own in later if own.lower() in _TOTALS]
        if odd := [
            x
            for x in later
            if x not in (*found, *totals, "subject") and table[x].dtype.kind in "if"
        ]:
            raise ValueError(
                f"the matrix has a column {odd[0]!r} with no row of that name. Leave it out with "
                f"columns={{{odd[0]!r}: None}}, or if it holds responses add its row"
            )
        table = table[~table[name].astype(str).str.lower().isin(_TOTALS)].drop(columns=totals)
        rows, across = ("stimulus", "response")[:: -1 if name.lower().startswith("resp") else 1]
        if rows in table.columns.drop(name):
            raise ValueError(
                f"the matrix's rows are labelled by {name!r}, but it also has {rows!r}"
            )
        spelled = {str(own).lower(): str(own) for own in labels}
        return table.rename(columns={name: rows}), {x: {across: spelled[x.lower()]} for x in found}
    return table, {}


def _labels(names: pd.Series, like: pd.Series | None) -> Any:
    is_text = like is not None and like.dtype.kind not in "if" and set(names) <= set(like)
    return (
        names if is_text or not names.str.fullmatch(r"0|[1-9]\d{0,14}").all() else names.astype(int)
    ).array


def _matching(header: Sequence[str], expression: str, fewest: int = 2) -> Spread:
    found = {name: re.fullmatch(expression, name, re.IGNORECASE) for name in header}
    spread = {name: match.groupdict() for name, match in found.items() if match}
    return spread if len(spread) >= fewest else {}


def _expression(pattern: str) -> str:
    parts = re.split(r"\{([A-Za-z]\w*)\}", pattern)
    if not 0 < len(parts[1::2]) == len(set(parts[1::2])) <= 4:
        raise ValueError(
            f"wide must name what varies in braces, as in 'n_{{status}}_{{rating}}', got "
            f"{pattern!r}"
        )
    return "".join(f"(?P<{x}>.+?)" if n % 2 else re.escape(x) for n, x in enumerate(parts))
