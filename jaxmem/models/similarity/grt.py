"""General recognition theory for factorial identification."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri

from jaxmem.core import (
    NON_NEGATIVE,
    REAL,
    SCALE,
    ChoiceModel,
    Each,
    Prior,
    Support,
    Value,
    option,
    param,
)
from jaxmem.core.checks import one_of
from jaxmem.core.decision import FLOOR
from jaxmem.core.gauges import CORRELATION, Gauged
from jaxmem.ops.normal import bivariate_normal_cdf, normal_cdf
from jaxmem.tasks import FactorialIdentification


class Marginal(NamedTuple):
    """On one dimension: each stimulus's ``mean`` and ``sd``, and the decision ``bounds``."""

    mean: Array
    sd: Array
    bounds: Array


def _means(name: str) -> Any:
    prior = Prior(sd=0.8, spread=0.4)
    return param(None, Each(REAL), prior=prior, symbol="μ", meaning=f"mean percept on {name}")


def _sds(name: str) -> Any:
    prior = Prior(sd=0.3, spread=0.2)
    return param(None, Each(SCALE), prior=prior, symbol="σ", meaning=f"SD of the percept on {name}")


def _gaps(name: str) -> Any:
    prior = Prior(sd=0.4, spread=0.2)
    return param(
        None,
        Each(NON_NEGATIVE),
        prior=prior,
        meaning=f"distance between successive bounds on {name}",
    )


class GRT(ChoiceModel):
    """General recognition theory (Ashby and Townsend, 1986). Each stimulus's percepts are bivariate
    normal, and the response on each dimension depends on where the percept lies between its bounds.

    The bounds are perpendicular to their axes (decisional separability), since percepts can be
    transformed to mimic tilted ones. The first bound on each dimension is at 0. With two responses
    on a dimension its SDs are 1; with more, only the first is.

    Vectors have a value for each stimulus, in the order a1b1, a1b2, ..., a2b1, and so on.

    Parameters
    ----------
    separable_a, separable_b
        Perceptual separability: that dimension's means and SDs have a value for each of its own
        levels, whatever the other's.
    correlations
        ``free`` for one in each stimulus, ``equal`` for one in all, or ``none`` for perceptual
        independence.
    """

    mean_a: Value = _means("a")
    mean_b: Value = _means("b")
    correlation: Value = param(
        None, Each(CORRELATION), prior=Prior(sd=0.7, spread=0.5), symbol="ρ",
        meaning="correlation of the two percepts",
    )  # fmt: skip
    sd_a: Value = _sds("a")
    sd_b: Value = _sds("b")
    gaps_a: Value = _gaps("a")
    gaps_b: Value = _gaps("b")
    separable_a: bool = option(False)
    separable_b: bool = option(False)
    correlations: Literal["free", "equal", "none"] = option("free")

    def validate(self) -> None:
        super().validate()
        one_of("correlations", self.correlations, ("free", "equal", "none"))
        self.refuse_given(["correlation"] * (self.correlations == "none"), "correlations='none'")

    def needs(self, name: str, task: Any) -> bool:
        return name not in ("sd_a", "sd_b") or self.uses(task)[name]

    def uses(self, task: Any) -> Mapping[str, bool]:
        own = {"lapse": False} | ({} if self.correlations == "none" else {"correlation": True})
        for name, ratings in zip("ab", task.ratings, strict=True):
            own |= {f"mean_{name}": True, f"sd_{name}": ratings > 2}
            own |= {f"gaps_{name}": True} if ratings > 2 else {}
        return own

    def _owners(self, task: Any, axis: int) -> np.ndarray:
        """Which entry of a dimension's means each stimulus has."""
        levels = np.indices(task.factors).reshape(2, -1)[axis]
        return levels if (self.separable_a, self.separable_b)[axis] else np.arange(len(levels))

    def shapes(self, task: Any) -> Mapping[str, tuple[int, ...]]:
        own = {"correlation": (1 if self.correlations == "equal" else len(task.stimuli),)}
        for axis, name in enumerate("ab"):
            size = (int(self._owners(task, axis).max()) + 1,)
            own |= {
                f"mean_{name}": size,
                f"sd_{name}": size,
                f"gaps_{name}": (task.ratings[axis] - 2,),
            }
        return own

    def defaults(self, task: Any) -> dict[str, Value]:
        shapes = self.shapes(task)
        own = {
            name: np.full(shape, 0.0 if name == "correlation" else 1.0)
            for name, shape in shapes.items()
        }
        for axis, name in enumerate("ab"):
            ends = np.linspace(-0.6, task.ratings[axis] - 1.4, task.factors[axis])
            own[f"mean_{name}"][self._owners(task, axis)] = ends[
                np.indices(task.factors)[axis].ravel()
            ]
        return own

    def gauge(self, name: str, task: Any) -> Support | None:
        if name not in ("sd_a", "sd_b") or task.ratings["ab".index(name[-1])] == 2:
            return None
        return Gauged(SCALE, np.eye(self.shape_of(name, task)[0])[0])

    def guess(self, task: Any, counts: np.ndarray) -> dict[str, Value]:
        cells = counts.reshape(*counts.shape[:2], *task.ratings) + 0.25
        own: dict[str, Value] = {}
        for axis, name in enumerate("ab"):
            margin, owners = cells.sum(3 - axis), self._owners(task, axis)
            margin = (np.eye(owners.max() + 1)[owners].T @ margin).cumsum(-1)
            z = ndtri(margin[..., :-1] / margin[..., -1:])
            bounds = (z - z[..., :1]).mean(1)
            own |= {f"mean_{name}": (bounds[:, None] - z).mean(-1), f"gaps_{name}": np.diff(bounds)}
        if task.ratings == (2, 2) and self.correlations != "none":
            odds = np.log(
                cells[..., 0, 0] * cells[..., 1, 1] / (cells[..., 0, 1] * cells[..., 1, 0])
            )
            odds = odds.mean(1, keepdims=True) if self.correlations == "equal" else odds
            own["correlation"] = np.cos(np.pi / (1 + np.exp(odds / 2.1)))
        return own

    def distributions(self, task: Any) -> tuple[Marginal, Marginal, Array]:
        """Of a bound model: dimensions a and b, and each stimulus's correlation."""
        found = []
        for axis, name in enumerate("ab"):
            mean, sd, gaps = (getattr(self, f"{kind}_{name}") for kind in ("mean", "sd", "gaps"))
            mean, owners = jnp.asarray(mean), self._owners(task, axis)
            sd = jnp.ones_like(mean) if sd is None else jnp.asarray(sd)
            gaps = jnp.asarray(gaps) if task.ratings[axis] > 2 else mean[:0]
            found.append(Marginal(mean[owners], sd[owners], jnp.cumsum(jnp.pad(gaps, (1, 0)))))
        correlation = jnp.zeros(1) if self.correlation is None else jnp.asarray(self.correlation)
        return found[0], found[1], jnp.broadcast_to(correlation, len(task.stimuli))

    def identify_levels(self, task: Any) -> Array:
        *both, correlation = self.distributions(task)
        a, b = ((own.bounds[None] - own.mean[:, None]) / own.sd[:, None] for own in both)
        below = normal_cdf(a), normal_cdf(b)
        across, up = (jnp.diff(own, prepend=0, append=1) for own in below)
        cells = across[:, :, None] * up[:, None]
        if self.correlations != "none":
            joint = bivariate_normal_cdf(a[:, :, None], b[:, None], correlation[:, None, None])
            extra = jnp.pad(
                joint - below[0][:, :, None] * below[1][:, None], ((0, 0), (1, 1), (1, 1))
            )
            # The differences are good to rounding, and no smaller probability can be trusted.
            cells = jnp.maximum(cells + jnp.diff(jnp.diff(extra, axis=1), axis=2), 0) + FLOOR
        return cells.reshape(len(cells), -1)

    def respond(self, task: Any, rows: np.ndarray, key: Array) -> Array:
        *both, correlation = self.distributions(task)
        first, second = jax.random.normal(key, (2, len(rows)), jnp.float32)
        second = correlation[rows] * first + jnp.sqrt(1 - correlation**2)[rows] * second
        a, b = (
            ((own.mean[rows] + own.sd[rows] * z)[None] > own.bounds[:, None]).sum(0)
            for own, z in zip(both, (first, second), strict=True)
        )
        return 1 + a * task.ratings[1] + b

    def example_task(self) -> FactorialIdentification:
        return FactorialIdentification()
