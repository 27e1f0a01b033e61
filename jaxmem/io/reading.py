"""The verb that turns a lab's files into a checked long table."""

import csv
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.io import columns as checks
from jaxmem.io import judgements, stimuli
from jaxmem.io.cells import Cells
from jaxmem.io.checking import checked
from jaxmem.io.files import cells_of, paths_of
from jaxmem.io.selecting import selected
from jaxmem.io.wide import confused, lengthened, spread_of
from jaxmem.tasks.rated import MAX_RATINGS

type Source = str | PathLike[str] | Sequence[str | PathLike[str]] | pd.DataFrame

_KEYS = (
    "status", "correct", "trial_type", "serial_position", "b_recalled", "latency", "delay",
    "recall", *stimuli.KEYS, "trained", "trial",
)  # fmt: skip


def read(
    path: Source, *, columns: Mapping[str, str | None] | None = None,
    where: Mapping[str, Any] | None = None, recode: Mapping[str, Mapping[Any, Any]] | None = None,
    scale: tuple[int, int] | None = None, wide: str | None = None, sheet: str | None = None,
) -> pd.DataFrame:  # fmt: skip
    """Read and check trials or counts, as a long table.

    Parameters
    ----------
    path
        A text file or .xlsx workbook; a folder, pattern or list of them; or a DataFrame.
    columns
        The file's own names for the standard columns, as in ``{"subject": "ID"}``. None leaves
        out the column that has the standard name.
    where
        Keep only the rows that have this value, or one of a list, as in ``{"phase": "test"}``.
    recode
        For each column, what its codes mean, as in ``{"status": {1: "old", 2: "new"}}``. None
        marks a missing response.
    scale
        The ratings that mean sure new and sure old, as in ``(6, 1)`` or ``(0, 5)``. For a
        confidence beside a response, the least and the most sure.
    wide
        The pattern of the names of columns that hold counts, as in ``"n_{status}_{rating}"``.
    sheet
        Its name, if several sheets of a workbook hold data.

    Returns
    -------
    pandas.DataFrame
        A column becomes numeric only if that loses nothing, so subject ``001`` stays text. Trials
        with no response stay in the table, with a warning, and in ``attrs["unanswered"]``.
    """
    for name, own in {"columns": columns, "where": where, "recode": recode}.items():
        if not isinstance(own, Mapping | None):
            raise TypeError(f"{name} must be a dict whose keys are columns, got {own!r}")
    ends = np.asarray(scale)
    is_pair = ends.shape == (2,) and ends.dtype.kind in "iu"
    if scale is not None and not (is_pair and 0 < abs(scale[1] - scale[0]) < MAX_RATINGS):
        raise ValueError(f"scale must be its two ends, as in (6, 1) or (0, 5), got {scale!r}")
    names, place = dict(columns or {}), ""
    try:
        if isinstance(path, pd.DataFrame):
            checks.check_table(path)
            cells, index, commas = _of_frame(path, names), path.index, False
        else:
            paths, is_one = paths_of(path)
            place = f"{path}: " if is_one else ""
            cells, index, commas = _of_files(paths, is_one, names, wide, sheet)
        table, grouped = selected(cells, index, commas, names, where or {}, recode or {})
        had_confidence = {"response", "confidence"} <= set(table) and "rating" not in table
        table = checked(lengthened(table, wide, grouped), "correct" in names, scale)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{place}{str(error).strip()}") from None
    if "status" in table and checks.has_judgements(table):
        is_blank = table["status"].notna() & table[checks.response_name(table)].isna()
        is_blank &= table.filter(["latency"]).isna().all(axis=1) | table.filter(
            ["correct"]
        ).isna().all(axis=1)
        if blanks := int(table["count"][is_blank].sum() if "count" in table else is_blank.sum()):
            table.attrs["unanswered"] = blanks
            warnings.warn(
                f"{place}{blanks:,} trials have no response; a fit leaves them out", stacklevel=2
            )
    if scale is not None:
        size = int(abs(scale[1] - scale[0]) + 1)
        table.attrs["scale"] = {
            "ratings": 2 * size if had_confidence else size,
            "highest": float(table["rating"].max()),
            # Only a scale that changes nothing can be meant as a promise about its direction.
            "is_confirmed": bool(scale[0] == 1 and not had_confidence),
        }
    return table


def _of_frame(frame: pd.DataFrame, names: dict) -> dict[str, Cells | pd.Series]:
    """Text is read as a file's would be. Other columns keep their types."""
    header = _renamed([str(name).strip() for name in frame], names)
    is_text = pd.api.types.is_string_dtype
    return {
        name: Cells([own.astype(str).astype("category")])
        if is_text(own.dtype) and not isinstance(own.dtype, pd.CategoricalDtype)
        else own.reset_index(drop=True)
        for name, (_, own) in zip(header, frame.items(), strict=True)
        if name is not None
    }


def _of_files(
    paths: list[Path], is_one: bool, names: dict, wide: str | None, sheet: str | None
) -> tuple[dict[str, Any], pd.Index, bool]:
    """Each column over all the files, each row's line, and whether decimals may have commas."""
    keys = [str(names.get(name) or name).strip().lower() for name in _KEYS]
    files, lines, separators = list[dict[str, list]](), [], set()
    for path in paths:
        try:
            found = cells_of(path, sheet, partial(_found, keys, wide))
            if isinstance(found, str):
                raise ValueError(_headless(found, keys))
            header, runs = _renamed(found[0], names, keys), found[2]
        except (ValueError, csv.Error) as error:
            raise ValueError(str(error) if is_one else f"{path}: {error}") from None
        own = {name: [run[n] for run in runs] for n, name in enumerate(header) if name is not None}
        files.append(own := {name: x for name, x in own.items() if not _is_spare(name, x)})
        lines.append(np.concatenate([run.index for run in runs]))
        separators.add(found[1])
        if not is_one:
            labels = {checks.SOURCE: str(path)} | (
                {} if "subject" in own else {"subject": path.stem}
            )
            zeros = np.zeros(len(lines[-1]), np.int8)
            own |= {
                name: [pd.Series(pd.Categorical.from_codes(zeros, [x]))]
                for name, x in labels.items()
            }
    # Files may differ in the order of their columns, and in the letter case of their names.
    spelled = [{name if is_one else name.lower(): name for name in own} for own in files]
    for path, known in zip(paths, spelled, strict=True):
        if odd := known.keys() ^ spelled[0].keys():
            raise ValueError(f"only one of {paths[0]} and {path} has the column {min(odd)!r}")
    cells = {
        name: Cells(
            [run for own, known in zip(files, spelled, strict=True) for run in own.pop(known[key])]
        )
        for key, name in spelled[0].items()
    }
    commas = "," not in separators and (
        separators == {";"} or any(own.has_decimal_commas() for own in cells.values())
    )
    return cells, pd.Index(np.concatenate(lines), name="line"), commas


def _is_spare(name: str, runs: list[pd.Series]) -> bool:
    return name.startswith("unnamed_") and Cells(runs).texts.isna().all()


def _found(keys: list[str], wide: str | None, rows: list[list[str]]) -> tuple[int, int] | None:
    """Of the rows that name a key or have columns of counts, the first with the most known names.

    A title is narrower than what follows it.
    """
    found = []
    for number, row in enumerate(rows):
        below = [own for own in rows[number + 1 : number + 4] if any(own)]
        firsts = ([own[n] for own in below if len(own) > n] for n in range(min(len(row), 8)))
        is_named = wide is None and not {name.lower() for name in row}.isdisjoint(keys)
        is_matrix = wide is None and any(confused(row[n:], own) for n, own in enumerate(firsts, 1))
        if len(row) > 1 and (is_named or is_matrix or spread_of(row, wide)):
            filled = [sum(map(bool, own)) for own in (row, *below)]
            known = len(
                {name.lower() for name in row} & {*keys, *judgements.STANDARD, "list", "item"}
            )
            found.append((100 * (1.5 * filled[0] < max(filled)) - known - (not is_named), number))
    return min(found, default=None)


def _headless(first: str, keys: list[str]) -> str:
    if not first:
        return "the file is empty: it has no rows"
    return (
        f"found no header with a column {keys[0]!r}, or {keys[1]!r} for forced choice or cued "
        "recall, "
        f"or {keys[2]!r} for free recall, or {listed(stimuli.KEYS)} for scaled stimuli. Name yours "
        f"with columns=, or columns of counts with wide=. The file begins {first[:120]!r}"
    )


def _renamed(header: list[str], names: dict, keys: Sequence[str] = _KEYS) -> list[str | None]:
    """None for a column that is left out."""
    lowered = [name.lower() for name in header]
    key = next((name for name, own in zip(_KEYS, keys, strict=True) if own in lowered), None)
    found: list[str | None] = [
        low if low in (*judgements.STANDARD, key) else name or f"unnamed_{number}"
        for number, (name, low) in enumerate(zip(header, lowered, strict=True), 1)
    ]
    for standard, own in sorted(names.items(), key=lambda item: item[1] is not None):
        wanted = str(standard if own is None else own).strip().lower()
        if lowered.count(wanted) != 1 and (own is not None or wanted in lowered):
            raise ValueError(
                f"expected one column {own or standard!r}; there are {listed(header, 20)}"
            )
        if wanted in lowered:
            found[lowered.index(wanted)] = None if own is None else standard
    if twice := [name for name in found if name is not None and found.count(name) > 1]:
        raise ValueError(f"column {twice[0]!r} appears twice")
    return found
