"""The sets that parameters live in, and the two scales that inference sees them on.

The *working* scale is a box whose faces are valid values, so that maximum likelihood can land
exactly on a boundary. The *link* scale is unbounded, for priors and populations. Transforms
act on the last axis (of length 1 for a scalar), of NumPy and JAX arrays alike.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np


def _xp(x: Any) -> Any:
    return x.__array_namespace__()


def _expit(x: Any) -> Any:
    return _xp(x).exp(-_xp(x).logaddexp(0.0, -x))


@dataclass(frozen=True)
class Support:
    """Any finite number; the base of the other supports."""

    description: ClassVar[str] = "a finite number"
    link: ClassVar[str] = "identity"
    vector: ClassVar[bool] = False
    axes: ClassVar[int] = 0
    limits: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    def contains(self, value: np.ndarray) -> bool:
        low, high = self.limits
        return bool(np.all(np.isfinite(value) & (value >= low) & (value <= high)))

    def length(self, responses: int) -> int:
        """Entries in a value, when the task has this many response options."""
        return 1

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper bounds on the working scale."""
        return np.full(length, self.limits[0]), np.full(length, self.limits[1])

    def to_working(self, value: Any) -> Any:
        return value

    def from_working(self, working: Any) -> Any:
        return working

    def to_link(self, value: Any) -> Any:
        return value

    def from_link(self, link: Any) -> Any:
        return link

    def at_edge(self, value: np.ndarray) -> np.ndarray:
        """Which entries lie on the boundary."""
        return (value <= self.limits[0]) | (value >= self.limits[1])

    def is_vague(self, value: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Which standard errors are so large that the data say nothing about the value."""
        return ~(error < min(10, self.limits[1] - self.limits[0]))

    def interval(self, value: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A Wald interval that stays inside the support."""
        return np.clip(value - margin, *self.limits), np.clip(value + margin, *self.limits)


class NonNegative(Support):
    description = "a finite number ≥ 0"
    link = "log"
    limits = (0.0, np.inf)

    def to_link(self, value: Any) -> Any:
        return _xp(value).log(value)

    def from_link(self, link: Any) -> Any:
        return _xp(link).exp(link)


class Positive(NonNegative):
    description = "a finite number > 0"

    def contains(self, value: np.ndarray) -> bool:
        return super().contains(value) and bool(np.all(value > 0))

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        return np.full(length, 1e-4), np.full(length, np.inf)

    def is_vague(self, value: np.ndarray, error: np.ndarray) -> np.ndarray:
        return ~(error < np.minimum(10, 5 * value))

    def interval(self, value: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        factor: np.ndarray = np.exp((margin / value).clip(max=600))
        return value / factor, value * factor


class Scale(Positive):
    """A positive number of no particular size, which is searched by its log."""

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        return np.full(length, -20.0), np.full(length, 20.0)

    def to_working(self, value: Any) -> Any:
        return self.to_link(value)

    def from_working(self, working: Any) -> Any:
        return self.from_link(working)

    def is_vague(self, value: np.ndarray, error: np.ndarray) -> np.ndarray:
        return ~(error < 5 * value)


class Magnitude(Scale):
    """The same, but 0 is a valid value to simulate."""

    description = NonNegative.description
    contains = NonNegative.contains


class Unit(Support):
    description = "between 0 and 1"
    link = "logit"
    limits = (0.0, 1.0)

    def to_link(self, value: Any) -> Any:
        share = self.to_working(value)
        return _xp(share).log(share) - _xp(share).log1p(-share)

    def from_link(self, link: Any) -> Any:
        return self.from_working(_expit(link))


class Rate(Unit):
    """A share that is searched by its log, since it trades with a scale."""

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        return np.full(length, -7.0), np.zeros(length)

    def to_working(self, value: Any) -> Any:
        return _xp(value).log(value)

    def from_working(self, working: Any) -> Any:
        return _xp(working).exp(working)

    def to_link(self, value: Any) -> Any:
        return UNIT.to_link(value)

    def from_link(self, link: Any) -> Any:
        return UNIT.from_link(link)

    def is_vague(self, value: np.ndarray, error: np.ndarray) -> np.ndarray:
        return SCALE.is_vague(value, error)

    def interval(self, value: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = SCALE.interval(value, margin)
        return low, np.minimum(high, 1)


class Interval(Support):
    """Numbers between two limits, for a parameter whose model breaks down beyond them."""

    link = "scaled logit"

    def __init__(self, low: float, high: float) -> None:
        vars(self).update(
            limits=(float(low), float(high)), description=f"between {low:g} and {high:g}"
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Interval) and self.limits == other.limits

    def __hash__(self) -> int:
        return hash(self.limits)

    def to_link(self, value: Any) -> Any:
        low, high = self.limits
        return _xp(value).log(value - low) - _xp(value).log(high - value)

    def from_link(self, link: Any) -> Any:
        low, high = self.limits
        return low + (high - low) * _expit(link)

    def is_vague(self, value: np.ndarray, error: np.ndarray) -> np.ndarray:
        return ~(error < self.limits[1] - self.limits[0])


class Simplex(Unit):
    """A probability for each response; works on each one's share of what the earlier ones left."""

    description = "probabilities that sum to 1"
    link = "stick-breaking logit"
    vector = True
    axes = 1

    def contains(self, value: np.ndarray) -> bool:
        return super().contains(value) and np.allclose(value.sum(-1), 1, rtol=0, atol=1e-6)

    def length(self, responses: int) -> int:
        return responses

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        return super().box(length - 1)

    def to_working(self, value: Any) -> Any:
        xp = _xp(value)
        left = xp.cumsum(value[..., ::-1], axis=-1)[..., :0:-1]
        return value[..., :-1] / xp.where(left > 0, left, 1)

    def from_working(self, working: Any) -> Any:
        xp = _xp(working)
        one = xp.ones_like(working[..., :1])
        left = xp.cumprod(xp.concatenate([one, 1 - working], axis=-1), axis=-1)
        return left * xp.concatenate([working, one], axis=-1)


class Criteria(Support):
    """Thresholds between ratings; works on the first and the gaps that follow it."""

    description = "numbers that never decrease"
    link = "middle criterion and log gaps"
    vector = True
    axes = 1

    def contains(self, value: np.ndarray) -> bool:
        return not np.isnan(value).any() and bool(np.all(value[..., 1:] >= value[..., :-1]))

    def length(self, responses: int) -> int:
        return responses - 1

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        return np.r_[-np.inf, np.zeros(length - 1)], np.full(length, np.inf)

    def to_working(self, value: Any) -> Any:
        xp = _xp(value)
        return xp.concatenate([value[..., :1], xp.diff(value, axis=-1)], axis=-1)

    def from_working(self, working: Any) -> Any:
        return _xp(working).cumsum(working, axis=-1)

    def to_link(self, value: Any) -> Any:
        xp, middle = _xp(value), value.shape[-1] // 2
        gaps = xp.log(xp.diff(value, axis=-1))
        parts = [gaps[..., :middle], value[..., middle : middle + 1], gaps[..., middle:]]
        return xp.concatenate(parts, axis=-1)

    def from_link(self, link: Any) -> Any:
        xp, middle = _xp(link), link.shape[-1] // 2
        parts = xp.unstack(link, axis=-1)
        below = accumulate(parts[middle::-1], lambda total, gap: total - xp.exp(gap))
        above = accumulate(parts[middle:], lambda total, gap: total + xp.exp(gap))
        return xp.stack([*list(below)[:0:-1], *above], axis=-1)

    def closing(self, unused: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What it takes to give no width to the ratings ``unused[groups, ratings]``.

        Returns the working coordinates that are then 0, and a sign for each infinite criterion.
        """
        low = np.logical_and.accumulate(unused, axis=1)[:, :-1]
        high = np.logical_and.accumulate(unused[:, ::-1], axis=1)[:, -2::-1]
        closed = unused[:, 1:-1] | low[:, :-1] | high[:, 1:]
        return np.column_stack([(low | high).all(1), closed]), high.astype(float) - low

    def at_edge(self, value: np.ndarray) -> np.ndarray:
        edge, tied = np.isinf(value), value[..., 1:] == value[..., :-1]
        edge[..., 1:] |= tied
        edge[..., :-1] |= tied
        return edge


class Coefficients(Support):
    """A regression weight for each link coordinate of a vector."""

    vector = True
    axes = 1


class Linked(Support):
    """Another support, searched on its link scale between two corners."""

    def __init__(self, base: Support, low: np.ndarray, high: np.ndarray) -> None:
        corners = tuple(low.tolist()), tuple(high.tolist())
        borrowed = "vector", "axes", "limits", "to_link", "from_link", "is_vague", "interval"
        vars(self).update(
            {name: getattr(base, name) for name in borrowed},
            to_working=base.to_link, from_working=base.from_link, key=(base, corners),
        )  # fmt: skip

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linked) and vars(self)["key"] == vars(other)["key"]

    def __hash__(self) -> int:
        return hash(vars(self)["key"])

    def box(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.array(vars(self)["key"][1])
        return low, high


REAL = Support()
COEFFICIENTS = Coefficients()
NON_NEGATIVE = NonNegative()
POSITIVE = Positive()
SCALE = Scale()
MAGNITUDE = Magnitude()
UNIT = Unit()
RATE = Rate()
SIMPLEX = Simplex()
CRITERIA = Criteria()
