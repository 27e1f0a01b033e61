"""Tables of the tasks that present scaled stimuli: their responses, and the tasks they imply."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core import Model
from jaxmem.core.checks import listed
from jaxmem.io import columns
from jaxmem.tasks import (
    FactorialIdentification,
    Identification,
    Judgement,
    SameDifferent,
    Task,
    Triangle,
    VisualSearch,
)
from jaxmem.tasks.identification import MAX_LEVELS

KEYS = "stimulus", "stimulus_a", "first", "target"
LEVELS = "stimulus_a", "stimulus_b", "response_a", "response_b"
NAMES = (
    *KEYS, *LEVELS, "second", "distractor", "similarity", "distance", "same", "old", "responded",
    "correct", "latency", "trial", "block",
)  # fmt: skip
_WORDS = {
    "old": {"new": 1, "no": 1, "old": 2, "yes": 2},
    "same": {"different": 1, "no": 1, "same": 2, "yes": 2},
    "responded": {"no": 1, "yes": 2},
}


def is_of_stimuli(data: pd.DataFrame) -> bool:
    """Whether the columns are those of one of these tasks, and not of recognition or recall."""
    names = {str(name).lower() for name in data}
    pairs = {"first", "second"}, {"target", "distractor"}, {"stimulus_a", "stimulus_b"}
    is_single = "stimulus" in names and bool(names & {"response", *_WORDS})
    others = names & {"status", "trial_type", "serial_position"}
    return not others and (is_single or any(pair <= names for pair in pairs))


def numbered(data: pd.DataFrame, name: str, labels: Sequence[Hashable]) -> np.ndarray:
    """Each row's place among the labels, from 1, or 0. A number may be written as text."""
    codes, found = columns.labels(data, name)
    known: dict[Any, int] = {str(label).strip(): n for n, label in enumerate(labels, 1)}
    known |= {label: n for n, label in enumerate(labels, 1)}
    places: Any = [known.get(x) or known.get(str(x).strip(), 0) for x in found]
    return np.array(places, np.intp).take(codes)


def choices(data: pd.DataFrame, task: Any) -> np.ndarray:
    """Each trial's response, numbered from 1."""
    name = task.response_column
    if task.responses == 1:
        return np.ones(len(data), np.intp)
    if isinstance(task, FactorialIdentification):
        a, b = map(columns.options, [data] * 2, LEVELS[2:], task.ratings, strict=True)
        return (a - 1) * task.ratings[1] + b
    if isinstance(task, Identification):
        found = numbered(data, name, task.stimuli.labels)
        columns.refuse(data, name, found == 0, f"must be one of {listed(task.stimuli.labels)}")
        return found
    if not task.is_binary:
        return columns.options(data, name, task.responses)
    if name in _WORDS and name not in data and "response" in data:
        return columns.words(data, "response", _WORDS[name])
    return columns.binary(data, name)


def task_of(data: pd.DataFrame, model: Model) -> Task:
    """The task that the data determine."""
    data = columns.with_names(data, [*NAMES, "response"])
    found = [task for task in _candidates(data, model) if task.accepts(model)]
    if found:
        return found[0]
    name = type(model).__name__
    if any(hasattr(model, method) for method in ("categorize", "learn", "generalize")):
        example = type(model.example_task()).__name__
        raise ValueError(
            f"{name} needs the coordinates of the stimuli: "
            f"pass task=jm.tasks.{example}(coordinates, ...)"
        )
    example = model.example_task()
    wanted = [
        *example.rows()[0],
        *example.outcomes(np.zeros(0, int)),
        *filter(None, [example.measure]),
    ]
    raise ValueError(
        f"{name} needs a task, or columns that imply one, such as {listed(wanted)}; the data have "
        f"{listed(data.columns, 20)}"
    )


def _candidates(data: pd.DataFrame, model: Model) -> list[Task]:
    if set(LEVELS) <= set(data) and hasattr(model, "identify_levels"):
        sizes = [max(int(columns.options(data, name, MAX_LEVELS).max()), 2) for name in LEVELS]
        return [
            FactorialIdentification(sizes[:2], ratings=np.maximum(sizes[:2], sizes[2:]).tolist())
        ]
    if {"stimulus", "response"} <= set(data) and hasattr(model, "identify"):
        return [Identification(labels_in(data, ["stimulus"]))]
    names = ["first", "second"] if "first" in data else ["target", "distractor"]
    if not set(names) <= set(data):
        return []
    labels = labels_in(data, names)
    places = np.unique([numbered(data, name, labels) - 1 for name in names], axis=1)
    pairs: Any = [(labels[first], labels[second]) for first, second in places.T]
    if names[0] == "target":
        return [VisualSearch(labels, pairs=pairs)]
    if {"similarity", "distance"} <= set(data):
        raise ValueError("the data have both 'similarity' and 'distance'; choose one with task=")
    measures: Any = {"similarity", "distance"} & set(data)
    found: list[Task] = [Judgement(labels, measure=name, pairs=pairs) for name in measures]
    if "same" in data or "response" in data:
        timed = [True, False] if "latency" in data else [False]
        return found + [SameDifferent(labels, latency=own, pairs=pairs) for own in timed]
    return found + ([Triangle(labels, pairs=pairs)] if "correct" in data else [])


def labels_in(data: pd.DataFrame, names: list[str]) -> list:
    """The stimuli that these columns name, in sorted order, with numbers before text."""
    for name in names:
        columns.refuse(
            data, name, columns.column(data, name).isna().to_numpy(), "must not be empty"
        )
    found = {str(x).strip(): x for name in names for x in columns.labels(data, name)[1]}
    if getattr(data[names[0]].dtype, "ordered", False):
        order = list(data[names[0]].dtype.categories)
        if set(found.values()) <= set(order):
            return sorted(found.values(), key=order.index)
    numbers = pd.to_numeric(pd.Series(list(found), dtype=object), errors="coerce").fillna(np.inf)
    return [found[text] for _, text in sorted(zip(numbers, found, strict=True))]


def check_blocks(data: pd.DataFrame, task: Any) -> None:
    """Raise if a table of trials divides them otherwise than the learning task does."""
    if {"trial", "block"} <= set(data):
        trial, stated = (
            columns.options(data, "trial", task.steps) - 1,
            columns.numbers(data, "block"),
        )
        own = task.blocks[trial]
        differs = np.where(trial < task.training, stated != own, stated < own) & ~np.isnan(stated)
        plan = f"{task.training} trials of training in blocks of {task.block}, numbered from 1"
        columns.refuse(data, "block", differs, f"disagrees with the task's {plan}")


def check_whole(task: Task, groups: pd.DataFrame, counts: np.ndarray) -> None:
    """Raise if some group lacks a stimulus of the identification task that the data imply."""
    if isinstance(task, Identification | FactorialIdentification):
        shown = counts.reshape(len(counts), -1, len(task.rows()), counts.shape[-1]).any((1, 3))
        if (lacking := np.argwhere((shown != shown.any(0)) & shown.any(1)[:, None])).size:
            group, row = lacking[0]
            raise ValueError(
                f"{listed(groups.iloc[group])} lacks stimulus {listed(task.rows()[row].values())}, "
                "which others have. Fit different sets of stimuli separately, or pass task="
            )
