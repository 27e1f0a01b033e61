"""The names that parameter values go by in tables."""

from collections.abc import Hashable

import numpy as np

from jaxmem.core.model import Model
from jaxmem.core.parameter import Levels, Value


def value_names(name: str, length: int | tuple | None, level: Hashable = None) -> list[str]:
    """``mu``, ``mu[strong]``, or for a vector ``criteria_1``, ``criteria_2`` and so on.

    A matrix has ``coordinates_1_1``, ``coordinates_1_2`` and so on.
    """
    suffix = "" if level is None else f"[{level_name(level)}]"
    places = np.ndindex(() if length is None else length)
    return [name + "".join(f"_{i + 1}" for i in place) + suffix for place in places]


def level_name(level: Hashable) -> str:
    return ", ".join(map(str, level)) if isinstance(level, tuple) else str(level)


def by_level(value: Value) -> dict[Hashable, Value]:
    """A value for each level; the only level is None where the parameter does not vary."""
    if isinstance(value, Levels):
        return dict(zip(value.labels, value.values, strict=True))
    return {} if value is None else {None: value}


def flattened(value: Value, axes: int) -> np.ndarray:
    """With a parameter's own ``axes`` as one last axis."""
    return np.reshape(value, (*np.shape(value)[: np.ndim(value) - axes], -1))


def named_values(model: Model) -> dict[str, np.ndarray]:
    """Every number in a model by its name, each with the model's leading axes."""
    named: dict[str, np.ndarray] = {}
    for name, spec in model.specs().items():
        for level, value in by_level(getattr(model, name)).items():
            labels = value_names(name, np.shape(value)[np.ndim(value) - spec.support.axes :], level)
            parts = np.moveaxis(flattened(value, spec.support.axes), -1, 0)
            named.update(zip(labels, map(np.asarray, parts), strict=True))
    return named
