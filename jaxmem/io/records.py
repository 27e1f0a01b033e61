"""Between long tables and records, for designs that are not one plain table of counts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.io import columns
from jaxmem.io.designs import blocks_of, responses_of, rows_of
from jaxmem.io.recalls import Recalls, recalls
from jaxmem.io.stimuli import check_blocks, numbered
from jaxmem.io.tables import long_table
from jaxmem.tasks import CategoryLearning, FreeRecall, Task
from jaxmem.tasks.design import Design
from jaxmem.tasks.free_recall import MAX_LENGTH
from jaxmem.tasks.records import ranks

MAX_NUMBERS, MAX_GROUP = 10**9, 5 * 10**7
_LONGEST_LATENCY = 100
_OF_RESPONSES = ["position", "trial_type", "item", "category", "serial_position", "output_position"]


class _Trials(NamedTuple):
    """For each trial of a block: its row in the table and in the task, its case, and its record."""

    source: np.ndarray
    row: np.ndarray
    case: np.ndarray
    values: np.ndarray
    left_out: dict[str, int]


def recorded(
    data: pd.DataFrame, design: Design, group: np.ndarray, by: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray, np.ndarray | None, tuple[str, ...]]:
    """The table with a row for each trial; their groups, rows and responses; records; notes."""
    block, parts, groups = blocks_of(data, design), [], int(group.max()) + 1
    left_out: dict[str, int] = {}
    for number, (_, task, rows) in enumerate(design.blocks()):
        if len(index := np.flatnonzero(block == number)):
            read = _lists if isinstance(task, FreeRecall) else _trials
            read = _runs if isinstance(task, CategoryLearning) else read
            found = read(data.iloc[index], task, group[index], by)
            parts.append(
                (task, found._replace(source=index[found.source], row=found.row + rows.start))
            )
            left_out |= {what: left_out.get(what, 0) + n for what, n in found.left_out.items()}
    records = None
    if design.fields:
        cases = max((own.case.max(initial=0) + 1 for task, own in parts if task.fields), default=1)
        shape = groups, cases, len(design.rows()), design.fields
        _check_size(shape, design.responses)
        records = np.zeros(shape)
        for task, own in (part for part in parts if part[0].fields):
            if task.measure:
                records[:, :, np.unique(own.row), 1] = np.nan
        for task, own in (part for part in parts if part[0].fields):
            records[group[own.source], own.case, own.row, : task.fields] = own.values
    source = np.concatenate([own.source for _, own in parts])
    row = np.concatenate([own.row for _, own in parts])
    if not len(source):
        raise ValueError("the data hold no trials that the task can use")
    responses = np.concatenate([own.values[:, 0] for _, own in parts]).astype(np.intp)
    source, row, responses = (x[responses > 0] for x in (source, row, responses))
    if any(isinstance(task, FreeRecall) for task in design.tasks):
        data = data.drop(columns=_OF_RESPONSES, errors="ignore")
    notes = tuple(f"left out: {n:,} {what}" for what, n in left_out.items() if n)
    return data.iloc[source], group[source], row, responses, records, notes


def _check_size(shape: tuple[int, ...], responses: int) -> None:
    if np.prod(shape, dtype=float) > MAX_NUMBERS:
        raise ValueError(
            f"{shape[0]:,} groups need more than the limit of {MAX_NUMBERS:.0e} numbers"
        )
    if (cells := shape[1] * shape[2] * responses) > MAX_GROUP:
        raise ValueError(
            f"one group's {shape[1]:,} lists or trials would fill {cells:.0e} cells; the limit is "
            f"{MAX_GROUP:.0e}. Split it with by=, and give its parts common values with shared="
        )


def _trials(data: pd.DataFrame, task: Any, group: np.ndarray, by: Sequence[str]) -> _Trials:
    source, left_out = np.arange(len(data)), {}
    if task.fields and "count" in data:
        raise ValueError(
            f"{type(task).__name__} needs a row for each trial here, and not counts. "
            "Means can be fitted with loss='squares'"
        )
    if task.responses == 1:
        wrong = columns.correct(data) == 1 if task.is_known and "correct" in data else source < 0
        empty = columns.column(data, task.measure).isna().to_numpy() & ~wrong
        left_out = {"errors": int(wrong.sum()), f"trials with no {task.measure}": int(empty.sum())}
        source = source[~wrong & ~empty]
        data, group = data.iloc[source], group[source]
        if not len(source):
            return _Trials(source, source, source, np.zeros((0, 2)), left_out)
    row, values = rows_of(data, Design.of(task)), [responses_of(data, task)]
    if task.measure:
        measures = columns.numbers(data, task.measure)
        is_timed = (values[0] == task.responses) | task.times_every_response
        measures = np.where(is_timed & task.can_measure[row], measures, np.nan)
        columns.refuse(
            data, task.measure, (measures <= 0) & (not task.is_signed), "must be above 0"
        )
        check_seconds(task, measures)
        values.append(measures)
    case = _items(data, group, row) if task.case_column else ranks(group * len(task.rows()) + row)
    return _Trials(source, row, case, np.column_stack(values), left_out)


def _runs(data: pd.DataFrame, task: Any, group: np.ndarray, by: Sequence[str]) -> _Trials:
    """A trial with no response is not scored, but its feedback still teaches."""
    if "count" in data or "trial" not in data:
        raise ValueError(
            "category learning needs a row for each trial, numbered in a column 'trial'. Each "
            "block's mean of 'correct' can be fitted with loss='squares'"
        )
    row, labels = rows_of(data, Design.of(task)), task.stimuli.labels
    if task.is_fixed and "stimulus" not in data:
        shown = task.order[row] + 1
    else:
        shown = numbered(data, "stimulus", labels)
        columns.refuse(data, "stimulus", shown == 0, "has no coordinates in the task")
    answered, responses = columns.column(data, "response").notna().to_numpy(), 0 * row
    responses[answered] = responses_of(data[answered], task)
    truth = task.categories[shown - 1]
    for name, expected in (("category", truth), ("correct", truth == responses)):
        if name in data:
            stated = pd.to_numeric(data[name], errors="coerce").to_numpy(float, na_value=np.nan)
            differs = (stated != expected) & ~np.isnan(stated) & answered & (truth > 0)
            columns.refuse(data, name, differs, "disagrees with the task's categories")
    names = [name for name in ("subject", "list") if name in data]
    run, first = columns.combine([group, *(columns.labels(data, name)[0] for name in names)])
    twice = pd.Index(run * task.steps + row).duplicated()
    columns.refuse(data, "trial", twice, "comes twice in one run; number trials across the blocks")
    late = row >= np.bincount(run)[run]
    columns.refuse(
        data, "trial", late, "follows a missing one; keep its row, with an empty response"
    )
    check_blocks(data, task)
    case = ranks(group[first[first < len(data)]])[pd.factorize(run, sort=True)[0]]
    left_out = {"trials with no response": int((~answered).sum())}
    return _Trials(np.arange(len(data)), row, case, np.column_stack([responses, shown]), left_out)


def check_seconds(task: Task, latencies: np.ndarray) -> None:
    known = latencies[np.isfinite(latencies)]
    if task.measure == "latency" and len(known) and np.median(known) > _LONGEST_LATENCY:
        raise ValueError(f"latency must be in seconds, but its median is {np.median(known):g}")


def _items(data: pd.DataFrame, group: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Each trial's pair, numbered within its group."""
    if "item" not in data:
        raise ValueError(
            "a pair's trials depend on each other, so the data need a column 'item'. "
            "Means can be fitted with loss='squares'"
        )
    columns.refuse(data, "item", data["item"].isna().to_numpy(), "must not be empty")
    names = [name for name in ("subject", "session", "list", "item") if name in data]
    item, first = columns.combine([group, *(columns.labels(data, name)[0] for name in names)])
    twice = pd.Index(item * (row.max() + 1) + row).duplicated()
    columns.refuse(
        data, "item", twice, "has two responses on one trial; number its lists in 'list'"
    )
    return ranks(group[first[first < len(data)]])[pd.factorize(item, sort=True)[0]]


def checked_lists(data: pd.DataFrame, task: FreeRecall, by: Sequence[str]) -> Recalls:
    """A table's lists, if they are all of the kind that the task describes."""
    found, study = recalls(data, by, task.list_length), task.study

    def refuse(bad: np.ndarray, problem: str) -> None:
        if bad.any():
            names = [name for name in dict.fromkeys([*by, "subject", "list"]) if name in data]
            where = data[names].iloc[found.first[bad.argmax()]]
            raise ValueError(f"in {listed(names)} = {listed(where)}, {problem}")

    wrong = found.length != study.length
    refuse(
        wrong,
        f"the list has {found.length[wrong.argmax()]} words and the task {study.length}. For "
        "several lengths, pass task={'list_length': {length: FreeRecall(length, ...)}}",
    )  # fmt: skip
    cues = (found.cues > 0).sum(1) * (found.cues_are_categories == study.cues_are_categories)
    kind = "categories" if study.cues_are_categories else "words"
    refuse(
        (cues != study.cues) | (found.cues.any(1) & (cues == 0)),
        f"the rows whose trial_type is 'cue' are not the task's {study.cues} {kind}",
    )
    if study.categories:
        refuse((found.category == 0).any(1), "a studied word has no 'category'")
    refuse(*task.plan.mismatch(found.category - 1, found.cues[:, : study.cues] - 1))
    return found


def _lists(data: pd.DataFrame, task: Any, group: np.ndarray, by: Sequence[str]) -> _Trials:
    found = checked_lists(data, task, by)
    values = np.stack([found.sequences() + 1, found.cues, found.category][: task.fields], axis=-1)
    number, row = np.indices(values.shape[:2]).reshape(2, -1)
    is_word = found.position > 0
    left_out = {
        "intrusions": int((~is_word).sum()),
        "repeats": int((is_word & found.repeat).sum()),
        "recalls of cues": int((is_word & ~found.repeat & ~found.is_correct).sum()),
    }
    case = ranks(group[found.first])[number]
    return _Trials(found.first[number], row, case, values.reshape(-1, task.fields), left_out)


def record_table(design: Design, records: np.ndarray) -> pd.DataFrame:
    """Simulated subjects' ``records[subjects, cases, rows, fields]``, as their data would be."""
    parts, lists, subjects = [], 0, np.arange(1, len(records) + 1)
    for labels, task, rows in design.blocks():
        own = records[:, : task.cases, rows]
        if isinstance(task, FreeRecall):
            part = _psifr(task, own, lists)
            lists += task.lists
        else:
            (kinds, described), given = task.trials(), task.from_records(own)
            values = task.recorded_columns(given)
            flat = {name: column.ravel() for name, column in described.items()}
            part = long_table(Design.of(task), {"subject": subjects}, kinds.ravel(), flat, values)
        for place, (name, label) in enumerate(labels.items(), 1):
            part.insert(place, name, label)
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    return pd.concat(parts).sort_values("subject", kind="stable", ignore_index=True)


def _psifr(task: FreeRecall, records: np.ndarray, earlier: int) -> pd.DataFrame:
    """Lists are numbered on from the ``earlier`` ones, and no word is in two of them."""
    study, flat = task.study, records.reshape(-1, *records.shape[2:]).astype(np.int32)
    length, cues = study.length, study.cues
    shown = np.broadcast_to(np.arange(1, length + 1, dtype=np.int32), flat.shape[:2])
    serial = np.hstack([shown, flat[:, :cues, 1] if cues else shown[:, :0], flat[..., 0] - 1])
    number, place = np.nonzero(serial)
    serial, sizes = serial[number, place], [length, cues, length]
    kind = np.repeat(np.arange(3), sizes)[place]
    subject, own = np.divmod(number, task.lists)
    table = {
        "subject": subject + 1,
        "list": own + earlier + 1,
        "position": np.concatenate([np.arange(1, size + 1) for size in sizes])[place],
        "trial_type": pd.array(["study", "cue", "recall"], "str").take(kind),
        "item": (own + earlier) * MAX_LENGTH + serial,
    }
    if study.categories:
        is_name = (kind == 1) & study.cues_are_categories
        category = np.where(is_name, serial, flat[number, serial - 1, 2])
        labels = task.plan.labels or range(1, study.categories + 1)
        table["category"] = pd.Series(labels).array.take(category - 1)
        if is_name.any():
            table["item"] = pd.arrays.IntegerArray(table["item"], is_name)
    return pd.DataFrame(table, copy=False)
