"""Goodness of fit and information criteria."""

from collections.abc import Mapping

import numpy as np
from scipy.special import xlogy

_SUMMED = ("trials", "parameters", "loglik", "g2")


def saturated(counts: np.ndarray) -> np.ndarray:
    """The highest log-likelihood that any model can give each group."""
    trials = counts.sum(-1)
    return xlogy(counts, counts).sum((1, 2)) - xlogy(trials, trials).sum(1)


def group_statistics(
    counts: np.ndarray, trials: np.ndarray, loglik: np.ndarray, parameters: np.ndarray, shared: int
) -> dict[str, np.ndarray]:
    """Columns with a row per group. ``parameters`` counts each group's own."""
    g2 = np.maximum(2 * (saturated(counts) - loglik), 0)
    # A shared parameter's penalty belongs to no single group.
    deviance = np.full_like(loglik, np.nan) if shared else -2 * loglik
    return {
        **dict(zip(_SUMMED, (trials, parameters, loglik, g2), strict=True)),
        "aic": deviance + 2 * parameters,
        "bic": deviance + _bic_penalty(parameters, trials),
    }


def totals(rows: Mapping[str, np.ndarray], kept: np.ndarray, shared: int) -> dict[str, float]:
    """Sums over the ``kept`` groups, with the ``shared`` parameters counted once."""
    trials, parameters, loglik, g2 = (np.asarray(rows[name])[kept] for name in _SUMMED)
    scores = criteria(loglik, parameters, trials, shared).values()
    values = trials.sum(), parameters.sum() + shared, loglik.sum(), g2.sum(), *scores
    return {
        name: float(value) if kept.any() else np.nan
        for name, value in zip((*_SUMMED, "aic", "bic"), values, strict=True)
    }


def criteria(
    loglik: np.ndarray, parameters: np.ndarray, trials: np.ndarray, shared: int
) -> dict[str, np.ndarray]:
    """AIC and BIC over the groups on the last axis."""
    deviance, free = -2 * loglik.sum(-1), parameters.sum(-1) + shared
    # Each parameter is charged for the trials that inform it, so that sharing one never costs.
    penalty = _bic_penalty(parameters, trials).sum(-1) + _bic_penalty(shared, trials.sum(-1))
    return {"aic": deviance + 2 * free, "bic": deviance + penalty}


def bootstrap_p(seen: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """How often ``drawn[replicates, ...]`` is as high as ``seen``, counting the data as one."""
    # The search's tolerance must not break a tie at 0.
    p = (1 + (drawn >= seen - 1e-4).sum(0)) / (1 + np.isfinite(drawn).sum(0))
    return np.where(np.isnan(seen), np.nan, p)


def _bic_penalty(parameters: np.ndarray | int, trials: np.ndarray) -> np.ndarray:
    return parameters * np.log(np.maximum(trials, 1))
