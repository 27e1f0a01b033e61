"""A whole experiment: one task, or several keyed by the values of data columns."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model, Spec
from jaxmem.core.model import check_is_model
from jaxmem.core.parameter import Column, columns_of, level_of, packed, row_of
from jaxmem.core.pytree import Pytree
from jaxmem.ops.draws import kept
from jaxmem.tasks.base import Task

type Tasks = Task | Mapping[Any, Any] | Design
"""A task, ``{value: task}``, or ``{column: {value: task}}``."""

type Labels = tuple[tuple[str, Hashable], ...]


class Design(Pytree):
    """Blocks that share parameters, each a task with the column values that mark its trials.

    Its table of counts stacks the rows of the blocks.
    """

    tasks: tuple[Task, ...]
    labels: tuple[Labels, ...] = eqx.field(static=True)

    @classmethod
    def of(cls, tasks: Tasks, column: str = "task") -> Design:
        """The design for a verb's ``task=``; ``column`` holds the keys of ``{value: task}``."""
        if isinstance(tasks, Task | Design):
            return cls((tasks,), ((),)) if isinstance(tasks, Task) else tasks
        key: Column = column
        if isinstance(tasks, Mapping) and len(tasks) == 1:
            ((name, inner),) = tasks.items()
            if isinstance(inner, Mapping):
                key, tasks = name, inner
        blocks = list(tasks.values()) if isinstance(tasks, Mapping) else []
        if not blocks or not all(isinstance(task, Task) for task in blocks):
            raise TypeError(
                "task must be a task such as jm.tasks.Recognition(), or several as "
                f"{{column: {{value: task}}}}; got {tasks!r}"
            )
        bound = [task for task in blocks if task.response_column == "rating" or task.is_sequence]
        if len(set(map(_form, blocks if any(t.is_sequence for t in bound) else bound))) > 1:
            raise ValueError("tasks used together need the same response scale and columns")
        if used := [c for c in columns_of(key) if any(c in task.rows()[0] for task in blocks)]:
            raise ValueError(f"{used[0]!r} cannot key the tasks: a task uses it itself")
        if isinstance(key, tuple) and any(np.shape(value) != (len(key),) for value in tasks):
            raise ValueError(f"each task needs a tuple of values for {key}")
        return cls(tuple(blocks), tuple(tuple(row_of(key, value).items()) for value in tasks))

    @property
    def lead(self) -> Task:
        """The first task with ratings, or else the first, which sets defaults for all."""
        return next((t for t in self.tasks if t.response_column == "rating"), self.tasks[0])

    @property
    def columns(self) -> list[str]:
        """The columns that identify a row."""
        own = (name for labels, task, _ in self.blocks() for name in labels | task.rows()[0])
        return list(dict.fromkeys(own))

    @property
    def responses(self) -> int:
        """The most that any task has. The others' tables are padded."""
        return max(task.responses for task in self.tasks)

    @property
    def fields(self) -> int:
        return max(task.fields for task in self.tasks)

    @property
    def is_plain(self) -> bool:
        """Whether every task is a table of counts, and all have the same columns."""
        return not self.fields and (len(self.tasks) == 1 or len(set(map(_form, self.tasks))) == 1)

    @property
    def scale(self) -> tuple[str, np.ndarray]:
        """The name of a table's axis of responses, and its labels."""
        lead, is_one = self.lead, len({task.response_column for task in self.tasks}) == 1
        name, first = (lead.response_column, lead.first_response) if is_one else ("response", 1)
        return name, np.arange(self.responses) + first

    def averaged(self) -> Design:
        return Design(tuple(task.averaged() for task in self.tasks), self.labels)

    def expected(self) -> Design:
        return Design(tuple(task.expected() for task in self.tasks), self.labels)

    def padded(self, table: Array) -> Array:
        """One task's table, as wide as the design's."""
        spare = self.responses - table.shape[-1]
        return jnp.pad(table, ((0, 0), (0, spare))) if spare else table

    def blocks(self) -> Iterator[tuple[dict[str, Hashable], Task, slice]]:
        """Each block's column values, task, and rows in the stacked table."""
        start = 0
        for labels, task in zip(self.labels, self.tasks, strict=True):
            rows = slice(start, start + len(task.rows()))
            yield dict(labels), task, rows
            start = rows.stop

    def rows(self) -> list[dict[str, Hashable]]:
        if self.labels == ((),):
            return self.tasks[0].rows()
        blank = dict.fromkeys(self.columns)
        return [blank | labels | row for labels, task, _ in self.blocks() for row in task.rows()]

    def crossed(self, conditions: Mapping[str, Sequence[Hashable]]) -> Design:
        """Repeat the blocks at every combination of the levels of further columns."""
        known = self.columns
        new = {c: levels for c, levels in conditions.items() if c not in known}
        extras = [tuple(zip(new, values, strict=True)) for values in product(*new.values())]
        return Design(
            tuple(task for _ in extras for task in self.tasks),
            tuple(extra + labels for extra in extras for labels in self.labels),
        )

    def for_model(self, model: Model, between: Collection[str] = ()) -> Design:
        """The design, run once at each level of any further column that a parameter varies by.

        A subject has only one level of the columns ``between``.
        """
        conditions: dict[str, dict[Hashable, None]] = {}
        for levels in model.varied().values():
            for column in (own for own in levels.columns if own not in between):
                conditions.setdefault(column, {}).update(
                    {row[column]: None for row in levels.rows()}
                )
        return self.crossed({column: list(labels) for column, labels in conditions.items()})

    def bind[M: Model](self, model: M) -> M:
        if len(self.tasks) == 1:
            return self.lead.bind(model)
        check_is_model(model)
        model, first = self.lead.bind(model, model.specs()), self.lead
        used = set(model.specs()) - self.ignores(model)
        for task in (first, *(task for task in self.tasks if task is not first)):
            model = task.bind(model, used)
        return model

    def ignores(self, model: Model) -> set[str]:
        """The parameters that play no part in any task."""
        return set.intersection(*(task.ignores(model) for task in self.tasks))

    def user(self, model: Model, name: str) -> Task:
        """The task that gives a parameter its default."""
        tasks = (task for task in (self.lead, *self.tasks) if name not in task.ignores(model))
        return next(tasks, self.lead)

    def spec(self, model: Model, name: str) -> Spec:
        return model.spec_for(name, self.user(model, name))

    def shape_of(self, model: Model, name: str) -> tuple[int, ...]:
        return model.shape_of(name, self.user(model, name))

    def default(self, model: Model, name: str) -> Any:
        """A parameter's declared default, or else the task's; None if it has neither."""
        declared = self.spec(model, name).default
        return model.defaults(self.user(model, name)).get(name) if declared is None else declared

    def levels(self, model: Model, name: str, column: Column | None) -> dict[Hashable, list[int]]:
        """The rows that depend on each level of a parameter; the one level None if not varied."""
        levels: dict[Hashable, list[int]] = {}
        for labels, task, rows in self.blocks():
            if name in task.ignores(model):
                continue
            inner = packed([own for own in columns_of(column) if own not in labels])
            if not set(columns_of(inner)) <= task.rows()[0].keys():
                raise ValueError(f"{name} varies by {column!r}, which {type(task).__name__} lacks")
            for label, indices in task.levels(model, name, inner).items():
                level = level_of(column, labels | row_of(inner, label))
                levels.setdefault(level, []).extend(rows.start + index for index in indices)
        return levels

    def probabilities(self, model: Model) -> Array:
        return jnp.concatenate(
            [self.padded(task.probabilities(model.at(labels))) for labels, task, _ in self.blocks()]
        )

    def free_by_default(self, model: Model, vary: Mapping[str, str]) -> set[str]:
        """The parameters that any of the tasks identifies."""
        return set().union(*(task.free_by_default(model, vary) for task in self.tasks))

    def likelihood(self, model: Model) -> str:
        """The least exact of the tasks' labels."""
        labels = (task.likelihood(model) for task in self.tasks)
        return max(labels, key=("exact", "numerical", "learned").index)

    def is_stepped(self, model: Model) -> np.ndarray:
        return np.logical_or.reduce([model.is_stepped(task) for task in self.tasks])

    def simulate(self, model: Model, key: Array, counts: bool) -> Array:
        """One subject's table of counts. Or else their responses in a flat vector if the design
        is plain, and their records if not.
        """
        parts, is_plain, (cases, _, fields) = [], self.is_plain, self.record_shape
        for index, (labels, task, _) in enumerate(self.blocks()):
            responses = task.simulate(model.at(labels), jax.random.fold_in(key, index))
            if counts or is_plain:
                parts.append(self.padded(task.tally(responses)) if counts else responses.ravel())
            else:
                own = task.records(kept(responses)).astype(jnp.float32)
                parts.append(
                    jnp.pad(own, ((0, cases - len(own)), (0, 0), (0, fields - own.shape[2])))
                )
        return jnp.concatenate(parts, axis=int(not (counts or is_plain)))

    @property
    def record_shape(self) -> tuple[int, int, int]:
        """That of one simulated subject's records."""
        return max(task.cases for task in self.tasks), len(self.rows()), max(self.fields, 1)

    def tallied(self, records: np.ndarray) -> np.ndarray:
        """``[..., rows, responses]`` from ``records[..., cases, rows, fields]``."""
        *groups, cases, rows = records.shape[:-1]
        first = np.arange(np.prod(groups, dtype=int) * rows).reshape(-1, 1, rows) * (
            self.responses + 1
        )
        cells = first + records[..., 0].reshape(len(first), cases, rows).astype(np.intp)
        counts = np.bincount(cells.ravel(), minlength=first.size * (self.responses + 1))
        return counts.reshape(*groups, rows, -1)[..., 1:]

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The row of each simulated response, and the columns that describe trials."""
        parts = [(task.trials(), rows.start) for _, task, rows in self.blocks()]
        columns = {
            name: np.concatenate([described[name].ravel() for (_, described), _ in parts])
            for name in parts[0][0][1]
            if all(name in described for (_, described), _ in parts)
        }
        return np.concatenate([rows.ravel() + start for (rows, _), start in parts]), columns


def _form(task: Task) -> tuple:
    options = task.outcomes(np.arange(1, task.responses + 1))
    scale = tuple((name, *labels.tolist()) for name, labels in options.items())
    return task.response_column, scale, tuple(task.rows()[0])
