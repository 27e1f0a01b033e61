"""From a long table to an array of counts for each group."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from jaxmem.core import EvidenceModel, Model
from jaxmem.core.checks import listed
from jaxmem.core.comparing import Summary
from jaxmem.io import columns
from jaxmem.io.designs import (
    answered,
    design_of,
    for_design,
    response_columns,
    responses_of,
    rows_of,
)
from jaxmem.io.judgements import direction_notes, refuse_study_rows
from jaxmem.io.recalls import with_lengths
from jaxmem.io.records import recorded
from jaxmem.io.stimuli import check_whole
from jaxmem.tasks import Task
from jaxmem.tasks.design import Design, Tasks

MAX_CONDITIONS = 200
MAX_CELLS = 10**9
_TRIALS_IN_A_MEAN = 50
SAMPLES = {"dataset", "exp", "experiment", "expt", "lab", "site", "study", columns.SOURCE}


@dataclass(frozen=True)
class Cases:
    """Trials that are alike in their group, their row of the design, and further ``columns``."""

    group: np.ndarray
    row: np.ndarray
    columns: pd.DataFrame
    counts: np.ndarray


@dataclass(frozen=True)
class Tally:
    """``counts[groups, rows, responses]``, with a row of ``groups`` for each group."""

    design: Design
    groups: pd.DataFrame
    counts: np.ndarray
    pooled: tuple[str, ...] = ()
    cases: Cases | None = None
    records: np.ndarray | None = None
    """``[groups, cases, rows, fields]``, as in `jaxmem.tasks.records`."""
    notes: tuple[str, ...] = ()

    @property
    def trials(self) -> np.ndarray:
        """The number of each group's that are scored."""
        return scored_trials(self.design, self.counts, self.records)

    def totals(self, are_means: bool) -> dict[str, float]:
        """For each kind of trial, the sum of each thing that the counts leave out."""
        found: dict[str, float] = {}
        for _, task, rows in self.design.blocks():
            if self.records is not None and (are_means or task.measure):
                sums = np.nansum(self.records[:, :, rows, 1], axis=0)
                for row, own in zip(
                    task.rows(), sums.T if are_means else sums.sum(0)[:, None], strict=True
                ):
                    for case, total in enumerate(own):
                        found[f"{row} {case}"] = found.get(f"{row} {case}", 0) + float(total)
        return found

    def means(self) -> dict[str, np.ndarray]:
        """Each measure's mean ``[groups, rows, responses]``, in the cells that have one."""
        found: dict[str, np.ndarray] = {}
        for _, task, rows in self.design.blocks():
            if task.measure and self.records is not None:
                own = self.records[:, :, rows]
                mean = found.setdefault(task.measure, np.full(self.counts.shape, np.nan))
                for response in range(task.responses):
                    values = np.where(own[..., 0] == response + 1, own[..., 1], np.nan)
                    mean[:, rows, response] = np.ma.masked_invalid(values).mean(1).filled(np.nan)
        return found

    def summary(self, task: Task, rows: slice, are_means: bool) -> Summary:
        """One block's data, for a model to take its bearings from."""
        counts = self.counts[:, rows, : task.responses]
        own = np.zeros((len(counts), 1, counts.shape[1], 2))
        own = own if self.records is None else self.records[:, :, rows]
        values = np.where(own[..., 0] > 0, own[..., 1], np.nan)
        if are_means and task.responses == 2:
            share = (values[:, 0] - task.first_response)[..., None]
            counts = _TRIALS_IN_A_MEAN * np.nan_to_num(np.dstack([1 - share, share]))
        return Summary(counts, values)

    @property
    def observed(self) -> np.ndarray:
        """Which rows of the design have any trials."""
        return np.asarray(self.counts.any((0, 2)))


def scored_trials(design: Design, counts: np.ndarray, records: np.ndarray | None) -> np.ndarray:
    parts = (
        task.counted(records[:, :, rows])
        if task.fields and records is not None
        else counts[:, rows]
        for _, task, rows in design.blocks()
    )
    return np.sum([part.sum((1, 2)) for part in parts], axis=0).astype(np.int64)


def names(value: str | Iterable[str] | None) -> list[str]:
    """An argument that takes one name or several, as a list."""
    return [] if value is None else [value] if isinstance(value, str) else list(value)


def tally(
    data: pd.DataFrame,
    model: Model,
    task: Tasks | None,
    *,
    by: Sequence[str],
    conditions: Iterable[str],
    pool: Sequence[str],
    predictors: Sequence[str] | None = None,
) -> Tally:
    """Check the data against the task and count them.

    ``conditions`` are further columns of the design. ``predictors`` are kept in ``cases``.
    """
    columns.check_table(data)
    data = with_lengths(data)
    given = design_of(data, model, task)
    data, is_answered = answered(for_design(data, given), given)
    design = with_conditions(given, data, conditions)
    group, groups = grouped(data, by)
    shape = (len(groups), len(design.rows()), scale := design.responses)
    if np.prod(shape, dtype=float) > MAX_CELLS:
        raise ValueError(f"{shape[0]:,} groups need more than the limit of {MAX_CELLS:.0e} cells")
    records, notes = None, tuple[str, ...]()
    if design.is_plain:
        responses, rows = responses_of(data, design.lead), rows_of(data, design)
    else:
        data, group, rows, responses, records, notes = recorded(data, design, group, by)
    cell = group * (shape[1] * scale) - 1
    cell += rows * scale
    cell += responses
    entries = np.bincount(cell, minlength=np.prod(shape))
    weights = columns.counts(data)
    is_trials = weights is None
    if is_answered is not None:
        weights, every = (
            (1 if weights is None else weights) * is_answered,
            len(data) if weights is None else weights.sum(),
        )
        notes += (
            f"{every - weights.sum():,} of the {every:,} trials have no response, and are left out",
        )
    counts = entries if weights is None else np.bincount(cell, weights, len(entries))
    named = {*by, *design.columns, *(predictors or ()), *response_columns(design), "count"}
    if is_trials and design.is_plain and not design.lead.is_sequence:
        _refuse_misnamed_counts(data, named, cell, scale)
    pooled = pooled_columns(data, cell, named, by, pool, group) if entries.max() > 1 or pool else []
    cases = None if predictors is None else cases_of(data, predictors, cell, weights, shape)
    table = counts.reshape(shape).astype(float)
    if design.lead.response_column == "rating":
        notes += direction_notes(
            design, table, data.attrs.get("scale", {}).get("is_confirmed", False)
        )
    result = Tally(design, groups, table, tuple(pooled), cases, records, notes)
    if task is None:
        check_whole(design.lead, groups, table)
    if design.lead.is_sequence:
        _refuse_broken_sequences(result)
    further = [name for name in design.columns if name not in given.columns]
    if further and isinstance(model, EvidenceModel):
        _refuse_lists_of_lures(result, further)
    return result


def cases_of(
    data: pd.DataFrame, predictors: Sequence[str], cell: np.ndarray, weights: np.ndarray | None,
    shape: tuple[int, ...],
) -> Cases:  # fmt: skip
    kind, response = np.divmod(cell, shape[2])
    coded = [pd.factorize(kind)[0], *(columns.labels(data, name)[0] for name in predictors)]
    case, first = columns.combine(coded)
    flat = np.bincount(case * shape[2] + response, weights, len(first) * shape[2])
    counts = flat.reshape(len(first), -1).astype(float)
    kept = np.flatnonzero(counts.any(1))
    kept = kept[kind[first[kept]].argsort(kind="stable")]
    values = data[list(predictors)].iloc[first[kept]].reset_index(drop=True)
    group, row = np.divmod(kind[first[kept]], shape[1])
    return Cases(group, row, values, counts[kept])


def _refuse_broken_sequences(tally: Tally) -> None:
    """A list may stop early, but each response needs all those before it."""
    for _, task, rows in tally.design.blocks():
        trials = tally.counts[:, rows].sum(-1)[:, task.trials()[0]]
        if trials.max() > 1:
            raise ValueError(
                "a group has several responses to one trial of a sequence. Keep subjects apart "
                "with by=, and give them common values with shared="
            )
        if (np.diff(trials) > 0).any():
            group, number, trial = np.argwhere(np.diff(trials) > 0)[0]
            raise ValueError(
                f"trial {trial + 1} of list {number + 1} is missing for "
                f"{listed(tally.groups.iloc[group]) or 'the data'}, but later ones depend on it"
            )


def with_conditions(design: Design, data: pd.DataFrame, conditions: Iterable[str]) -> Design:
    """The design, repeated at each level of the columns that it lacks."""
    known = design.columns
    further = {name: columns.labels(data, name)[1] for name in conditions if name not in known}
    if np.prod([len(found) for found in further.values()], dtype=float) > MAX_CONDITIONS:
        raise ValueError(f"{listed(further)} would make more than {MAX_CONDITIONS} conditions")
    return design.crossed(further)


def grouped(data: pd.DataFrame, by: Sequence[str]) -> tuple[np.ndarray, pd.DataFrame]:
    """Each row's group, and a row for each group."""
    if not by:
        return np.zeros(len(data), np.intp), pd.DataFrame(index=range(1))
    codes = [pd.factorize(columns.column(data, name))[0] for name in by]
    for name, code in zip(by, codes, strict=True):
        columns.refuse(data, name, code < 0, "must not be empty")
    group, first = columns.combine(codes)
    return group, data[list(dict.fromkeys(by))].iloc[first].reset_index(drop=True)


def _refuse_misnamed_counts(
    data: pd.DataFrame, named: set[str], cell: np.ndarray, scale: int
) -> None:
    """Raise where the rows are cells, not trials: every response that occurs, occurs as often."""
    others = [name for name in data if name not in (*named, "subject", "list")]
    suspects = [name for name in others if str(name).strip().lower() in ("count", "counts")]
    if others and not suspects:
        person = columns.labels(data, "subject")[0] if "subject" in data else 0 * cell
        own, first = columns.combine([person, cell])
        kinds = len(columns.combine([person[first], cell[first] // scale])[1])
        if len(first) >= 1.5 * kinds and not np.ptp(np.bincount(own)):
            values = data[others].apply(pd.to_numeric, errors="coerce")
            suspects = list(values.columns[((values % 1 == 0) & (values >= 0)).all()])
            suspects = [name for name in suspects if _varies(values[name].to_numpy(), person)]
    if suspects:
        raise ValueError(
            f"the rows look like counts, but there is no column 'count'. If {listed(suspects)} "
            "holds them, rename it (columns= in jm.read, or --column count=NAME); if each row is "
            "one trial, add a column 'count' of ones"
        )


def _refuse_lists_of_lures(tally: Tally, conditions: list[str]) -> None:
    """A condition is a list of its own, so one without targets must be an item class."""
    for labels, task, rows in tally.design.blocks():
        seen = {row.get("status") for row in compress(task.rows(), tally.observed[rows])}
        if seen == {"new"}:
            raise ValueError(
                f"only lures have {listed(conditions)} = {listed(labels[c] for c in conditions)}, "
                "so its levels are not separate lists. Describe the items mixed in one list with "
                f"Recognition(classes={{...}}, column={conditions[0]!r})"
            )


def pooled_columns(
    data: pd.DataFrame, cell: np.ndarray, named: set[str], by: Sequence[str], pool: Sequence[str],
    group: np.ndarray,
) -> list[str]:  # fmt: skip
    """The columns whose levels are added together, once that is known to be safe."""
    for name in pool:
        columns.column(data, name)
    pooled = _splitting(data, cell, named)
    refuse_study_rows(data, [name for name in pooled if name not in pool])
    if by:
        _refuse_merging(
            data, [name for name in pooled if name not in (*pool, "subject")], by, group
        )
    return pooled


def _splitting(data: pd.DataFrame, cell: np.ndarray, named: set[str]) -> list[str]:
    """The unnamed columns that take several values within a cell."""
    unnamed = [name for name in data.columns if name not in named]
    # Most columns that vary do so in the first few rows.
    some = data.iloc[:1000], cell[:1000]
    return [
        name
        for name in unnamed
        if any(_varies(columns.labels(rows, name)[0], own) for rows, own in (some, (data, cell)))
    ]


def _varies(codes: np.ndarray, within: np.ndarray) -> bool:
    one = np.zeros(within.max() + 1, codes.dtype)
    one[within] = codes
    return bool((one[within] != codes).any())


def _refuse_merging(
    data: pd.DataFrame, pooled: list[str], by: Sequence[str], group: np.ndarray
) -> None:
    """Raise where pooling could merge people whose ids restart in each experiment."""

    def suspect(name: str) -> bool:
        if str(name).lower() in SAMPLES:
            return True
        if "count" not in data:
            return False
        # Once ids are qualified, a factor that everyone has in full is a within-subject one.
        codes, found = columns.labels(data, name)
        crossed = len(columns.combine([group, codes])[1]) == (group.max() + 1) * len(found)
        return not (crossed and "subject" in by and len(by) > 1)

    suspects = [name for name in pooled if suspect(name)]
    if suspects:
        raise ValueError(
            f"{listed(suspects)} would be pooled within one {' and '.join(by)}, which merges "
            "different people if ids restart. Add the column to by= to fit its levels apart, "
            "name it in vary=, or name it in pool= to add its counts together"
        )
