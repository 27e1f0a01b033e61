"""Supports for arrays whose size comes from the task, and for those that data fix only in part.

A gauge removes the directions in which the likelihood is flat, such as moving a whole
configuration. Transforms act on the flattened array.
"""

from itertools import combinations
from typing import Any, ClassVar, Literal

import numpy as np
lazy from scipy.linalg import null_space
lazy from scipy.optimize import linear_sum_assignment

from jaxmem.core.supports import REAL, Interval, Support

type Symmetry = Literal["rotation", "permutation", "reflection"]
type Scaling = Literal["none", "whole", "axes"]

_FARTHEST = 1000.0


class Correlation(Interval):
    """The search stops just short of ±1, where the likelihood has no slope to follow."""

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        return np.full(length, 1e-8 - 1), np.full(length, 1 - 1e-8)


class Each(Support):
    """A vector, or with two ``axes`` a matrix, whose every entry lies in ``base``."""

    vector = True
    base: ClassVar[Support]

    def __init__(self, base: Support, axes: int = 1, key: tuple = ()) -> None:
        borrowed = "link", "limits", "contains", "is_vague", "interval"
        own = {name: getattr(base, name) for name in borrowed}
        described = f"each {base.description}"
        vars(self).update(own, base=base, axes=axes, description=described, key=(base, axes, key))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self)["key"] == vars(other)["key"]

    def __hash__(self) -> int:
        return hash(vars(self)["key"])

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        return self.base.box(length)

    def to_working(self, value: Any) -> Any:
        return self.base.to_working(value)

    def from_working(self, working: Any) -> Any:
        return self.base.from_working(working)

    def to_link(self, value: Any) -> Any:
        return self.base.to_link(value)

    def from_link(self, link: Any) -> Any:
        return self.base.from_link(link)


class Gauged(Each):
    """Values whose link differs from ``origin`` in none of the ``flat[directions, length]``."""

    origin: ClassVar[np.ndarray]
    basis: ClassVar[np.ndarray]

    def __init__(
        self, base: Support, flat: np.ndarray, origin: Any = 0.0, axes: int = 1, key: tuple = ()
    ) -> None:
        flat = np.atleast_2d(np.asarray(flat, float))
        origin = np.array(np.broadcast_to(origin, flat.shape[1]), float)
        super().__init__(base, axes, (flat.tobytes(), origin.tobytes(), key))
        if (np.count_nonzero(flat, axis=1) == 1).all():
            basis = np.eye(len(origin))[:, ~flat.any(0)]
        else:
            basis = null_space(flat)
        vars(self).update(origin=origin, basis=basis)

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        ends = np.full(self.basis.shape[1], _FARTHEST if self.base == REAL else 30.0)
        return -ends, ends

    def to_working(self, value: Any) -> Any:
        return self.to_link(value)

    def from_working(self, working: Any) -> Any:
        return self.from_link(working)

    def to_link(self, value: Any) -> Any:
        return (self.base.to_link(value) - self.origin) @ self.basis

    def from_link(self, link: Any) -> Any:
        moved = link @ self.basis.T.astype(link.dtype)
        origin = self.origin.astype(link.dtype).reshape(*[1] * (link.ndim - 1), -1)
        return self.base.from_link(origin + moved)


class Direction(Gauged):
    """A vector of length 1, searched by its stereographic projection around a reference."""

    def __init__(self, reference: np.ndarray) -> None:
        super().__init__(REAL, reference, reference / np.linalg.norm(reference))

    def to_link(self, value: Any) -> Any:
        value = value / np.linalg.norm(value, axis=-1, keepdims=True)
        return 2 * value @ self.basis / np.maximum(1 + value @ self.origin, 1e-9)[..., None]

    def from_link(self, link: Any) -> Any:
        far = (link**2).sum(-1, keepdims=True) / 4
        return (super().from_link(link) - far * super().from_link(0 * link)) / (1 + far)


class Configuration(Gauged):
    """Points ``[stimuli, dimensions]`` that are aligned with a reference by Procrustes' method.

    Aligned configurations form a linear space, so estimates and draws need no aligning afterwards.
    """

    reference: ClassVar[np.ndarray]
    symmetry: ClassVar[Symmetry]
    scaling: ClassVar[Scaling]

    def __init__(self, reference: np.ndarray, symmetry: Symmetry, scaling: Scaling) -> None:
        centred, axes = reference - reference.mean(0), np.eye(reference.shape[1])
        flat = [np.broadcast_to(axis, reference.shape) for axis in axes]
        for first, second in combinations(axes, 2) if symmetry == "rotation" else ():
            flat.append(centred @ (np.outer(first, second) - np.outer(second, first)))
        flat += {"none": [], "whole": [centred], "axes": list(centred * axes[:, None])}[scaling]
        directions = np.reshape(flat, (len(flat), -1))
        super().__init__(REAL, directions, reference.ravel(), 2, (symmetry, scaling))
        vars(self).update(reference=reference, symmetry=symmetry, scaling=scaling)

    def to_link(self, value: Any) -> Any:
        points = np.reshape(value, (*value.shape[:-1], *self.reference.shape))
        centre = self.reference.mean(0)
        points, centred = aligned(points, self.reference, self.symmetry), self.reference - centre
        if self.scaling != "none":
            over = (-2, -1) if self.scaling == "whole" else (-2,)
            shared = np.sum((points - centre) * centred, over, keepdims=True)
            size = np.sum(centred**2, over, keepdims=True)
            points = centre + (points - centre) * size / np.maximum(shared, 1e-9)
        return super().to_link(points.reshape(value.shape))

    def scattered(self, link: np.ndarray, rng: np.random.Generator, reach: float) -> np.ndarray:
        """Other starts, from ``link[groups, starts, size]``. Axes that matter are also turned."""
        starts, dimensions = link.shape[1], self.reference.shape[1]
        points = self.from_link(link).reshape(*link.shape[:2], *self.reference.shape)
        sizes = np.linspace(0.3, 1.3, starts)[:, None, None] * reach * self.reference.std(0).mean()
        turns = np.linalg.qr(rng.normal(size=(starts, dimensions, dimensions)))[0]
        points = (points + sizes * rng.normal(size=points.shape[1:])) @ turns
        return self.to_link(points.reshape(*link.shape[:2], -1))


def aligned(
    points: np.ndarray, reference: np.ndarray, symmetry: Symmetry = "rotation"
) -> np.ndarray:
    """``points[..., stimuli, dimensions]``, moved and turned as near to the reference as can be."""
    centre, points = reference.mean(0), points - points.mean(-2, keepdims=True)
    cross = np.nan_to_num(points.mT @ (reference - centre))
    if symmetry == "rotation":
        left, _, right = np.linalg.svd(cross)
        return np.asarray(points @ left @ right + centre)
    kept = np.zeros_like(cross) + np.eye(len(centre))
    for index in np.ndindex(cross.shape[:-2]) if symmetry == "permutation" else ():
        kept[index] = kept[index][linear_sum_assignment(np.abs(cross[index]), maximize=True)[1]]
    return np.asarray(points @ (kept * np.where(cross < 0, -1, 1)) + centre)


CORRELATION = Correlation(-1, 1)
