"""From a table of trials, or of means, to the means that a fit by least squares compares."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core import Model
from jaxmem.io import columns
from jaxmem.io.designs import blocks_of, design_of, for_design, response_columns, rows_of
from jaxmem.io.recalls import is_free_recall
from jaxmem.io.records import check_seconds, checked_lists
from jaxmem.io.stimuli import check_blocks
from jaxmem.io.tally import Tally, cases_of, grouped, pooled_columns, with_conditions
from jaxmem.tasks import FreeRecall, Identification, Task
from jaxmem.tasks.design import Design, Tasks
from jaxmem.tasks.learning_curve import LearningCurve
from jaxmem.tasks.stimuli import StimulusTask


def averaged_columns(task: Task) -> list[str]:
    """The columns whose means a task predicts."""
    return [*task.outcomes(np.zeros(0, int)), *([task.measure] if task.measure else [])]


def averages(
    data: pd.DataFrame, model: Model, task: Tasks | None, *, by: Sequence[str],
    conditions: Iterable[str], pool: Sequence[str], predictors: Sequence[str] | None = None,
) -> Tally:  # fmt: skip
    """As `tally`. A row's count is its number of means, and the cases of the records are the
    `averaged_columns`, with the fields 1 where there is a mean, that mean, and room for its scale.
    """
    design = design_of(data, model, task).averaged()
    data = for_design(data, design)
    design = with_conditions(design, data, conditions)
    if design.lead.is_sequence:
        raise ValueError("a sequence has no means to fit; leave loss out")
    if any(isinstance(own, StimulusTask) and _is_nominal(own) for own in design.tasks):
        raise ValueError("these responses are names, which have no mean to fit; leave loss out")
    (group, groups), block = grouped(data, by), blocks_of(data, design)
    size, most = len(design.rows()), max(len(averaged_columns(own)) for own in design.tasks)
    sums, sources, cells = np.zeros((2, most, len(groups) * size)), [], []
    for number, (_, own, rows) in enumerate(design.blocks()):
        if not len(index := np.flatnonzero(block == number)):
            continue
        source, row, values = _values(data.iloc[index], own, by)
        cell = group[index[source]] * size + rows.start + row
        weights = columns.counts(data.iloc[index[source]])
        for case, column in enumerate(values):
            known = np.isfinite(column) * (1 if weights is None else weights)
            if case and own.measure and not own.times_every_response and weights is not None:
                # A mean latency is of the right responses alone.
                known = known * np.nan_to_num(values[0], nan=1)
            sums[:, case] += [
                np.bincount(cell, x, sums.shape[-1]) for x in (known, known * np.nan_to_num(column))
            ]
        sources.append(index[source])
        cells.append(cell)
    cell, table = np.concatenate(cells), data.iloc[np.concatenate(sources)]
    known, mean = sums[0] > 0, sums[1] / np.where(sums[0] > 0, sums[0], 1)
    records = np.stack([known, mean, np.ones_like(mean)], -1).reshape(most, len(groups), size, 3)
    counts = np.zeros((len(groups), size, design.responses))
    counts[..., 0] = known.sum(0).reshape(len(groups), size)
    named = {*by, *design.columns, *(predictors or ()), *response_columns(design), "count"}
    pooled = pooled_columns(table, cell, named, by, pool, cell // size)
    shape = counts.shape
    cases = (
        None if predictors is None else cases_of(table, predictors, cell * shape[2], None, shape)
    )
    return Tally(design, groups, counts, tuple(pooled), cases, records.swapaxes(0, 1))


def _is_nominal(task: Task) -> bool:
    return task.responses > 2 or isinstance(task, Identification)


def _values(
    data: pd.DataFrame, task: Any, by: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, list]:
    """Rows of the table, their rows of the task, and their value in each averaged column."""
    if isinstance(task, FreeRecall) and is_free_recall(data):
        found = checked_lists(data, task, by)
        recalled = np.zeros((len(found.first), task.list_length + 1))
        recalled[np.arange(len(recalled))[:, None], found.sequences()] = 1
        number, row = np.indices(found.cues.shape).reshape(2, -1)
        return found.first[number], row, [recalled[:, 1:].ravel()]
    source = np.arange(len(data))
    if isinstance(task, LearningCurve):
        check_blocks(data, task.task)
        if task.task.steps > task.task.training:
            # The test after training is no part of the curve.
            source = source[~(columns.numbers(data, "block") > len(task.sizes))]
            data = data.iloc[source]
    row, values = rows_of(data, Design.of(task)), []
    for name, options in task.outcomes(np.arange(1, task.responses + 1)).items():
        if columns.column(data, name).dtype.kind in "iuf":
            values.append(columns.numbers(data, name))
        else:
            values.append(columns.binary(data, name) - 1.0)
        off = (values[-1] < options.min()) | (values[-1] > options.max())
        columns.refuse(data, name, off, f"must be from {options.min()} to {options.max()}")
    if task.measure:
        right = task.can_measure[row] & (
            values[0] > 0 if values and not task.times_every_response else True
        )
        if task.is_known and "correct" in data:
            right &= columns.numbers(data, "correct") > 0
        values.append(np.where(right, columns.numbers(data, task.measure), np.nan))
        check_seconds(task, values[-1])
    return source, row, values
