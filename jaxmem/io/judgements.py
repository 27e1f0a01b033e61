"""The ways in which labs code old/new judgements, and the mistakes that those invite."""

from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.io import columns
from jaxmem.tasks.design import Design
from jaxmem.tasks.rated import MAX_RATINGS

STANDARD = "subject", "status", "rating", "response", "confidence", "count"
_STUDY = {"study", "encoding", "encode", "learn", "learning", "practice"}
_TEST = {"test", "retrieval", "recognition", "recog"}
# In standard errors. An honest null result passes all but once in 700.
_SURE = 3.0
_CHECKED_GROUPS = 5000


def standardised(data: pd.DataFrame) -> pd.DataFrame:
    """A table of recognition with the standard names, and a rating where it has the parts."""
    columns.check_table(data)
    data = columns.with_names(data, ["subject", "status"])
    if "status" not in data:
        return data
    data = columns.with_names(data, STANDARD)
    if not columns.has_judgements(data):
        return data
    if "response" in data and "confidence" in data and "rating" not in data:
        return combined(data, None)
    if (
        "response" in data
        and "rating" in data
        and columns.has_judgements(data[["status", "response"]])
    ):
        _refuse_confidence_as_rating(data.iloc[:: 1 + len(data) // 10**5])
    return data


def refuse_study_rows(data: pd.DataFrame, names: list[Any]) -> None:
    """Raise if one of these columns, which would be pooled over, marks rows that are not tests."""
    for name in (name for name in names if data[name].dtype.kind not in "biuf"):
        words = {str(own).strip().lower(): own for own in data[name].dropna().unique()[:10]}
        others, tests = _STUDY & set(words), _TEST & set(words)
        if others and len(others) < len(words) < 10 and (tests or "practice" in others):
            kept = words[min(tests or set(words) - others)]
            raise ValueError(
                f"{name!r} has {words[min(others)]!r} rows, which would be counted as tests. Keep "
                "the "
                f"tests with where={{{name!r}: {kept!r}}} in jm.read, or --where; or if all are "
                "tests, name the column in vary=, by= or pool="
            )


def rescaled(data: pd.DataFrame, name: str, scale: tuple[int, int]) -> np.ndarray:
    """From 1, at the first end of the ``scale``. An empty cell is NaN."""
    values, (low, high) = columns.numbers(data, name), sorted(scale)
    is_off = (values < low) | (values > high) | (values % 1 > 0)
    columns.refuse(data, name, is_off, f"must be a whole number from {low} to {high}")
    return np.abs(values - scale[0]) + 1


def combined(data: pd.DataFrame, scale: tuple[int, int] | None) -> pd.DataFrame:
    """With a ``rating`` in place of a confidence, whose ``scale`` runs from least to most sure."""
    given = columns.numbers(data, "confidence")
    is_known = ~np.isnan(given) & data["response"].notna().to_numpy()
    if not is_known.any():
        return data.drop(columns="confidence")
    lacking = pd.Series(~is_known).groupby(
        columns.mapped(data["response"], columns.YES_NO).to_numpy()
    )
    if (lacking.mean() > 0.2).any():
        raise ValueError(
            "many responses have no confidence beside them. To fit yes/no alone, pass "
            "columns={'confidence': None} to jm.read"
        )
    own, given = data[is_known], given[is_known]
    said_old = columns.said_old(own)
    is_split = 0 < said_old.sum() < len(own) >= 30 and (
        given[said_old].min() > given[~said_old].max()
        or given[said_old].max() < given[~said_old].min()
    )
    if is_split and scale is None:
        raise ValueError(
            "the two responses share no level of confidence, so that looks like a whole scale from "
            "new to old. If it is, pass columns={'rating': 'confidence'} to jm.read"
        )
    levels = np.unique(given)
    if scale is None and (
        levels[0] != 1 or levels[-1] > len(levels) + 1 or 2 * levels[-1] > MAX_RATINGS
    ):
        raise ValueError(
            f"confidence has the values {listed(levels.tolist())}, not 1, 2 and so on. Give "
            "jm.read its ends with scale=(least sure, most sure), or leave it out with "
            "columns={'confidence': None}"
        )
    sure = rescaled(own, "confidence", scale or (1, int(levels[-1]))).astype(int)
    top = abs(scale[1] - scale[0]) + 1 if scale else int(levels[-1])
    if scale is None:
        codes, words = columns.statuses(own)
        is_right = np.array([word in ("old", "intact") for word in words])[codes] == said_old
        counts = np.bincount(is_right * top + sure - 1, columns.counts(own), 2 * top).reshape(
            2, 1, top
        )
        if _lead(counts[1], counts[0])[1] < -_SURE:
            raise ValueError(
                "low confidence goes with right answers, so 1 seems to mean sure. Declare that "
                f"with scale=({top}, 1) in jm.read, or scale=(1, {top}) if it does not"
            )
    ratings = np.full(len(data), np.nan)
    ratings[is_known] = np.where(said_old, top + sure, top + 1 - sure)
    return data.drop(columns=["response", "confidence"]).assign(rating=whole(ratings))


def whole(values: np.ndarray) -> np.ndarray:
    return values if np.isnan(values).any() else values.astype(int)


def _refuse_confidence_as_rating(data: pd.DataFrame) -> None:
    said = columns.mapped(data["response"], columns.YES_NO)
    if len(data) >= 20:
        table = pd.crosstab(said.to_numpy(), data["rating"].to_numpy()).to_numpy()
        # On a real scale, nearly every rating goes with one response alone.
        if len(table) == 2 and table.min(0).sum() > 0.4 * table.sum(1).min():
            raise ValueError(
                "rating does not follow response, so it looks like the confidence in that "
                "response. "
                "If it is, pass columns={'confidence': 'rating'} to jm.read; if it runs from new "
                "to old, pass columns={'response': None}"
            )


def _lead(higher: np.ndarray, lower: np.ndarray) -> tuple[float, float]:
    """From counts ``[groups, levels]``: the area under the ROC, and van Elteren's z for it."""
    first, second = higher.sum(1), lower.sum(1)
    gain, total = (
        (higher * (lower.cumsum(1) - lower / 2)).sum(1) - first * second / 2,
        first + second,
    )
    # Allowing for ties would shrink this, and make too much of a handful of trials.
    spread = np.sqrt(max((first * second / 12 / (total + 1)).sum(), 1e-12))
    return 0.5 + gain.sum() / max((first * second).sum(), 1), (gain / (total + 1)).sum() / spread


def direction_notes(design: Design, counts: np.ndarray, is_declared: bool) -> tuple[str, ...]:
    """Raise if the sample as a whole surely rates lures above targets, and say so if it may."""
    statuses = np.array([
        row.get("status") if task.response_column == "rating" else None
        for task in design.tasks for row in task.rows()
    ])  # fmt: skip
    some, top = counts[:: 1 + len(counts) // _CHECKED_GROUPS], design.lead.responses
    targets = (statuses == "old") | (statuses == "intact")
    area, z = _lead(some[:, targets].sum(1), some[:, statuses == "new"].sum(1))
    if z < -_SURE and not is_declared:
        raise ValueError(
            f"lures are rated higher than targets (the area under the ROC is {area:.2f}), so the "
            f"scale or the status seems to be reversed. If 1 means old, declare scale=({top}, 1) "
            f"in jm.read, or --scale {top},1. If the coding is right, declare scale=(1, {top})"
        )
    return (f"lures are rated higher than targets (the area under the ROC is {area:.2f})",) * bool(
        area < 0.5
    )
