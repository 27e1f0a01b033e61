"""Tests of independence and separability in factorial identification."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from jaxmem.inference.comparison import compare
from jaxmem.inference.fitting import fit
from jaxmem.inference.roles import Names
from jaxmem.io.tally import names, tally
from jaxmem.models import GRT


def _counted(data: pd.DataFrame, by: Names, pool: Names) -> tuple[pd.DataFrame, Any]:
    """``[groups, stimulus a, stimulus b, response a, response b]``."""
    found = tally(data, GRT(), None, by=names(by), conditions=(), pool=names(pool))
    task: Any = found.design.lead
    return found.groups, found.counts.reshape(-1, *task.factors, *task.ratings)


def _tested(groups: pd.DataFrame, labels: list[dict], tables: Any) -> pd.DataFrame:
    """Pearson's test of ``tables[groups, tests, rows, columns]``, without their empty margins."""
    across, down = tables.sum(3, keepdims=True), tables.sum(2, keepdims=True)
    expected = across * down / tables.sum((2, 3), keepdims=True).clip(1)
    statistic = ((tables - expected) ** 2 / np.where(expected > 0, expected, 1)).sum((2, 3))
    df = ((across > 0).sum((2, 3)) - 1).clip(0) * ((down > 0).sum((2, 3)) - 1).clip(0)
    found = {
        "chi_square": statistic, "df": df,
        "p": np.where(df > 0, chdtrc(df.clip(1), statistic), np.nan),
        "least_expected": np.where(expected > 0, expected, np.inf).min((2, 3)),
    }  # fmt: skip
    return groups.merge(pd.DataFrame(labels), "cross").assign(
        **{n: x.ravel() for n, x in found.items()}
    )


def sampling_independence(
    data: pd.DataFrame, *, by: Names = "subject", pool: Names = None
) -> pd.DataFrame:
    """For each stimulus, Pearson's test that its two responses are independent.

    Under decisional separability this is perceptual independence (Ashby and Townsend, 1986). Trust
    ``p`` less where ``least_expected``, the smallest expected count, is under 5.
    """
    groups, counts = _counted(data, by, pool)
    labels = [{"stimulus_a": a + 1, "stimulus_b": b + 1} for a, b in np.ndindex(counts.shape[1:3])]
    return _tested(groups, labels, counts.reshape(len(groups), -1, *counts.shape[3:]))


def marginal_invariance(
    data: pd.DataFrame, *, by: Names = "subject", pool: Names = None
) -> pd.DataFrame:
    """For each ``level`` of each ``dimension``, Pearson's test that the responses on it are the
    same at every level of the other.

    Perceptual and decisional separability together imply this, but do not follow from it.
    """
    groups, counts = _counted(data, by, pool)
    parts = [
        _tested(
            groups.assign(_order=range(len(groups))),
            [{"dimension": name, "level": n + 1} for n in range(own.shape[1])],
            own,
        )
        for name, own in (("a", counts.sum(4)), ("b", counts.sum(3).swapaxes(1, 2)))
    ]
    return (
        pd.concat(parts)
        .sort_values("_order", kind="stable", ignore_index=True)
        .drop(columns="_order")
    )


def grt_hierarchy(
    data: pd.DataFrame, *, by: Names = "subject", pool: Names = None, per_subject: bool = False
) -> pd.DataFrame:
    """Fit the twelve GRT models that assume or drop each separability and independence.

    The result is that of `jaxmem.compare`, with each model's options. ``lr``, ``df`` and ``p`` test
    it against the model that assumes none of them.
    """
    options = {
        f"{'PS(a) ' * a}{'PS(b) ' * b}{rho} correlations": {
            "separable_a": a,
            "separable_b": b,
            "correlations": rho,
        }
        for a, b, rho in product((False, True), (False, True), ("free", "equal", "none"))
    }
    settings: Any = options
    fits = {name: fit(GRT(**own), data, by=by, pool=pool) for name, own in settings.items()}
    table, full = compare(fits, per_subject=per_subject), next(iter(options))
    model = table["model"] if per_subject else table.index.to_series()
    unit = (model == full).cumsum() if per_subject else np.zeros(len(table))
    best = table[["loglik", "parameters"]].where(model == full).groupby(unit).transform("max")
    lr, df = (
        (2 * (best["loglik"] - table["loglik"])).clip(lower=0),
        best["parameters"] - table["parameters"],
    )
    described = pd.DataFrame([options[name] for name in model], table.index)
    return table.join(described).assign(lr=lr, df=df, p=np.where(df > 0, chdtrc(df, lr), np.nan))
