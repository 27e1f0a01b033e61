"""Checking a table that has been read, by the task that its columns belong to."""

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
_WORDS = "stimulus", "response", "item", "first", "second", "status"
_SUMMARIES = {"total", "sum", "mean", "average"}


def _recognition(table: pd.DataFrame, scale: tuple[int, int] | None) -> pd.DataFrame:
    """Rows that hold a recall, and no status or judgement, belong to another task."""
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
    try:
        checks.statuses(own)
        checks.ratings(own, MAX_RATINGS if name == "rating" else None)
    except ValueError:
        judgements.refuse_study_rows(table, list(table))
        raise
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
        table = _scored(checks.with_names(table, ["correct"]))
    if "count" in table:
        table["count"] = checks.counts(table)
    if "subject" in table:
        checks.refuse(table, "subject", table["subject"].isna().to_numpy(), "must not be empty")
    ids = [name for name in table if name == "subject" or ("count" in table and name not in _WORDS)]
    for name in (name for name in ids if table[name].dtype.kind not in "biuf"):
        is_summary = checks.mapped(table[name], dict.fromkeys(_SUMMARIES, 1)).notna().to_numpy()
        if not is_summary.all():
            checks.refuse(table, name, is_summary, "names a summary, which would be counted again")
    return table.reset_index(drop=True)
