"""Shepard's two accounts of the gradient of generalization."""

from collections.abc import Mapping
from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import SCALE, UNIT, Interval, Prior, StimulusModel, Value, option, param
from jaxmem.core.checks import is_traced, one_of, whole_number
from jaxmem.models.similarity.declarations import logged, radius
from jaxmem.tasks import Generalization

_NODES = 48
# Of a region's size in units of its mean: the density, and how far it reaches.
_SIZES = {
    "erlang": (lambda s: 4 * s * jnp.exp(-2 * s), 14.0),
    "exponential": (lambda s: jnp.exp(-s), 24.0),
    "uniform": (lambda s: 0.5 + 0 * s, 2.0),
    "rising": (lambda s: s * 8 / 9, 1.5),
    "falling": (lambda s: (3 - s) * 2 / 9, 3.0),
}
CLOSED = {
    "erlang": lambda d: jnp.exp(-2 * d),
    "uniform": lambda d: jnp.where(d < 2, 1 - d / 2 + d / 2 * logged(d / 2), 0),
    "rising": lambda d: jnp.maximum(1 - d / 1.5, 0) ** 2,
    "fixed": lambda d: jnp.maximum(1 - d, 0),
}


class Generalizer(StimulusModel):
    """The response has the probability ``floor + (peak − floor) g``, where the gradient g is 1 at
    the trained stimulus.
    """

    peak: Value = param(
        0.9, UNIT, prior=Prior(0.85), plausible=(0.7, 0.92),
        meaning="probability of the response to the trained stimulus",
    )  # fmt: skip
    floor: Value = param(
        0.05, UNIT, prior=Prior(0.08), plausible=(0.05, 0.2),
        meaning="probability of the response to a remote stimulus",
    )  # fmt: skip

    def generalization(self, task: Any) -> Array:
        """g, for each stimulus."""
        raise TypeError(f"{type(self).__name__} defines no generalization()")

    def generalize(self, task: Any) -> Array:
        return self.floor + (self.peak - self.floor) * self.generalization(task)

    def example_task(self) -> Generalization:
        return Generalization()


class ConsequentialRegion(Generalizer):
    """Shepard's (1987) law: g is the probability that a region which holds the trained stimulus
    holds the test too. In one dimension ``g(d) = ∫_d^∞ p(s) (1 − d/s) ds``, a reconstruction.

    ``distribution`` is that of the size s, whose mean is μ: ``erlang``, which gives exactly
    ``exp(−2d/μ)``; ``exponential``; ``uniform``; ``rising`` or ``falling``, which are triangular;
    or ``fixed``. In more dimensions a region is a box. Its sides are independent, which gives about
    city-block contours, or with ``correlated=True`` all equal, which gives rounder ones.
    """

    size: Value = param(
        4.0, SCALE, prior=Prior(sd=0.7, spread=0.3), plausible=(2.5, 6.0), symbol="μ",
        meaning="mean size of a consequential region",
    )  # fmt: skip
    distribution: Literal["erlang", "exponential", "uniform", "rising", "falling", "fixed"] = (
        option("erlang")
    )
    correlated: bool = option(False)

    def validate(self) -> None:
        super().validate()
        one_of("distribution", self.distribution, (*_SIZES, "fixed"))

    def label(self, task: Any) -> str:
        is_joint = (
            self.correlated and task.coordinates.shape[1] > 1 and self.distribution != "fixed"
        )
        return "numerical" if is_joint or self.distribution not in CLOSED else "exact"

    def units(self, task: Any) -> Mapping[str, float]:
        return {"size": radius(task.coordinates) / 6}

    def generalization(self, task: Any) -> Array:
        gaps = jnp.asarray(task.gaps) / self.size
        if self.label(task) == "exact":
            return CLOSED[self.distribution](gaps).prod(-1)
        if self.correlated:
            return self._overlap(gaps)
        return self._overlap(gaps[..., None]).prod(-1)

    def _overlap(self, gaps: Array) -> Array:
        """The mean share of a cube that its copy, moved by ``gaps[..., dimensions]``, covers."""
        (density, top), rule = (
            _SIZES[self.distribution],
            np.polynomial.legendre.leggauss(_NODES),
        )
        shape = (*[1] * (gaps.ndim - 1), -1)
        nodes, weights = (
            jnp.asarray(x.reshape(shape), gaps.dtype) for x in ((rule[0] + 1) / 2, rule[1])
        )
        least = jnp.minimum(gaps.max(-1, keepdims=True), top)
        sizes = least + (top - least) * nodes**2
        covered = jnp.maximum(1 - gaps[..., None, :] / sizes[..., None], 0).prod(-1)
        return jnp.minimum((density(sizes) * covered * (top - least) * nodes * weights).sum(-1), 1)


class TraceDiffusion(Generalizer):
    """Trace diffusion (Shepard, 1958; Staddon and Reid, 1990), as a reconstruction.

    On each step ``u_i ← (1 − k) u_i + D (u_{i−1} + u_{i+1} − 2 u_i) + input_i``, on a row of units
    with reflecting ends. The middle one has input for the task's ``exposure``, and g is the
    activity after its ``delay``, relative to the middle's. It is about exponential with no delay,
    and turns Gaussian after one.

    The row has ``reach`` units on each side, ``spacing`` apart in the task's one dimension. With no
    delay, only k / D shows.
    """

    decay: Value = param(
        0.02, Interval(0, 0.2), prior=Prior(sd=0.8, spread=0.4), plausible=(0.02, 0.08), symbol="k",
        meaning="share of the activity that is lost on each step",
    )  # fmt: skip
    diffusion: Value = param(
        0.15, Interval(0, 0.2), prior=Prior(0.1, sd=0.8), plausible=(0.08, 0.18), symbol="D",
        free=False, meaning="share of the activity that each neighbour gets on each step",
    )  # fmt: skip
    spacing: float = option(1.0)
    reach: int = option(100)

    def validate(self) -> None:
        super().validate()
        whole_number("reach", self.reach, 1, 5000)
        if not 0 < self.spacing < np.inf:
            raise ValueError(f"spacing must be above 0, got {self.spacing!r}")

    def check(self, task: Any) -> None:
        if task.coordinates.shape[1] > 1:
            raise ValueError("TraceDiffusion takes stimuli on one dimension")
        if not is_traced(task) and task.gaps.max() > self.spacing * self.reach:
            raise ValueError(
                f"a stimulus lies {task.gaps.max():g} from the trained one, beyond the last unit; "
                "raise spacing or reach"
            )

    def generalization(self, task: Any) -> Array:
        """In the row's own cosines, each of which only shrinks. Odd ones are 0 at the middle."""
        places = jnp.asarray(task.gaps) / self.spacing
        waves = jnp.arange(self.reach + 1, dtype=places.dtype) * (2 * np.pi / (2 * self.reach + 1))
        loss = (self.decay + 2 * self.diffusion * (1 - jnp.cos(waves))).clip(1e-12, 1 - 1e-6)
        logs = jnp.log1p(-loss)
        heights = -jnp.expm1(task.exposure * logs) / loss * jnp.exp(task.delay * (logs - logs[0]))
        heights = heights.at[0].multiply(0.5)
        below, part = jnp.floor(places), places % 1
        shapes = (1 - part) * jnp.cos(below * waves[None]) + part * jnp.cos(
            (below + 1) * waves[None]
        )
        return ((shapes * heights[None]).sum(1) / heights.sum()).clip(0, 1)
