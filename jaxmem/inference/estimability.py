"""What each group's own trials can say about the weights of a formula."""

import numpy as np

from jaxmem.core.naming import value_names
from jaxmem.inference.observed import Observed
from jaxmem.inference.problem import Problem
from jaxmem.inference.regression import Regression


def own_parameters(problem: Problem, observed: Observed, counts: np.ndarray) -> np.ndarray:
    """How many each group estimates for itself. ``counts`` has a slot for each row."""
    informed = problem.layout.per_coordinate(problem.informed(counts)) & ~problem.layout.shared
    return np.asarray(informed.sum(1) - surplus(problem, observed))


def surplus(problem: Problem, observed: Observed) -> np.ndarray:
    """How many of each group's informed coordinates its trials cannot tell from the others."""
    layout, informed = problem.layout, problem.informed(observed.counts)
    total = np.zeros(len(informed), int)
    for regression in layout.regressions:
        own = [
            n for n, e in enumerate(layout.entries) if e.name == regression.name and not e.shared
        ]
        width = layout.effects(regression.name).shape[1]
        total += width * (informed[:, own].sum(1) - _ranks(problem, regression, observed))
    return total


def unknown_levels(problem: Problem, observed: Observed) -> dict[str, np.ndarray]:
    """For each value at a level, the groups that missed the level and cannot infer it either."""
    unknown: dict[str, np.ndarray] = {}
    for own in (own for own in problem.layout.regressions if own.column is not None):
        terms = sum(not entry.shared for entry in problem.layout.of(own.name))
        is_short = _ranks(problem, own, observed) < terms
        length = problem.design.shape_of(problem.model, own.name)
        for level, seen in zip(own.levels, _seen(problem, own, observed).T, strict=True):
            unknown |= dict.fromkeys(value_names(own.name, length, level), is_short & ~seen)
    return unknown


def _seen(problem: Problem, regression: Regression, observed: Observed) -> np.ndarray:
    """``[groups, levels]``."""
    rows = problem.design.levels(problem.model, regression.name, regression.column)
    trials = problem.merged(observed.counts).any(-1)
    return np.column_stack([trials[:, rows[level]].any(1) for level in regression.levels])


def _ranks(problem: Problem, regression: Regression, observed: Observed) -> np.ndarray:
    entries, values = problem.layout.of(regression.name), np.array(regression.values)
    if regression.first is None:
        terms = _seen(problem, regression, observed)[..., None] * values
    else:
        changes, rows = np.array(regression.terms.changes), np.arange(len(problem.design.rows()))
        used = observed.counts.any(-1) & np.isin(rows, entries[0].rows).repeat(problem.slots)
        terms = np.tile(values[0], (*used.shape, 1))
        terms[..., changes] = observed.covariates[..., regression.first :][..., : changes.sum()]
        terms *= used[..., None]
    own = [not entry.shared for entry in entries]
    return np.linalg.matrix_rank(terms[..., own]) if any(own) else np.zeros(len(terms), int)
