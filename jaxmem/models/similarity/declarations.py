"""Parameters that several of these models have, and the sizes that they are measured against."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import MAGNITUDE, SCALE, SIMPLEX, Prior, param
from jaxmem.core.checks import is_traced
from jaxmem.ops.distances import Decay


def sensitivity(default: float, plausible: tuple[float, float], symbol: str = "c") -> Any:
    return param(
        default, MAGNITUDE, prior=Prior(sd=0.8, spread=0.4), plausible=plausible, symbol=symbol,
        meaning="how much a unit of distance counts",
    )  # fmt: skip


def attention() -> Any:
    return param(None, SIMPLEX, symbol="w", meaning="each dimension's share of attention")


def bias() -> Any:
    prior = Prior(sd=0.7, spread=0.3)
    return param(
        None, SIMPLEX, prior=prior, symbol="b", meaning="each response's share of the bias"
    )


def metric() -> Any:
    return param(
        2.0, SCALE, prior=Prior(1.5, sd=0.4, spread=0.2), plausible=(1.0, 2.0), symbol="r",
        meaning="Minkowski exponent: 1 is city-block, and 2 Euclidean",
    )  # fmt: skip


def gradient() -> Any:
    return param(
        1.0, SCALE, prior=Prior(1.4, sd=0.4, spread=0.2), plausible=(1.0, 2.0), symbol="p",
        meaning="power of distance in similarity: 1 is exponential, and 2 Gaussian",
    )  # fmt: skip


def response_scaling(default: float, plausible: tuple[float, float], symbol: str) -> Any:
    return param(
        default, SCALE, prior=Prior(sd=0.5, spread=0.3), plausible=plausible, symbol=symbol,
        meaning="how strictly the response follows the evidence",
    )  # fmt: skip


def scatter(default: float, plausible: tuple[float, float], meaning: str) -> Any:
    prior = Prior(sd=0.8, spread=0.3)
    return param(default, SCALE, prior=prior, plausible=plausible, symbol="σ", meaning=meaning)


def even(count: int) -> np.ndarray:
    return np.full(count, 1 / count)


def decay(model: Any) -> Decay:
    return Decay(model.sensitivity, model.attention, model.metric, model.gradient)


def radius(points: Any) -> Any:
    """The root mean square of the coordinates about their means."""
    return points.var(-2).mean() ** 0.5


def typical(value: Any) -> float:
    """One number for a parameter that may differ between levels or subjects."""
    return float(np.mean(getattr(value, "values", value)))


def sensitivity_unit(points: np.ndarray, gradient: Any) -> float:
    """1 for binary dimensions, whose radius is a half."""
    return float(max(2 * radius(points), 1e-12) ** -typical(gradient))


def logged(values: Any) -> Array:
    """A log that stays finite, as does its gradient, at 0."""
    values = jnp.asarray(values)
    return jnp.log(values + (1e-100 if values.dtype == np.float64 else 1e-25))


def check_trained(model: Any, task: Any) -> None:
    if not is_traced(task) and not (present := np.any(task.members, 0)).all():
        raise ValueError(
            f"{type(model).__name__} needs a trained stimulus in each category, but category "
            f"{present.argmin() + 1} has none"
        )


def levels_of(task: Any) -> list[list[float]]:
    """The distinct values on each dimension."""
    points = task.stimuli.codes if task.coordinates is None else task.coordinates
    return [np.unique(column).tolist() for column in points.T]


def check_levels(model: Any, task: Any) -> None:
    """For a model that needs to know which stimuli share a value."""
    if not task.stimuli.distinct or max(task.stimuli.distinct) > 200:
        raise ValueError(
            f"{type(model).__name__} needs a task built from plain coordinates, with at most 200 "
            "distinct values on a dimension"
        )
