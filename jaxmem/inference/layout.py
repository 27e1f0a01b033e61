"""Where each free parameter sits in the flat vector that optimisers and samplers work on."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
lazy from scipy.linalg import block_diag

from jaxmem.core import Levels, Model, Support, Value
from jaxmem.core.naming import by_level, flattened, value_names
from jaxmem.core.parameter import Column
from jaxmem.inference.regression import Matrix, Regression

Scale = Literal["working", "link"]


@dataclass(frozen=True)
class Entry:
    """One level of one free parameter.

    It has ``length`` numbers on the natural scale, and coordinates ``start:stop`` on the others.
    Under a formula it is instead the weights of one term, which ``level`` names.
    """

    name: str
    column: Column | None
    level: Hashable
    support: Support
    unit: float
    length: int
    start: int
    stop: int
    shared: bool
    rows: tuple[int, ...]
    limits: Matrix
    """The corners on the link scale between which the likelihood may be read."""

    is_term: bool = False
    shape: tuple[int, ...] = ()
    """That of a vector or matrix."""

    @property
    def coordinates(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def names(self) -> list[str]:
        name = f"{self.name}_effect" if self.is_term else self.name
        return value_names(name, self.shape, self.level)

    @property
    def link_names(self) -> list[str]:
        width = self.stop - self.start if self.support.vector else None
        return value_names(self.name, width, self.level)

    def natural(self, vector: Any, scale: Scale) -> Any:
        transform = self.support.from_link if scale == "link" else self.support.from_working
        return self.unit * transform(vector[..., self.coordinates])


@dataclass(frozen=True)
class Layout:
    """The entries in order. ``idle`` lists levels that no trial depends on."""

    entries: tuple[Entry, ...]
    idle: tuple[tuple[str, Hashable], ...] = ()
    regressions: tuple[Regression, ...] = ()

    @property
    def size(self) -> int:
        return self.entries[-1].stop

    @property
    def names(self) -> list[str]:
        """The name of each natural value."""
        return [name for entry in self.entries for name in entry.names]

    @property
    def free(self) -> list[str]:
        return list(dict.fromkeys(entry.name for entry in self.entries))

    @property
    def shared(self) -> np.ndarray:
        return self.per_coordinate([entry.shared for entry in self.entries])

    @property
    def limits(self) -> np.ndarray:
        return np.concatenate([entry.limits for entry in self.entries], axis=1)

    @cached_property
    def loadings(self) -> np.ndarray:
        """``[coordinates, effects]``. Without a formula, an effect is one coordinate's location."""
        blocks = []
        for name in self.free:
            first, *_ = own = self.of(name)
            regression = self.regression(name)
            outer = np.eye(len(own)) if regression is None else np.array(regression.terms.loadings)
            blocks.append(np.kron(outer, np.eye(first.stop - first.start)))
        return np.asarray(block_diag(*blocks))

    def effects(self, name: str) -> np.ndarray:
        """``[levels or columns of the formula, link coordinates]``: a parameter's effects."""
        own = self.of(name)
        (found,) = np.nonzero(self.loadings[own[0].start : own[-1].stop].any(0))
        return found.reshape(-1, own[0].stop - own[0].start)

    @property
    def joint(self) -> np.ndarray:
        """Which effects act on shared coordinates."""
        return np.asarray(self.loadings[self.shared].any(0))

    def of(self, name: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.name == name]

    def regression(self, name: str) -> Regression | None:
        return next((own for own in self.regressions if own.name == name), None)

    def width(self, entry: Entry) -> float:
        """The usual range of an entry's term, which says how large a weight is large."""
        regression = self.regression(entry.name)
        return regression.terms.widths[self.of(entry.name).index(entry)] if regression else 1.0

    def weights(self, name: str, natural: Any) -> Any:
        """``[..., terms, link coordinates]`` for a parameter with a formula."""
        parts = [part for entry, part in self.split(natural) if entry.name == name]
        return natural.__array_namespace__().stack(parts, axis=-2)

    def per_coordinate(self, values: Any) -> np.ndarray:
        """Repeat ``values[..., entries]`` for each of an entry's coordinates."""
        return np.repeat(values, [entry.stop - entry.start for entry in self.entries], axis=-1)

    def per_value(self, values: Any) -> np.ndarray:
        """Repeat ``values[..., entries]`` for each of an entry's natural values."""
        return np.repeat(values, [entry.length for entry in self.entries], axis=-1)

    def split(self, natural: Any) -> Iterator[tuple[Entry, Any]]:
        """Each entry with its part of ``natural[..., values]``."""
        start = 0
        for entry in self.entries:
            yield entry, natural[..., start : start + entry.length]
            start += entry.length

    def natural(self, vector: Any, scale: Scale) -> Any:
        """Natural values ``[..., values]`` from coordinates ``[..., size]``."""
        parts = [entry.natural(vector, scale) for entry in self.entries]
        return vector.__array_namespace__().concatenate(parts, axis=-1)

    def coordinates(self, natural: np.ndarray, scale: Scale) -> np.ndarray:
        """The inverse of `natural`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = [
                (entry.support.to_link if scale == "link" else entry.support.to_working)(
                    value / entry.unit
                )
                for entry, value in self.split(natural)
            ]
        return np.concatenate(parts, axis=-1)

    def gather(self, values: Mapping[str, Value], groups: int) -> np.ndarray:
        """Natural values ``[groups, values]`` from a value, or `Levels`, for each parameter."""
        parts = []
        for entry in self.entries:
            if regression := self.regression(entry.name):
                weights = regression.weights(values[entry.name], groups)
                parts.append(weights[:, regression.terms.names.index(str(entry.level))])
                continue
            levels = by_level(values[entry.name])
            value = levels[entry.level] if entry.level in levels else next(iter(levels.values()))
            value = flattened(np.asarray(value), entry.support.axes)
            parts.append(np.broadcast_to(value, (groups, entry.length)))
        return np.concatenate(parts, axis=-1)

    def build(
        self, model: Model, natural: Any, idle: bool = False, covariates: Any = None
    ) -> Model:
        """The model with these natural values, on the trial with these ``covariates`` if given.

        ``idle`` adds placeholders for unused levels.
        """
        levels: dict[str, dict[Hashable, Value]] = {name: {} for name in self.free}
        for entry, value in self.split(natural):
            levels[entry.name][entry.level] = value.reshape((*value.shape[:-1], *entry.shape))
        columns: dict[str, Column | None] = {name: x.column for name, x in model.varied().items()}
        columns |= {entry.name: entry.column for entry in self.entries}
        for own in self.regressions:
            levels[own.name] = own.natural(self.weights(own.name, natural), covariates)
            columns[own.name] = own.column
        for name, level in self.idle if idle else ():
            known = levels.setdefault(name, by_level(getattr(model, name)))
            known[level] = next(iter(known.values()))
        return model.with_values(
            {
                name: own[None] if (column := columns[name]) is None else Levels(column, own)
                for name, own in levels.items()
            }
        )
