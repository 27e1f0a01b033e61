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
from jaxmem.io import stimuli
from jaxmem.io.recalls import is_free_recall
from jaxmem.tasks.rated import MAX_RATINGS

MAX_BYTES = 2 * 10**9
_KEYS = (
    "status", "correct", "trial_type", "serial_position", "b_recalled", "latency", "delay",
    "recall", *stimuli.KEYS,
)  # fmt: skip
_STANDARD = "subject", "status", "rating", "response", "count"
_OF_LISTS = (
    "list", "session", "position", "trial_type", "item", "category", "output_position",
    "serial_position", "list_length", "seconds_per_item",
)  # fmt: skip
_MEASURES = "correct", "recall", "b_recalled", "c_recalled", "latency"
_JUDGED = "similarity", "distance", "same", "old", "responded"
_TIMES = "delay", "lag", "interval", "seconds_per_item"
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
        f"found no header with a column {keys[0]!r}, or {keys[1]!r} for forced choice or cued "
        f"recall, or {keys[2]!r} for free recall, or {listed(keys[-4:])} for scaled stimuli; "
        f"the file begins {first[:120]!r}"
    )


def _renamed(header: list[str], columns: dict[str, str]) -> list[str]:
    lowered = [name.lower() for name in header]
    names = [low if low in _STANDARD else name for name, low in zip(header, lowered, strict=True)]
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


def _decimals(table: pd.DataFrame) -> pd.DataFrame:
    """Measures and times are not ids, so ``.5`` and ``0.50`` are numbers."""
    for name in (name for name in table if name.lower() in _MEASURES + _TIMES + _JUDGED):
        if table[name].dtype.kind not in "if" and table[name].str.contains(".", regex=False).any():
            numbers = pd.to_numeric(table[name], errors="coerce")
            table[name] = numbers if numbers.count() == table[name].count() else table[name]
    return table


def _recognition(table: pd.DataFrame) -> pd.DataFrame:
    """Rows that hold a recall, and no status or judgement, belong to another task."""
    said = [name for name in table if name.lower() in (*_MEASURES, "trial_type", "serial_position")]
    judged = table.get(checks.response_name(table), table["status"])
    own = table[judged.notna() | table["status"].notna() | table[said].isna().all(axis=1)]
    own = own if len(own) else table
    checks.statuses(own)
    table["status"] = table["status"].str.lower()
    if checks.response_name(table) == "rating":
        table["rating"] = pd.Series(checks.ratings(own, MAX_RATINGS)[0], own.index)
    else:
        checks.ratings(own, None)
    return table


def _scored(table: pd.DataFrame) -> pd.DataFrame:
    # Means, and a table of several tasks, can be checked only against the task.
    if "correct" in table and table["correct"].dtype.kind != "f":
        table["correct"] = checks.correct(table) - 1
    return table


def _checked(table: pd.DataFrame, named_correct: bool) -> pd.DataFrame:
    checks.check_table(table)
    lists = checks.with_names(table, _OF_LISTS)
    if stimuli.is_of_stimuli(table) and not named_correct:
        table = _scored(_decimals(checks.with_names(table, stimuli.NAMES)))
    elif "status" in table and checks.has_judgements(table):
        table = _recognition(table)
    elif is_free_recall(lists):
        table = _decimals(lists)
        if "trial_type" in table:
            table["trial_type"] = table["trial_type"].str.lower()
    elif "status" not in table and checks.has_judgements(table) and not named_correct:
        raise ValueError(
            "there is no column 'status'. Name it in columns=, or if these are forced choices "
            "say so with columns={'correct': ...}"
        )
    elif "status" in table and "latency" not in checks.with_names(table, _MEASURES):
        table = _recognition(table)
    else:
        table = _decimals(table)
        if "status" in table:
            table["status"] = table["status"].str.lower()
        table = _scored(table)
    if "count" in table:
        table["count"] = checks.counts(table)
    if "subject" in table:
        checks.refuse(table, "subject", table["subject"].isna().to_numpy(), "must not be empty")
    return table.reset_index(drop=True)
