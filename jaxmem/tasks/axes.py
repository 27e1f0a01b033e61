"""The free parameters as the axes of a table or an emulator, each running from 0 to 1."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import expit

from jaxmem.core import EvidenceModel, Levels, Model, Spec, Value
from jaxmem.core.parameter import Column, level_of, row_of
from jaxmem.core.pytree import Frozen


@dataclass(frozen=True)
class Storage:
    """Turns a model into the one that stores a list: no criteria, and a vector where one varies.

    ``labels`` holds each studied class's value in each of ``columns``.
    """

    columns: tuple[str, ...]
    labels: tuple[tuple[Hashable, ...], ...]

    def __call__(self, model: EvidenceModel) -> EvidenceModel:
        self.check(model)
        values: dict[str, Value] = {"criteria": None, "emulators": ()}
        for name, levels in model.with_values(values).varied().items():
            values[name] = jnp.stack([levels[label] for label in self.levels(levels.column)])
        return model.with_values(values)

    def check(self, model: EvidenceModel) -> None:
        for name, levels in model.varied().items():
            per_item = model.spec(name).per_item and set(levels.columns) <= set(self.columns)
            if name != "criteria" and not per_item:
                raise ValueError(f"{name} cannot vary by {levels.column!r} within one list")

    def levels(self, column: Column) -> list[Hashable]:
        return [level_of(column, row_of(self.columns, label)) for label in self.labels]


@dataclass(frozen=True)
class Axes:
    """A model with every value held but those of ``names``. Each level of one is an axis."""

    held: Frozen
    names: tuple[str, ...]

    @classmethod
    def of(cls, model: EvidenceModel, free: Collection[str]) -> Axes:
        names = tuple(n for n in sorted(free) if n != "criteria" and getattr(model, n) is not None)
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


def aligned[M: Model](model: M, held: Frozen) -> M:
    """The model with each parameter's levels in the held one's order, where it has the same."""
    given = model.varied()
    return model.with_values(
        {
            name: Levels(given[name].column, {x: given[name][x] for x in levels.labels})
            for name, levels in held.thawed().varied().items()
            if name in given and set(given[name].labels) == set(levels.labels)
        }
    )


def shares(model: EvidenceModel, names: tuple[str, ...], gentle: bool = False) -> list[Array]:
    """Where a model lies on each axis."""
    warps = ((_warp(spec, gentle), value) for spec, value in _declared(model, names))
    return [
        (jnp.log((x - a) / (b - x)) - first) / (last - first) for (a, b, first, last), x in warps
    ]


def nodes(spec: Spec, size: int, gentle: bool = False) -> np.ndarray:
    """Natural values that are evenly spaced on an axis."""
    low, high, first, last = _warp(spec, gentle)
    inside = low + (high - low) * expit(first + np.linspace(0, 1, size) * (last - first))
    return np.asarray(inside.clip(*spec.tabulated or spec.support.limits))


def crowds_at_top(spec: Spec) -> bool:
    """Whether the high end of an axis is a certainty, near which evidence can change fast."""
    return 0.98 < (spec.tabulated or spec.support.limits)[1] <= spec.support.limits[1] == 1


def _declared(model: EvidenceModel, names: tuple[str, ...]) -> list[tuple[Spec, Value]]:
    return [(model.spec(name), x) for name in names for x in jax.tree.leaves(getattr(model, name))]


def _warp(spec: Spec, gentle: bool) -> tuple[float, float, float, float]:
    """An axis is even in the logit of a wider range: its two ends, and the axis's two logits.

    Nodes crowd towards the ends. Simulated ones must do so only gently, or the differences
    between neighbours would be noise, which a fit takes for information.
    """
    low, high = spec.tabulated or spec.support.limits
    below, above = (high - low) * 0.02, (high - low) * (0.002 if crowds_at_top(spec) else 1)
    if gentle:
        least, most = spec.plausible or (low, high)
        below = max(least - low, (high - low) * 0.08)
        above = max(high - most, above, (high - low) * 0.04)
    ends = np.log(below / (high - low + above)), np.log((high - low + below) / above)
    return low - below, high + above, *ends
