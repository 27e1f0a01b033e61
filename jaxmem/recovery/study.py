"""Simulating from known values and estimating them again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import equinox as eqx
import pandas as pd

from jaxmem.core import Model, Prior
from jaxmem.core.checks import one_of, whole_number
from jaxmem.core.parameter import as_value, show
from jaxmem.inference.fitting import refuse_items
from jaxmem.inference.observed import Drawn, Observed
from jaxmem.inference.penalty import penalised
from jaxmem.inference.priors import Priors
from jaxmem.inference.problem import Problem
from jaxmem.inference.replication import like_records, replicated
from jaxmem.inference.roles import Fixed, Names, Roles, Vary
from jaxmem.inference.schedule import Schedule
from jaxmem.io.tables import check_rows
from jaxmem.io.tally import names
from jaxmem.recovery.methods import by_fitting, by_sampling
from jaxmem.recovery.results import Recovery
from jaxmem.recovery.skeleton import posed_for, subject_table
from jaxmem.recovery.table import matched, recovery_table
from jaxmem.recovery.truths import (
    Truths,
    from_population,
    from_prior,
    from_ranges,
    gauged,
    generator,
)
from jaxmem.runtime import checked_seed, progress_bar, verb
from jaxmem.simulation import Population
from jaxmem.simulation.subjects import MAX_SUBJECTS, design_for, run
from jaxmem.tasks.design import Tasks

_USUAL = {"fit": (1000, 1), "sample": (100, 20), "svi": (100, 20)}


@verb
def recover(
    model: Model,
    task: Tasks | None = None,
    *,
    replicates: int | None = None,
    subjects: int | None = None,
    method: Literal["fit", "sample", "svi"] = "fit",
    truth: Population | None = None,
    fit_model: Model | None = None,
    by: Names = "subject",
    fixed: Fixed = None,
    free: Names = None,
    shared: Names = None,
    vary: Vary = None,
    correlated: bool | Names = False,
    covariates: Mapping[str, Sequence] | pd.DataFrame | None = None,
    conditions: Mapping[str, Sequence] | None = None,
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
        and draws them from the prior, which is simulation-based calibration. ``svi`` does the same
        for that approximation. With a formula, ``fit`` draws them from the prior too.
    truth
        A population to draw subjects from instead. What it varies by condition is also varied in
        the fit, unless ``vary`` or ``fit_model`` is given.
    fit_model
        Another model to fit. ``fixed``, ``free``, ``shared``, ``vary`` and ``priors`` then
        describe it alone; without it, ``fixed`` values hold in the simulation too. True values
        are matched by name, and are NaN where there is none on the same scale.
    by
        ``"subject"``, or None to pool each replicate's subjects.
    covariates, conditions
        Further columns for ``vary``: between subjects, with a value for each subject; and within
        them, with levels at each of which the task is run. Items need none: each trial has one.
    fixed, free, shared, vary, correlated, priors, chains, warmup, draws, batch_size
        As in `fit` and `sample`.
    interval
        The probability that each interval should cover the truth.
    """
    one_of("method", method, tuple(_USUAL))
    if names(by) not in ([], ["subject"]):
        raise ValueError(f"by must be 'subject' or None in a recovery study, got {by!r}")
    if not 0 < interval < 1:
        raise ValueError(f"interval must lie between 0 and 1, got {interval!r}")
    people = subject_table(covariates, subjects)
    replicates, subjects = (
        whole_number(name, usual if given is None else given, 1, MAX_SUBJECTS)
        for name, given, usual in zip(
            ("replicates", "subjects"),
            (replicates, subjects if people is None else len(people)),
            _USUAL[method],
            strict=True,
        )
    )
    people = pd.DataFrame(index=range(subjects)) if people is None else people
    seed = checked_seed(seed)
    schedule = Schedule(chains, warmup, draws, "svi" if method == "svi" else "nuts")

    design, centre = design_for(model, task, truth, between=list(people))
    design = design.crossed({column: list(levels) for column, levels in (conditions or {}).items()})
    centre.validate()
    if vary is None and fit_model is None:
        effects = centre.varied().items()
        vary = {name: levels.columns for name, levels in effects if name not in names(fixed)}
    fitted, columns = model if fit_model is None else fit_model, [*design.columns, *people]
    roles = Roles.of(fitted, fixed, free, shared, vary, columns, names(by))
    if method == "fit":
        refuse_items(roles)
        if correlated and (truth or not roles.formulas):
            raise ValueError("separate fits estimate no correlations; pass method='sample'")
        if roles.formulas and subjects == 1:
            roles = roles.alone()
    source_roles = roles if fit_model is None else Roles.of(model, None, None, None, None, ())
    if fit_model is None:
        _refuse_conflicts(model, roles)
    if not names(by):
        if len(people.columns):
            raise ValueError("covariates describe subjects, which by=None pools")
        roles = roles.pooled()
        source_roles = source_roles if truth else source_roles.pooled()
    if method != "fit":
        roles = roles.for_sampling() if roles.model.for_sampling()[1] else roles
    posed = partial(posed_for, design, people, seed, progress)
    problem, observed = posed(roles)
    source, given = (problem, observed) if source_roles is roles else posed(source_roles)
    check_rows(replicates * subjects * len(problem.layout.names), "Use fewer replicates")

    own_priors = (priors, correlated) if fit_model is None else (None, False)
    if truth:
        truths = from_population(source, given, truth, people, replicates, seed)
    elif method != "fit" or source.layout.regressions:
        truths = from_prior(source, given, Priors.of(source, *own_priors), replicates, seed)
    else:
        truths = from_ranges(source, replicates, subjects, seed)
    drawn = _simulated(
        problem, observed, truths, source if fit_model is None else None, seed, batch_size, progress
    )
    if not names(by):
        drawn, observed = drawn.pooled(), observed.take(slice(1))
    true = partial(
        matched,
        gauged(truths, problem.layout),
        source.layout,
        replicates,
        _rescaled(source, problem),
    )

    with progress_bar("Recovering", replicates * len(observed.counts), progress) as advance:
        if method == "fit":
            # Replicates of one group share nothing, so they can all go in one batch.
            if len(observed.counts) == 1 and not roles.formulas and not priors:
                problem = posed(replace(roles, shared=frozenset()))[0]
            problem = penalised(problem, priors)
            found = by_fitting(problem, observed, drawn, true, interval, batch_size, advance)
        else:
            chosen = Priors.of(problem, priors, correlated)
            found = by_sampling(
                problem, observed, drawn, true, interval, chosen, schedule, seed, advance
            )
    table = recovery_table(found, problem, observed)
    if fit_model is not None:
        table = table.assign(model=type(model).__name__, fit_model=type(fit_model).__name__)
    notes = tuple(dict.fromkeys([*source.notes, *problem.notes]))
    return Recovery(table, interval, problem.label, notes)


def _simulated(
    problem: Problem, observed: Observed, truths: Truths, source: Problem | None, seed: int,
    batch_size: int | None, progress: bool,
) -> Drawn:  # fmt: skip
    """Each replicate's data. ``source`` is None if it is another model."""
    if observed.covariates.shape[-1]:
        if source is None or truths.item_effects is None:
            raise ValueError(
                "with items, or over 32 conditions, the truth must be the fitted model's prior"
            )
        natural = truths.natural.reshape(-1, len(observed.counts), truths.natural.shape[-1])
        counts = replicated(source, observed, natural, generator(seed, 3), truths.item_effects)
        return Drawn.of(counts.astype(float))
    total = len(truths.natural)
    if not problem.design.is_plain:
        replicates = total // len(observed.counts)
        return like_records(
            problem.design, truths.people, observed, replicates, seed, batch_size, progress
        )
    counts = run(problem.design, truths.people, total, seed, True, batch_size, progress)
    # A subject lacks the other levels of a between-subject column.
    tested = observed.counts.any(-1, keepdims=True).astype(float)
    return Drawn.of(counts.reshape(-1, *observed.counts.shape) * tested)


def _refuse_conflicts(model: Model, roles: Roles) -> None:
    for name in roles.fixed:
        own, held = getattr(model, name), getattr(roles.model, name)
        if not any(eqx.tree_equal(own, x) for x in (held, as_value(model.spec(name).default))):
            raise ValueError(
                f"the model has {name} = {show(own)}, but fixed= has {show(held)}. To simulate "
                "with one and fit with the other, pass fit_model= too"
            )


def _rescaled(source: Problem, fitted: Problem) -> list[str]:
    """The fitted parameters that share a name with a true one, but not its unit."""
    both = source.model, fitted.model

    def differs(name: str) -> bool:
        units = {own.model.unit(name, own.design.lead) for own in (source, fitted)}
        meanings = {model.spec(name).meaning for model in both if source.design.lead.is_recall}
        return len(units) > 1 or len(meanings) > 1

    return [name for name in fitted.layout.free if name in source.model.specs() and differs(name)]
