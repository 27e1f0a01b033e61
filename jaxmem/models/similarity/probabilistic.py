"""Judgements of stimuli that are distributions: probabilistic MDS, and similarity as overlap."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import i0e
from scipy.special import ndtri
lazy from scipy.optimize import nnls

from jaxmem.core import SCALE, Model, Prior, Support, Value, param
from jaxmem.core.comparing import Summary
from jaxmem.core.gauges import CORRELATION, Gauged
from jaxmem.models.similarity.percepts import Dispersed, turned
from jaxmem.models.similarity.proximity import Judge
from jaxmem.models.similarity.space import square
from jaxmem.ops.normal import normal_cdf
from jaxmem.ops.quadratic_forms import Form, log_density_at_zero, sides
from jaxmem.tasks import Judgement
from jaxmem.tasks.comparisons import means

_NODES, _STEP = 64, 0.6


class ProbabilisticMDS(Dispersed):
    """Probabilistic MDS: a judgement is the Euclidean distance between two fresh percepts.

    By default each stimulus has one SD (Hefner, 1958; Zinnes and MacKay, 1983), and ``d² / v`` is
    noncentral χ², with ``v = σ_i² + σ_j²``. ``covariance="diagonal"`` or ``"full"`` gives MacKay's
    (1989) anisotropic model; see `Dispersed`. Judgements must be on a ratio scale, and above 0.
    """

    usual: ClassVar[str] = "isotropic"

    sd: Value = param(
        0.25, SCALE, prior=Prior(sd=0.6, spread=0.3), plausible=(0.15, 0.4), symbol="σ",
        meaning="SD of every percept on every dimension",
    )  # fmt: skip
    rough_sds: tuple[float, ...] = eqx.field(default=(), static=True, kw_only=True, repr=False)

    def suits(self, task: Any) -> bool:
        return bool(task.measure == "distance")

    def contains(self, other: Model) -> bool:
        return Dispersed.contains(
            self.with_values({"rough_sds": getattr(other, "rough_sds", ())}), other
        )

    def label(self, task: Any) -> str:
        return (
            "exact"
            if self.form in ("common", "isotropic") and self.axes(task) == 2
            else "numerical"
        )

    def uses(self, task: Any) -> Mapping[str, bool]:
        return {**super().uses(task), **self.spreads()}

    def units(self, task: Any) -> Mapping[str, float]:
        return {**super().units(task), **dict.fromkeys(("sd", "sds", "axis_sds"), self.size(task))}

    def separations(self, task: Any, data: Summary) -> np.ndarray:
        """Each stimulus's variance is guessed from the scatter, and taken out of its distances."""
        values: Any = np.ma.masked_invalid(data.values)
        squares = (values**2).mean(1) - self.axes(task) * values.var(1)
        return square(task, np.maximum(squares, values.mean(1) ** 2 / 16).filled(np.nan) ** 0.5)

    def started(self, task: Any, data: Summary) -> tuple[Self, list[str]]:
        if np.nanmin(data.values) <= 0:
            raise ValueError(
                "ProbabilisticMDS needs every distance to be above 0, since two percepts never "
                f"coincide; found {np.nanmin(data.values):g}"
            )
        model, notes = super().started(task, data)
        if self.form == "common":
            return model, notes
        model = model.sized(model.unit("sd", task))
        return model.with_values({"rough_sds": _rough_sds(task, data)}), notes

    def guess(self, task: Any, counts: np.ndarray) -> dict[str, Value]:
        """From equal SDs, a fit to very unequal ones ends on a far lower peak."""
        if not self.rough_sds:
            return super().guess(task, counts)
        sds = np.tile(self.rough_sds, (len(counts), 1))
        own = {"sds": sds, "axis_sds": np.repeat(sds[..., None], self.axes(task), 2)}
        return super().guess(task, counts) | own

    def _gaps(self, task: Any) -> tuple[Array, Array]:
        points, covariances = self.space(task), self.covariances(task)
        return points[task.first] - points[task.second], covariances[task.first] + covariances[
            task.second
        ]

    def judge(self, task: Any) -> tuple[Array, Array]:
        """The root of a square has the mean ``∫ (1 − E exp(−t d²)) t^(−3/2) dt / (2√π)``."""
        mean, covariance = self._gaps(task)
        second = (mean**2).sum(1) + jnp.trace(covariance, axis1=1, axis2=2)
        rates = jnp.asarray(np.exp((np.arange(_NODES) - _NODES / 2) * _STEP)[None], mean.dtype)
        t = rates / second[:, None]
        widened = (
            jnp.eye(mean.shape[1], dtype=mean.dtype)[None, None]
            + 2 * t[..., None, None] * covariance[:, None]
        )
        lower = jnp.linalg.cholesky(widened)
        white = solve_triangular(
            lower, jnp.broadcast_to(mean[:, None], lower.shape[:-1])[..., None], lower=True
        )
        logs = jnp.log(jnp.diagonal(lower, axis1=-2, axis2=-1)).sum(-1) + t * (white**2).sum(
            (-2, -1)
        )
        # What a fixed distance would give is known, and taking it out makes both ends die away.
        missed = jnp.where(rates > 1e-3, (jnp.exp(-rates) - jnp.exp(-logs)) / jnp.sqrt(rates), 0)
        first = jnp.sqrt(second) * (1 + missed.sum(1) * float(_STEP / (2 * np.pi**0.5)))
        return first, jnp.sqrt(jnp.maximum(second - first**2, 1e-12 * second))

    def log_density(self, task: Any, values: Array) -> Array:
        """Of the distances ``[rows, cases]``."""
        (mean, covariance), values = self._gaps(task), jnp.maximum(values, 1e-12)
        squares = (mean**2).sum(1)[:, None]
        if self.label(task) == "exact":
            variance, apart = covariance[:, :1, 0], jnp.sqrt(squares + 1e-20)
            bessel = jnp.log(values / variance * i0e(values * apart / variance))
            return bessel - (values - apart) ** 2 / (2 * variance)
        lower = jnp.linalg.cholesky(covariance).mT
        linear, curved = 2 * turned(lower, mean), turned(lower[:, None], lower)
        form = Form(squares - values**2, linear[:, None], curved[:, None], 0 * squares)
        return jnp.log(2 * values) + log_density_at_zero(form)

    def judged(self, task: Any, rows: np.ndarray, key: Array) -> Array:
        both = self.percepts(task, np.r_[task.first[rows], task.second[rows]], key)
        return jnp.linalg.norm(both[: len(rows)] - both[len(rows) :], axis=1)

    def example_task(self) -> Judgement:
        return Judgement(8, trials=8)


def _rough_sds(task: Any, data: Summary) -> tuple[float, ...]:
    """A distance's variance is about the sum of its two stimuli's. Empty if none was repeated."""
    values: Any = np.ma.masked_invalid(data.values)
    variances = values.var(1, ddof=1).mean(0).filled(0)
    known, each = variances > 0, np.eye(len(task.stimuli))
    if not known.any():
        return ()
    shares = (each[task.first] + each[task.second])[known] / variances[known, None]
    found = nnls(shares, np.ones(len(shares)))[0]
    return tuple(np.sqrt(found.clip(variances[known].min() / 4)).tolist())


class AshbyPerrin(Judge, Dispersed):
    """Similarity in general recognition theory (Ashby and Perrin, 1988): k times the share of the
    first stimulus's percepts that lie in the second's response region.

    The regions here are those of an unbiased ideal observer of the pair. With equal covariances
    that is ``k Φ(−Δ/2)``, for the Mahalanobis distance Δ. Unequal ones make it asymmetric; see
    `Dispersed`. Where coordinates are estimated, the first stimulus's covariance is held, to set
    the units.
    """

    scale: Value = param(
        10.0, SCALE, prior=Prior(sd=0.5, spread=0.2), plausible=(8.0, 12.0), symbol="k",
        meaning="twice the similarity of identical stimuli",
    )  # fmt: skip

    def suits(self, task: Any) -> bool:
        return bool(task.measure == "similarity")

    def label(self, task: Any) -> str:
        return "exact" if self.form == "common" else "numerical"

    def uses(self, task: Any) -> Mapping[str, bool]:
        spreads = self.spreads(self.form != "common" or not self.estimates(task))
        return {**super().uses(task), **spreads, "scale": True, "scatter": True}

    def units(self, task: Any) -> Mapping[str, float]:
        own = (
            {}
            if self.estimates(task)
            else dict.fromkeys(("sd", "sds", "axis_sds"), self.size(task))
        )
        judged = {"scale": self.extent[0] / 5, "scatter": self.extent[1]} if self.extent else {}
        return {**super().units(task), **own, **judged}

    def gauge(self, name: str, task: Any) -> Support | None:
        if name not in ("sds", "axis_sds", "correlations") or not self.estimates(task):
            return super().gauge(name, task)
        shape = self.shape_of(name, task)
        held = np.eye(np.prod(shape))[: np.prod(shape[1:], dtype=int)]
        return Gauged(CORRELATION if name == "correlations" else SCALE, held, axes=len(shape))

    def separations(self, task: Any, data: Summary) -> np.ndarray:
        top = self.extent[0] if self.extent else 5
        return square(task, -2 * ndtri((means(data) / (2 * top)).clip(0.01, 0.49)))

    def started(self, task: Any, data: Summary) -> tuple[Self, list[str]]:
        model, notes = Dispersed.started(self.measured(task, data), task, data)
        return (model if self.form == "common" else model.sized(model.unit("sd", task))), notes

    def judge(self, task: Any) -> tuple[Array, Array]:
        points, roots = self.space(task), self.roots(task)
        gap = points[task.first] - points[task.second]
        if self.form == "common":
            return self.scale * normal_cdf(
                jnp.sqrt((gap**2).sum(1) + 1e-20) / (-2 * self.sd)
            ), self.scatter
        # In the second's standard units, a percept of the first is shift + stretch·z.
        both = jnp.concatenate([gap[..., None], roots[task.first]], -1)
        both = solve_triangular(roots[task.second], both, lower=True)
        shift, stretch = both[..., 0], both[..., 1:].mT
        volume = jnp.log(jnp.diagonal(stretch, axis1=1, axis2=2)).sum(1)
        curved = (
            jnp.eye(gap.shape[1], dtype=gap.dtype)[None] - turned(stretch[:, None], stretch)
        ) / 2
        form = Form(
            volume - (shift**2).sum(1) / 2, -turned(stretch, shift), curved, 0 * volume + 1e-8
        )
        return self.scale * sides(form)[:, 1], self.scatter

    def example_task(self) -> Judgement:
        return Judgement(8, trials=8, measure="similarity", pairs="all")
