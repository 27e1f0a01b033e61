"""Priors as a penalty on the likelihood, for estimates at the posterior's mode."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jaxmem.core import Prior
from jaxmem.inference.priors import Priors, having_priors
from jaxmem.inference.problem import Penalty, Problem


def penalised(problem: Problem, chosen: Mapping[str, Prior] | None) -> Problem:
    """The problem with a prior on each parameter that ``chosen`` names, and on no other.

    A group's own values have the prior of a new subject, with the SD between subjects at
    ``spread``.
    """
    if chosen is None or chosen == {}:
        return problem
    priors, named = Priors.of(problem, chosen), having_priors(chosen)
    for own in problem.layout.regressions:
        if own.name in named and not all(entry.shared for entry in problem.layout.of(own.name)):
            raise ValueError(
                f"a prior on each subject's {own.name} would shrink the effects of its formula; "
                "use jm.sample, or make it shared"
            )
    problem = problem.linked(named)
    layout, effects = problem.layout, priors.root @ priors.root.T
    loadings = layout.loadings
    covariance = loadings @ effects @ loadings.T
    covariance[~layout.shared, ~layout.shared] += priors.subjects.spread**2
    wanted = layout.per_coordinate([entry.name in named for entry in layout.entries])
    common = layout.loadings[wanted & layout.shared].any(0)
    penalty = Penalty(
        loadings @ priors.centre, _inverse(covariance, wanted & ~layout.shared),
        priors.centre[layout.joint], _inverse(effects, common)[np.ix_(layout.joint, layout.joint)],
    )  # fmt: skip
    note = (
        f"{' and '.join(named)} has a prior, so these are posterior modes on the link scale, "
        "and loglik is not the maximum"
    )
    return replace(problem, penalty=penalty, notes=(*problem.notes, note))


def _inverse(covariance: np.ndarray, kept: np.ndarray) -> np.ndarray:
    precision = np.zeros_like(covariance)
    precision[np.ix_(kept, kept)] = np.linalg.inv(covariance[np.ix_(kept, kept)])
    return precision
