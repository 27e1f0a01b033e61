"""Finishing by L-BFGS the climbs that Fisher scoring cannot.

The information has none of the curvature of a distance. So scoring crawls where a dimension is
nearly empty, and stalls where two points meet.
"""

from functools import reduce
from operator import add

import jax
import numpy as np
from jax import Array
lazy from scipy.optimize import minimize

from jaxmem.core import StimulusModel
from jaxmem.inference.problem import Problem
from jaxmem.inference.scoring import Groups, Optimum, maximise
from jaxmem.tasks.base import log_likelihood

UNFINISHED = 1e-3
"""A climb has failed if it expects to gain more log-likelihood than this."""

_STEPS, _PASSES = 2000, 5


def polish(problem: Problem, groups: Groups, best: Optimum, batch: int) -> None:
    """Carry on, in place, each climb that is unfinished."""
    (index,) = np.nonzero(np.isfinite(best.loglik) & ~(best.remaining < UNFINISHED / 10))
    if not len(index) or problem.model.is_rough or not isinstance(problem.model, StimulusModel):
        return
    own = Groups(*(x[index] for x in groups))
    found = [
        _climbed(problem, Groups(*(x[n] for x in groups)), best.working[n], best.information[n])
        for n in index
    ]
    working, gains = map(np.array, zip(*found, strict=True))
    there = maximise(problem, own, working, batch, rounds=(0,))._replace(remaining=gains)
    for whole, new in zip(best, there._replace(steps=best.steps[index]), strict=True):
        whole[index] = new


def _climbed(
    problem: Problem, group: Groups, start: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, float]:
    """Where it ends, and what its last pass gained if that was much."""
    units = 1 / np.sqrt(np.diag(information).clip(1, 1e12))
    low, high = (np.where(group.free, end, start) for end in problem.box())
    given = jax.device_put((problem, group))

    def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = _cost(scaled * units, *given)
        return float(value), np.nan_to_num(np.asarray(slope)) * units

    at, value, gain = start / units, cost(start / units)[0], 0.0
    options = {"maxiter": _STEPS, "maxcor": 30, "ftol": 1e-11, "gtol": 1e-5}
    bounds = np.column_stack([low, high]) / units[:, None]
    for _ in range(_PASSES):
        found = minimize(cost, at, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        gain = value - found.fun
        at, value = (found.x, found.fun) if gain > 0 else (at, value)
        if not gain > UNFINISHED / 10:
            gain = 0.0
            break
    ended = (at * units).clip(low, high)
    return np.where(at <= bounds[:, 0], low, np.where(at >= bounds[:, 1], high, ended)), gain


@jax.jit
@jax.value_and_grad
def _cost(working: Array, problem: Problem, group: Groups) -> Array:
    natural, parts = problem.layout.natural(working, "working"), []
    if any(problem.recorded):
        parts += problem.log_probs(natural, problem.seen(group.records))
    if not all(problem.recorded):
        parts.append(log_likelihood(problem.probabilities(natural, group.counts), group.counts))
    if problem.penalty is not None:
        offset = working - problem.penalty.centre
        parts.append(-offset @ problem.penalty.precision @ offset / 2)
    return -reduce(add, (part.sum() for part in parts))
