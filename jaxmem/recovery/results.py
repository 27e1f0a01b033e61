"""The result of a recovery study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Recovery:
    """The result of `recover`.

    Attributes
    ----------
    table
        ``replicate, parameter, true, estimate, lower, upper, outcome``, with ``subject`` where a
        replicate has several, and ``model`` and ``fit_model`` where two models take part.
        Sampling adds ``rank``, the share of the posterior that lies below the truth.
    interval
        The probability that each interval claims.
    likelihood
        The label of the fitted model's likelihood.
    notes
        Anything that was chosen on the user's behalf.
    """

    table: pd.DataFrame
    interval: float
    likelihood: str
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        head = f"Recovery ({self.likelihood} likelihood, {self.interval:.0%} intervals)"
        return "\n".join([head, *self.notes, self.summary().round(4).to_string()])

    def summary(self) -> pd.DataFrame:
        """A row per parameter: ``bias, rmse, correlation, coverage`` and median interval ``width``.

        Of its ``estimates``, those that failed or are infinite are ``unusable``. They count as
        misses in the coverage, and are left out of the other figures.
        """
        by_parameter = self.table.groupby("parameter", sort=False, observed=True)
        rows = {name: _summarised(rows) for name, rows in by_parameter}
        return pd.DataFrame(rows.values(), pd.Index(rows, name="parameter"))


def _summarised(rows: pd.DataFrame) -> dict[str, float]:
    usable = rows[np.isfinite(rows["estimate"]) & (rows["outcome"] != "failed")]
    true, estimate = usable["true"], usable["estimate"]
    covered = true.between(usable["lower"], usable["upper"]).sum()
    spread = true.max() > true.min() and estimate.max() > estimate.min()
    return {
        "bias": (estimate - true).mean(),
        "rmse": ((estimate - true) ** 2).mean() ** 0.5,
        "correlation": true.corr(estimate) if spread else np.nan,
        "coverage": covered / len(rows) if rows["true"].notna().any() else np.nan,
        "width": (usable["upper"] - usable["lower"]).median(),
        "estimates": len(rows),
        "unusable": len(rows) - len(usable),
    }
