"""Finding a table's design, and the row and response of each of its trials."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core import EvidenceModel, Model, Simulator, StepModel, StimulusModel
from jaxmem.core.checks import listed
from jaxmem.core.connectionist import Connectionist
from jaxmem.core.recalling import Recaller
from jaxmem.io import columns, stimuli
from jaxmem.io.recalls import is_free_recall
from jaxmem.tasks import CategoryLearning, FreeRecall, Recognition, Retention, Task
from jaxmem.tasks.design import Design, Tasks
from jaxmem.tasks.stimuli import StimulusTask

_STANDARD = (
    "subject", "status", "rating", "correct", "count", "list", "trial", "response", "position",
    "output_position", "serial_position", *stimuli.NAMES,
)  # fmt: skip


def design_of(data: pd.DataFrame, model: Model, task: Tasks | None) -> Design:
    """The design that the user gave, or else the one that the data determine."""
    if task is not None:
        return Design.of(task, _key_column(data, task))
    if isinstance(model, StimulusModel):
        return Design.of(stimuli.task_of(data, model))
    if isinstance(model, Recaller) and (is_free_recall(data) or not columns.has_judgements(data)):
        return Design.of(_recall_task(columns.with_names(data, ["delay", "correct"]), model))
    _refuse_choices(data)
    return Design.of(Recognition(ratings=scale_of(data, _scale(model))))


def scale_of(data: pd.DataFrame, given: int | None = None) -> int:
    """The number of ratings, from the trials that have one."""
    declared = data.attrs.get("scale")
    # Unless the ratings have been changed since they were read.
    if (
        not given
        and declared
        and "rating" in data
        and data["rating"].max() == declared.get("highest")
    ):
        given = declared["ratings"]
    is_judged = columns.column(data, columns.response_name(data)).notna()
    return columns.ratings(
        data if is_judged.all() or not is_judged.any() else data[is_judged], given
    )[1]


def answered(data: pd.DataFrame, design: Design) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The table with a stand-in for each missing choice, and if there are any, which rows are real.

    In recall, an empty cell may as well mean a failure, so it stays an error.
    """
    lead = design.lead
    if not design.is_plain or lead.is_recall or lead.is_sequence:
        return data, None
    names = [name for name in lead.outcomes(np.zeros(0, int)) if name in data]
    names = names or [name for name in ["response"] if name in data]
    if not (is_blank := data[names].isna().any(axis=1).to_numpy()).any() or is_blank.all():
        return data, None
    return data.fillna(data[names].iloc[is_blank.argmin()].to_dict()), ~is_blank


def for_design(data: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The table with the columns of any task but recognition in their own letter case."""
    own = [task for task in design.tasks if task.is_recall or isinstance(task, StimulusTask)]
    if not own:
        return data
    rows = (name for task in own for name in task.rows()[0])
    return columns.with_names(data, [*rows, *response_columns(design), "list", "item", "correct"])


def responses_of(data: pd.DataFrame, task: Task) -> np.ndarray:
    """Each trial's response, numbered from 1."""
    if isinstance(task, StimulusTask):
        return stimuli.choices(data, task)
    if task.is_sequence:
        return columns.options(data, task.response_column, task.responses)
    if task.response_column == "rating":
        _refuse_choices(data)
        return columns.ratings(data, task.responses)[0]
    responses = np.zeros(len(data), np.intp)
    for name in task.outcomes(responses[:0]):
        responses = 2 * responses + columns.binary(data, name) - 1
    return responses + 1


def response_columns(design: Design) -> set[str]:
    names = {name for task in design.tasks for name in task.outcomes(np.zeros(0, int))}
    measures = {task.measure for task in design.tasks if task.measure}
    names |= {"stimulus"} if isinstance(design.lead, CategoryLearning) else set()
    return names | measures | ({"response"} if names & {"rating", "old", "same"} else set())


def rows_of(data: pd.DataFrame, design: Design) -> np.ndarray:
    """The design's row for each row of the data."""

    def explained(row: dict) -> str:
        blocks = (task for labels, task, _ in design.blocks() if labels.items() <= row.items())
        return next((task.unknown({n: row[n] for n in task.rows()[0]}) for task in blocks), "")

    return places(data, design.columns, [tuple(row.values()) for row in design.rows()], explained)


def blocks_of(data: pd.DataFrame, design: Design) -> np.ndarray:
    """The design's block for each row of the data."""
    names = list(dict(design.labels[0]))
    return places(data, names, [tuple(dict(labels).values()) for labels in design.labels])


def places(
    data: pd.DataFrame,
    names: list[str],
    rows: list[tuple],
    explained: Callable[[dict], str] | None = None,
) -> np.ndarray:
    """Which of ``rows`` has each trial's values in these columns."""
    if not names:
        return np.zeros(len(data), np.intp)
    coded: list[Any] = [
        columns.statuses(data) if name == "status" else columns.labels(data, name) for name in names
    ]
    joint, first = columns.combine([codes for codes, _ in coded])
    known = {values: index for index, values in enumerate(rows)}
    found = np.zeros(len(first), np.intp)
    for code in np.flatnonzero(first < len(data)):
        values = tuple(labels[codes[first[code]]] for codes, labels in coded)
        if values not in known:
            raise ValueError(
                (explained and explained(dict(zip(names, values, strict=True))))
                or f"the data have trials with {listed(names)} = {listed(values)}, "
                f"but the task has only {listed(known)}"
            )
        found[code] = known[values]
    return found[joint]


def _refuse_choices(data: pd.DataFrame) -> None:
    if "correct" in data and "status" not in data and not columns.has_judgements(data):
        raise ValueError(
            "the data have no column 'status'. Forced choices go to jm.analysis.forced_choice, "
            "or are fitted with task=jm.tasks.ForcedChoice(...)"
        )


def _key_column(data: pd.DataFrame, task: Tasks) -> str:
    """The column whose values key ``{value: task}``."""
    if not isinstance(task, Mapping) or not all(isinstance(t, Task) for t in task.values()):
        return "task"
    matches = [n for n in data if n not in _STANDARD and set(data[n].unique()) == set(task)]
    if "task" not in data and len(matches) != 1:
        raise ValueError(
            f"cannot tell which column holds the tasks' keys {listed(task)}; "
            "name it with task={column: {value: task}}"
        )
    return "task" if "task" in data else matches[0]


def _scale(model: Model) -> int | None:
    """The number of ratings that a model given without a task implies, if any."""
    if isinstance(model, EvidenceModel | Simulator):
        raise ValueError(
            f"{type(model).__name__} needs a task, since its predictions depend on the list: "
            "pass task=jm.tasks.Recognition(list_length=..., ratings=...)"
        )
    given = (getattr(model, n) is not None for n, s in model.specs().items() if s.support.vector)
    return model.example_task().responses if any(given) else None


def _recall_task(data: pd.DataFrame, model: Model) -> Tasks:
    """Immediate free recall at each length and pace, or retention at each delay."""
    if is_free_recall(data) and "list_length" in data:
        if "delay" in data or data.get("trial_type", pd.Series()).eq("cue").any():
            raise ValueError(
                "free recall with a delay or with cues needs task=jm.tasks.FreeRecall(...)"
            )
        if "seconds_per_item" in data:
            key = "list_length", "seconds_per_item"
            found = data[list(key)].drop_duplicates().itertuples(index=False, name=None)
            return {key: {own: FreeRecall(*own) for own in found}}
        if isinstance(model, StepModel):
            return {
                "list_length": {n: FreeRecall(n) for n in data["list_length"].unique().tolist()}
            }
    elif {"delay", "correct"} <= set(data) and getattr(model, "is_timeless", False):
        return Retention(np.unique(columns.numbers(data, "delay")))
    if isinstance(model, Connectionist):
        raise ValueError(f"{type(model).__name__} needs a task, since it depends on its training")
    raise ValueError(
        f"{type(model).__name__} needs a task, since its predictions depend on the timing: pass "
        "task=jm.tasks.FreeRecall(list_length, seconds_per_item), or another recall task"
    )
