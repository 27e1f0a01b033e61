"""The base of the models that can estimate where their stimuli lie."""

from collections.abc import Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.sparse.csgraph import shortest_path

from jaxmem.core import REAL, Each, Prior, StimulusModel, Support, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.comparing import Summary
from jaxmem.core.gauges import Configuration, Scaling, Symmetry
from jaxmem.models.similarity.declarations import radius

MAX_AXES = 20
_NOTE = (
    "coordinates are aligned with a classical scaling of the pooled data, which is also the centre "
    "of their prior"
)


class Spatial(StimulusModel):
    """The stimuli are points. A task that has their coordinates supplies them; otherwise they are
    the parameter ``coordinates[stimuli, dimensions]``.

    Estimates are aligned with the coordinates that the model came with, by Procrustes' method, or
    else with a classical scaling of the data. ``dimensions`` is 2 unless coordinates say otherwise.
    """

    coordinates: Value = param(
        None, Each(REAL, 2), prior=Prior(sd=0.4, spread=0.2), symbol="x",
        meaning="each stimulus's place on each dimension",
    )  # fmt: skip
    dimensions: int | None = option(None)

    def validate(self) -> None:
        super().validate()
        if self.dimensions is not None:
            whole_number("dimensions", self.dimensions, 1, MAX_AXES)

    def check(self, task: Any) -> None:
        if task.coordinates is not None and self.coordinates is not None:
            raise ValueError("both the task and the model have coordinates; give them to only one")
        if task.coordinates is not None and self.dimensions not in (None, self.axes(task)):
            raise ValueError(
                f"the model has {self.dimensions} dimensions, but the task's coordinates have "
                f"{self.axes(task)}. To estimate them, give the task only the stimuli"
            )
        if self.estimates(task) and self.axes(task) >= len(task.stimuli):
            raise ValueError(
                f"{len(task.stimuli)} stimuli span fewer than {self.axes(task)} dimensions"
            )

    def estimates(self, task: Any) -> bool:
        """Whether the coordinates are a parameter."""
        return task.coordinates is None

    def axes(self, task: Any) -> int:
        if task.coordinates is not None:
            return int(task.coordinates.shape[1])
        given = [np.shape(own)[-1] for own in jax.tree.leaves(self.coordinates)]
        return self.dimensions or next(iter(given), 2)

    def space(self, task: Any) -> Array:
        """The coordinates of the task's stimuli, for a bound model."""
        return jnp.asarray(self.coordinates if self.estimates(task) else task.coordinates)

    def reference(self, task: Any) -> Any:
        """Where the stimuli are known or thought to lie."""
        if task.coordinates is not None:
            return task.coordinates
        given = jax.tree.leaves(self.coordinates)
        return given[0] if given else self.spacing * _spread_out(len(task.stimuli), self.axes(task))

    @property
    def spacing(self) -> float:
        """The usual distance between neighbours."""
        return 1.0

    def size(self, task: Any) -> float:
        return float(radius(np.asarray(self.reference(task))))

    def uses(self, task: Any) -> Mapping[str, bool]:
        return {"coordinates": True} if self.estimates(task) else {}

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {"coordinates": (len(task.stimuli), self.axes(task))}

    def defaults(self, task: Any) -> dict[str, Value]:
        return {"coordinates": self.reference(task)}

    def units(self, task: Any) -> Mapping[str, float]:
        return {"coordinates": self.size(task)}

    def symmetry(self) -> Symmetry:
        """What can be done to the axes without changing a prediction."""
        metric = jax.tree.leaves(getattr(self, "metric", 2))
        weights = [getattr(self, name, None) for name in ("attention", "weights")]
        if self.freed & {"attention", "weights"} or any(
            np.ptp(x) for x in jax.tree.leaves(weights)
        ):
            return "reflection"
        is_round = "metric" not in self.freed and all(np.all(own == 2) for own in metric)
        return "rotation" if is_round else "permutation"

    def scaling(self) -> Scaling:
        """Which sizes of the configuration other free parameters can stand in for."""
        if "weights" in self.freed or {"attention", "sensitivity"} <= self.freed:
            return "axes"
        return "whole" if "sensitivity" in self.freed else "none"

    def gauge(self, name: str, task: Any) -> Support | None:
        if name != "coordinates" or not self.estimates(task):
            return None
        reference = np.asarray(self.reference(task), float)
        if reference.ndim > 2 or not np.isfinite(reference).all():
            return None
        if np.linalg.matrix_rank(reference - reference.mean(0)) < reference.shape[1]:
            raise ValueError(
                "coordinates that are to be estimated must start spread over every dimension"
            )
        return Configuration(reference / self.unit(name, task), self.symmetry(), self.scaling())

    def separations(self, task: Any, data: Summary) -> np.ndarray:
        """Rough distances ``[groups, stimuli, stimuli]``, with NaN where the data say nothing."""
        return square(task, task.separations(data))

    def started(self, task: Any, data: Summary) -> tuple[Self, list[str]]:
        if not self.estimates(task) or self.coordinates is not None:
            return self, []
        pooled = Summary(data.counts.sum(0)[None], data.values.reshape(1, -1, data.values.shape[2]))
        points = classical_scaling(self.separations(task, pooled)[0], self.axes(task))
        if self.freed & {"attention", "weights"} and len(data.counts) > 1:
            points = _turned(points, self.separations(task, data))
        return self.with_values({"coordinates": points}), [_NOTE]


def square(task: Any, values: np.ndarray) -> np.ndarray:
    """``[groups, stimuli, stimuli]`` from a value for each pair, with NaN for the other pairs."""
    matrix = np.full((len(values), len(task.stimuli), len(task.stimuli)), np.nan)
    matrix[:, task.first, task.second] = values
    return matrix


def classical_scaling(distances: np.ndarray, dimensions: int) -> np.ndarray:
    """Torgerson's coordinates. A missing distance is that of the shortest path."""
    roots, axes = np.linalg.eigh(_products(distances))
    roots, axes = roots[::-1][:dimensions], axes[:, ::-1][:, :dimensions]
    axes = (axes - axes.mean(0)) * np.where(axes[0] > 0, -1, 1)
    if np.linalg.matrix_rank(axes, 1e-6) < dimensions:
        axes = axes + 0.1 * _spread_out(*axes.shape)
    return np.asarray(axes * np.sqrt(roots.clip(0.01 * max(roots[0], 1e-9))))


def _products(distances: np.ndarray) -> np.ndarray:
    both = np.ma.masked_invalid([distances, distances.T]).mean(0).filled(np.inf)
    longest = both[np.isfinite(both)].max(initial=1e-6)
    both = both.clip(1e-3 * longest)
    paths = shortest_path(both, directed=False)
    paths = np.where(np.isfinite(paths), paths, 2 * longest)
    squares = np.where(np.isfinite(both), both, paths) ** 2 * (1 - np.eye(len(both)))
    return np.asarray((squares.mean(0) + squares.mean(1)[:, None] - squares - squares.mean()) / 2)


def _turned(points: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """With its axes along the directions in which the groups differ most."""
    inverse = np.linalg.pinv(points)
    weights = np.array([inverse @ _products(own) @ inverse.T for own in distances])
    weights /= np.trace(weights, axis1=1, axis2=2).clip(1e-9)[:, None, None]
    first = np.linalg.svd((weights - weights.mean(0)).reshape(len(weights), -1), False)[2][0]
    return np.asarray(points @ np.linalg.eigh(first.reshape(weights.shape[1:]))[1])


def _spread_out(count: int, dimensions: int) -> np.ndarray:
    """Points about one unit apart, by an additive recurrence."""
    root = max(np.roots([1, *[0] * (dimensions - 2), -1, -1]).real) if dimensions > 1 else 1
    steps = np.arange(count)[:, None] + 0.5
    points = np.hstack([steps / count, steps * root ** -np.arange(1, dimensions) % 1])
    return np.asarray((points - points.mean(0)) * count ** (1 / dimensions))
