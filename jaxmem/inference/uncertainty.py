"""The covariance of estimates, allowing for shared parameters and for dependent trials."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.inference.layout import Layout, Scale
from jaxmem.inference.observed import Observed
from jaxmem.inference.problem import Problem
from jaxmem.inference.scoring import Groups, Optimum, batch_size, cells
from jaxmem.inference.search import followers, inverse, joint_prior
from jaxmem.runtime import filled, slices

_STEP = 1e-6


def covariance(
    problem: Problem, groups: Groups, best: Optimum, loadings: np.ndarray, robust: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's covariance on the working scale: inverse information, or its sandwich.

    Also ``[groups, coordinates, effects]``, a root of the part that the shared effects cause.
    """
    shared, usable = problem.layout.shared, np.isfinite(best.loglik)[:, None, None]
    own = inverse(best.information, groups.free & ~shared)
    excess = score_excess(problem, groups, best.working, "working") if robust else None
    excess = None if excess is None else np.where(usable, excess, 0)
    total = own if excess is None else own + own @ excess @ own
    if not shared.any():
        return total, loadings
    follow = followers(best.information, own, loadings)
    information = (follow.mT @ best.information @ follow).sum(0) + joint_prior(problem)[1]
    free = groups.free[:1, np.abs(loadings).sum(0).argmax(0)]
    common = inverse(information[None], free)[0]
    if excess is not None:
        cross = own @ excess @ follow @ common @ follow.mT
        total = total + cross + cross.mT
        common = common + common @ (follow.mT @ excess @ follow).sum(0) @ common
    sd = np.sqrt(np.maximum(np.diag(common), 1e-300))
    variances, axes = np.linalg.eigh(np.nan_to_num(common / np.outer(sd, sd)))
    sway = follow @ (sd[:, None] * axes * np.sqrt(np.maximum(variances, 0)))
    return total + follow @ common @ follow.mT, sway


def standard_errors(layout: Layout, working: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Standard errors of the natural values, by the delta method."""
    variances = []
    for entry in layout.entries:
        own, steps = entry.coordinates, _STEP * np.eye(entry.stop - entry.start)
        above, below = (
            entry.support.from_working(working[:, None, own] + s) for s in (steps, -steps)
        )
        slopes = (above - below) * entry.unit / (2 * _STEP)
        variances.append(np.einsum("gin,gin->gn", slopes, covariance[:, own, own] @ slopes))
    return np.sqrt(np.abs(np.concatenate(variances, axis=1)))


def score_excess(
    problem: Problem, groups: Groups, vector: np.ndarray, scale: Scale
) -> np.ndarray | None:
    """What dependence within lists adds to the variance of the score; None if there is none."""
    if not problem.dependences():
        return None
    table, slopes = in_batches(problem, partial(batch_cells, scale=scale), vector, groups)
    scores = slopes / np.maximum(table, 1e-9)[..., None]
    return excess(problem, problem.layout.natural(vector, scale), table, groups.counts, scores)


def excess(
    problem: Problem, natural: np.ndarray, table: np.ndarray, counts: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """What dependence adds to the covariance of ``Σ count × scores[..., P]``."""
    model = problem.layout.build(problem.model, natural, idle=True).broadcast(len(counts))
    parts, tasks = [], {rows.start: task for _, task, rows in problem.design.blocks()}
    for labels, dependence, rows in problem.dependences():
        task = tasks[rows.start]
        own = (x[:, rows, : task.responses] for x in (table, counts, scores))
        parts.append(dependence.excess(task.bind(model.at(labels)), *own))
    return np.asarray(np.sum(parts, axis=0))


def in_batches(problem: Problem, function: Callable, *arguments: Any) -> Any:
    """``function(problem, *arguments)`` over every group, compiled for one size of batch."""
    cases = max((x.records.shape[1] for x in arguments if isinstance(x, Groups)), default=0)
    size = batch_size(problem, cases) * (1 if cases or problem.is_costly else 2)
    total = len(arguments[0])
    parts = [
        function(problem, *jax.tree.map(lambda x, own=part: filled(x[own], size), arguments))
        for part in slices(total, size)
    ]
    return jax.tree.map(lambda *x: np.concatenate(x)[:total], *parts)


def probabilities(problem: Problem, natural: np.ndarray, observed: Observed) -> np.ndarray:
    """``[groups, slots, responses]`` at each group's natural values."""
    return np.asarray(in_batches(problem, _probabilities, natural, *observed[:2]))


def given_orders(problem: Problem, natural: np.ndarray, observed: Observed) -> np.ndarray:
    """The same for a design of learning tasks, in each group's own orders of trials."""
    return np.asarray(in_batches(problem, _given_orders, natural, observed.records))


@jax.jit
def _given_orders(problem: Problem, natural: Array, records: Array) -> Array:
    def one(natural: Array, records: Array) -> Array:
        seen, parts = problem.seen(records), []
        for predicted, own in zip(problem.predicted(natural, seen), seen, strict=True):
            scored = own.chosen.any(0)
            mean = (predicted.table * scored[None]).sum(-1).T / scored.sum(-1).clip(1)[:, None]
            parts.append(problem.design.padded(mean))
        return jnp.concatenate(parts)

    return jax.vmap(one)(natural, records)


@jax.jit
def _probabilities(problem: Problem, natural: Array, counts: Array, covariates: Array) -> Array:
    return jax.vmap(problem.probabilities)(natural, counts, covariates)


@partial(jax.jit, static_argnames="scale")
def batch_cells(
    problem: Problem, vector: Array, groups: Groups, scale: Scale
) -> tuple[Array, Array]:
    return jax.vmap(partial(cells, problem, scale=scale))(vector, groups)
