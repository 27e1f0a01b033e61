"""Simulating from known values and estimating them again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import equinox as eqx
import numpy as np

from jaxmem.core import Model, Prior
from jaxmem.core.checks import whole_number
from jaxmem.core.parameter import as_value, show
from jaxmem.inference.priors import Priors
from jaxmem.inference.problem import Fixed, Names, Problem, Roles
from jaxmem.inference.schedule import Schedule
from jaxmem.io.tables import check_rows
from jaxmem.io.tally import names
from jaxmem.recovery.methods import by_fitting, by_sampling
from jaxmem.recovery.results import Recovery
from jaxmem.recovery.table import recovery_table
from jaxmem.recovery.truths import from_population, from_prior, from_ranges
from jaxmem.runtime import checked_seed, progress_bar, verb
from jaxmem.simulation import Population
from jaxmem.simulation.subjects import MAX_SUBJECTS, design_for, run
from jaxmem.tasks.design import Tasks

_USUAL = {"fit": (1000, 1), "sample": (100, 20)}


@verb
def recover(
    model: Model,
    task: Tasks | None = None,
    *,
    replicates: int | None = None,
    subjects: int | None = None,
    method: Literal["fit", "sample"] = "fit",
    truth: Population | None = None,
    fit_model: Model | None = None,
    by: Names = "subject",
    fixed: Fixed = None,
    free: Names = None,
    shared: Names = None,
    vary: Mapping[str, str] | None = None,
    priors: Mapping[str, Prior] | None = None,
    interval: float = 0.9,
    chains: int = 2,
    warmup: int = 300,
    draws: int = 500,
    seed: int = 0,
    batch_size: int | None = None,
    progress: bool = True,
) -> Recovery:
    """Simulate data sets from the faithful model, and see how well its values are recovered.

    Parameters
    ----------
    replicates, subjects
        Data sets, and subjects in each: 1,000 of one for ``fit``, and 100 of 20 for ``sample``.
    method
        ``fit`` gives maximum-likelihood estimates with Wald intervals, and draws true values
        from the plausible ranges. ``sample`` gives posterior medians with central intervals,
        and draws them from the prior.
    truth
        A population to draw subjects from instead. What it varies by condition is also varied in
        the fit, unless ``vary`` or ``fit_model`` is given.
    fit_model
        Another model to fit. ``fixed``, ``free``, ``shared``, ``vary`` and ``priors`` then
        describe it alone; without it, ``fixed`` values hold in the simulation too. True values
        are matched by name, and are NaN where there is none on the same scale.
    by
        ``"subject"``, or None to pool each replicate's subjects.
    fixed, free, shared, vary, priors, chains, warmup, draws, batch_size
        As in `fit` and `sample`.
    interval
        The probability that each interval should cover the truth.
    """
    if method not in _USUAL:
        raise ValueError(f"method must be 'fit' or 'sample', got {method!r}")
    if names(by) not in ([], ["subject"]):
        raise ValueError(f"by must be 'subject' or None in a recovery study, got {by!r}")
    if not 0 < interval < 1:
        raise ValueError(f"interval must lie between 0 and 1, got {interval!r}")
    if priors and method == "fit":
        raise ValueError("maximum likelihood uses no priors; pass method='sample'")
    replicates, subjects = (
        whole_number(name, usual if given is None else given, 1, MAX_SUBJECTS)
        for name, given, usual in zip(
            ("replicates", "subjects"), (replicates, subjects), _USUAL[method], strict=True
        )
    )
    seed, schedule = checked_seed(seed), Schedule(chains, warmup, draws)

    design, centre = design_for(model, task, truth)
    centre.validate()
    if vary is None and fit_model is None:
        effects = centre.varied().items()
        vary = {name: levels.column for name, levels in effects if name not in names(fixed)}
    roles = Roles.of(model if fit_model is None else fit_model, fixed, free, shared, vary)
    source_roles = roles if fit_model is None else Roles.of(model, None, None, None, None)
    if fit_model is None:
        _refuse_conflicts(model, roles)
    for name, column in roles.vary.items():
        if column not in design.columns:
            raise ValueError(f"{name} varies by {column!r}, which neither task nor truth has")
    if not names(by):
        roles = roles.pooled()
        source_roles = source_roles if truth else source_roles.pooled()
    problem, source = (Problem.of(own, design, None, progress) for own in (roles, source_roles))
    check_rows(replicates * subjects * len(problem.layout.names), "Use fewer replicates")

    if truth:
        truths = from_population(source, truth, replicates, subjects, seed)
    elif method == "sample":
        source_priors = Priors.of(source, priors if fit_model is None else None)
        truths = from_prior(source, source_priors, replicates, subjects, seed)
    else:
        truths = from_ranges(source, replicates, subjects, seed)
    counts = run(design, truths.people, replicates * subjects, seed, True, batch_size, progress)
    counts = counts.reshape(replicates, subjects, *counts.shape[1:]).astype(float)
    counts = counts if names(by) else counts.sum(1, keepdims=True)

    with progress_bar("Recovering", replicates * counts.shape[1], progress) as advance:
        if method == "sample":
            chosen = Priors.of(problem, priors)
            recovered = by_sampling(problem, counts, interval, chosen, schedule, seed, advance)
        else:
            # Replicates of one group share nothing, so they can all go in one batch.
            alone = Problem.of(replace(roles, shared=frozenset()), design)
            fitted = alone if counts.shape[1] == 1 else problem
            recovered = by_fitting(fitted, counts, interval, batch_size, advance)
    table = recovery_table(problem.layout, truths, recovered)
    if fit_model is not None:
        table.loc[table["parameter"].isin(_rescaled(source, problem)), "true"] = np.nan
        table = table.assign(model=type(model).__name__, fit_model=type(fit_model).__name__)
    notes = tuple(dict.fromkeys([*source.notes, *problem.notes]))
    return Recovery(table, interval, problem.label, notes)


def _refuse_conflicts(model: Model, roles: Roles) -> None:
    for name in roles.fixed:
        own, held = getattr(model, name), getattr(roles.model, name)
        if not any(eqx.tree_equal(own, x) for x in (held, as_value(model.spec(name).default))):
            raise ValueError(
                f"the model has {name} = {show(own)}, but fixed= has {show(held)}. To simulate "
                "with one and fit with the other, pass fit_model= too"
            )


def _rescaled(source: Problem, fitted: Problem) -> list[str]:
    """The fitted values that share a name with a true one, but not its unit."""
    return [
        label
        for entry in fitted.layout.entries
        if entry.name in source.model.specs()
        and entry.unit != source.model.unit(entry.name, source.design.lead)
        for name in entry.names
        for label in (name, f"{name}_median", f"{name}_scale")
    ]
