"""The trials of a simulated experiment, before it has responses."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from jaxmem.core.checks import listed
from jaxmem.core.parameter import columns_of
from jaxmem.inference.observed import Observed
from jaxmem.inference.posing import pose
from jaxmem.inference.problem import Problem
from jaxmem.inference.roles import Roles
from jaxmem.io.tables import rows_table
from jaxmem.recovery.truths import generator
from jaxmem.simulation import simulate
from jaxmem.tasks.design import Design


def subject_table(
    covariates: Mapping[str, Sequence] | pd.DataFrame | None, subjects: int | None
) -> pd.DataFrame | None:
    """The between-subject columns, with a row for each subject."""
    if covariates is None:
        return None
    table = pd.DataFrame(covariates).drop(columns="subject", errors="ignore").reset_index(drop=True)
    if subjects not in (None, len(table)):
        raise ValueError(f"covariates has {len(table)} rows, but there are {subjects} subjects")
    return table


def posed_for(
    design: Design, covariates: pd.DataFrame, seed: int, progress: bool, roles: Roles
) -> tuple[Problem, Observed]:
    """The problem, and one replicate's subjects with their numbers of trials."""
    known = [*design.columns, *covariates]
    for name, text in roles.described.items():
        used = (
            roles.formulas[name].columns if name in roles.formulas else columns_of(roles.vary[name])
        )
        if missing := [column for column in used if column not in known]:
            raise ValueError(
                f"{name} varies by {text!r}, but there is no column {missing[0]!r}: neither task "
                "nor truth has it. Give it in conditions= or covariates="
            )
    if not roles.formulas and not len(covariates.columns):
        problem = Problem.of(roles, design, None, progress)
        counts, records = (np.broadcast_to(x, (len(covariates), *x.shape)) for x in _first(design))
        return problem, Observed.plain(counts, problem.layout.size, records)
    item = next((formula.item for formula in roles.formulas.values() if formula.item), None)
    posed = pose(
        roles,
        _skeleton(design, covariates, item, generator(seed, 2))
        if design.is_plain
        else _example(design, covariates, roles),
        design,
        ["subject"],
        (),
        progress,
    )
    return posed.problem, posed.observed


def _first(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """One subject's counts and records, with every response the first."""
    sizes, records = np.bincount(design.trials()[0]), np.zeros((0, 0, 0))
    if design.fields:
        records = np.zeros(design.record_shape)
        for _, task, rows in design.blocks():
            records[:, rows, 0] = (np.arange(len(records))[:, None] < sizes[rows]) * bool(
                task.fields
            )
    return np.outer(sizes, np.arange(design.responses) == 0), records


def _example(design: Design, covariates: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Any valid table, where one cannot be written down without a model."""
    model = roles.model.with_values({name: x.values[0] for name, x in roles.model.varied().items()})
    table = simulate(model, design, subjects=len(covariates), progress=False)
    return table.join(covariates.set_axis(covariates.index + 1), on="subject")


def _skeleton(
    design: Design, covariates: pd.DataFrame, item: str | None, rng: np.random.Generator
) -> pd.DataFrame:
    """A table of counts in which every response is the first.

    With items there is one for each trial, and each subject meets them in an order of its own.
    """
    if clash := [name for name in covariates if name in design.columns]:
        raise ValueError(
            f"{listed(clash)} cannot be in covariates: every subject has all its levels"
        )
    rows, lead = design.trials()[0], design.lead
    rows, counts = (rows, np.ones(len(rows), int)) if item else np.unique(rows, return_counts=True)
    subject = np.repeat(np.arange(len(covariates)), len(rows))
    parts = [
        covariates.iloc[subject].reset_index(drop=True),
        rows_table(design, np.tile(rows, len(covariates))),
    ]
    table = pd.concat(parts, axis=1)
    table["subject"], table["count"] = subject + 1, np.tile(counts, len(covariates))
    table = table.assign(**lead.outcomes(np.ones(len(table), int)))
    if item:
        table[item] = rng.permuted(
            np.tile(np.arange(len(rows)) + 1, (len(covariates), 1)), axis=1
        ).ravel()
    return table
