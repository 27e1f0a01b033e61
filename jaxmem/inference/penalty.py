"""Priors as a penalty on the likelihood, for estimates at the posterior's mode."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jaxmem.core import Prior
from jaxmem.inference.observed import Observed
from jaxmem.inference.priors import Priors, having_priors
from jaxmem.inference.problem import Penalty, Problem


def penalised(problem: Problem, observed: Observed, chosen: Mapping[str, Prior] | None) -> Problem:
    """The problem with a prior on each parameter that ``chosen`` names, and on no other.

    A group's own values have the prior of a new subject, with the SD between subjects at
    ``spread``.
    """
    if chosen is None or chosen == {}:
        return problem
    priors, named = Priors.of(problem, chosen), having_priors(chosen)
    problem = problem.linked(named)
    layout, effects = problem.layout, priors.root @ priors.root.T
    loadings = layout.loadings * observed.between.mean(0)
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
