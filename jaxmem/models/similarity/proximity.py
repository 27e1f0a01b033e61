"""What the models of judged similarity and distance share."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import NON_NEGATIVE, REAL, SCALE, Each, Prior, StimulusModel, Value, option, param
from jaxmem.core.checks import one_of, whole_number
from jaxmem.core.comparing import Summary
from jaxmem.core.gauges import Scaling
from jaxmem.models.similarity import declarations as declared
from jaxmem.models.similarity.space import Spatial, square
from jaxmem.ops.distances import distances
from jaxmem.tasks import Judgement
from jaxmem.tasks.comparisons import means

type Transform = Literal["interval", "ratio", "exponential", "monotone"]

SCALED = "default priors are scaled to the spread of the judgements"


class Judge(StimulusModel):
    """A judgement is normal around the model's prediction, with the SD ``scatter``."""

    scatter: Value = declared.scatter(0.25, (0.15, 0.4), "SD of a judgement around its mean")
    extent: tuple[float, float] | None = eqx.field(
        default=None, static=True, kw_only=True, repr=False
    )
    """From the data: about how identical stimuli are judged, and the SD of the judgements."""

    def measured(self, task: Any, data: Summary) -> Self:
        values = data.values[np.isfinite(data.values)]
        if not np.ptp(values) > 0:
            raise ValueError(f"every {task.measure} is the same, so there is nothing to scale")
        each = means(Summary(data.counts, data.values.reshape(1, -1, data.values.shape[2])))
        nearest = np.nanmin(each * task.sign) - 0.25 * np.nanstd(each) - 1e-3 * values.std()
        return self.with_values({"extent": (float(nearest * task.sign), float(values.std()))})

    def example_task(self) -> Judgement:
        return Judgement(8, trials=8)


class Scaler(Judge, Spatial):
    """The mean distance judgement is ``intercept + F(D)``, and a similarity ``intercept − F(D)``,
    where D is the model's dissimilarity. ``transform`` gives F:

    - ``interval``: ``F(D) = D``;
    - ``ratio``: the same with no intercept, for distances;
    - ``exponential``: ``height × (1 − exp(−D / height))``;
    - ``monotone``: any rising spline, whose ``slopes`` at ``knots`` evenly spaced values of D are
      estimated. Only the order of the judgements then bears much on the coordinates.
    """

    intercept: Value = param(
        None, REAL, prior=Prior(sd=1.0, spread=0.3), meaning="mean judgement at no distance"
    )
    sensitivity: Value = declared.sensitivity(1.0, (0.7, 1.5))
    metric: Value = declared.metric()
    height: Value = param(
        3.0, SCALE, prior=Prior(sd=0.6, spread=0.3), plausible=(2.5, 4.0),
        meaning="the most that distance can change a judgement",
    )  # fmt: skip
    weights: Value = param(
        None, Each(NON_NEGATIVE), prior=Prior(sd=0.3), symbol="w", optional=True,
        meaning="each dimension's weight",
    )  # fmt: skip
    slopes: Value = param(
        None, Each(NON_NEGATIVE), prior=Prior(sd=0.6, spread=0.3),
        meaning="slope of the transform at each knot",
    )  # fmt: skip
    transform: Transform = option("interval")
    knots: int = option(3)

    def validate(self) -> None:
        super().validate()
        one_of("transform", self.transform, ("interval", "ratio", "exponential", "monotone"))
        whole_number("knots", self.knots, 2, 20)
        needless = {"slopes": self.transform != "monotone", "intercept": self.transform == "ratio"}
        self.refuse_given(
            [name for name in needless if needless[name]], f"transform={self.transform!r}"
        )

    def suits(self, task: Any) -> bool:
        return self.transform != "ratio" or task.measure == "distance"

    def uses(self, task: Any) -> Mapping[str, bool]:
        more = {"exponential": ["height"], "monotone": ["slopes"]}.get(self.transform, [])
        free = ["scatter", *more, *([] if self.transform == "ratio" else ["intercept"])]
        scales = not (
            self.estimates(task) or self.transform == "monotone" or "weights" in self.freed
        )
        own = {"sensitivity": scales, "metric": False, "weights": False}
        return {**super().uses(task), **own, **dict.fromkeys(free, True)}

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {**super().shapes(task), "weights": (self.axes(task),), "slopes": (self.knots,)}

    def defaults(self, task: Any) -> dict[str, Value]:
        usual = 0.0 if task.sign > 0 else 4.0
        ratio = (
            self.extent[1] / self.size(task) if self.extent and not self.estimates(task) else 1.0
        )
        return super().defaults(task) | {
            "intercept": np.array(self.extent[0] if self.extent else usual),
            "weights": np.full(
                self.axes(task), ratio ** declared.typical(self.metric) if self.extent else 1.0
            ),
            "slopes": np.full(self.knots, ratio),
        }

    def judgement_unit(self, task: Any) -> float:
        return self.extent[1] if self.extent else self.size(task)

    def units(self, task: Any) -> Mapping[str, float]:
        unit = self.judgement_unit(task)
        ratio = 1 if self.estimates(task) else unit / self.size(task)
        own = {
            "sensitivity": ratio,
            "slopes": ratio,
            "weights": ratio ** declared.typical(self.metric),
        }
        return {
            **super().units(task),
            **own,
            **dict.fromkeys(("intercept", "scatter", "height"), unit),
        }

    def scaling(self) -> Scaling:
        usual = super().scaling()
        return "whole" if usual == "none" and self.transform == "monotone" else usual

    def separations(self, task: Any, data: Summary) -> np.ndarray:
        origin = 0 if self.transform == "ratio" or not self.extent else self.extent[0]
        return square(task, (means(data) - origin) * task.sign) / max(
            declared.typical(self.sensitivity), 1e-9
        )

    def started(self, task: Any, data: Summary) -> tuple[Self, list[str]]:
        model, notes = Spatial.started(self.measured(task, data), task, data)
        return model, [*notes, SCALED]

    def distances(self, task: Any) -> Array:
        """``[stimuli, stimuli]``."""
        points, weights = self.space(task), 1.0 if self.weights is None else self.weights
        return self.sensitivity * distances(points[:, None], points[None], weights, self.metric)

    def dissimilarity(self, task: Any) -> Array:
        """D ``[stimuli, stimuli]``, from the first stimulus to the second."""
        return self.distances(task)

    def judge(self, task: Any) -> tuple[Array, Array]:
        matrix = self.dissimilarity(task)
        apart = matrix[task.first, task.second]
        if self.transform == "exponential":
            apart = -self.height * jnp.expm1(jnp.minimum(-apart / self.height, 30))
        elif self.transform == "monotone":
            size = jnp.sqrt((matrix**2).sum() / (matrix.size - len(matrix)) + 1e-30)
            apart = size * _rising(apart / size, jnp.asarray(self.slopes))
        return (0 if self.intercept is None else self.intercept) + task.sign * apart, self.scatter


def _rising(x: Array, slopes: Array) -> Array:
    """The integral from 0 of a slope that is linear between the knots, and level beyond them."""
    knots, step = np.linspace(0.4, 1.5, len(slopes), retstep=True)
    past = (x[:, None] - jnp.asarray(knots[None, :-1], x.dtype)) / float(step)
    ramps = past.clip(0, 1) ** 2 / 2 + jnp.maximum(past - 1, 0)
    return slopes[0] * x + float(step) * (ramps * jnp.diff(slopes)[None]).sum(1)
