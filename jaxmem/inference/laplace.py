"""A Gaussian approximation to the hierarchical posterior, from which NUTS takes its coordinates.

Everything is on the link scale. A group's values are the mean that the effects give it, plus its
deviations in the coordinates that are not shared.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.inference.observed import Observed
from jaxmem.inference.priors import Priors, Spreads
from jaxmem.inference.problem import Problem
from jaxmem.inference.scoring import Groups, expansion, quadratic
from jaxmem.inference.uncertainty import batch_cells, in_batches, score_excess

_STEPS, _SETTLED = 40, 0.01
_RIDGE = 0.01


class Members(NamedTuple):
    """Subjects or items. Each one's log-likelihood is near ``linear·x − x·curvature·x / 2``.

    ``scale`` and ``slants`` say how they differ, and ``reliability`` is the share of each one's
    deviation that the data reveal.
    """

    curvature: np.ndarray
    linear: np.ndarray
    scale: np.ndarray
    slants: np.ndarray
    reliability: np.ndarray

    def precision(self, prior: Spreads) -> np.ndarray:
        lower = self.scale[:, None] * prior.factor(self.slants)
        return np.linalg.inv(lower @ lower.T)


class Laplace(NamedTuple):
    """Where trials are dependent, a likelihood is read at ``stretch·x + shift``.

    ``loglik`` is each group's at its mode, and ``roughness`` is how much an error in every
    probability would move their total.
    """

    subjects: Members
    items: Members
    loc: np.ndarray
    loc_covariance: np.ndarray
    stretch: np.ndarray | None
    shift: np.ndarray | None
    loglik: np.ndarray
    roughness: float


def approximate(problem: Problem, observed: Observed, priors: Priors) -> Laplace:
    """Alternate Newton steps for the subjects and items with steps for how they differ."""
    layout, none = problem.layout, np.zeros((len(observed.counts), len(problem.layout.names)))
    own, loadings = ~layout.shared, layout.loadings * observed.between[:, None]
    groups = Groups(observed.counts, observed.covariates.copy(), none, none, observed.records)
    guess = np.nan_to_num(layout.coordinates(problem.guess(groups.counts), "link"))
    links = guess.clip(loadings @ priors.centre - 3, loadings @ priors.centre + 3)
    widths = layout.per_coordinate([layout.width(entry) for entry in layout.entries])
    subjects, items = _start(priors.subjects), _start(priors.items)
    effects = np.zeros((observed.items.max() + 1, len(items.scale)))
    for step in range(_STEPS + 1):
        links = links.clip(*layout.limits)
        if effects.size:
            items, effects = _item_step(
                problem, links, groups, observed.items, priors.items, items, effects
            )
        loglik, score, curvature, roughness = in_batches(problem, _near, links, groups)
        score, curvature = np.nan_to_num(score), np.nan_to_num(curvature)
        subjects = subjects._replace(curvature=curvature, linear=score + _times(curvature, links))
        loc, covariance, deviations, variances = _conditional(subjects, own, loadings, priors)
        move = loadings @ loc + deviations @ np.eye(layout.size)[own]
        move = move.clip(*layout.limits) - links
        sizes, before = np.abs(move * widths).max(1, keepdims=True), subjects.scale
        subjects = _spread_step(priors.subjects, subjects, deviations, variances)
        change = np.abs(subjects.scale / before - 1).max(initial=sizes.max())
        if step == _STEPS or change < _SETTLED:
            break
        links = links + move * 0.8 / np.maximum(sizes, 1)
    if not np.isfinite(loglik).all():
        raise ValueError(
            f"{(~np.isfinite(loglik)).sum()} of the groups gave a response that the fixed values "
            "make impossible; free those values, or leave the groups out"
        )
    stretch = shift = None
    if (excess := score_excess(problem, groups, links, "link")) is not None:
        stretch, shift = _adjustment(curvature, excess, score, links)
        linear = _times(stretch.mT, subjects.linear - _times(curvature, shift))
        subjects = subjects._replace(curvature=stretch.mT @ curvature @ stretch, linear=linear)
        for _ in range(10):
            loc, covariance, *found = _conditional(subjects, own, loadings, priors)
            subjects = _spread_step(priors.subjects, subjects, *found)
    return Laplace(subjects, items, loc, covariance, stretch, shift, loglik, roughness.sum() ** 0.5)


def _start(prior: Spreads) -> Members:
    size = len(prior.spread)
    return Members(
        np.zeros((0, size, size)),
        np.zeros((0, size)),
        prior.spread,
        np.zeros(len(prior.pairs[0])),
        np.zeros((0, size)),
    )


def _conditional(
    subjects: Members, own: np.ndarray, loadings: np.ndarray, priors: Priors
) -> tuple[np.ndarray, ...]:
    """Given how subjects differ, the mean and covariance of the effects and of the deviations."""
    curvature, linear = subjects.curvature, subjects.linear
    variances = np.linalg.inv(curvature[:, own][:, :, own] + subjects.precision(priors.subjects))
    follow = variances @ curvature[:, own] @ loadings
    passed = loadings - np.eye(len(own))[:, own] @ follow
    covariance = np.linalg.inv((loadings.mT @ curvature @ passed).sum(0) + priors.precision)
    loc = covariance @ (_times(passed.mT, linear).sum(0) + priors.precision @ priors.centre)
    deviations = _times(variances, linear[:, own]) - follow @ loc
    return loc, covariance, deviations, variances + follow @ covariance @ follow.mT


def _spread_step(
    prior: Spreads, members: Members, deviations: np.ndarray, variances: np.ndarray
) -> Members:
    """Towards the mode of log(scale), which unlike that of the scale cannot collapse to 0."""
    reliability = np.clip(1 - np.einsum("gii->gi", variances) / members.scale**2, 0, 1)
    known, squares = reliability.sum(0) - 1, (deviations**2).sum(0)
    root = np.sqrt(known**2 + 4 * squares / prior.spread**2)
    scale = prior.spread * np.sqrt(np.maximum(root - known, 1e-8) / 2)
    products = deviations.T @ deviations + variances.sum(0)
    products = products * np.equal.outer(prior.blocks, prior.blocks) + np.diag(
        prior.power * scale**2
    )
    lower = np.linalg.cholesky(products)
    slants = (lower / np.diag(lower)[:, None])[prior.pairs]
    return members._replace(
        scale=np.sqrt(scale * members.scale), slants=slants, reliability=reliability
    )


def _item_step(
    problem: Problem, links: np.ndarray, groups: Groups, numbers: np.ndarray, prior: Spreads,
    items: Members, effects: np.ndarray,
) -> tuple[Members, np.ndarray]:  # fmt: skip
    """A Newton step for each item, given the subjects. It changes their covariates in place."""
    count, size = effects.shape
    score, curvature = np.zeros((count, size)), np.zeros((count, size, size))
    for total, by_slot in zip(
        (score, curvature), in_batches(problem, _near_items, links, groups), strict=True
    ):
        np.add.at(total, numbers, np.nan_to_num(by_slot))
    items = items._replace(curvature=curvature, linear=score + _times(curvature, effects))
    variances = np.linalg.inv(curvature + items.precision(prior))
    found = _times(variances, items.linear)
    # What all items have in common is left to the group's effects.
    found -= found.mean(0)
    effects = effects + 0.8 * np.clip(found - effects, -1, 1)
    groups.covariates[..., -size:] = effects[numbers]
    return _spread_step(prior, items, found, variances), effects


def _near(problem: Problem, links: np.ndarray, groups: Groups) -> tuple[Array, ...]:
    if any(problem.recorded):
        return _near_records(problem, links, groups)
    return _summed(*batch_cells(problem, links, groups, scale="link"), groups.counts)


@jax.jit
def _near_records(problem: Problem, links: Array, groups: Groups) -> tuple[Array, ...]:
    vector, last = jax.tree.map(lambda x: jnp.moveaxis(x, 0, -1), (links, groups))
    found = expansion(problem, vector, last, jax.vmap(problem.seen)(groups.records), "link")
    return *(jnp.moveaxis(x, -1, 0) for x in found), found[0] ** 2


@jax.jit
def _summed(table: Array, slopes: Array, counts: Array) -> tuple[Array, ...]:
    found = quadratic(*(jnp.moveaxis(x, 0, -1) for x in (table, slopes, counts)))
    roughness = ((counts / jnp.where(counts > 0, table, 1)) ** 2).sum((1, 2))
    return *(jnp.moveaxis(x, -1, 0) for x in found), roughness


@jax.jit
def _near_items(problem: Problem, links: Array, groups: Groups) -> tuple[Array, ...]:
    """Each slot's score and information for its item's effects."""
    size = sum(len(regression.shifted) for regression in problem.layout.regressions)

    def one(links: Array, counts: Array, covariates: Array) -> tuple[Array, ...]:
        def table(move: Array) -> Array:
            moved = covariates.at[:, -size:].add(move[None])
            return problem.probabilities(problem.layout.natural(links, "link"), counts, moved)

        still = jnp.zeros(size)
        cells = table(still), jax.jacfwd(table)(still), counts
        found = quadratic(*(jnp.moveaxis(x, 0, -1)[None] for x in cells))[1:]
        return tuple(jnp.moveaxis(x, -1, 0) for x in found)

    return jax.vmap(one)(links, groups.counts, groups.covariates)


def _adjustment(
    curvature: np.ndarray, excess: np.ndarray, score: np.ndarray, links: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Stretch each likelihood about its peak until its curvature is the sandwich's inverse.

    This is the horizontal adjustment of Chandler and Bate (2007).
    """
    root = np.linalg.cholesky(curvature + _RIDGE * np.eye(links.shape[1]))
    whiten = np.linalg.inv(root)
    inflation, axes = np.linalg.eigh(whiten @ excess @ whiten.mT)
    shrunk = axes * np.maximum(1 + inflation, 0.25)[:, None] ** -0.5
    stretch = whiten.mT @ shrunk @ axes.mT @ root.mT
    peak = links + _times(whiten.mT @ whiten, score)
    return stretch, peak - _times(stretch, peak)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]
