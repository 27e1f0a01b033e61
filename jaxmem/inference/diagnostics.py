"""Whether a run of the sampler can be trusted."""

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from jaxmem.inference.chains import Draws
from jaxmem.inference.layout import Layout
from jaxmem.runtime import in_parallel, slices

_GOOD_R_HAT, _FAILED_R_HAT = 1.01, 1.1
_GOOD_ESS = 400
_FAILED_DIVERGENCES = 0.05
_SUSPECTS = 8
_AT_ONCE = 2**19


class Diagnostics(NamedTuple):
    """The worst rank-normalised R-hat and bulk ESS, and shares of the draws."""

    r_hat: float
    ess: float
    diverging: float
    untabulated: float

    @classmethod
    def of(cls, layout: Layout, draws: Draws) -> Diagnostics:
        point, shape = draws.point, draws.point.loc.shape[:2]
        members = (_suspects(x.reshape(*shape, -1)) for x in (point.links, point.item_effects))
        whole = point.loc, point.scale, point.slants, point.item_scale, point.item_slants
        values = np.concatenate([*whole, *members], axis=-1)
        if len(values) == 1:
            # R-hat compares chains, so one chain is compared with itself, half against half.
            values = _halves(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            return cls(
                float(np.max(array_stats.rhat(values, chain_axis=0, draw_axis=1))),
                float(np.min(array_stats.ess(values, chain_axis=0, draw_axis=1))),
                float(np.mean(draws.stats.get("diverging", False))),
                _beyond(layout, point.links),
            )

    @property
    def failed(self) -> bool:
        """Whether the run is beyond use, and not merely short."""
        return not self.r_hat <= _FAILED_R_HAT or self.diverging > _FAILED_DIVERGENCES

    def doubts(self) -> list[str]:
        """Each reason for distrust, in words."""
        checks = {
            f"R-hat reaches {self.r_hat:.3f}, so the chains disagree": self.r_hat <= _GOOD_R_HAT,
            f"the smallest effective sample size is {self.ess:.0f}": self.ess >= _GOOD_ESS,
            f"{self.diverging:.2%} of transitions diverged": not self.diverging,
            f"{self.untabulated:.0%} of one value's draws lie beyond the range of the likelihood, "
            "which is held flat there": self.untabulated < 0.01,
        }
        return [doubt for doubt, passed in checks.items() if not passed]


def _halves(values: np.ndarray) -> np.ndarray:
    half = values.shape[1] // 2
    return values[:, : 2 * half].reshape(2 * len(values), half, -1)


def _suspects(values: np.ndarray) -> np.ndarray:
    """The values that mix worst by three quick measures. Ranking all would outlast the run."""
    if values.shape[-1] <= 3 * _SUSPECTS:
        return values

    def measures(part: slice) -> np.ndarray:
        own = _halves(values[..., part])
        own = own - own.mean((0, 1))
        variance = np.einsum("cdn,cdn->cn", own, own) / own.shape[1]
        following = np.einsum("cdn,cdn->n", own[:, 1:], own[:, :-1])
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.stack([own.mean(1).var(0), variance.std(0), following]) / variance.mean(0)

    parts = slices(values.shape[-1], max(16, _AT_ONCE // values[..., 0].size))
    found = np.concatenate(list(in_parallel(measures, parts)), axis=1)
    return values[..., np.unique(found.argsort(1)[:, -_SUSPECTS:])]


def _beyond(layout: Layout, links: np.ndarray) -> float:
    """The largest share of any one value's draws that lies outside the likelihood's range."""
    limited = [
        (links[..., e.coordinates], e.limits) for e in layout.entries if np.isfinite(e.limits).any()
    ]
    for own in (own for own in layout.regressions if np.isfinite(own.limits).any()):
        weights = np.stack([links[..., e.coordinates] for e in layout.of(own.name)], axis=-2)
        limited += [(level, own.limits) for level in own.links(weights)]
    shares = (((x < low) | (x > high)).mean((0, 1)).max() for x, (low, high) in limited)
    return float(max(shares, default=0))
