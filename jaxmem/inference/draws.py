"""The result of `sample`."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from jaxmem.core.checks import listed
from jaxmem.io.showing import Shown
lazy from jaxmem import plot

FORMAT = 1


class Posterior(xr.DataTree):
    """An `xarray.DataTree` that ArviZ reads, and that can summarise and draw itself."""

    __slots__ = ()

    def overview(self) -> list[str]:
        """The method, the worst diagnostics, and what else a reader should know."""
        own, name = self.attrs, self.attrs["model"].partition("(")[0]
        worst = (
            [f"worst R-hat {own['worst_r_hat']:.3f}, smallest ESS {own['worst_ess']:.0f}"]
            if "worst_ess" in own
            else []
        )
        head = f"Posterior of {name} ({own['likelihood']} likelihood, by {own['method']})"
        pooled = [f"pooled over {own['pooled']}"] * bool(own["pooled"])
        return [head, *worst, *filter(None, [own["notes"]]), *pooled]

    def summary(self, interval: float = 0.9) -> pd.DataFrame:
        """The ``median``, ``sd`` and central interval of each value that is not one subject's."""
        if not 0 < interval < 1:
            raise ValueError(f"interval must lie between 0 and 1, got {interval!r}")
        rows, shares = {}, [0.5, 0.5 - interval / 2, 0.5 + interval / 2]
        for name, draws in self._draws().items():
            if self._members() not in draws.dims and not name.endswith("_item_effect"):
                values, axes = draws.to_numpy(), [draws[dim].to_numpy() for dim in draws.dims[2:]]
                for place in np.ndindex(values.shape[2:]):
                    label = ", ".join(str(axis[n]) for axis, n in zip(axes, place, strict=True))
                    median, *ends = np.quantile(own := values[:, :, *place], shares)
                    rows[f"{name}[{label}]" if place else name] = median, own.std(), *ends
        return pd.DataFrame(
            rows.values(), pd.Index(rows, name="parameter"), ["median", "sd", "lower", "upper"]
        )

    def plot(self, parameter: str | None = None, ax: Any = None) -> Any:
        """A parameter's interval for each subject, or its histogram if it has only one value.

        By default it is the first that is not the criteria. ``"predictive"`` sets the data against
        the posterior's predictive draws.
        """
        if parameter == "predictive":
            return plot.predictive(self, ax)
        known = self._draws()
        own = (
            name
            for name in known
            if not re.search(r"_(median|loc|scale|effect)$", name)
            or name.rpartition("_")[0] not in known
        )
        parameter = parameter or min(
            own, key=lambda name: (name == "criteria", known[name].ndim > 4)
        )
        if parameter not in known:
            raise ValueError(f"the posterior has no {parameter!r}, only {listed(known, 30)}")
        return plot.draws(known[parameter], self._members(), ax)

    def _draws(self) -> dict[str, Any]:
        group: Any = self["posterior" if "posterior" in self.children else "prior"]
        return dict(group.data_vars)

    def _members(self) -> str | None:
        by = self.attrs["by"].split("\n")
        return "subject" if len(by) > 1 else by[0] or None

    def _is_whole(self) -> bool:
        return "model" in self.attrs and not {"posterior", "prior"}.isdisjoint(self.children)

    def __repr__(self, level: int = 0) -> str:
        return repr(_Shown(self)) if self._is_whole() else super().__repr__()

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return (_Shown(self)._repr_html_() if self._is_whole() else "") + str(super()._repr_html_())


class _Shown(Shown):
    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    def overview(self) -> list[str]:
        return [*self.posterior.overview(), f"groups: {', '.join(self.posterior.children)}"]

    def _shown(self) -> list[pd.DataFrame]:
        return [self.posterior.summary()]


def warn_of_doubts(tree: xr.DataTree, stacklevel: int) -> None:
    if doubts := tree.attrs.get("doubts"):
        warnings.warn(
            f"treat this posterior with caution: {doubts}. It cannot be trusted as it is; try more "
            "warmup and draws, fewer free parameters, or narrower priors",
            stacklevel=stacklevel,
        )
