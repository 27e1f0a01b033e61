"""Estimates and intervals for each replicate of a study, by either method."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from scipy.special import ndtri, stdtrit

from jaxmem.inference.effects import group_effects
from jaxmem.inference.estimability import own_parameters
from jaxmem.inference.estimates import CONVERGED, FAILED, Estimates, estimate_each
from jaxmem.inference.hierarchy import Hierarchy
from jaxmem.inference.observed import Drawn, Observed
from jaxmem.inference.priors import Priors
from jaxmem.inference.problem import Problem
from jaxmem.inference.schedule import Schedule
from jaxmem.inference.statistics import criteria
from jaxmem.io.tally import scored_trials
from jaxmem.recovery.labels import group_level
from jaxmem.recovery.plan import Chunk
from jaxmem.runtime import seeded_key, unreported

# These bring in NumPyro and ArviZ, which a study by fitting should not wait for.
lazy from jaxmem.inference.chains import check_size, device_for, run_chains
lazy from jaxmem.inference.diagnostics import Diagnostics

type Truth = Callable[[list[str], int], np.ndarray]
"""From names, and the number of subjects or 0, to ``[replicates, subjects or 1, names]``."""


class Found(NamedTuple):
    """``values[figures, replicates, subjects, names]``, and an outcome for each subject.

    The figures are the truth, the estimate, the ends of its interval, and when sampling the rank.
    Where there are effects, ``p`` tests each value against 0.
    """

    names: list[str]
    values: np.ndarray
    outcome: np.ndarray
    p: np.ndarray | None = None


def by_fitting(
    problem: Problem, observed: Observed, drawn: Drawn, truth: Truth, interval: float,
    batch_size: int | None, advance: Callable[[int], None], is_compared: bool,
) -> tuple[list[Found], dict[str, np.ndarray]]:  # fmt: skip
    """Estimates with Wald intervals, and if it is compared, each replicate's AIC and BIC."""
    layout, level, counts = problem.layout, 0.5 + interval / 2, drawn.counts
    found = estimate_each(problem, observed, drawn, batch_size, advance)
    margins = np.stack([found.values, ndtri(level) * found.errors])
    ends = [entry.support.interval(*part) for entry, part in layout.split(margins)]
    values = np.stack([found.values, *np.concatenate(ends, axis=-1)])
    shared, terms = layout.per_value(
        [[getattr(e, x) for e in layout.entries] for x in ("shared", "is_term")]
    )
    # A shared value is known unless every subject failed.
    best = np.arange(len(counts)), found.outcome.argmin(1)
    once, names = found.outcome[best][:, None], np.array(layout.names)
    parts = [
        _beside(truth, names[~shared], values[..., ~shared], found.outcome, counts.shape[1]),
        _beside(
            truth, names[shared & ~terms], values[:, *best, None][..., shared & ~terms], once, 0
        ),
    ]
    if layout.regressions:
        tables = [
            group_effects(layout, observed.between, Estimates(*own))
            for own in zip(*found, strict=True)
        ]
        estimate, error, freedom, p = np.array(
            [own[["estimate", "se", "df", "p"]] for own in tables], float
        ).transpose(2, 0, 1)
        margin = stdtrit(freedom, level) * error
        labels = tables[0]["parameter"] + "_loc[" + tables[0]["term"] + "]"
        values = np.stack([estimate, estimate - margin, estimate + margin])[:, :, None]
        parts.append(_beside(truth, labels, values, once, 0)._replace(p=p[:, None]))
    return parts, _scores(problem, observed, drawn, found) if is_compared else {}


def _scores(problem: Problem, observed: Observed, drawn: Drawn, found: Estimates) -> dict:
    """As in `Fit.total`, but NaN if any subject failed."""
    flat = (x.reshape(found.loglik.size, *x.shape[2:]) for x in drawn)
    counts, records = next(flat), next(flat)
    trials = scored_trials(problem.design, problem.merged(counts), records).reshape(
        found.loglik.shape
    )
    own = own_parameters(problem, observed, problem.merged(observed.counts))
    return criteria(found.loglik, own, trials, problem.layout.joint.sum())


def by_sampling(
    problem: Problem, observed: Observed, data: Drawn, truth: Truth, interval: float,
    priors: Priors, schedule: Schedule, chunk: Chunk, advance: Callable[[int], None],
) -> list[Found]:  # fmt: skip
    """Posterior medians, central intervals, and the share of the draws below the truth."""
    layout, results, trues = problem.layout, [], None
    check_size(problem, observed, schedule, pointwise=False)
    levels = [0.5, 0.5 - interval / 2, 0.5 + interval / 2]
    own = ~layout.per_value([e.shared for e in layout.entries])
    # Subjects are numbered from 0, so the last number's stream is not a simulation's.
    key = jax.random.fold_in(seeded_key(chunk.seed), 2**32 - 1)
    labels = np.array(layout.names)[own].tolist()
    for number, replicate in enumerate(data.each(observed)):
        table = replicate.counts
        with device_for(problem, observed):
            hierarchy = Hierarchy.of(problem, replicate, priors)
            draws = run_chains(
                hierarchy, schedule, jax.random.fold_in(key, chunk.start + number), unreported
            )
        group = group_level(layout, priors, draws.point)
        trues = trues or (truth(labels, len(table)), truth(list(group), 0))
        drawn = (
            layout.natural(draws.point.links, "link")[..., own],
            np.stack(list(group.values()), -1)[:, :, None],
        )
        figures = [
            np.stack(
                [
                    true[number],
                    *np.quantile(x, levels, axis=(0, 1)),
                    (x < true[number]).mean((0, 1)) + 0 * true[number],
                ]
            )
            for x, true in zip(drawn, trues, strict=True)
        ]
        below = (drawn[1] < 0).mean((0, 1))
        results.append(
            [
                *figures,
                2 * np.minimum(below, 1 - below),
                FAILED if Diagnostics.of(layout, draws).failed else CONVERGED,
            ]
        )
        advance(len(table))
    subjects, groups, tails, outcomes = zip(*results, strict=True)
    once = np.c_[list(outcomes)]
    is_tested = np.array(["_loc[" in name for name in group]) & (once != FAILED)[..., None]
    p = np.where(is_tested, tails, np.nan)
    return [
        Found(labels, np.stack(subjects, 1), once.repeat(data.counts.shape[1], 1)),
        Found(list(group), np.stack(groups, 1), once, p if layout.regressions else None),
    ]


def _beside(
    truth: Truth, names: np.ndarray, values: np.ndarray, outcome: np.ndarray, subjects: int
) -> Found:
    return Found(
        names.tolist(), np.concatenate([truth(names.tolist(), subjects)[None], values]), outcome
    )
