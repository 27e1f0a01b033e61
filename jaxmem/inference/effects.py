"""The group's effects under a formula, from separate fits of each subject."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from jaxmem.core.naming import value_names
from jaxmem.inference.estimates import Estimates
from jaxmem.inference.layout import Layout
from jaxmem.inference.regression import Regression

COLUMNS = ["parameter", "term", "estimate", "se", "df", "p", "groups"]


def group_effects(layout: Layout, between: np.ndarray, found: Estimates) -> pd.DataFrame:
    """A row for each column of each formula, on the link scale."""
    rows = [row for own in layout.regressions for row in _effects(layout, own, between, found)]
    table = pd.DataFrame(rows, columns=[name for name in COLUMNS if name != "p"])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = -np.abs(table["estimate"] / table["se"]).to_numpy(float)
    return table.assign(p=2 * stdtr(table["df"].to_numpy(float), ratio))[COLUMNS]


def effect_notes(
    layout: Layout, between: np.ndarray, effects: pd.DataFrame, groups: int
) -> tuple[str, ...]:
    """What a reader of the effects of a fit to this many groups should know."""
    notes = []
    if np.ptp(between[:, ~layout.joint], axis=0).any():
        notes.append(
            "between-subject effects come from regressing the subjects' estimates, so they are "
            "tested in effects, and play no part in loglik, AIC or BIC"
        )
    if len(effects) and (least := effects["groups"].min()) < groups:
        notes.append(
            f"some effects rest on only {least} of the {groups} groups. The rest are at ceiling, "
            "or lack levels of a column that changes within other groups; jm.sample uses them all"
        )
    return tuple(notes)


def _effects(layout: Layout, regression: Regression, between: np.ndarray, found: Estimates) -> list:
    """Regress the subjects' weights on their covariates, by least squares.

    Their scatter gives the standard errors. The error of shared values is common to all subjects,
    so it leaves no scatter and is added.
    """
    name = regression.name
    entries = layout.of(regression.name)
    loadings = np.array(regression.terms.loadings)
    weights, errors = (layout.weights(name, x) for x in (found.values, found.errors))
    sway = np.stack([found.sway[:, entry.coordinates] for entry in entries], axis=1)
    shared = np.array([entry.shared for entry in entries])
    joint, covariates = loadings[shared].any(0), between[:, layout.effects(name)[:, 0]]
    labels, rows = value_names(name, weights.shape[-1] if regression.support.vector else None), []
    for index, label in enumerate(labels):
        values = np.full((len(joint), 4), np.nan)
        for terms, effects in ((shared, joint), (~shared, ~joint)):
            kept = np.isfinite(errors[:, terms, index]).all(1)
            design = loadings[np.ix_(terms, effects)] * covariates[kept][:, None, effects]
            values[effects, 3] = kept.sum()
            if effects.any() and kept.any():
                own = weights[kept][:, terms, index], sway[kept][:, terms, index]
                values[effects, :3] = _regressed(design, *own, is_shared=terms is shared)
        rows += [
            (label, term, *row[:3], int(row[3]))
            for term, row in zip(regression.terms.effects, values, strict=True)
        ]
    return rows


def _regressed(
    design: np.ndarray, weights: np.ndarray, sway: np.ndarray, is_shared: bool
) -> np.ndarray:
    """``[effects, 3]``: the estimate, its standard error and degrees of freedom."""
    groups, terms, effects = design.shape
    flat = design.reshape(-1, effects)
    if np.linalg.matrix_rank(flat / np.maximum(np.abs(flat).max(0), 1e-300)) < effects:
        return np.full((effects, 3), np.nan)
    solver = np.linalg.pinv(flat).reshape(effects, groups, terms)
    estimate = np.einsum("egt,gt->e", solver, weights)
    variance = (np.einsum("egt,gts->es", solver, sway) ** 2).sum(1)
    freedom = np.full(effects, np.inf)
    if not is_shared:
        left = np.array([groups - np.linalg.matrix_rank(design[:, term]) for term in range(terms)])
        residuals = (weights - design @ estimate) / np.sqrt(np.where(left > 0, left, np.nan))
        variance += np.einsum("egt,ts,egs->e", solver, residuals.T @ residuals, solver)
        freedom = np.where(design.any(0), left[:, None], np.inf).min(0)
    return np.column_stack([estimate, np.sqrt(variance), freedom])
