"""The names that parameter values go by in tables."""

from collections.abc import Hashable

import numpy as np

from jaxmem.core.model import Model
from jaxmem.core.parameter import Levels, Value


def value_names(name: str, length: int | None, level: Hashable = None) -> list[str]:
    """``mu``, ``mu[strong]``, or for a vector ``criteria_1``, ``criteria_2`` and so on."""
    suffix = "" if level is None else f"[{level_name(level)}]"
    if length is None:
        return [name + suffix]
    return [f"{name}_{i + 1}{suffix}" for i in range(length)]


def level_name(level: Hashable) -> str:
    return ", ".join(map(str, level)) if isinstance(level, tuple) else str(level)


def by_level(value: Value) -> dict[Hashable, Value]:
    """A value for each level; the only level is None where the parameter does not vary."""
    if isinstance(value, Levels):
        return dict(zip(value.labels, value.values, strict=True))
    return {} if value is None else {None: value}


def named_values(model: Model) -> dict[str, np.ndarray]:
    """Every number in a model by its name, each with the model's leading axes."""
    named: dict[str, np.ndarray] = {}
    for name, spec in model.specs().items():
        for level, value in by_level(getattr(model, name)).items():
            parts = np.moveaxis(value, -1, 0) if spec.support.vector else [value]
            labels = value_names(name, len(parts) if spec.support.vector else None, level)
            named.update(zip(labels, map(np.asarray, parts), strict=True))
    return named
