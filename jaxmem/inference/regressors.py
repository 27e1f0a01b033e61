"""Evaluating formulas on the data, by either of two routes.

Usually each combination of a formula's within-subject columns is a level of the design. With items,
or a covariate that changes on every trial, the trials that differ have a slot each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxmem.core import Model
from jaxmem.core.parameter import row_of
from jaxmem.core.supports import Criteria
from jaxmem.inference.formula import Formula
from jaxmem.inference.observed import Observed
from jaxmem.inference.placing import link_limits, used_levels
from jaxmem.inference.regression import Regression, as_matrix, factored
from jaxmem.inference.roles import Roles
from jaxmem.io.tally import MAX_CELLS, Cases, Tally


class Regressors(NamedTuple):
    """``between`` has each formula's covariates ``[groups, effects]``; ``observed`` lacks them."""

    regressions: dict[str, Regression]
    between: dict[str, np.ndarray]
    observed: Observed
    slots: int = 1
    items: pd.Series | None = None


@dataclass(frozen=True)
class Evaluation:
    """``model`` has every value filled in, and ``within`` the columns that change in a group."""

    roles: Roles
    model: Model
    tally: Tally
    cases: Cases
    within: Sequence[str]

    def by_level(self) -> Regressors:
        found = Regressors({}, {}, Observed.plain(self.tally.counts, 0, self.tally.records))
        trials = self.tally.counts.any(-1)
        for name, formula in self.roles.formulas.items():
            column, used = self.roles.vary.get(name), self._levels(name)
            seen = np.column_stack([trials[:, rows].any(1) for rows in used.values()])
            group, level = np.nonzero(seen)
            grid = pd.DataFrame([row_of(column, label) for label in used]).iloc[level]
            # A categorical column's order decides the reference level.
            kinds = {c: self.cases.columns[c].dtype for c in grid if c != "status"}
            grid = grid.astype({c: kind for c, kind in kinds.items() if kind == "category"})
            regression, values, found.between[name] = self._regressed(formula, grid, group)
            matrix = as_matrix(values[np.unique(level, return_index=True)[1]])
            found.regressions[name] = replace(
                regression, column=column, levels=tuple(used), values=matrix
            )
        return found

    def by_slot(self, item: str | None) -> Regressors:
        cases, (groups, rows, responses) = self.cases, self.tally.counts.shape
        kind = cases.group * rows + cases.row
        rank = np.arange(len(kind)) - np.searchsorted(kind, kind)
        slots = int(rank.max()) + 1
        if groups * rows * slots * responses > MAX_CELLS:
            raise ValueError(f"{groups:,} groups need more than the limit of {MAX_CELLS:.0e} cells")
        slot, shape = cases.row * slots + rank, (groups, rows * slots)
        regressions, between, covariates = {}, {}, np.zeros((*shape, 0))
        used = {name: np.isin(cases.row, self._levels(name)[None]) for name in self.roles.formulas}
        for name, formula in self.roles.formulas.items():
            group, grid = cases.group[used[name]], cases.columns[used[name]]
            regression, values, between[name] = self._regressed(formula, grid, group)
            regressions[name] = replace(regression, first=covariates.shape[-1])
            # An empty slot has the average trial's terms, so that its probabilities stay finite.
            terms = np.tile(values.mean(0), (*shape, 1))
            terms[group, slot[used[name]]] = values
            covariates = np.dstack([covariates, terms[..., list(regression.terms.changes)]])
        having = [n for n in self.model.specs() if n in regressions and self.roles.formulas[n].item]
        for name in having:
            own, width = regressions[name], len(regressions[name].limits[0])
            # An item moves all the criteria together.
            shifted = (width // 2,) if isinstance(own.support, Criteria) else tuple(range(width))
            regressions[name] = replace(own, shifted=shifted, first_shift=covariates.shape[-1])
            covariates = np.dstack([covariates, np.zeros((*shape, len(shifted)))])
        counts, numbers, items = np.zeros((*shape, responses)), np.zeros(shape, np.int32), None
        counts[cases.group, slot] = cases.counts
        if item:
            affected = np.any([used[name] for name in having], axis=0)
            codes, names = pd.factorize(cases.columns[item][affected], sort=True)
            if codes.min() < 0:
                raise ValueError(f"{item!r} has item effects, but is empty on some trials")
            numbers[cases.group[affected], slot[affected]] = codes
            items = pd.Series(names, name=item)
        observed = Observed.plain(counts, 0)._replace(covariates=covariates, items=numbers)
        return Regressors(regressions, between, observed, slots, items)

    def _levels(self, name: str) -> dict:
        column, design = self.roles.vary.get(name), self.tally.design
        return used_levels(
            name, column, design.levels(self.model, name, column), self.tally.observed
        )

    def _regressed(
        self, formula: Formula, grid: pd.DataFrame, group: np.ndarray
    ) -> tuple[Regression, np.ndarray, np.ndarray]:
        """The regression at the average row of ``grid``, its terms on each, and the covariates."""
        grid, within = grid.reset_index(drop=True), [c for c in formula.columns if c in self.within]
        rows = [row for own in self._levels(formula.name).values() for row in own]
        for column in (column for column in formula.columns if column not in within):
            known = self.cases.columns[column]
            # An empty cell on a trial that counts must be refused, and not filled from the rest.
            lacking = self.cases.group[known.isna() & np.isin(self.cases.row, rows)]
            firsts = known.groupby(self.cases.group).first()
            grid[column] = firsts.mask(firsts.index.isin(lacking))[group].array
        terms, values, covariates = factored(formula, grid, within)
        # A group with no trials for the parameter has the average covariates.
        between = np.tile(covariates.mean(0), (len(self.tally.counts), 1))
        between[group] = covariates
        spec, lead = self.tally.design.spec(self.model, formula.name), self.tally.design.lead
        unit = self.model.unit(formula.name, lead)
        limits = link_limits(spec, unit, prod(self.tally.design.shape_of(self.model, formula.name)))
        if spec.support.axes > 1:
            raise ValueError(
                f"{formula.name} is a matrix, which can vary by columns but not by a formula"
            )
        regression = Regression(
            formula.name, spec.support, unit, terms, formula.correlated, None, (None,),
            as_matrix(values.mean(0)[None]), limits,
        )  # fmt: skip
        return regression, values, between
