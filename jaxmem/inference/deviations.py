"""How subjects, or items, deviate from their mean, in coordinates that are nearly standard normal.

Each is written as centre + factor·z under the Gaussian that combines their prior with its Laplace
approximation. That is only a change of variables, so the posterior is unchanged. Arrays have the
subject or item on their last axis.
"""

from abc import abstractmethod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import solve_triangular

from jaxmem.core.pytree import Pytree
from jaxmem.inference.laplace import Members
from jaxmem.inference.observed import EitherArray
from jaxmem.inference.priors import Spreads
from jaxmem.ops.linalg import inverse_cholesky, times


class Deviated(NamedTuple):
    """``weight`` is the log of a member's prior density over that of the Gaussian."""

    scale: Array
    slants: Array
    offsets: Array
    weight: Array
    log_prior: Array


class Deviations(Pytree):
    """What the two forms share. A member is pulled by ``linear − coupling·mean``."""

    prior: Spreads
    scale: EitherArray
    scale_sd: EitherArray
    slants: EitherArray
    slant_sd: EitherArray
    linear: EitherArray
    coupling: EitherArray

    @staticmethod
    def of(prior: Spreads, members: Members, own: np.ndarray) -> Deviations:
        """``own`` marks the coordinates of the members' likelihood in which they differ."""
        known, scale, (rows, columns) = members.reliability, members.scale, prior.pairs
        scale_sd = (2 * (known**2).sum(0) / scale**2 + 2 / prior.spread**2) ** -0.5
        slant_sd = ((known.T @ known)[rows, columns] + prior.power[rows] - rows.clip(0, 2)) ** -0.5
        common = prior, scale, scale_sd, members.slants, slant_sd
        coupling = members.curvature[:, own]
        linear, curvature = members.linear[:, own, None], coupling[:, :, own]
        if len(rows):
            return Correlated(*common, *_members_last(linear[..., 0], coupling, curvature))
        variances = np.linalg.inv(curvature + np.diag(scale**-2))
        marginal = np.einsum("gii->gi", variances)
        spill = variances / marginal[:, None] - np.eye(len(scale))
        parts = (variances @ linear)[..., 0], variances @ coupling, np.linalg.cholesky(variances)
        return Independent(*common, *_members_last(*parts, marginal / scale**2, spill))

    @property
    def sizes(self) -> tuple[int, int]:
        """The coordinates that describe the whole, and those of the members."""
        return len(self.scale) + len(self.slants), self.linear.size

    def spread(self, position: Array) -> tuple[Array, Array, Array]:
        """The scales and slants, and the log of their prior density times the Jacobian."""
        v, y = jnp.split(position, [len(self.scale)])
        # Softplus is linear where the data fix a scale, and logarithmic where it may be 0.
        v = v + self.scale / self.scale_sd
        scale, slants = self.scale_sd * jax.nn.softplus(v), self.slants + self.slant_sd * y
        log_prior = jnp.sum(jax.nn.log_sigmoid(v) - (scale / self.prior.spread) ** 2 / 2)
        if len(slants):
            diagonal = jnp.diagonal(self.prior.factor(slants))
            log_prior += jnp.sum(jnp.log(diagonal) * self.prior.power.astype(diagonal.dtype))
        return scale, slants, log_prior

    def at(self, whole: Array, members: Array, mean: Array | None) -> Deviated:
        scale, slants, log_prior = self.spread(whole)
        z = members.reshape(self.linear.shape)
        if not z.size:
            return Deviated(scale, slants, z, z.sum(0), log_prior)
        pull = self.linear if mean is None else self.linear - times(self.coupling, mean)
        offsets, density = self.offsets(scale, slants, pull, z)
        weight = (density + z**2 / 2).sum(0)
        return Deviated(scale, slants, offsets, weight, log_prior + density.sum())

    @abstractmethod
    def offsets(self, scale: Array, slants: Array, pull: Array, z: Array) -> tuple[Array, Array]:
        """The deviations, and terms that add up to their log prior density times the Jacobian."""


class Independent(Deviations):
    """The Gaussian is factored once, and follows each scale as it would were that the only one.

    The prior has this ``share`` of a deviation's precision, and ``spill`` regresses the others on
    it. The pull is already multiplied by the covariance.
    """

    root: EitherArray
    share: EitherArray
    spill: EitherArray

    def offsets(self, scale: Array, slants: Array, pull: Array, z: Array) -> tuple[Array, Array]:
        ratio, unit = (scale / self.scale)[:, None], self.scale[:, None]
        narrowing = jax.lax.rsqrt((1 - self.share) * ratio**2 + self.share)
        growth = ratio * narrowing
        centre = pull + times(self.spill, (growth**2 - 1) * pull)
        standard = narrowing * (times(self.root, z) + growth * centre) / unit
        volume = jnp.log(narrowing * jnp.diagonal(self.root).T / unit)
        return scale[:, None] * standard, volume - standard**2 / 2


class Correlated(Deviations):
    """The Gaussian is factored at every step, which costs about four times as much."""

    curvature: EitherArray

    def offsets(self, scale: Array, slants: Array, pull: Array, z: Array) -> tuple[Array, Array]:
        lower = scale[:, None] * self.prior.factor(slants)
        whiten = solve_triangular(lower, jnp.eye(len(lower), dtype=lower.dtype), lower=True)
        root = inverse_cholesky(self.curvature + (whiten.T @ whiten)[..., None])
        offsets = times(root.swapaxes(0, 1), times(root, pull) + z)
        volume = jnp.log(jnp.diagonal(root).T * jnp.diagonal(whiten)[:, None])
        return offsets, volume - (whiten @ offsets) ** 2 / 2


def _members_last(*arrays: np.ndarray) -> list[np.ndarray]:
    return [np.moveaxis(array, 0, -1) for array in arrays]
