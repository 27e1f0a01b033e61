"""The free parameters as the axes of a table or an emulator, each running from 0 to 1."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import expit

from jaxmem.core import EvidenceModel, Spec, Value
from jaxmem.core.pytree import Frozen


@dataclass(frozen=True)
class Storage:
    """Turns a model into the one that stores a list: no criteria, and a vector where one varies.

    ``labels`` holds each studied class's value in each of ``columns``.
    """

    columns: tuple[str, ...]
    labels: tuple[tuple[Hashable, ...], ...]

    def __call__(self, model: EvidenceModel) -> EvidenceModel:
        values: dict[str, Value] = {"criteria": None, "emulators": ()}
        for name, levels in model.varied().items():
            if name == "criteria":
                continue
            if not model.spec(name).per_item or levels.column not in self.columns:
                raise ValueError(f"{name} cannot vary by {levels.column!r} within one list")
            values[name] = jnp.stack([levels[label] for label in self.levels(levels.column)])
        return model.with_values(values)

    def levels(self, column: str) -> list[Hashable]:
        return [label[self.columns.index(column)] for label in self.labels]


@dataclass(frozen=True)
class Axes:
    """A model with every value held but those of ``names``. Each level of one is an axis."""

    held: Frozen
    names: tuple[str, ...]

    @classmethod
    def of(cls, model: EvidenceModel, free: Collection[str]) -> Axes:
        names = tuple(sorted(set(free) - {"criteria"}))
        zeros = {name: jax.tree.map(lambda _: 0.0, getattr(model, name)) for name in names}
        return cls(Frozen.of(model.with_values(zeros | {"criteria": None, "emulators": ()})), names)

    @property
    def specs(self) -> list[Spec]:
        return [spec for spec, _ in _declared(self.held.thawed(), self.names)]

    def at(self, values: Any) -> EvidenceModel:
        """The model with a natural value on each axis."""
        model = self.held.thawed()
        structure = jax.tree.structure([getattr(model, name) for name in self.names])
        parts = jax.tree.unflatten(structure, list(values))
        return model.with_values(dict(zip(self.names, parts, strict=True)))


def shares(model: EvidenceModel, names: tuple[str, ...]) -> list[Array]:
    """Where a model lies on each axis."""
    return [_to_share(value, spec) for spec, value in _declared(model, names)]


def _declared(model: EvidenceModel, names: tuple[str, ...]) -> list[tuple[Spec, Value]]:
    return [(model.spec(name), x) for name in names for x in jax.tree.leaves(getattr(model, name))]


def _to_share(value: Any, spec: Spec) -> Array:
    low, high, first, last = _warp(spec)
    return (jnp.log((value - low) / (high - value)) - first) / (last - first)


def nodes(spec: Spec, size: int) -> np.ndarray:
    """Natural values that are evenly spaced on an axis."""
    low, high, first, last = _warp(spec)
    inside = low + (high - low) * expit(first + np.linspace(0, 1, size) * (last - first))
    return np.asarray(inside.clip(*spec.tabulated or spec.support.limits))


def _warp(spec: Spec) -> tuple[float, float, float, float]:
    """An axis is even in the logit of a wider range: its two ends, and the axis's two logits.

    Nodes crowd towards the low end, and towards the high one where that is a certainty.
    """
    (low, high), top = spec.tabulated or spec.support.limits, spec.support.limits[1]
    below, above = (high - low) * 0.02, (high - low) * (0.002 if 0.98 < high <= top == 1 else 1)
    ends = np.log(below / (high - low + above)), np.log((high - low + below) / above)
    return low - below, high + above, *ends
