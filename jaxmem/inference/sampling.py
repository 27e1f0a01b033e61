"""Hierarchical Bayesian fits of a table."""

import warnings
from collections.abc import Mapping

import pandas as pd
import xarray as xr

from jaxmem.core import Model, Prior
from jaxmem.inference.chains import run_chains
from jaxmem.inference.diagnostics import Diagnostics
from jaxmem.inference.posterior import datasets
from jaxmem.inference.priors import Priors
from jaxmem.inference.problem import Fixed, Names, Problem, Roles
from jaxmem.inference.schedule import Schedule
from jaxmem.io.tally import names
from jaxmem.runtime import progress_bar, seeded_key, verb
from jaxmem.tasks.design import Tasks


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
    vary: Mapping[str, str] | None = None,
    pool: Names = None,
    priors: Mapping[str, Prior] | None = None,
    chains: int = 4,
    warmup: int = 500,
    draws: int = 1000,
    seed: int = 0,
    progress: bool = True,
) -> xr.DataTree:
    """Sample the hierarchical posterior with NUTS.

    Each group's value of a parameter is normal on the link scale, with a ``loc`` and ``scale``
    that are estimated too. A warning says when the run cannot be trusted.

    Parameters
    ----------
    model, data, task, by, fixed, free, shared, vary, pool
        As in `fit`. With ``by=None`` there is no hierarchy.
    priors
        ``{parameter: Prior}``, replacing the defaults that `parameters` shows.
    chains, warmup, draws
        Each chain adapts for ``warmup`` steps and then keeps ``draws``.

    Returns
    -------
    xarray.DataTree
        ``posterior["mu"]`` has dims chain, draw and subject. The group level is ``mu_loc`` and
        ``mu_scale`` on the link scale, and ``mu_median`` on the natural one. ``sample_stats``
        has ``diverging``. ``attrs`` has the likelihood's label, the worst R-hat and ESS, and notes.
    """
    schedule, key = Schedule(chains, warmup, draws), seeded_key(seed)
    roles = Roles.of(model, fixed, free, shared, vary)
    tally = roles.tally(data, task, by, pool)
    if not tally.counts.any():
        raise ValueError("every count is 0, so the data hold no trials")
    if not names(by):
        roles = roles.pooled()
    problem = Problem.of(roles, tally.design, tally.observed, progress)
    with progress_bar("Sampling", schedule.steps, progress) as advance:
        chosen = Priors.of(problem, priors)
        drawn = run_chains(problem, tally.counts, chosen, schedule, key, advance)
    diagnostics = Diagnostics.of(problem, drawn)
    if doubts := diagnostics.doubts():
        warnings.warn(f"treat this posterior with caution: {'; '.join(doubts)}", stacklevel=3)
    tree = xr.DataTree.from_dict(datasets(problem, tally, drawn))
    tree.attrs = {
        "model": repr(problem.model),
        "likelihood": problem.label,
        "pooled": ", ".join(map(str, tally.pooled)),
        "notes": "; ".join([*problem.notes, *doubts]),
        "worst_r_hat": diagnostics.r_hat,
        "worst_ess": diagnostics.ess,
    }
    return tree
