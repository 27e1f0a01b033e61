"""Retention functions."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmem.core import NON_NEGATIVE, SCALE, Prior, Retrieval, TraceModel, Value, option, param
from jaxmem.core.checks import one_of
from jaxmem.core.histories import Histories
from jaxmem.tasks import Retention


class RetentionLaw(TraceModel):
    """A curve of retention against the delay T. As a probability it is cut off at 0 and 1."""

    is_timeless: ClassVar[bool] = True
    """It needs nothing of a task but the delays."""
    forms: ClassVar[tuple[str, ...]]

    scale: Value = param(
        None, SCALE, prior=Prior(spread=0.2), symbol="a", meaning="height of the curve"
    )
    rate: Value = param(
        None, SCALE, prior=Prior(sd=0.7, spread=0.3), symbol="b", meaning="how fast it falls"
    )
    asymptote: Value = param(
        0.0, NON_NEGATIVE, prior=Prior(median=0.1), meaning="what is added to it, and never lost"
    )
    form: str = option("")

    def validate(self) -> None:
        super().validate()
        one_of("form", self.form, self.forms)

    @abstractmethod
    def curve(self, delays: Array) -> Array:
        """Retention above the asymptote."""

    @abstractmethod
    def usual(self, delays: np.ndarray) -> dict[str, Value]:
        """Values that give a modest fall over these delays, whatever their unit."""

    def retention(self, delays: ArrayLike) -> Array:
        return self.asymptote + self.curve(jnp.asarray(delays, float))

    def retrieval(self, histories: Histories) -> Retrieval:
        if self.form in ("power", "logarithmic"):
            histories.check_ages(self)
        return Retrieval(self.retention(histories.ages[:, 0, -1]))

    def can_retrieve(self, histories: Histories) -> bool:
        return super().can_retrieve(histories) and histories.ages.shape[1:] == (1, 1)

    def uses(self, task: Any) -> Mapping[str, bool]:
        return task.uses({"scale": True, "rate": task.histories.delays > 1, "asymptote": False}, {})

    def recall_defaults(self, task: Any) -> dict[str, Value]:
        delays = task.histories.ages[:, 0, -1]
        return self.usual(delays[delays > 0] if delays.any() else delays + 1)

    def example_task(self) -> Retention:
        return Retention()


class PowerLaw(RetentionLaw):
    """``a T^−b``, and its relatives.

    Parameters
    ----------
    form
        ``power``; ``shifted``, ``a (1 + cT)^−b``, which is finite at 0; ``hyperbolic``,
        ``a / (1 + bT)``; or ``logarithmic``, ``a − b ln T``.

    Examples
    --------
    >>> float(PowerLaw(scale=0.5, rate=0.5).retention(4))
    0.25
    """

    forms: ClassVar[tuple[str, ...]] = ("power", "shifted", "hyperbolic", "logarithmic")

    time_scale: Value = param(
        None, SCALE, prior=Prior(spread=0.3), symbol="c", meaning="what multiplies a shifted delay"
    )
    form: str = option("power")

    def curve(self, delays: Array) -> Array:
        match self.form:
            case "power":
                return self.scale * delays**-self.rate
            case "shifted":
                return self.scale * (1 + self.time_scale * delays) ** -self.rate
            case "hyperbolic":
                return self.scale / (1 + self.rate * delays)
        return self.scale - self.rate * jnp.log(delays)

    def uses(self, task: Any) -> Mapping[str, bool]:
        more = {"time_scale": task.histories.delays > 2} if self.form == "shifted" else {}
        return {**super().uses(task), **more}

    def usual(self, delays: np.ndarray) -> dict[str, Value]:
        first, slope = delays.min(), 0.4 / (1 + np.log(delays.max() / delays.min()))
        scale, rate = {
            "power": (0.6 * first ** (2 * slope), 2 * slope),
            "shifted": (0.6, 0.5),
            "hyperbolic": (0.6, 3 / delays.max()),
            "logarithmic": (max(0.6 + slope * np.log(first), 0.1), slope),
        }[self.form]
        return {"scale": scale, "rate": rate, "time_scale": 1 / np.median(delays)}


class ExponentialLaw(RetentionLaw):
    """``a exp(−bT)``, or with ``form="root"``, ``a exp(−b√T)``."""

    forms: ClassVar[tuple[str, ...]] = ("exponential", "root")

    form: str = option("exponential")

    def curve(self, delays: Array) -> Array:
        return self.scale * jnp.exp(-self.rate * self._time(delays))

    def usual(self, delays: np.ndarray) -> dict[str, Value]:
        return {"scale": 0.6, "rate": 1 / self._time(delays.max())}

    def _time(self, delays: Any) -> Any:
        return delays**0.5 if self.form == "root" else delays
