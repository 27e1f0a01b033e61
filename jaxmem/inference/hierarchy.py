"""The hierarchical posterior's density, in coordinates that are nearly standard normal."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.pytree import Pytree
from jaxmem.inference.deviations import Deviations
from jaxmem.inference.laplace import Laplace, approximate
from jaxmem.inference.observed import EitherArray, Observed
from jaxmem.inference.priors import Priors
from jaxmem.inference.problem import Problem
from jaxmem.inference.regression import clipped
from jaxmem.ops.linalg import times
from jaxmem.tasks.base import log_likelihood
from jaxmem.tasks.records import Seen

_ROUNDING = 0.01
"""The error in the log posterior below which it is worked out in float32, which is faster."""


class Point(NamedTuple):
    """Values on the link scale, with any leading axes.

    ``loc`` has the group's effects, ``links[groups, coordinates]`` each group's values, and
    ``item_effects[items, shifted]`` each item's. ``weight`` is as in `Deviated`, for each group.
    """

    loc: EitherArray
    scale: EitherArray
    slants: EitherArray
    links: EitherArray
    item_scale: EitherArray
    item_slants: EitherArray
    item_effects: EitherArray
    weight: EitherArray


class Effects(NamedTuple):
    """The group's effects are ``loc + width × root·u``, and have the prior ``N(centre, whiten⁻²)``.

    The width follows the scales. The prior has the share ``anchored`` of an effect's precision, and
    each scale the share ``exposed`` of the rest. ``absorb`` takes up what all items have in common.
    """

    centre: EitherArray
    whiten: EitherArray
    loc: EitherArray
    root: EitherArray
    anchored: EitherArray
    exposed: EitherArray
    absorb: EitherArray


class Hierarchy(Pytree):
    """A density over a flat vector, group level first. Arrays have the group on their last axis,
    but for ``seen``, which has it first.
    """

    problem: Problem
    observed: Observed
    effects: Effects
    subjects: Deviations
    items: Deviations
    stretch: EitherArray
    shift: EitherArray
    loglik: EitherArray
    seen: list[Seen]

    @classmethod
    def of(cls, problem: Problem, observed: Observed, priors: Priors) -> Hierarchy:
        near = approximate(problem, observed, priors)
        by_group = observed._replace(records=observed.records[:, :0]), near.stretch, near.shift
        last, stretch, shift = jax.tree.map(lambda x: np.moveaxis(x, 0, -1), by_group)
        hierarchy = cls(
            problem, last, _effects(problem, observed, priors, near),
            Deviations.of(priors.subjects, near.subjects, ~problem.layout.shared),
            Deviations.of(priors.items, near.items, np.ones(len(near.items.scale), bool)),
            stretch, shift, near.loglik, _seen(problem, observed.records),
        )  # fmt: skip
        rough = problem.is_costly or near.roughness * np.finfo(np.float32).eps / 2 > _ROUNDING
        with jax.enable_x64(bool(rough)):
            return jax.tree.map(lambda x: jnp.asarray(np.array(x)), hierarchy)

    @contextmanager
    def precision(self) -> Iterator[None]:
        """The setting under which its methods must be called."""
        with (
            jax.enable_x64(self.loglik.dtype == np.float64),
            jax.default_matmul_precision("highest"),
        ):
            yield

    @property
    def sizes(self) -> list[int]:
        """The effects; how subjects and items differ; and then the subjects and the items."""
        whole, members = zip(self.subjects.sizes, self.items.sizes, strict=True)
        return [len(self.effects.loc), *whole, *members]

    def point(self, position: Array) -> tuple[Point, Array]:
        """The values at a position, and the log of their prior density times the Jacobian."""
        u, for_subjects, for_items, z, item_z = jnp.split(position, np.cumsum(self.sizes)[:-1])
        near, (own,) = self.effects, np.nonzero(~self.problem.layout.shared)
        ratios = (self.subjects.spread(for_subjects)[0] / self.subjects.scale) ** 2
        growth = 1 + (near.exposed * (ratios - 1)[None]).sum(1)
        width = jax.lax.rsqrt(near.anchored + (1 - near.anchored) / growth)
        loc = near.loc + width * (near.root * u[None]).sum(1)
        mean = self._mean(loc)
        subjects = self.subjects.at(for_subjects, z, mean)
        items = self.items.at(for_items, item_z, None)
        if item_z.size:
            loc -= near.absorb @ items.offsets.mean(1)
            mean = self._mean(loc)
        links = (
            mean + subjects.offsets if len(own) == len(mean) else mean.at[own].add(subjects.offsets)
        )
        standard = (near.whiten * (loc - near.centre)[None]).sum(1)
        log_prior = jnp.sum(jnp.log(width) - standard**2 / 2) + subjects.log_prior + items.log_prior
        point = loc, *subjects[:2], links.T, *items[:2], items.offsets.T, subjects.weight
        return Point(*point), log_prior

    def potential(self, position: Array) -> Array:
        """The negative log posterior, up to a constant."""
        point, log_prior = self.point(position)
        # A large total would swallow its own changes in float32.
        return -log_prior - (self.logliks(point) - self.loglik).sum()

    def logliks(self, point: Point) -> Array:
        """Each group's, allowing for dependence."""
        parts = [own.sum((1, 2)) for own in self.log_probs(point, adjusted=True)]
        if not all(self.problem.recorded):
            table = self.table(point, adjusted=True)
            parts.append(log_likelihood(table, self.observed.counts).sum((0, 1)))
        return reduce(add, parts)

    def log_probs(self, point: Point, adjusted: bool = False) -> list[Array]:
        """``[groups, rows, cases]`` for each block that has records."""

        def one(links: Array, seen: list[Seen]) -> list[Array]:
            return self.problem.log_probs(self._natural(links), seen)

        return jax.vmap(one, (-1, 0))(self._links(point, adjusted), self.seen) if self.seen else []

    def table(self, point: Point, adjusted: bool = False) -> Array:
        """Probabilities ``[slots, responses, groups]``; ``adjusted`` allows for dependence."""
        links, (counts, covariates, _, items, _) = self._links(point, adjusted), self.observed
        if size := point.item_effects.shape[1]:
            shifts = [
                column.at[items].get(mode="promise_in_bounds") for column in point.item_effects.T
            ]
            covariates = jnp.concatenate([covariates[:, :-size], jnp.stack(shifts, 1)], axis=1)
        one = partial(Hierarchy._probabilities, self)
        if not self.problem.is_costly:
            return jax.vmap(one, -1, -1)(links, counts, covariates)
        first = jax.tree.map(lambda x: jnp.moveaxis(x, -1, 0), (links, counts, covariates))
        return jnp.moveaxis(jax.lax.map(jax.checkpoint(lambda own: one(*own)), first), 0, -1)

    def _mean(self, loc: Array) -> Array:
        layout, between = self.problem.layout, self.observed.between
        if not layout.regressions:
            return jnp.broadcast_to(loc[:, None], between.shape)
        return layout.loadings.astype(loc.dtype) @ (loc[:, None] * between)

    def _probabilities(self, links: Array, counts: Array, covariates: Array) -> Array:
        return self.problem.probabilities(self._natural(links), counts, covariates)

    def _links(self, point: Point, adjusted: bool) -> Array:
        if adjusted and self.stretch is not None:
            return times(self.stretch, point.links.T) + self.shift
        return point.links.T

    def _natural(self, links: Array) -> Array:
        return self.problem.layout.natural(clipped(links, *self.problem.layout.limits), "link")


@jax.jit
def _seen(problem: Problem, records: Array) -> list[Seen]:
    return jax.lax.map(problem.seen, records) if any(problem.recorded) else []


def _effects(problem: Problem, observed: Observed, priors: Priors, near: Laplace) -> Effects:
    layout, variance = problem.layout, np.diag(near.loc_covariance)
    anchored = np.clip(variance / (priors.root**2).sum(1), 0, 1)
    # How each scale enters the variance of the effects' least-squares estimates.
    products = observed.between.T @ observed.between
    solvers = (
        np.linalg.pinv(products * (layout.loadings.T @ layout.loadings))
        * layout.loadings[~layout.shared, None]
    )
    exposed = (solvers @ products * solvers).sum(-1).T * near.subjects.scale**2
    exposed *= ((1 - anchored) / variance)[:, None]
    exposed /= np.maximum(exposed.sum(1, keepdims=True) / 0.999, 1)
    shifts = [(own, coordinate) for own in layout.regressions for coordinate in own.shifted]
    absorb = np.zeros((len(variance), len(shifts)))
    for index, (own, coordinate) in enumerate(shifts):
        absorb[layout.effects(own.name)[:, coordinate], index] = own.terms.constant
    root = np.linalg.cholesky(near.loc_covariance)
    return Effects(
        priors.centre, np.linalg.inv(priors.root), near.loc, root, anchored, exposed, absorb
    )
