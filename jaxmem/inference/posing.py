"""From a table and the user's description of a model to a `Problem` and its data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxmem.core import Model
from jaxmem.core.capabilities import RatingModel
from jaxmem.core.checks import listed
from jaxmem.core.parameter import Column, packed, row_of
from jaxmem.core.supports import Criteria
from jaxmem.inference.formula import Formula
from jaxmem.inference.observed import Observed
from jaxmem.inference.placing import link_limits, used_levels
from jaxmem.inference.problem import Problem
from jaxmem.inference.regression import Matrix, Regression, Terms, as_matrix, factored
from jaxmem.inference.roles import Roles
from jaxmem.io import columns
from jaxmem.io.tables import rows_table
from jaxmem.io.tally import MAX_CELLS, Cases, Tally, grouped, tally
from jaxmem.tasks.design import Tasks

_FEW_CONDITIONS = 32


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
        if self.observed.covariates.shape[-1]:
            parts.append(_cases(self.tally).columns)
        table = pd.concat(parts, axis=1)
        return table.loc[:, ~table.columns.duplicated()], (group, slot)


def pose(
    roles: Roles, data: pd.DataFrame, task: Tasks | None, by: Sequence[str], pool: Sequence[str],
    progress: bool,
) -> Posed:  # fmt: skip
    if not roles.formulas:
        counted = tally(data, roles.model, task, by=by, conditions=roles.conditions, pool=pool)
        problem = Problem.of(roles, counted.design, counted.observed, progress)
        return Posed(problem, counted, Observed.plain(counted.counts, problem.layout.size))
    formulas = roles.formulas.values()
    named = list(dict.fromkeys(column for formula in formulas for column in formula.columns))
    if outcomes := [
        column for column in named if column in ("rating", "response", "correct", "count")
    ]:
        raise ValueError(
            f"{listed(outcomes)} is what the model predicts, so a formula cannot use it"
        )
    within = _within(data, by, named)
    item = _item_column(roles)
    combinations = np.prod([data[column].nunique() for column in within], dtype=float)
    by_slot = isinstance(roles.model, RatingModel) and bool(item or combinations > _FEW_CONDITIONS)
    if not by_slot:
        varied = {f.name: packed([c for c in f.columns if c in within]) for f in formulas}
        roles = replace(roles, vary={**roles.vary, **{n: c for n, c in varied.items() if c}})
    predictors = list(dict.fromkeys([*named, *([item] if item else [])]))
    counted = tally(
        data,
        roles.model,
        task,
        by=by,
        conditions=roles.conditions,
        pool=pool,
        predictors=predictors,
    )
    if not counted.counts.any():
        raise ValueError("every count is 0, so the data hold no trials")
    return (_by_slot if by_slot else _by_level)(roles, counted, within, progress)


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


def _by_level(roles: Roles, counted: Tally, within: list[str], progress: bool) -> Posed:
    """Where each combination of a formula's within-subject columns is a level of the design."""
    design, cases, regressions, between = counted.design, _cases(counted), {}, {}
    model, trials = roles.resolve(design)[0], counted.counts.any(-1)
    for name, formula in roles.formulas.items():
        column = roles.vary.get(name)
        used = used_levels(name, column, design.levels(model, name, column), counted.observed)
        group, level = np.nonzero(
            np.column_stack([trials[:, rows].any(1) for rows in used.values()])
        )
        grid = _between_columns(formula, cases, within).reindex(group).reset_index(drop=True)
        for own, values in pd.DataFrame([row_of(column, label) for label in used]).items():
            grid[own] = _like(values.iloc[level], cases.columns[own])
        terms, values, covariates = factored(
            formula, grid, [c for c in formula.columns if c in within]
        )
        by_level = as_matrix(values[np.unique(level, return_index=True)[1]])
        regressions[name] = _regression(
            model, counted, formula, terms, column, tuple(used), by_level
        )
        between[name] = _per_group(covariates, group, len(trials))
    problem = Problem.of(roles, design, counted.observed, progress, regressions)
    plain = Observed.plain(counted.counts, 0)
    return Posed(problem, counted, plain._replace(between=_between(problem, between)))


def _by_slot(roles: Roles, counted: Tally, within: list[str], progress: bool) -> Posed:
    """Where trials that differ in an item or a covariate each have their own probabilities."""
    design, cases, regressions, between = counted.design, _cases(counted), {}, {}
    model, (groups, rows, responses) = roles.resolve(design)[0], counted.counts.shape
    kind = cases.group * rows + cases.row
    rank = np.arange(len(kind)) - np.searchsorted(kind, kind)
    slots = int(rank.max()) + 1
    if groups * rows * slots * responses > MAX_CELLS:
        raise ValueError(f"{groups:,} groups need more than the limit of {MAX_CELLS:.0e} cells")
    slot, parts = cases.row * slots + rank, []
    for name, formula in roles.formulas.items():
        used = np.isin(
            cases.row,
            used_levels(name, None, design.levels(model, name, None), counted.observed)[None],
        )
        group, grid = cases.group[used], cases.columns[used].reset_index(drop=True)
        for column, values in _between_columns(formula, cases, within).items():
            grid[column] = values.reindex(group).array
        terms, values, covariates = factored(
            formula, grid, [c for c in formula.columns if c in within]
        )
        # An empty slot has the average trial's terms, so that its probabilities stay finite.
        part = np.tile(values.mean(0), (groups, rows * slots, 1))
        part[group, slot[used]] = values
        found = _regression(
            model, counted, formula, terms, None, (None,), as_matrix(values.mean(0)[None])
        )
        regressions[name] = replace(found, first=sum(own.shape[-1] for own in parts))
        between[name] = _per_group(covariates, group, groups)
        parts.append(part[..., list(terms.changes)])
    items, labels = np.zeros((groups, rows * slots), np.int32), None
    if column := _item_column(roles):
        codes, found = columns.labels(cases.columns, column)
        if None in found:
            raise ValueError(f"{column!r} has item effects, but is empty on some trials")
        items[cases.group, slot], labels = codes, pd.Series(found, name=column)
    for name in (
        name for name in model.specs() if name in regressions and roles.formulas[name].item
    ):
        width = len(regressions[name].limits[0])
        # An item moves all the criteria together.
        shifted = (
            (width // 2,) if isinstance(model.spec(name).support, Criteria) else tuple(range(width))
        )
        first = sum(own.shape[-1] for own in parts)
        regressions[name] = replace(regressions[name], shifted=shifted, first_shift=first)
        parts.append(np.zeros((groups, rows * slots, len(shifted))))
    counts = np.zeros((groups, rows * slots, responses))
    counts[cases.group, slot] = cases.counts
    problem = Problem.of(roles, design, counted.observed, progress, regressions, slots)
    note = f"values of {' and '.join(regressions)} are for the average trial, and average item"
    problem = replace(problem, notes=(*problem.notes, note))
    observed = Observed(counts, np.concatenate(parts, -1), _between(problem, between), items)
    return Posed(problem, counted, observed, labels)


def _cases(counted: Tally) -> Cases:
    if counted.cases is None:
        raise ValueError("a formula needs the table's cases")
    return counted.cases


def _regression(
    model: Model,
    counted: Tally,
    formula: Formula,
    terms: Terms,
    column: Column | None,
    levels: tuple,
    values: Matrix,
) -> Regression:
    spec, lead = model.spec(formula.name), counted.design.lead
    unit = model.unit(formula.name, lead)
    limits = link_limits(spec, unit, spec.support.length(lead.responses))
    return Regression(
        formula.name, spec.support, unit, terms, formula.correlated, column, levels, values, limits
    )


def _between_columns(formula: Formula, cases: Cases, within: list[str]) -> pd.DataFrame:
    """Each group's value of the formula's between-subject columns."""
    return (
        cases.columns[[c for c in formula.columns if c not in within]].groupby(cases.group).first()
    )


def _like(values: pd.Series, column: pd.Series) -> object:
    """Labels with the data's own order of categories, if it has one."""
    return (
        values.astype(column.dtype)
        if column.dtype == "category" and column.name != "status"
        else values
    ).array


def _per_group(covariates: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """A group with no trials for a parameter has the average covariates."""
    table = np.tile(covariates.mean(0), (groups, 1))
    table[group] = covariates
    return table


def _between(problem: Problem, covariates: dict[str, np.ndarray]) -> np.ndarray:
    layout = problem.layout
    between = np.ones((len(next(iter(covariates.values()))), layout.loadings.shape[1]))
    for name, values in covariates.items():
        between[:, layout.effects(name)] = values[..., None]
    return between
