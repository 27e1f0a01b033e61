"""Comparing fits of the same data."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
lazy import xarray as xr

from jaxmem.core.checks import listed, whole_number
from jaxmem.inference.fitting import Fit
from jaxmem.inference.matching import check_same_data, check_same_measures, places
from jaxmem.inference.nesting import Test, likelihood_ratio
from jaxmem.inference.statistics import saturated, totals
from jaxmem.io.tables import cell_table
from jaxmem.runtime import checked_seed, verb
lazy from jaxmem.inference.loo import compare_posteriors


@verb
def compare(
    fits: Mapping[str, Any],
    *,
    per_subject: bool = False,
    null: str | None = None,
    bootstrap: int | None = None,
    unit: Literal["trial", "subject"] = "trial",
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Compare fits of the same trials by AIC, BIC and G², or posteriors by PSIS-LOO.

    Parameters
    ----------
    fits
        Results of `fit`, or of `sample`, by name. They may differ in model, ``by=``, ``vary=``
        and ``shared=``.
    per_subject
        Give a row for each group and fit, in place of sums.
    null
        The name of a fit that is nested in each of the others, to test them against.
    bootstrap
        Replicates of a parametric bootstrap for those tests; 0 for the chi-square distribution.
        By default 499 where the null lies on a boundary or trials are dependent, and else 0.
    unit
        What PSIS-LOO leaves out: one trial, or a whole subject.

    Returns
    -------
    pandas.DataFrame
        A row per fit, indexed by name, with the best first. Every ``g2`` is measured from the
        saturated model of the most finely divided fit, and is NaN for a fit that it does not
        contain. A group that failed in any fit is left out of all, and counted in ``left_out``.
        With ``null`` there are ``lr``, ``df``, ``p`` and ``test``. Posteriors have ``elpd``, its
        difference from the best, their standard errors, ``p_loo`` and the worst ``pareto_k``.
    """
    if isinstance(fits, Mapping) and not fits:
        raise ValueError("there are no fits to compare")
    if not isinstance(fits, Mapping) or not all(isinstance(f, Fit) for f in fits.values()):
        if not isinstance(fits, Mapping) or not all(
            isinstance(f, xr.DataTree) for f in fits.values()
        ):
            raise TypeError(
                "compare takes named results of jm.fit, or of jm.sample but not both, as in "
                "{'uvsd': a, 'dpsd': b}"
            )
        if null is not None:
            raise ValueError("a likelihood-ratio test takes results of jm.fit, not posteriors")
        return compare_posteriors(fits, unit, per_subject)
    if null is not None and null not in fits:
        raise ValueError(f"null must be one of {listed(fits)}, got {null!r}")
    if bootstrap is not None and null is None:
        raise ValueError("bootstrap= is for a likelihood-ratio test; name its null=")
    bootstrap = None if bootstrap is None else whole_number("bootstrap", bootstrap, 0, 10**6)
    if len(losses := {fit.problem.loss for fit in fits.values()}) > 1:
        raise ValueError(f"the fits have different losses: {listed(sorted(losses))}")
    are_means = losses != {"likelihood"}
    if are_means and len({fit.tally.counts.sum() for fit in fits.values()}) > 1:
        raise ValueError(
            "the fits have different numbers of means, so their RMSEs cannot be compared. A fit "
            "averages over any column that it does not use; to keep one, key the tasks by it"
        )
    check_same_data({name: _cells(fit) for name, fit in fits.items()})
    check_same_measures({name: fit.tally.totals(are_means) for name, fit in fits.items()})
    if are_means:
        if null is not None or per_subject:
            raise ValueError("fits by least squares are compared only by their overall RMSE and R²")
        table = pd.DataFrame({name: fit.total for name, fit in fits.items()}).T.rename_axis("model")
        return table.iloc[np.argsort(-table.filter(like="r2").mean(axis=1), kind="stable")]
    if modes := [name for name, fit in fits.items() if fit.problem.penalty]:
        warnings.warn(
            f"{listed(modes)} used priors, so its AIC, BIC and G² are too high", stacklevel=3
        )
    kept, seed = _fitted_by_all(fits), checked_seed(seed)
    if per_subject and len({frozenset(fit.tally.groups) for fit in fits.values()}) > 1:
        raise ValueError("the fits must all have the same by=, to be compared by subject")
    tests = {
        name: likelihood_ratio(
            (null, name), fits[null], fit, [kept[null], kept[name]], bootstrap, seed, progress
        )
        for name, fit in fits.items()
        if null is not None and name != null
    }
    return (_by_group if per_subject else _summed)(fits, kept, tests)


def _summed(
    fits: Mapping[str, Fit], kept: Mapping[str, np.ndarray], tests: Mapping[str, Test]
) -> pd.DataFrame:
    finest, contained = _finest(fits, kept)
    table = pd.DataFrame(
        [
            {
                "likelihood": fit.likelihood,
                "groups": kept[name].sum(),
                "left_out": (~kept[name]).sum(),
                **totals(fit.table, kept[name], fit.problem.layout.joint.sum()),
            }
            for name, fit in fits.items()
        ],
        pd.Index(list(fits), name="model"),
    ).astype({"trials": int, "parameters": int})
    ceiling = saturated(fits[finest].posed.observed.counts)[kept[finest]].sum()
    table["g2"] = np.maximum(2 * (ceiling - table["loglik"]), 0).where(list(contained.values()))
    for criterion in ("aic", "bic"):
        table[f"delta_{criterion}"] = table[criterion] - table[criterion].min()
    if tests:
        totalled = {name: _test_columns(test, -1) for name, test in tests.items()}
        table = table.join(pd.DataFrame(totalled.values(), list(totalled)))
    return table.sort_values("aic", kind="stable")


def _by_group(
    fits: Mapping[str, Fit], kept: Mapping[str, np.ndarray], tests: Mapping[str, Test]
) -> pd.DataFrame:
    finest, contained = _finest(fits, kept)
    groups = fits[finest].tally.groups
    ceiling = saturated(fits[finest].posed.observed.counts)
    parts = []
    for name, fit in fits.items():
        index = places(fit.tally.groups, groups)
        if index is None:
            raise ValueError(f"{name!r} has groups that {finest!r} lacks")
        own = fit.table[["outcome", "trials", "parameters", "loglik", "g2", "aic", "bic"]]
        own = own.assign(
            g2=np.maximum(2 * (ceiling[index] - own["loglik"]), 0) if contained[name] else np.nan
        )
        own = own.assign(**_test_columns(tests[name], slice(-1))) if name in tests else own
        part = pd.concat(
            [fit.tally.groups.assign(model=name, likelihood=fit.likelihood), own], axis=1
        )
        parts.append(part.set_axis(index)[kept[name]])
    table = pd.concat(parts).sort_index(kind="stable")
    for criterion in ("aic", "bic"):
        table[f"delta_{criterion}"] = table[criterion] - table.groupby(level=0)[
            criterion
        ].transform("min")
    return table.reset_index(drop=True)


def _test_columns(test: Test, which: int | slice) -> dict[str, Any]:
    return {"lr": test.lr[which], "df": test.df[which], "p": test.p[which], "test": test.test}


def _finest(fits: Mapping[str, Fit], kept: Mapping[str, np.ndarray]) -> tuple[str, dict[str, bool]]:
    """The most finely divided fit, and which fits' G² can be measured from its saturated model."""
    ceilings = {
        name: saturated(fit.posed.observed.counts)[kept[name]].sum() for name, fit in fits.items()
    }
    divided = {name: set(fit.posed.observations()[0]) for name, fit in fits.items()}
    finest = max(fits, key=lambda name: (round(ceilings[name], 6), len(divided[name])))
    is_table = fits[finest].problem.is_table
    return finest, {name: is_table and divided[name] <= divided[finest] for name in fits}


def _cells(fit: Fit) -> tuple[pd.DataFrame, str]:
    tally = fit.tally
    cells = cell_table(tally.design, dict(tally.groups.items()), {"count": tally.counts})
    return cells, tally.design.scale[0]


def _fitted_by_all(fits: Mapping[str, Fit]) -> dict[str, np.ndarray]:
    at_fault = [name for name, fit in fits.items() if not fit.kept.all()]
    if not at_fault:
        return {name: fit.kept for name, fit in fits.items()}
    by = {tuple(sorted(fit.tally.groups)) for fit in fits.values()}
    columns = list(next(iter(by)))
    if len(by) > 1 or not columns:
        raise ValueError(f"{listed(at_fault)} has failed fits, which leaves nothing comparable")
    keys = {name: pd.MultiIndex.from_frame(fit.tally.groups[columns]) for name, fit in fits.items()}
    dropped = [key for name in at_fault for key in keys[name][~fits[name].kept]]
    kept = {name: ~keys[name].isin(dropped) for name in fits}
    if not kept[at_fault[0]].any():
        raise ValueError(f"every group failed in {listed(at_fault)}")
    return kept
