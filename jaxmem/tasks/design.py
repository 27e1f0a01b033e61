"""A whole experiment: one task, or several keyed by the values of data columns."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.parameter import Column, columns_of, level_of, packed, row_of
from jaxmem.core.pytree import Pytree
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
        if isinstance(tasks, Mapping) and len(tasks) == 1:
            ((name, inner),) = tasks.items()
            if isinstance(inner, Mapping):
                column, tasks = name, inner
        blocks = list(tasks.values()) if isinstance(tasks, Mapping) else []
        if not blocks or not all(isinstance(task, Task) for task in blocks):
            raise TypeError(
                "task must be a task such as jm.tasks.Recognition(), or several as "
                f"{{column: {{value: task}}}}; got {tasks!r}"
            )
        if len({(t.response_column, t.responses, tuple(t.rows()[0])) for t in blocks}) > 1:
            raise ValueError("tasks used together need the same response scale and columns")
        if column in blocks[0].rows()[0]:
            raise ValueError(f"{column!r} cannot key the tasks: each task uses it itself")
        return cls(tuple(blocks), tuple(((column, value),) for value in tasks))

    @property
    def lead(self) -> Task:
        """The first task, which sets task-dependent defaults for all."""
        return self.tasks[0]

    @property
    def columns(self) -> list[str]:
        """The columns that identify a row."""
        return list(self.rows()[0])

    def blocks(self) -> Iterator[tuple[dict[str, Hashable], Task, slice]]:
        """Each block's column values, task, and rows in the stacked table."""
        start = 0
        for labels, task in zip(self.labels, self.tasks, strict=True):
            rows = slice(start, start + len(task.rows()))
            yield dict(labels), task, rows
            start = rows.stop

    def rows(self) -> list[dict[str, Hashable]]:
        return [labels | row for labels, task, _ in self.blocks() for row in task.rows()]

    def crossed(self, conditions: Mapping[str, Sequence[Hashable]]) -> Design:
        """Repeat the blocks at every combination of the levels of further columns."""
        new = {c: levels for c, levels in conditions.items() if c not in self.columns}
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
        for task in self.tasks:
            model = task.bind(model)
        return model

    def levels(self, model: Model, name: str, column: Column | None) -> dict[Hashable, list[int]]:
        """The rows that depend on each level of a parameter; the one level None if not varied."""
        levels: dict[Hashable, list[int]] = {}
        for labels, task, rows in self.blocks():
            inner = packed([own for own in columns_of(column) if own not in labels])
            for label, indices in task.levels(model, name, inner).items():
                level = level_of(column, labels | row_of(inner, label))
                levels.setdefault(level, []).extend(rows.start + index for index in indices)
        return levels

    def probabilities(self, model: Model) -> Array:
        return jnp.concatenate(
            [task.probabilities(model.at(labels)) for labels, task, _ in self.blocks()]
        )

    def free_by_default(self, model: Model, vary: Mapping[str, str]) -> set[str]:
        """The parameters that any of the tasks identifies."""
        return set().union(*(task.free_by_default(model, vary) for task in self.tasks))

    def likelihood(self, model: Model) -> str:
        """The least exact of the tasks' labels."""
        labels = [task.likelihood(model) for task in self.tasks]
        return "learned" if "learned" in labels else labels[0]

    def is_stepped(self, model: Model) -> np.ndarray:
        return np.logical_or.reduce([model.is_stepped(task) for task in self.tasks])

    def simulate(self, model: Model, key: Array, counts: bool) -> Array:
        """One subject's responses in a flat vector, or their table of counts."""
        parts = []
        for index, (labels, task, _) in enumerate(self.blocks()):
            responses = task.simulate(model.at(labels), jax.random.fold_in(key, index))
            parts.append(task.tally(responses) if counts else responses.ravel())
        return jnp.concatenate(parts)

    def trials(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The row of each simulated response, and the columns that describe trials."""
        parts = [(task.trials(), rows.start) for _, task, rows in self.blocks()]
        columns = {
            name: np.concatenate([described[name].ravel() for (_, described), _ in parts])
            for name in parts[0][0][1]
            if all(name in described for (_, described), _ in parts)
        }
        return np.concatenate([rows.ravel() + start for (rows, _), start in parts]), columns
