"""How dependence between the trials of a list changes the distribution of Pearson's X².

X² is the squared length of the standardised residuals. Fitting projects those away from the row
totals and from every direction in which the parameters can move, so its mean and variance follow
from the covariance of what is left.
"""

import jax
import numpy as np
from jax import Array
from scipy.linalg import null_space

from jaxmem.inference.fitting import Fit
from jaxmem.inference.problem import Problem
from jaxmem.inference.uncertainty import excess

_RANK = 1e-8


def residual_traces(
    fit: Fit, probabilities: np.ndarray, void: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """``[3, groups]``: the residuals' rank, and the traces of their covariance and its square.

    ``void`` marks the cells with neither trials nor probability, and ``kept`` the groups to do.
    """
    problem, counts = fit.problem, fit.tally.counts[kept]
    traces = np.ones((3, len(kept)))
    if not problem.dependences() or not kept.any():
        return traces
    layout, probabilities, live = problem.layout, probabilities[kept], ~void[kept]
    natural = fit.natural[kept]
    own = ~layout.per_value([entry.shared for entry in layout.entries])
    trials = counts.sum(-1, keepdims=True)
    slopes = np.asarray(_slopes(problem, natural))[..., own] * trials[..., None]
    roots = np.sqrt(np.where(live, trials * probabilities, 0))
    projections = np.stack(list(map(_projection, roots, slopes, strict=True)))
    scores = projections.reshape(*counts.shape, -1) / np.where(live, roots, np.inf)[..., None]
    covariance = projections + excess(problem, natural, probabilities, counts, scores)
    traces[:2, kept] = np.einsum("ngii->ng", [projections, covariance])
    traces[2, kept] = (covariance**2).sum((1, 2))
    return traces


@jax.jit
def _slopes(problem: Problem, natural: Array) -> Array:
    return jax.lax.map(jax.jacfwd(problem.probabilities), natural)


def _projection(roots: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """``[cells, cells]`` for one group, from √E and the derivatives of E."""
    live, slopes = roots.ravel() > 0, slopes.reshape(roots.size, -1)
    # Criteria that are tied around an unused rating move together.
    moves = slopes[live] @ null_space(slopes[~live], _RANK) / roots.ravel()[live, None]
    totals = (np.eye(len(roots))[:, None] * roots[..., None]).reshape(roots.size, -1)[live]
    fitted = np.hstack([totals, moves])
    basis = np.eye(roots.size)[:, live] @ null_space(fitted.T, _RANK)
    return basis @ basis.T
