"""Tversky's feature-matching models."""

from collections.abc import Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import MAGNITUDE, NON_NEGATIVE, REAL, Each, Prior, Support, Value, option, param
from jaxmem.core.checks import is_traced
from jaxmem.core.comparing import Summary
from jaxmem.core.gauges import Gauged
from jaxmem.models.similarity.proximity import SCALED, Judge
from jaxmem.tasks import Judgement


def _weight(default: float, symbol: str, meaning: str) -> Any:
    return param(
        default, NON_NEGATIVE, prior=Prior(sd=0.8, spread=0.3), symbol=symbol, meaning=meaning,
        plausible=(default / 2, default * 1.5),
    )  # fmt: skip


class Contrast(Judge):
    """Tversky's (1977) contrast model, as a reconstruction:
    ``S(a, b) = θ f(A∩B) − α f(A−B) − β f(B−A)``. With ``ratio=True``,
    ``S = θ f(A∩B) / (f(A∩B) + α f(A−B) + β f(B−A))``.

    The task's coordinates are the features, each 0 or 1, and f sums their ``salience``, which is 1
    unless given. The mean similarity is ``intercept + S``, and a distance ``intercept − S``.
    """

    common: Value = _weight(1.0, "θ", "weight of the features that both have")
    first_only: Value = _weight(0.6, "α", "weight of those that only the first has")
    second_only: Value = _weight(0.3, "β", "weight of those that only the second has")
    intercept: Value = param(None, REAL, prior=Prior(sd=2.0), meaning="mean judgement where S is 0")
    salience: Value = param(
        None, Each(MAGNITUDE), prior=Prior(sd=0.6, spread=0.3), symbol="f", optional=True,
        meaning="each feature's weight",
    )  # fmt: skip
    ratio: bool = option(False)

    def check(self, task: Any) -> None:
        if task.coordinates is None or not (
            is_traced(task) or np.isin(task.coordinates, (0, 1)).all()
        ):
            raise ValueError(
                "Contrast needs features of 0 and 1: pass "
                "task=jm.tasks.Judgement(coordinates=features, measure=...)"
            )

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = {"salience": False}
        if self._is_even(task):
            own |= {"first_only": self.ratio, "second_only": False}
        return dict.fromkeys(self.specs(), True) | own

    def _is_even(self, task: Any) -> bool:
        """Whether each stimulus weighs the same, so that the three terms are one."""
        if task.coordinates is None or is_traced((task, self.salience)) or "salience" in self.freed:
            return False
        weights = jax.tree.leaves(self.salience) or [np.ones(task.coordinates.shape[1])]
        return all(np.ptp(own @ task.coordinates.T, axis=-1).max() < 1e-9 for own in weights)

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        return {"salience": task.coordinates.shape[1:]}

    def defaults(self, task: Any) -> dict[str, Value]:
        middle = self.extent[0] + 2 * task.sign * self.extent[1] if self.extent else 0.0
        return {"intercept": np.array(middle), "salience": np.ones(task.coordinates.shape[1])}

    def units(self, task: Any) -> Mapping[str, float]:
        if not self.extent:
            return {}
        unit = self.extent[1]
        own = (
            {"common": 4 * unit}
            if self.ratio
            else dict.fromkeys(("common", "first_only", "second_only"), unit / 2)
        )
        return own | {"intercept": unit, "scatter": 2 * unit}

    def gauge(self, name: str, task: Any) -> Support | None:
        is_relative = self.ratio or not self.held & {"common", "first_only", "second_only"}
        return (
            Gauged(MAGNITUDE, np.ones(task.coordinates.shape[1]))
            if name == "salience" and is_relative
            else None
        )

    def started(self, task: Any, data: Summary) -> tuple[Self, list[str]]:
        idle = [n for n in ("first_only", "second_only") if not self.uses(task)[n]]
        idle = [name for name in idle if name not in self.freed | self.held]
        note = f"every stimulus has as many features, so {' and '.join(idle)} is held at 0"
        model = self.measured(task, data).with_values({name: np.array(0.0) for name in idle})
        return model, [SCALED, *[note] * bool(idle)]

    def judge(self, task: Any) -> tuple[Array, Array]:
        features = jnp.asarray(task.coordinates)
        weighted = (
            features if self.salience is None else features * jnp.asarray(self.salience)[None]
        )
        both, own = (weighted[task.first] * features[task.second]).sum(1), weighted.sum(1)
        apart = self.first_only * (own[task.first] - both) + self.second_only * (
            own[task.second] - both
        )
        if self.ratio:
            both, apart = both / jnp.where(both + apart > 0, both + apart, 1), 0
        return self.intercept - task.sign * (self.common * both - apart), self.scatter

    def example_task(self) -> Judgement:
        return Judgement(coordinates=list(np.ndindex(2, 2, 2, 2))[1:], measure="similarity")
