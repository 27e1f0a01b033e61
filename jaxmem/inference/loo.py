"""Leave-one-out cross-validation of posteriors, by Pareto-smoothed importance sampling."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from jaxmem.core.checks import one_of
from jaxmem.inference.matching import check_same_data, check_same_measures, places
from jaxmem.runtime import slices

_AT_ONCE = 256


def compare_posteriors(
    trees: Mapping[str, xr.DataTree], unit: str, per_subject: bool
) -> pd.DataFrame:
    one_of("unit", unit, ("trial", "subject"))
    for name, tree in trees.items():
        if "log_likelihood" not in tree.children or "by" not in tree.attrs:
            raise ValueError(f"{name!r} has no log-likelihoods; sample it with pointwise=True")
        if unit == "subject" and "subject_log_likelihood" not in tree.children:
            raise ValueError(f"{name!r} has only one group, so none can be left out")
    cells = {name: _cells(tree) for name, tree in trees.items()}
    check_same_data(cells)
    check_same_measures({name: _measures(tree) for name, tree in trees.items()})
    by = {tuple(sorted(filter(None, tree.attrs["by"].split("\n")))) for tree in trees.values()}
    groups = list(next(iter(by))) if len(by) == 1 else []
    if not groups and (per_subject or unit == "subject"):
        raise ValueError("the posteriors must all have the same by=, to be compared by subject")
    units = {name: _left_out(tree, cells[name][0], unit, groups) for name, tree in trees.items()}
    for name, own in units.items():
        doubts = [trees[name].attrs["doubts"]] if trees[name].attrs["doubts"] else []
        if unreliable := (own["count"] * own["unreliable"]).sum():
            doubts.append(
                f"{unreliable:,} of its {own['count'].sum():,} {unit}s have too high a Pareto k"
            )
        if doubts:
            warnings.warn(
                f"treat the score of {name!r} with caution: {'; '.join(doubts)}", stacklevel=4
            )
    labels = {
        name: {"likelihood": tree.attrs["likelihood"], "unit": unit} for name, tree in trees.items()
    }
    if per_subject:
        table = pd.concat(
            [
                _by_group(own, groups).assign(model=name, **labels[name])
                for name, own in units.items()
            ],
            ignore_index=True,
        )
        table["delta_elpd"] = table["elpd"] - table.groupby(groups)["elpd"].transform("max")
        return table[[*groups, "model", "likelihood", "unit", "elpd", "delta_elpd"]]
    best = max(units.values(), key=lambda own: own["count"] @ own["elpd"])
    rows = [labels[name] | _summary(own, best, groups) for name, own in units.items()]
    return pd.DataFrame(rows, pd.Index(list(trees), name="model")).sort_values(
        "elpd", ascending=False, kind="stable"
    )


def _cells(tree: xr.DataTree) -> tuple[pd.DataFrame, str]:
    """A row for each cell that has trials, and the name of the response column."""
    counts = tree["observed_data"]["count"]
    response = str(counts.dims[1])
    observation, option = np.nonzero(counts.to_numpy())
    columns = {
        name: x.to_numpy()[observation]
        for name, x in counts.coords.items()
        if name not in counts.dims
    }
    columns |= {
        response: counts[response].to_numpy()[option],
        "count": counts.to_numpy()[observation, option],
    }
    return pd.DataFrame(columns), response


def _measures(tree: xr.DataTree) -> dict[str, float]:
    unscored = "count", "trial_cue", "trial_category_cue", "trial_category"
    variables = tree["observed_data"].data_vars.items()
    return {str(name): float(x.sum(dtype=float)) for name, x in variables if name not in unscored}


def _left_out(tree: xr.DataTree, cells: pd.DataFrame, unit: str, groups: list[str]) -> pd.DataFrame:
    """The ``elpd`` of one unit of each kind, with the ``count`` of such units."""
    if unit == "subject":
        source, cells = "subject_log_likelihood", cells[groups].drop_duplicates().assign(count=1)
    else:
        source = (
            "trial_log_likelihood" if "trial_log_likelihood" in tree.children else "log_likelihood"
        )
    if "unit" in (found := tree[source]["count"]).dims:
        columns = {name: x.to_numpy() for name, x in found.coords.items() if name not in found.dims}
        cells = pd.DataFrame(columns, range(found.shape[-1])).assign(count=1)
    draws = found.to_numpy()
    draws = draws.reshape(-1, draws.shape[-1])
    elpd, fitted, k = np.empty((3, draws.shape[1]))
    for part in slices(draws.shape[1], _AT_ONCE):
        own = draws[:, part].T.astype(float)
        # A response that is certain whatever the parameters are has no tail to smooth.
        varies = np.ptp(own, axis=1) > 1e-6
        weights, shapes = np.full_like(own, -np.log(len(draws))), np.zeros(len(own))
        if varies.any():
            weights[varies], shapes[varies] = array_stats.psislw(own[varies], axis=-1)
        elpd[part], fitted[part], k[part] = (
            logsumexp(weights + own, 1),
            logsumexp(own, 1, 1 / len(draws)),
            shapes,
        )
    limit = min(1 - 1 / np.log10(len(draws)), 0.7)
    # A subject's weighted likelihood gives its elpd, but not how well it was fitted.
    complexity = fitted - elpd if unit == "trial" else np.nan
    return cells.assign(elpd=elpd, p_loo=complexity, pareto_k=k, unreliable=~(k <= limit))


def _by_group(units: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    return (
        units.assign(elpd=units["count"] * units["elpd"])
        .groupby(groups, sort=False)["elpd"]
        .sum()
        .reset_index()
    )


def _summary(units: pd.DataFrame, best: pd.DataFrame, groups: list[str]) -> dict[str, float]:
    """A subject's trials go together, so errors are across subjects if there are several."""
    own, other = units, best
    if groups and len(_by_group(units, groups)) > 1:
        own, other = (_by_group(x, groups).assign(count=1) for x in (units, best))
    scores = ["count", "elpd", "p_loo", "pareto_k", "unreliable"]
    fine, coarse = sorted((own, other), key=lambda x: -len(x.columns))
    index = places(*(x.drop(columns=scores, errors="ignore") for x in (fine, coarse)))
    if index is not None and len(np.unique(index)) < len(coarse):
        # Trials with records have no columns to tell them apart, but come in the same order.
        index = np.arange(len(fine)) if list(fine) == list(coarse) else None
    gaps = np.nan if index is None else fine["elpd"] - coarse["elpd"].to_numpy()[index]
    return {
        "units": units["count"].sum(),
        "elpd": units["count"] @ units["elpd"],
        "se": _error(own["elpd"], own["count"]),
        "p_loo": units["count"] @ units["p_loo"],
        "delta_elpd": units["count"] @ units["elpd"] - best["count"] @ best["elpd"],
        "delta_se": np.nan if index is None else _error(gaps, fine["count"]),
        "pareto_k": units["pareto_k"].max(),
    }


def _error(values: pd.Series, counts: pd.Series) -> float:
    """The standard error of a sum."""
    return float(np.sqrt(counts.sum() * np.cov(values, fweights=counts)))
