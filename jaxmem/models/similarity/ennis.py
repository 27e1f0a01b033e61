"""Ennis's multivariate models of discrimination."""

from collections.abc import Mapping
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import log_ndtr

from jaxmem.core import SCALE, ChoiceModel, Prior, Value, option, param
from jaxmem.core.checks import one_of
from jaxmem.models.similarity import declarations as declared
from jaxmem.models.similarity.percepts import Dispersed, turned
from jaxmem.ops.distances import distances
from jaxmem.ops.normal import bivariate_normal_cdf, chi_cdf, normal_cdf, normal_points
from jaxmem.tasks import Triangle
from jaxmem.tasks.stimuli import no_and_yes

_POINTS = 2**13


class Ennis(ChoiceModel, Dispersed):
    """Ennis's models, in which each sample gives a fresh percept; see `Dispersed`. The means are
    the coordinates times ``sensitivity``, which in the default `Triangle` is d′.

    - Triangular test (Ennis and Mullen, 1986): the two nearest percepts, by Euclidean distance, are
      taken to be the pair.
    - Same-different (Ennis, Palen and Mullen, 1988): ``P(same) = E[exp(−d^α)]``, for the Minkowski
      distance between two percepts. ``metric`` is its exponent and ``gradient`` is α. With
      ``rule="differencing"``, on one dimension, they are the same if ``d < criterion``.

    There are closed forms for the triangular test on one dimension, and where both exponents are 2,
    or both 1 with no correlations. Elsewhere the mean is over fixed quasi-random percepts.
    """

    sensitivity: Value = declared.sensitivity(1.5, (1.0, 3.0), "δ")
    criterion: Value = param(
        1.5, SCALE, prior=Prior(sd=0.5, spread=0.3), plausible=(1.0, 2.2), symbol="τ",
        meaning="the least distance that is called different",
    )  # fmt: skip
    metric: float = option(2)
    gradient: float = option(1)
    rule: Literal["similarity", "differencing"] = option("similarity")

    def validate(self) -> None:
        super().validate()
        one_of("rule", self.rule, ("similarity", "differencing"))
        if not (0 < self.metric < np.inf and 0 < self.gradient < np.inf):
            raise ValueError("metric and gradient must be above 0")

    def suits(self, task: Any) -> bool:
        return not task.measure

    def check(self, task: Any) -> None:
        super().check(task)
        if not isinstance(task, Triangle) and self.rule == "differencing" and self.axes(task) > 1:
            raise ValueError("the differencing rule takes stimuli on one dimension")

    def label(self, task: Any) -> str:
        if isinstance(task, Triangle) or self.rule == "differencing":
            return "exact" if self.axes(task) == 1 else "numerical"
        is_matched = self.metric == self.gradient or self.axes(task) == 1
        is_closed = self.gradient == 2 or (self.gradient == 1 and self.form != "full")
        return "exact" if is_matched and is_closed else "numerical"

    def uses(self, task: Any) -> Mapping[str, bool]:
        # Only exp(−d^α) has a unit of its own, against which the spreads can be measured.
        has_unit = not isinstance(task, Triangle) and self.rule == "similarity"
        own = {"sensitivity": not self.estimates(task), "lapse": False, **self.spreads(has_unit)}
        rule = {} if has_unit or isinstance(task, Triangle) else {"criterion": True}
        return {**super().uses(task), **own, **rule}

    def units(self, task: Any) -> Mapping[str, float]:
        return (
            super().units(task) if self.estimates(task) else {"sensitivity": 0.5 / self.size(task)}
        )

    def space(self, task: Any) -> Array:
        return self.sensitivity * super().space(task)

    def discriminate(self, task: Any) -> Array:
        """With u the gap between the pair, and v that from their middle to the odd one, which are
        independent, the response is right if ``¾ |u|² + |u·v| < |v|²``.
        """
        points, covariances = self.space(task), self.covariances(task)
        mean, own = points[task.first] - points[task.second], covariances[task.first]
        outer, axes = own / 2 + covariances[task.second], mean.shape[1]
        if axes == 1:
            wide, narrow = outer[:, 0, 0] * 4 / 9, 2 * own[:, 0, 0]
            z, correlation = (
                mean[:, 0] * 2 / 3 / jnp.sqrt(wide + narrow),
                (wide - narrow) / (wide + narrow),
            )
            return bivariate_normal_cdf(z, z, correlation) + bivariate_normal_cdf(
                -z, -z, correlation
            )
        z = normal_points(_POINTS, 2 * axes).astype(mean.dtype)[None]
        v = mean[:, None] + turned(jnp.linalg.cholesky(outer)[:, None], z[..., :axes])
        unit = z[..., axes:] / jnp.linalg.norm(z[..., axes:], axis=-1, keepdims=True)
        u = 2**0.5 * turned(self.roots(task)[task.first][:, None], unit)
        along, size = jnp.abs((u * v).sum(-1)), (u * u).sum(-1)
        # Along each direction of u, the response is right up to this many SDs.
        reach = (jnp.sqrt(along**2 + 3 * size * (v * v).sum(-1) + 1e-20) - along) / (1.5 * size)
        return chi_cdf(reach.clip(0, 40), axes).mean(1)

    def match(self, task: Any) -> Array:
        points, covariances = self.space(task), self.covariances(task)
        mean = points[task.first] - points[task.second]
        covariance = covariances[task.first] + covariances[task.second]
        sd = jnp.sqrt(jnp.diagonal(covariance, axis1=1, axis2=2))
        if self.rule == "differencing":
            low, high = ((sign * self.criterion - jnp.abs(mean)) / sd for sign in (-1, 1))
            same = (normal_cdf(high) - normal_cdf(low))[:, 0]
        elif self.label(task) == "numerical":
            z = normal_points(_POINTS, mean.shape[1]).astype(mean.dtype)[None]
            gaps = mean[:, None] + turned(jnp.linalg.cholesky(covariance)[:, None], z)
            same = self._similarity(gaps).mean(1)
        elif self.gradient == 2:
            lower = jnp.linalg.cholesky(
                jnp.eye(mean.shape[1], dtype=mean.dtype)[None] + 2 * covariance
            )
            white = solve_triangular(lower, mean[..., None], lower=True)
            same = jnp.exp(-(white**2).sum((1, 2))) / jnp.diagonal(lower, axis1=1, axis2=2).prod(1)
        else:
            halves = (jnp.exp(sd**2 / 2 - own + log_ndtr(own / sd - sd)) for own in (mean, -mean))
            same = jnp.add(*halves).prod(1)
        return no_and_yes(jnp.minimum(same, 1))

    def _similarity(self, gaps: Array) -> Array:
        return jnp.exp(-distances(gaps, 0 * gaps, 1.0, self.metric, self.gradient))

    def respond(self, task: Any, rows: np.ndarray, key: Array) -> Array:
        first, second, (for_percepts, for_choice) = (
            task.first[rows],
            task.second[rows],
            jax.random.split(key),
        )
        shown = [first, second, first] if isinstance(task, Triangle) else [first, second]
        one, other, *twin = jnp.split(
            self.percepts(task, np.concatenate(shown), for_percepts), len(shown)
        )
        if twin:
            near, *far = (
                ((a - b) ** 2).sum(1) for a, b in ((one, twin[0]), (one, other), (twin[0], other))
            )
            return 1 + (near < jnp.minimum(*far))
        if self.rule == "differencing":
            return 1 + (jnp.abs(one - other)[:, 0] < self.criterion)
        return 1 + (
            jax.random.uniform(for_choice, rows.shape, jnp.float32) < self._similarity(one - other)
        )

    def example_task(self) -> Triangle:
        return Triangle()
