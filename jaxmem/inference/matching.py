"""Matching the trials of results that divide the same data in different ways."""

from collections.abc import Mapping

import numpy as np
import pandas as pd


def check_same_data(cells: Mapping[str, tuple[pd.DataFrame, str]]) -> None:
    """Each result's table of ``count``, and the name of its response column.

    The counts must agree once added over every column that only one of two results uses.
    """
    (first, (table, response)), *others = cells.items()
    for name, (other, own) in others:
        if own != response:
            raise ValueError(
                f"{first!r} scored {response!r} and {name!r} {own!r}, which are different outcomes"
            )
        common = [column for column in table if column in other and column != "count"]
        if not _agree(table, other, common):
            recoded = _agree(table, other, [column for column in common if column != response])
            hint = (
                f", or to different outcomes: the trials agree but not their {response}s"
                if recoded
                else ""
            )
            raise ValueError(f"{first!r} and {name!r} were fitted to different data{hint}")


def check_same_measures(totals: Mapping[str, Mapping[str, float]]) -> None:
    """Each result's total of each column that its counts leave out, such as latency."""
    (first, own), *others = totals.items()
    for name, other in others:
        if own.keys() != other.keys() or not np.allclose(
            [own[c] for c in other], [*other.values()]
        ):
            raise ValueError(f"{first!r} and {name!r} were fitted to different latencies or means")


def _agree(table: pd.DataFrame, other: pd.DataFrame, columns: list[str]) -> bool:
    both = pd.concat([table, other.assign(count=-other["count"])])
    return not np.bincount(_codes(both, columns), both["count"]).any()


def places(rows: pd.DataFrame, among: pd.DataFrame) -> np.ndarray | None:
    """The row of ``among`` that each row falls under; None if one of its columns is missing."""
    if not set(among) <= set(rows):
        return None
    codes = _codes(pd.concat([among, rows[list(among)]]), list(among))
    found = np.full(codes.max() + 1, -1)
    found[codes[: len(among)]] = np.arange(len(among))
    found = found[codes[len(among) :]]
    return found if found.min() >= 0 else None


def _codes(table: pd.DataFrame, columns: list[str]) -> np.ndarray:
    if not columns:
        return np.zeros(len(table), int)
    return np.asarray(table.groupby(columns, dropna=False, sort=False, observed=True).ngroup())
