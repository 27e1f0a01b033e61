"""Models in which distance sets the time to tell two stimuli apart."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import NON_NEGATIVE, REAL, SCALE, Each, Prior, Support, Value, param
from jaxmem.core.gauges import Gauged, Scaling
from jaxmem.models.similarity import declarations as declared
from jaxmem.models.similarity.space import Spatial
from jaxmem.ops.distances import distances
from jaxmem.ops.normal import normal_cdf
from jaxmem.tasks import SameDifferent
from jaxmem.tasks import VisualSearch as SearchTask


class Timed(Spatial):
    """Distance is ``(Σ_m |x_im − x_jm|^r)^(1/r)``, and latency is lognormal."""

    metric: Value = declared.metric()
    scatter: Value = declared.scatter(0.25, (0.15, 0.35), "SD of the log of a latency")

    def apart(self, task: Any) -> Array:
        points = self.space(task)
        return distances(points[task.first], points[task.second], 1.0, self.metric)


class VisualSearch(Timed):
    """Blough's (1988) law: the mean time to find a target is ``k + c exp(−b D)``, where D is its
    distance from the distractors. Where coordinates are estimated, b is held.
    """

    minimum: Value = param(
        0.5, NON_NEGATIVE, prior=Prior(sd=0.5, spread=0.2), plausible=(0.4, 0.8), symbol="k",
        meaning="mean seconds to find a target that is unlike the distractors",
    )  # fmt: skip
    span: Value = param(
        2.0, SCALE, prior=Prior(sd=0.6, spread=0.3), plausible=(1.5, 3.0), symbol="c",
        meaning="further seconds as the target comes to match them",
    )  # fmt: skip
    sensitivity: Value = declared.sensitivity(1.0, (0.7, 1.5), "b")

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = dict.fromkeys(("minimum", "span", "scatter"), True)
        return {
            **super().uses(task),
            **own,
            "sensitivity": not self.estimates(task),
            "metric": False,
        }

    def units(self, task: Any) -> Mapping[str, float]:
        own = {} if self.estimates(task) else {"sensitivity": 1 / self.size(task)}
        return {**super().units(task), **own}

    def search(self, task: Any) -> Array:
        return self.minimum + self.span * jnp.exp(-self.sensitivity * self.apart(task))

    def example_task(self) -> SearchTask:
        return SearchTask()


class TakaneSergent(Timed):
    """Takane and Sergent's (1983) model of same-different judgements, as a reconstruction.

    ``P(different) = Φ((d − θ) / σ)``. Log latency is normal. Its mean is ``ln a − β_d (d − θ)`` for
    a "different" response and ``ln a + β_s (d − θ)`` for a "same" one, so each is quick where it is
    likely. Where coordinates are estimated, σ is held.

    ``complexity`` adds half of each stimulus's own value to d, which slows "same" to complex ones.
    """

    criterion: Value = param(
        0.8, REAL, prior=Prior(sd=0.5, spread=0.3), plausible=(0.5, 1.1), symbol="θ",
        meaning="the distance that is called different half the time",
    )  # fmt: skip
    noise: Value = param(
        0.7, SCALE, prior=Prior(sd=0.6, spread=0.3), plausible=(0.5, 0.9), symbol="σ",
        meaning="SD of the perceived distance",
    )  # fmt: skip
    latency: Value = param(
        0.7, SCALE, prior=Prior(sd=0.5, spread=0.2), plausible=(0.5, 1.0), symbol="a",
        meaning="median seconds to respond at the criterion",
    )  # fmt: skip
    different_slope: Value = param(
        0.2, REAL, prior=Prior(sd=0.15, spread=0.08), plausible=(0.1, 0.3), symbol="βd",
        meaning="fall in the log latency of 'different' with distance",
    )  # fmt: skip
    same_slope: Value = param(
        0.2, REAL, prior=Prior(sd=0.15, spread=0.08), plausible=(0.1, 0.3), symbol="βs",
        meaning="rise in the log latency of 'same' with distance",
    )  # fmt: skip
    complexity: Value = param(
        None, Each(REAL), prior=Prior(sd=0.3, spread=0.2), optional=True,
        meaning="what each stimulus adds to a distance",
    )  # fmt: skip

    def uses(self, task: Any) -> Mapping[str, bool]:
        timing = ("latency", "different_slope", "same_slope", "scatter") if task.measure else ()
        own = {
            "criterion": True,
            "noise": not self.estimates(task),
            "metric": False,
            "complexity": False,
        }
        return {**super().uses(task), **own, **dict.fromkeys(timing, True)}

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {**super().shapes(task), "complexity": (len(task.stimuli),)}

    def defaults(self, task: Any) -> dict[str, Value]:
        return super().defaults(task) | {"complexity": np.zeros(len(task.stimuli))}

    def units(self, task: Any) -> Mapping[str, float]:
        size = self.size(task)
        own = dict.fromkeys(("criterion", "noise", "complexity"), size)
        return {**super().units(task), **own, "different_slope": 1 / size, "same_slope": 1 / size}

    def scaling(self) -> Scaling:
        return "whole" if "noise" in self.freed else "none"

    def gauge(self, name: str, task: Any) -> Support | None:
        if name == "complexity" and "criterion" not in self.held:
            return Gauged(REAL, np.ones(len(task.stimuli)))
        return super().gauge(name, task)

    def excess(self, task: Any) -> Array:
        own = (
            jnp.zeros(len(task.stimuli))
            if self.complexity is None
            else jnp.asarray(self.complexity)
        )
        return self.apart(task) + (own[task.first] + own[task.second]) / 2 - self.criterion

    def match(self, task: Any) -> Array:
        z = self.excess(task) / self.noise
        return normal_cdf(jnp.stack([z, -z], -1))

    def log_latencies(self, task: Any) -> Array:
        """``[rows, 2]``: the mean for "different", and for "same"."""
        slopes = jnp.stack([-self.different_slope, self.same_slope])
        return jnp.log(self.latency) + self.excess(task)[:, None] * slopes[None]

    def example_task(self) -> SameDifferent:
        return SameDifferent(6, latency=True)
