"""Hit and false-alarm rates, and what follows from them without a fit."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from jaxmem.analysis.classes import Classes
from jaxmem.core.checks import whole_number
from jaxmem.inference.roles import Names

type Correction = Literal["half", "loglinear"] | None


def roc(
    data: pd.DataFrame,
    *,
    conditions: Names = None,
    by: Names = "subject",
    ratings: int | None = None,
    pool: Names = None,
) -> pd.DataFrame:
    """The points of each ROC and z-ROC.

    Parameters
    ----------
    data
        A long table with a row for each trial, or for each cell with its ``count``.
    conditions
        The column or columns that divide items into classes. Each class of targets is set
        against the lures that share most of its conditions, and against each of them in a tie.
    by, pool
        As in `jaxmem.fit`.
    ratings
        The size of the scale, if nobody used the top of it.

    Returns
    -------
    pandas.DataFrame
        A row for each group, comparison and ``cut``, at which higher ratings count as "old":
        ``false_alarm_rate``, ``hit_rate``, ``z_false_alarm`` and ``z_hit``. A rate of 0 or 1 has a
        missing z. ``lure_<condition>`` names the lures, and ``attrs["pooled"]`` lists the
        columns whose levels were added together.

    Examples
    --------
    >>> data = pd.DataFrame({"status": ["old"] * 3 + ["new"] * 3, "rating": [1, 2, 3] * 2})
    >>> roc(data.assign(count=[1, 3, 6, 5, 5, 0]), by=None).round(2)
       cut  false_alarm_rate  hit_rate  z_false_alarm  z_hit
    0    1               0.5       0.9            0.0   1.28
    1    2               0.0       0.6            NaN   0.25
    """
    classes = Classes.of(data, conditions, by, ratings, pool)
    old, new = classes.pairs()
    rates = proportions(classes.above, classes.trials[..., None])
    z = normal_scores(rates)
    return classes.by_pair(
        {
            "cut": np.arange(1, rates.shape[-1] + 1),
            "false_alarm_rate": rates[:, new],
            "hit_rate": rates[:, old],
            "z_false_alarm": z[:, new],
            "z_hit": z[:, old],
        }
    )


def yes_no(
    data: pd.DataFrame,
    *,
    correction: Correction = None,
    cut: int | None = None,
    conditions: Names = None,
    by: Names = "subject",
    pool: Names = None,
) -> pd.DataFrame:
    """Equal-variance ``d′ = z(H) − z(F)`` and criterion ``c = −(z(H) + z(F)) / 2``.

    Parameters
    ----------
    data, conditions, by, pool
        As in `roc`.
    correction
        What to do about rates of 0 and 1. None leaves both measures missing. ``"half"`` moves
        only those rates, by half a trial. ``"loglinear"`` turns every k of n into
        ``(k + 0.5) / (n + 1)``.
    cut
        For data with more than two ratings: the highest that counts as "new".

    Returns
    -------
    pandas.DataFrame
        A row for each group and comparison: ``targets``, ``lures``, the uncorrected ``hit_rate``
        and ``false_alarm_rate``, ``extreme`` (whether either is 0 or 1), ``d_prime`` and
        ``criterion``. That is measured from midway between the means, and is positive for a bias
        towards "new"; the models' ``criteria`` are measured from the lures' mean.
    """
    classes = Classes.of(data, conditions, by, None, pool)
    scale = classes.counts.shape[-1]
    if cut is None and scale > 2:
        raise ValueError(f"the data have {scale} ratings; give cut=, the highest that means 'new'")
    cut = whole_number("cut", 1 if cut is None else cut, 1, scale - 1)
    old, new = classes.pairs()
    yes, trials = classes.above[..., cut - 1], classes.trials
    rates, z = proportions(yes, trials), normal_scores(proportions(yes, trials, correction))
    return classes.by_pair(
        {
            "targets": trials[:, old],
            "lures": trials[:, new],
            "hit_rate": rates[:, old],
            "false_alarm_rate": rates[:, new],
            "extreme": is_extreme(rates[:, old]) | is_extreme(rates[:, new]),
            "d_prime": z[:, old] - z[:, new],
            "criterion": (-z[:, old] - z[:, new]) / 2,
        }
    )


def proportions(
    events: np.ndarray, trials: np.ndarray, correction: Correction = None
) -> np.ndarray:
    """``events / trials`` after a correction; missing where there are no trials."""
    total = np.where(trials > 0, trials, np.nan)
    match correction:
        case None:
            return events / total
        case "half":
            return np.clip(events, 0.5, total - 0.5) / total
        case "loglinear":
            return (events + 0.5) / (total + 1)
    raise ValueError(f"correction must be None, 'half' or 'loglinear', got {correction!r}")


def is_extreme(rates: np.ndarray) -> np.ndarray:
    return (rates == 0) | (rates == 1)


def normal_scores(rates: np.ndarray) -> np.ndarray:
    """z values, missing for rates of 0 and 1."""
    return np.where(is_extreme(rates), np.nan, ndtri(rates))
