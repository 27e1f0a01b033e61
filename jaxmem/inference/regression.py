"""A parameter whose link is linear in a formula's columns.

Each subject has a weight for each *term*: the columns that change within a subject. The group has
an *effect* for each column of the formula, and those set the mean of each subject's weights.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxmem.core import Levels, Support, Value
from jaxmem.core.checks import listed
from jaxmem.core.naming import by_level, value_names
from jaxmem.core.parameter import Column, row_of
from jaxmem.inference.formula import Formula
from jaxmem.io.columns import combine, labels

type Matrix = tuple[tuple[float, ...], ...]

_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Terms:
    """A formula's model matrix, in factors.

    ``loadings[terms, effects]`` times a subject's own covariates gives the mean of its weights.
    ``moments[1 + effects, 1 + effects]`` are the mean products of a constant and the columns, and
    ``widths`` is two SDs of each term that ``changes``, or 1 for a constant.
    """

    names: tuple[str, ...]
    differ: tuple[bool, ...]
    changes: tuple[bool, ...]
    widths: tuple[float, ...]
    effects: tuple[str, ...]
    loadings: Matrix
    moments: Matrix

    @property
    def constant(self) -> np.ndarray:
        """The effects that come closest to adding 1 to every trial."""
        moments = np.array(self.moments)
        return np.linalg.solve(moments[1:, 1:], moments[0, 1:]).round(9)


def factored(
    formula: Formula, cases: pd.DataFrame, within: Sequence[str]
) -> tuple[Terms, np.ndarray, np.ndarray]:
    """The terms, their values ``[cases, terms]``, and the covariates ``[cases, effects]``."""
    cases = cases[list(formula.columns)].apply(_used_categories) if formula.columns else cases
    for column in formula.columns:
        if cases[column].isna().any():
            raise ValueError(f"{formula} needs {column!r}, which is empty on some of its trials")
        if cases[column].nunique() == 1:
            raise ValueError(f"{formula} is rank-deficient: {column!r} takes only one value")
    if between := [column for column in formula.subject_columns if column not in within]:
        raise ValueError(
            f"{formula} lets {listed(between)} differ by subject, but it is constant within each"
        )
    found = formula.matrix(formula.fixed, cases)
    full, effects = found.to_numpy(float), [str(name) for name in found.columns]
    if aliased := np.delete(effects, _independent(full)).tolist():
        raise ValueError(
            f"{formula} is rank-deficient: {listed(aliased)} follows from the other terms in "
            "these data, so drop a term"
        )
    inner, covariates = _rank_one(formula, found, cases, within)
    if not np.allclose(covariates * inner, full, _TOLERANCE, _TOLERANCE * np.abs(full).max(0)):
        raise ValueError(
            f"{formula} mixes within- and between-subject columns inside one function; "
            "compute that column yourself"
        )
    random = formula.matrix(formula.subject, cases) if formula.subject else found.iloc[:, :0]
    order = np.argsort(np.ptp(covariates, axis=0) > 0, kind="stable")
    named = [
        *map(str, random.columns),
        *(effects[n] if np.ptp(inner[:, n]) else "Intercept" for n in order),
    ]
    candidates = np.column_stack([random.to_numpy(float), inner[:, order]])
    kept = _independent(candidates)
    if kept[: random.shape[1]] != list(range(random.shape[1])):
        raise ValueError(f"{formula} is rank-deficient in its term for subjects")
    values, padded = candidates[:, kept], np.column_stack([np.ones(len(full)), full])
    loadings = np.linalg.lstsq(values, inner)[0]
    loadings[
        np.abs(loadings) * np.abs(values).max(0)[:, None] < _TOLERANCE * np.abs(inner).max(0)
    ] = 0
    terms = Terms(
        tuple(named[n] for n in kept),
        tuple(formula.subject is None or n < random.shape[1] for n in kept),
        tuple((np.ptp(values, axis=0) > 0).tolist()),
        tuple(np.where(np.ptp(values, axis=0) > 0, 2 * values.std(0), 1).tolist()),
        tuple(effects),
        as_matrix(loadings),
        as_matrix(padded.T @ padded / len(full)),
    )
    return terms, values, covariates


def _rank_one(
    formula: Formula, found: pd.DataFrame, cases: pd.DataFrame, within: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each column as a within-subject part times a between-subject one, through its peak."""
    full = found.to_numpy(float)
    inner, outer = full.copy(), np.ones_like(full)
    between = [column for column in formula.columns if column not in within]

    def varying(columns: Sequence[str], index: int, peak: int) -> np.ndarray:
        codes, first = combine([np.zeros(len(cases), int), *(labels(cases, c)[0] for c in columns)])
        rows = cases.iloc[[peak] * len(first)].reset_index(drop=True)
        for column in columns:
            rows[column] = cases[column].iloc[first].array
        return np.asarray(formula.matrix(found.model_spec, rows).to_numpy(float)[codes, index])

    for index, peak in enumerate(np.abs(full).argmax(0) if between else ()):
        if np.ptp(own := varying(between, index, peak)):
            inner[:, index], outer[:, index] = varying(within, index, peak) / full[peak, index], own
    return inner, outer


def _independent(matrix: np.ndarray) -> list[int]:
    """The columns that are not combinations of earlier ones."""
    kept: list[int] = []
    rest = matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
    for index in range(matrix.shape[1]):
        if (size := np.linalg.norm(rest[:, index])) > _TOLERANCE:
            kept.append(index)
            rest = rest - np.outer(rest[:, index], rest[:, index] @ rest) / size**2
    return kept


def _used_categories(column: pd.Series) -> pd.Series:
    return column.cat.remove_unused_categories() if column.dtype == "category" else column


def as_matrix(values: np.ndarray) -> Matrix:
    return tuple(map(tuple, values.tolist()))


@dataclass(frozen=True)
class Regression:
    """From a subject's weights ``[..., terms, link coordinates]`` to a parameter's values.

    ``values`` has the terms at each of ``levels`` of ``column``. If the terms change from trial
    to trial it has their mean, and those that change are a trial's covariates from ``first`` on.
    An item's effects on the coordinates ``shifted`` are its covariates from ``first_shift`` on.
    """

    name: str
    support: Support
    unit: float
    terms: Terms
    correlated: bool
    column: Column | None
    levels: tuple[Hashable, ...]
    values: Matrix
    limits: Matrix
    first: int | None = None
    shifted: tuple[int, ...] = ()
    first_shift: int = 0

    @property
    def shift_names(self) -> list[str]:
        count = len(self.shifted)
        return value_names(self.name, count if count != 1 else None)

    def links(self, weights: Any, covariates: Any = None) -> list[Any]:
        """``[..., link coordinates]`` at each level, or on the trial that has these covariates."""
        if covariates is None or self.first is None:
            # An unknown weight must not spoil a level that does not depend on it.
            zero = weights.__array_namespace__().zeros_like(weights[..., 0, :])
            return [
                sum((x * weights[..., n, :] for n, x in enumerate(row) if x), zero)
                for row in self.values
            ]
        given = jnp.unstack(covariates)
        changing = iter(given[self.first :])
        terms = [
            next(changing) if changes else x
            for x, changes in zip(self.values[0], self.terms.changes, strict=True)
        ]
        links = [
            sum(x * weight for x, weight in zip(terms, jnp.unstack(own), strict=True))
            for own in jnp.unstack(weights, axis=1)
        ]
        for coordinate, shift in zip(self.shifted, given[self.first_shift :], strict=False):
            links[coordinate] += shift
        return [jnp.stack(links)]

    def natural(self, weights: Any, covariates: Any = None) -> dict[Hashable, Value]:
        found = {}
        for level, link in zip(self.levels, self.links(weights, covariates), strict=True):
            value = self.unit * self.support.from_link(clipped(link, *np.array(self.limits)))
            found[level] = value if self.support.vector else value[..., 0]
        return found

    def weights(self, value: Value, groups: int) -> np.ndarray:
        """The weights ``[groups, terms, link coordinates]`` that come closest to these values."""
        links = []
        for level in self.levels:
            own = value.within(row_of(self.column, level)) if isinstance(value, Levels) else value
            first = np.asarray(next(iter(by_level(value if own is None else own).values())))
            with np.errstate(divide="ignore", invalid="ignore"):
                link = self.support.to_link(
                    (first if self.support.vector else first[..., None]) / self.unit
                )
            links.append(
                np.broadcast_to(np.nan_to_num(link, posinf=4, neginf=-4), (groups, link.shape[-1]))
            )
        if self.first is not None:
            constant = np.array(self.terms.loadings) @ self.terms.constant
            return (constant / (self.values[0] @ constant))[:, None] * links[0][:, None]
        return np.linalg.pinv(self.values) @ np.stack(links, axis=1)


def clipped(links: Any, low: np.ndarray, high: np.ndarray) -> Any:
    """Held between limits on the last axis, which are mostly infinite."""
    if np.isinf(low).all() and np.isinf(high).all():
        return links
    low, high = (np.broadcast_to(end, links.shape).astype(links.dtype) for end in (low, high))
    return links.__array_namespace__().clip(links, low, high)
