"""Reading data files."""

import csv
import re
from collections.abc import Mapping
from io import StringIO
from itertools import islice, product
from os import PathLike
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from jaxmem.core.checks import listed
from jaxmem.io import columns as checks
from jaxmem.io.recalls import is_free_recall
from jaxmem.tasks.rated import MAX_RATINGS

MAX_BYTES = 2 * 10**9
_KEYS = (
    "trial_type",
    "serial_position",
    "status",
    "correct",
    "b_recalled",
    "latency",
    "delay",
    "recall",
)
_STANDARD = "subject", "status", "rating", "response", "count"
_OF_RECALL = (
    "list", "position", "item", "category", "output_position", "list_length", "seconds_per_item",
    "correct", "latency", "delay", "c_recalled", "person_fan", "location_fan", "trial", "lag",
    "interval", "paradigm", "ab_presentations", "ac_presentations", "input",
)  # fmt: skip
_HEADER_LINES = 50


def read(path: str | PathLike[str], *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read and check a delimited text file of trials or counts.

    Parameters
    ----------
    path
        A file separated by commas, semicolons, tabs or bars.
    columns
        The file's own names for the standard columns, as in ``{"subject": "ID"}``.

    Returns
    -------
    pandas.DataFrame
        A column becomes numeric only if that loses nothing, so subject ``001`` stays text.
    """
    path = Path(path)
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 10**9} GB")
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise ValueError(f"{path} is not a text file; save it as CSV")
    try:
        table = _parse(StringIO(str(decoded), newline=None), dict(columns or {}))
        return _checked(table, "correct" in (columns or {}))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None


def _parse(text: StringIO, columns: dict[str, str]) -> pd.DataFrame:
    keys = [columns.get(name, name) for name in _KEYS]
    skipped, separator, key = _find_header(text, keys)
    columns = {_KEYS[keys.index(key)]: key} | columns
    cells = pd.read_csv(
        text, sep=separator, header=None, dtype="category", na_filter=False,
        skip_blank_lines=False, skipinitialspace=True,
    )  # fmt: skip
    cells.index = pd.RangeIndex(skipped + 1, skipped + 1 + len(cells), name="line")
    header = _renamed([str(name).strip() for name in cells.iloc[0]], columns)
    table = pd.concat([_converted(cells[i].iloc[1:]) for i in cells], axis=1)
    table.columns = header
    empty = table.isna()
    table = table.loc[~empty.all(axis=1), (table.columns != "") | ~empty.all().to_numpy()]
    return table.apply(_whole)


def _find_header(text: StringIO, keys: list[str]) -> tuple[int, str, str]:
    """Move to the first line that names one of the keys; give its place, separator and key."""
    lines = list(islice(text, _HEADER_LINES))
    for key, (number, line) in product(keys, enumerate(lines)):
        for separator in ",;\t|":
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if len(names) > 1 and key.strip().lower() in (n.strip().lower() for n in names):
                text.seek(sum(map(len, lines[:number])))
                return number, separator, key
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise ValueError("the file is empty: it has no rows")
    raise ValueError(
        f"found no header with a column {keys[2]!r}, or {keys[3]!r} for forced choice or cued "
        f"recall, or {keys[0]!r} for free recall; "
        f"the file begins {first[:120]!r}"
    )


def _renamed(header: list[str], columns: dict[str, str]) -> list[str]:
    lowered = [name.lower() for name in header]
    # A recognition file's further columns keep their names.
    has_ratings = {columns.get(name, name).lower() for name in ("rating", "response")} & set(
        lowered
    )
    known = _STANDARD if has_ratings else _STANDARD + _OF_RECALL
    names = [low if low in known else name for name, low in zip(header, lowered, strict=True)]
    for standard, own in columns.items():
        if lowered.count(own.strip().lower()) != 1:
            raise ValueError(f"expected one column {own!r}; the file has {listed(header, 20)}")
        names[lowered.index(own.strip().lower())] = standard
    return names


def _converted(cells: pd.Series) -> pd.Series:
    """A column as numbers if every cell is a plainly written one, and otherwise as text."""
    cells = cells.cat.remove_unused_categories()
    text = pd.Series(cells.cat.categories.astype(str)).str.strip()
    values = text.where(text != "")
    written = values.dropna()
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", cell) for cell in written):
        numbers = pd.to_numeric(values)
        # Ids 1.1 and 1.10 are different people.
        values = numbers if numbers.nunique() == written.nunique() else values
    return pd.Series(values.array.take(cells.cat.codes.to_numpy(), allow_fill=True), cells.index)


def _whole(column: pd.Series) -> pd.Series:
    """Whole numbers as integers, now that the empty rows are gone."""
    return column.astype(int) if column.dtype.kind == "f" and (column % 1 == 0).all() else column


def _has_measures(table: pd.DataFrame) -> bool:
    """Whether it holds more than right and wrong, so that only its task can check it."""
    if "correct" in table:
        right = table["correct"]
        return "latency" in table or (right.dtype.kind == "f" and bool((right % 1 > 0).any()))
    return bool({"b_recalled", "latency", "recall"} & set(table)) or (
        "status" not in table and "delay" in table
    )


def _checked(table: pd.DataFrame, named_correct: bool) -> pd.DataFrame:
    checks.check_table(table)
    if is_free_recall(table) and not checks.has_judgements(table):
        kinds = table.get("trial_type")
        table = table if kinds is None else table.assign(trial_type=kinds.str.lower())
    elif not checks.has_judgements(table) and _has_measures(table):
        table = table.assign(status=table["status"].str.lower()) if "status" in table else table
    elif "status" not in table:
        if checks.has_judgements(table) and not named_correct:
            raise ValueError(
                "there is no column 'status'. Name it in columns=, or if these are forced choices "
                "say so with columns={'correct': ...}"
            )
        table["correct"] = checks.correct(table) - 1
    else:
        checks.statuses(table)
        table["status"] = table["status"].str.lower()
        if checks.response_name(table) == "rating":
            table["rating"] = checks.ratings(table, MAX_RATINGS)[0]
        else:
            checks.ratings(table, None)
    if "count" in table:
        table["count"] = checks.counts(table)
    if "subject" in table:
        checks.refuse(table, "subject", table["subject"].isna().to_numpy(), "must not be empty")
    return table.reset_index(drop=True)
