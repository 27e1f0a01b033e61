"""Hierarchical Bayesian fits of a table."""

from collections.abc import Mapping
from typing import Literal

import jax
import numpy as np
import pandas as pd
import xarray as xr

from jaxmem.core import Model, Prior
from jaxmem.core.checks import whole_number
from jaxmem.inference.chains import Draws, check_size, device_for, run_chains
from jaxmem.inference.diagnostics import Diagnostics
from jaxmem.inference.draws import FORMAT, Posterior, warn_of_doubts
from jaxmem.inference.hierarchy import Hierarchy, Point
from jaxmem.inference.pointwise import count_dataset, log_likelihoods, trial_dataset
from jaxmem.inference.posing import Posed, pose
from jaxmem.inference.posterior import axis_name, parameters
from jaxmem.inference.priors import Priors
from jaxmem.inference.replication import at_points, prior_points
from jaxmem.inference.roles import Fixed, Names, Roles, Vary
from jaxmem.inference.schedule import Schedule
from jaxmem.io.judgements import standardised
from jaxmem.io.tally import MAX_CELLS, names
from jaxmem.runtime import progress_bar, seeded_key, verb
from jaxmem.tasks.design import Tasks

_APPROXIMATE = "this is a normal approximation, which can understate the uncertainty in a scale"


@verb
def sample(
    model: Model,
    data: pd.DataFrame,
    task: Tasks | None = None,
    *,
    by: Names = "subject",
    fixed: Fixed = None,
    free: Names = None,
    shared: Names = None,
    vary: Vary = None,
    correlated: bool | Names = False,
    pool: Names = None,
    priors: Mapping[str, Prior] | None = None,
    method: Literal["nuts", "svi", "prior"] = "nuts",
    chains: int = 4,
    warmup: int = 500,
    draws: int = 1000,
    predictive: int = 100,
    pointwise: bool = True,
    seed: int = 0,
    progress: bool = True,
) -> Posterior:
    """Sample the hierarchical posterior.

    Each group's value of a parameter is normal on the link scale, with a ``loc`` and ``scale``
    that are estimated too. A warning says when the run cannot be trusted.

    Parameters
    ----------
    model, data, task, by, fixed, free, shared, vary, pool
        As in `fit`. With ``by=None`` there is no hierarchy. For a detection model, a formula
        may have effects of items, as in ``"~ 1 + (1 | item)"``.
    correlated
        The parameters whose deviations may be correlated, or True for all.
    priors
        ``{parameter: Prior}``, replacing the defaults that `parameters` shows.
    method
        ``nuts``; ``svi`` for a quick normal approximation; or ``prior`` for the prior alone.
    chains, warmup, draws
        Each chain adapts for ``warmup`` steps and then keeps ``draws``.
    predictive
        How many data sets to simulate from the prior, and about as many from the posterior.
    pointwise
        Whether to keep the log-likelihoods that `compare` needs.

    Returns
    -------
    xarray.DataTree
        ``posterior["mu"]`` has dims chain, draw and subject. The group level is ``mu_loc`` and
        ``mu_scale`` on the link scale, and ``mu_median`` on the natural one. ``sample_stats``
        has ``diverging``. ``attrs`` has the likelihood's label, the worst R-hat and ESS, and notes.
        It also has ``summary()`` and ``plot()``.
    """
    schedule, key = Schedule(chains, warmup, draws, method), seeded_key(seed)
    predictive = whole_number("predictive", predictive, method == "prior", 10**6)
    data = standardised(data)
    roles = Roles.of(model, fixed, free, shared, vary, data.columns, names(by), is_table=True)
    roles = roles.for_sampling()
    posed = pose(
        roles if names(by) else roles.pooled(), data, task, names(by), names(pool), progress
    )
    problem, observed = posed.problem, posed.observed
    if not observed.counts.any():
        raise ValueError("every count is 0, so the data hold no trials")
    if predictive * (observed.counts.size + observed.records.size) > MAX_CELLS:
        raise ValueError(
            f"the predictive draws would exceed {MAX_CELLS:.0e} cells; use a lower predictive="
        )
    chosen = Priors.of(problem, priors, correlated)
    for_prior, for_posterior = np.random.default_rng(seed).spawn(2)
    seen = observed.counts[posed.observations()[1]].astype(np.int64)
    groups = {"observed_data": _data(posed, seen, observed.records, {})}
    attrs = {
        "format_version": FORMAT,
        "model": repr(problem.model),
        "likelihood": problem.label,
        "method": method,
        "by": "\n".join(map(axis_name, names(by))),
        "pooled": ", ".join(map(str, posed.tally.pooled)),
    }
    notes, doubts = [*problem.notes, *([_APPROXIMATE] if method == "svi" else [])], []
    with device_for(problem, observed):
        if method != "prior":
            check_size(problem, observed, schedule, pointwise)
        # The prior comes first, so that a label which cannot be stored does not cost a run.
        groups |= _prior(posed, chosen, predictive, for_prior)
        if method != "prior":
            with progress_bar("Sampling", schedule.steps, progress) as advance:
                hierarchy = Hierarchy.of(problem, observed, chosen)
                drawn = run_chains(hierarchy, schedule, key, advance)
            groups = _posterior(posed, chosen, drawn, predictive, for_posterior) | groups
            groups |= log_likelihoods(posed, hierarchy, drawn.point) if pointwise else {}
            diagnostics = Diagnostics.of(problem.layout, drawn)
            doubts = diagnostics.doubts()
            attrs |= {"worst_r_hat": diagnostics.r_hat, "worst_ess": diagnostics.ess}
    tree = Posterior.from_dict(groups)
    tree.attrs = attrs | {"notes": "; ".join(notes + doubts), "doubts": "; ".join(doubts)}
    warn_of_doubts(tree, stacklevel=4)
    return tree


def _prior(
    posed: Posed, priors: Priors, draws: int, rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    point = prior_points(posed.problem, posed.observed, priors, max(draws, 1), rng)
    point = jax.tree.map(lambda x: x[None], point)
    labelled = parameters(posed, priors, point)
    if not draws:
        return {}
    return {"prior": labelled, "prior_predictive": _predicted(posed, point, np.arange(draws), rng)}


def _posterior(
    posed: Posed, priors: Priors, drawn: Draws, predictive: int, rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    chains, draws = drawn.point.loc.shape[:2]
    steps = {"chain": np.arange(chains), "draw": np.arange(draws)}
    stats = xr.Dataset({name: (list(steps), x) for name, x in drawn.stats.items()}, steps)
    groups = {"posterior": parameters(posed, priors, drawn.point), "sample_stats": stats}
    if predictive:
        thinned = np.unique(np.linspace(0, draws - 1, -(-predictive // chains)).astype(int))
        groups["posterior_predictive"] = _predicted(posed, drawn.point, thinned, rng)
    return groups


def _predicted(
    posed: Posed, point: Point, draws: np.ndarray, rng: np.random.Generator
) -> xr.Dataset:
    chains = len(point.loc)
    flat = jax.tree.map(lambda x: x[:, draws].reshape(chains * len(draws), *x.shape[2:]), point)
    counts, records = at_points(posed.problem, posed.observed, flat, rng)
    drawn = counts[:, *posed.observations()[1]], records
    counts, records = (x.reshape(chains, len(draws), *x.shape[1:]) for x in drawn)
    return _data(posed, counts, records, {"chain": np.arange(chains), "draw": draws})


def _data(
    posed: Posed, counts: np.ndarray, records: np.ndarray, steps: dict[str, np.ndarray]
) -> xr.Dataset:
    counted = count_dataset(posed, counts, steps)
    return counted.merge(trial_dataset(posed, records, steps)) if records.size else counted
