"""From a table and the user's description of a model to a `Problem` and its data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from jaxmem.core import StimulusModel
from jaxmem.core.capabilities import RatingModel
from jaxmem.core.checks import listed
from jaxmem.core.parameter import packed
from jaxmem.inference.observed import Observed
from jaxmem.inference.problem import Problem
from jaxmem.inference.regressors import Evaluation
from jaxmem.inference.roles import Roles
from jaxmem.io.means import averages
from jaxmem.io.recalls import with_lengths
from jaxmem.io.tables import rows_table
from jaxmem.io.tally import Tally, grouped, tally
from jaxmem.tasks.design import Tasks

_FEW_CONDITIONS = 32
_OUTCOMES = (
    "rating", "response", "correct", "count", "latency", "b_recalled", "c_recalled", "response_a",
    "response_b",
)  # fmt: skip


@dataclass(frozen=True)
class Posed:
    """A problem and its data."""

    problem: Problem
    tally: Tally
    observed: Observed
    items: pd.Series | None = None
    """The label of each item, under the name of their column."""

    def observations(self) -> tuple[pd.DataFrame, tuple[np.ndarray, np.ndarray]]:
        """The columns of each slot that has trials, and its group and place."""
        group, slot = np.nonzero(self.observed.counts.any(-1))
        parts = [
            self.tally.groups.iloc[group].reset_index(drop=True),
            rows_table(self.tally.design, slot // self.problem.slots),
        ]
        if self.observed.covariates.shape[-1] and self.tally.cases:
            parts.append(self.tally.cases.columns)
        table = pd.concat(parts, axis=1)
        return table.loc[:, ~table.columns.duplicated()], (group, slot)


def pose(
    roles: Roles, data: pd.DataFrame, task: Tasks | None, by: Sequence[str], pool: Sequence[str],
    progress: bool, loss: str = "likelihood",
) -> Posed:  # fmt: skip
    data = with_lengths(data)
    formulas, item = roles.formulas.values(), _item_column(roles)
    named = list(dict.fromkeys(column for formula in formulas for column in formula.columns))
    if outcomes := [column for column in (*named, item) if column in _OUTCOMES]:
        raise ValueError(f"{listed(outcomes)} is what the model predicts, and not a predictor")
    within = _within(data, by, named) if named else []
    combinations = np.prod([data[column].nunique() for column in within], dtype=float)
    by_slot = isinstance(roles.model, RatingModel) and bool(item or combinations > _FEW_CONDITIONS)
    if not by_slot:
        varied = {f.name: packed([c for c in f.columns if c in within]) for f in formulas}
        roles = replace(roles, vary={**roles.vary, **{n: c for n, c in varied.items() if c}})
    kept = list(dict.fromkeys([*named, *([item] if item else [])])) if formulas else None
    counted = (tally if loss == "likelihood" else averages)(
        data, roles.model, task, by=by, conditions=roles.conditions, pool=pool, predictors=kept
    )
    design = counted.design
    if isinstance(roles.model, StimulusModel):
        roles = _started(roles, counted, loss)
    if counted.cases is None:
        problem = Problem.of(roles, design, counted.observed, progress, loss=loss)
        observed = Observed.plain(counted.counts, problem.layout.size, counted.records)
        return Posed(replace(problem, notes=(*problem.notes, *counted.notes)), counted, observed)
    if not counted.counts.any():
        raise ValueError("every count is 0, so the data hold no trials")
    evaluation = Evaluation(roles, roles.resolve(design)[0], counted, counted.cases, within)
    found = evaluation.by_slot(item) if by_slot else evaluation.by_level()
    problem = Problem.of(
        roles, design, counted.observed, progress, found.regressions, found.slots, loss
    )
    notes = {
        f"values of {' and '.join(found.regressions)} are those of the average trial": by_slot,
        f"each combination of {' and '.join(by)} is taken to be a different person": len(by) > 1,
    }
    problem = replace(
        problem, notes=(*problem.notes, *counted.notes, *compress(notes, notes.values()))
    )
    between = np.ones((len(counted.counts), problem.layout.loadings.shape[1]))
    for name, covariates in found.between.items():
        between[:, problem.layout.effects(name)] = covariates[..., None]
    return Posed(problem, counted, found.observed._replace(between=between), found.items)


def _started(roles: Roles, tally: Tally, loss: str) -> Roles:
    """Let the model take its reference and units from the first task that has data."""
    model: Any = roles.model
    for _, task, rows in tally.design.blocks():
        if tally.observed[rows].any():
            task.bind(model)
            model, notes = model.started(task, tally.summary(task, rows, loss != "likelihood"))
            stimuli = task.stimuli  # type: ignore[attr-defined]
            if stimuli.coordinates is None and list(stimuli.labels) != [
                *range(1, len(stimuli) + 1)
            ]:
                notes = [
                    *notes,
                    f"estimates number the stimuli in the order {listed(stimuli.labels, 50)}",
                ]
            return replace(roles, model=model, notes=(*roles.notes, *notes))
    return roles


def _within(data: pd.DataFrame, by: Sequence[str], named: list[str]) -> list[str]:
    """The columns that take several values within some group."""
    group = grouped(data, by)[0]
    return [column for column in named if data[column].groupby(group).nunique().max() > 1]


def _item_column(roles: Roles) -> str | None:
    found = {formula.item for formula in roles.formulas.values()} - {None}
    if len(found) > 1:
        raise ValueError(
            f"only one column can have item effects, but {listed(sorted(map(str, found)))} do"
        )
    if found and not isinstance(roles.model, RatingModel):
        raise ValueError(
            f"item effects are for the detection models; {type(roles.model).__name__} makes its "
            "own items"
        )
    return next(iter(found), None)
