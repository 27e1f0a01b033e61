"""d′ for forced choice among one target and some lures, with equal variances."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr

from jaxmem.analysis.classes import Classes
from jaxmem.analysis.rates import Correction, is_extreme, normal_scores, proportions
from jaxmem.core.checks import whole_number
from jaxmem.inference.roles import Names
from jaxmem.io import columns

MAX_ALTERNATIVES = 10_000
_REACH = 15.0
_STEP = 0.05
_POSITIONS = {"1": 1, "2": 2, "1.0": 1, "2.0": 2}


def afc_proportion(d_prime: ArrayLike, alternatives: int) -> np.ndarray:
    """An unbiased observer's proportion correct among m alternatives, ``∫ φ(x − d′) Φ(x)^(m−1)``.

    Examples
    --------
    >>> afc_proportion([0.0, 1.0], 4).round(3)
    array([0.25 , 0.552])
    """
    lures = whole_number("alternatives", alternatives, 2, MAX_ALTERNATIVES) - 1
    d_prime = np.asarray(d_prime, float)
    # On a smooth integrand that vanishes at both ends, equal steps are exact to rounding.
    noise = np.arange(-_REACH, _REACH, _STEP)
    weights = np.exp(-(noise**2) / 2)
    wins = sum(
        weight * ndtr(d_prime + x) ** lures for x, weight in zip(noise, weights, strict=True)
    )
    return np.asarray(np.minimum(wins / sum(weights), 1))[()]


def afc_d_prime(proportion: ArrayLike, alternatives: int) -> np.ndarray:
    """The inverse of `afc_proportion`: negative below chance, and missing at 0 and 1."""
    proportion = np.asarray(proportion, float)
    if (bad := (proportion < 0) | (proportion > 1)).any():
        raise ValueError(f"a proportion must be between 0 and 1, got {proportion[bad][0]}")
    unique, index = np.unique(proportion, return_inverse=True)
    roots = find_root(
        lambda d, p: afc_proportion(d, alternatives) - p,
        (-_REACH, _REACH),
        args=(unique,),
        tolerances={"xatol": 1e-12},
    )
    return np.where(roots.success & ~is_extreme(unique), roots.x, np.nan)[index]


def forced_choice(
    data: pd.DataFrame,
    alternatives: int,
    *,
    correction: Correction = None,
    conditions: Names = None,
    by: Names = "subject",
    pool: Names = None,
) -> pd.DataFrame:
    """d′ from the proportion correct, for an observer who favours no position.

    Parameters
    ----------
    data
        A long table with a column ``correct`` (1 or 0; true or false), and optionally ``count``.
    alternatives
        The items offered on each trial, the target included.
    correction, conditions, by, pool
        As in `yes_no`.

    Returns
    -------
    pandas.DataFrame
        A row for each group and condition: ``trials``, the uncorrected ``proportion``,
        ``extreme`` (whether it is 0 or 1) and ``d_prime``.
    """
    columns.check_table(data)
    rating = columns.correct(data)
    recoded = data.drop(columns="correct").assign(status="old", rating=rating)
    classes = Classes.of(recoded, conditions, by, 2, pool)
    correct, trials = classes.counts[..., 1], classes.trials
    rates = proportions(correct, trials)
    values = {
        "trials": trials,
        "proportion": rates,
        "extreme": is_extreme(rates),
        "d_prime": afc_d_prime(proportions(correct, trials, correction), alternatives),
    }
    return classes.table(pd.DataFrame(classes.labels)[classes.conditions], trials > 0, values)


def forced_choice_bias(
    data: pd.DataFrame,
    *,
    correction: Correction = None,
    conditions: Names = None,
    by: Names = "subject",
    pool: Names = None,
) -> pd.DataFrame:
    """d′ and position bias in two-alternative forced choice.

    With ``P1`` and ``P2`` the proportions correct when the target is first and second,
    ``d′ = (z(P1) + z(P2)) / √2`` and ``criterion = (z(P2) − z(P1)) / 2``. The criterion is in SDs
    of the difference between the two items' evidence, and is positive for a bias towards 2.

    Parameters
    ----------
    data
        A long table with the positions ``target`` and ``response`` (1 or 2), and optionally
        ``count``.
    correction, conditions, by, pool
        As in `yes_no`.

    Returns
    -------
    pandas.DataFrame
        A row for each group and condition: ``trials``, the uncorrected ``proportion_1`` and
        ``proportion_2``, ``extreme`` (whether either is 0 or 1), ``d_prime`` and ``criterion``.
    """
    columns.check_table(data)
    target, response = (columns.words(data, name, _POSITIONS) for name in ("target", "response"))
    recoded = data.drop(columns=["target", "response"]).assign(
        status=np.where(target == 1, "old", "new"), rating=1 + (response == 1)
    )
    recoded.attrs["scale"] = {"is_confirmed": True}
    classes = Classes.of(recoded, conditions, by, 2, pool)
    # Unlike a yes/no condition, one that lacks a position must not borrow it from another.
    levels = [tuple(label[name] for name in classes.conditions) for label in classes.labels]
    unique = list(dict.fromkeys(levels))
    counts = np.zeros((2, len(classes.groups), len(unique), 2))
    for index, (label, level) in enumerate(zip(classes.labels, levels, strict=True)):
        counts[int(label["status"] == "new"), :, unique.index(level)] = classes.counts[:, index]
    correct, trials = (
        np.stack([counts[0, ..., 1], counts[1, ..., 0]]),
        counts.sum(-1).astype(np.int64),
    )
    rates, z = proportions(correct, trials), normal_scores(proportions(correct, trials, correction))
    values = {
        "trials": trials.sum(0),
        "proportion_1": rates[0],
        "proportion_2": rates[1],
        "extreme": is_extreme(rates).any(0),
        "d_prime": (z[0] + z[1]) / np.sqrt(2),
        "criterion": (z[1] - z[0]) / 2,
    }
    return classes.table(pd.DataFrame(unique, columns=classes.conditions), trials.any(0), values)
