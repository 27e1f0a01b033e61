"""Checking a table that has been read, by the task that its columns belong to."""

import numpy as np
import pandas as pd

from jaxmem.io import columns as checks
from jaxmem.io import judgements, stimuli
from jaxmem.io.cells import BLANKS, MEASURES
from jaxmem.io.recalls import is_free_recall
from jaxmem.tasks.rated import MAX_RATINGS

_OF_LISTS = (
    "list", "session", "position", "trial_type", "item", "category", "output_position",
    "serial_position", "list_length", "seconds_per_item",
)  # fmt: skip
_SUMMARIES = {"total", "sum", "mean", "average"}


def _recognition(table: pd.DataFrame, scale: tuple[int, int] | None) -> pd.DataFrame:
    """Rows that hold a recall, and no status or judgement, belong to another task."""
    texts = [name for name in table if name not in ("subject", "status", "response", checks.SOURCE)]
    judgements.refuse_study_rows(
        table.iloc[:: 1 + 2 * (len(table) // 10**6)],
        [x for x in texts if table[x].head(10**4).nunique() < 10],
    )
    if "response" in table and table["response"].dtype.kind not in "bif":
        table["response"] = checks.mapped(table["response"], dict.fromkeys(BLANKS), keeps=True)
    if scale and "response" in table and "confidence" in table and "rating" not in table:
        table, scale = judgements.combined(table, scale), None
    table = judgements.standardised(table)
    name = checks.response_name(table)
    if scale:
        if name == "response" and table[name].dtype.kind not in "if":
            table[name] = checks.mapped(table[name], checks.YES_NO)
        table["rating"] = judgements.whole(judgements.rescaled(table, name, scale))
        table, name = table.drop(columns=["response"] * (name == "response")), "rating"
    is_judged = checks.column(table, name).notna()
    own = table if is_judged.all() else table[is_judged]
    checks.check_table(own)
    checks.statuses(own)
    checks.ratings(own, MAX_RATINGS if name == "rating" else None)
    table["status"] = checks.mapped(table["status"], checks.STATUS_WORDS, keeps=True)
    return table


def _scored(table: pd.DataFrame) -> pd.DataFrame:
    # Means, and a table of several tasks, can be checked only against the task.
    if "correct" in table and table["correct"].dtype.kind != "f" and table["correct"].notna().all():
        table["correct"] = checks.correct(table) - 1
    return table


def checked(
    table: pd.DataFrame, named_correct: bool, scale: tuple[int, int] | None
) -> pd.DataFrame:
    checks.check_table(table)
    if (
        "confidence" in table
        and "status" in table
        and not {"rating", "response", "correct"} & set(table)
    ):
        table = table.rename(columns={"confidence": "rating"})
    lists, is_rated = (
        checks.with_names(table, _OF_LISTS),
        "status" in table and checks.has_judgements(table),
    )
    if scale and not is_rated:
        raise ValueError("scale= is for recognition, with the columns status and rating")
    if stimuli.is_of_stimuli(table) and not named_correct:
        table = _scored(checks.with_names(table, stimuli.NAMES))
    elif is_rated:
        table = _recognition(table, scale)
    elif is_free_recall(lists):
        table = lists
        if "trial_type" in table:
            table["trial_type"] = table["trial_type"].str.lower()
    elif "status" not in table and checks.has_judgements(table) and not named_correct:
        raise ValueError(
            "there is no column 'status'. Name it in columns=, or if these are forced choices "
            "say so with columns={'correct': ...}"
        )
    elif "status" in table and not {"latency", "old"} & set(checks.with_names(table, MEASURES)):
        table = _recognition(table, None)
    else:
        if "status" in table:
            table["status"] = checks.mapped(table["status"], checks.STATUS_WORDS, keeps=True)
        table = _scored(table)
    if "count" in table:
        table["count"] = checks.counts(table)
    if "subject" in table:
        codes, ids = checks.labels(table, "subject")
        checks.refuse(
            table, "subject", np.array([own is None for own in ids])[codes], "must not be empty"
        )
        is_summary = np.array([str(own).lower() in _SUMMARIES for own in ids])
        if len(ids) > 1 and is_summary.any():
            checks.refuse(
                table,
                "subject",
                is_summary[codes],
                "names a summary, which would be counted as a person; delete that row",
            )
    return table.reset_index(drop=True)
