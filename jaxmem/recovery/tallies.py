"""Running totals over a study's rows, whose size does not grow with their number."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

# Widths keep 12 bits, so their median is right to about one part in 10,000.
_DROPPED_BITS = 40


@dataclass
class Moments:
    """The means and cross-products of some columns, merged as by Chan, Golub and LeVeque."""

    count: int = 0
    mean: np.ndarray = field(default_factory=lambda: np.zeros(()))
    products: np.ndarray = field(default_factory=lambda: np.zeros(()))

    def add(self, values: np.ndarray) -> None:
        """``values[columns, rows]``."""
        if size := values.shape[1]:
            # From the first row, so that a constant has exactly no spread.
            mean = values[:, 0] + (values - values[:, :1]).mean(1)
            apart, gap, total = values - mean[:, None], mean - self.mean, self.count + size
            self.products = (
                self.products + apart @ apart.T + np.outer(gap, gap) * (self.count * size / total)
            )
            self.mean, self.count = self.mean + gap * (size / total), total

    def correlations(self, columns: int) -> np.ndarray:
        products = np.broadcast_to(self.products, (columns, columns))
        sds = np.sqrt(np.where(np.diag(products) > 0, np.diag(products), np.nan))
        return np.asarray(products / np.outer(sds, sds))


def paired_sums(errors: np.ndarray) -> np.ndarray:
    """n, Σx, Σx² and Σxy for each two of ``errors[columns, rows]``, where both are known."""
    known = np.isfinite(errors)
    x, has = np.where(known, errors, 0), known.astype(float)
    return np.stack([has @ has.T, x @ has.T, x**2 @ has.T, x @ x.T])


def paired_correlations(sums: np.ndarray) -> np.ndarray:
    count, first, squares, products = sums
    spread = count * squares - first**2
    spread = np.where((count > 1) & (spread > 0), spread, np.nan)
    return np.asarray((count * products - first * first.T) / np.sqrt(spread * spread.T))


@dataclass
class Score:
    """How well one parameter has been recovered."""

    rows: int = 0
    usable: int = 0
    scored: int = 0
    covered: int = 0
    failed: int = 0
    unidentified: int = 0
    moments: Moments = field(default_factory=Moments)
    widths: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))

    def add(self, values: np.ndarray, failed: np.ndarray, unidentified: np.ndarray) -> None:
        """``values`` has the truths, the estimates and the intervals' two ends."""
        true, estimate, lower, upper = values
        usable, scored = np.isfinite(estimate) & ~failed, np.isfinite(true)
        self.rows += len(true)
        self.usable += int(usable.sum())
        self.scored += int(scored.sum())
        self.covered += int((usable & scored & (lower <= true) & (true <= upper)).sum())
        self.failed += int(failed.sum())
        self.unidentified += int(unidentified.sum())
        true, estimate = true[usable & scored], estimate[usable & scored]
        self.moments.add(np.stack([true, estimate, estimate - true]))
        widths = upper[usable] - lower[usable]
        bins = (
            widths[~np.isnan(widths)].view(np.int64) + (1 << _DROPPED_BITS - 1)
        ) >> _DROPPED_BITS
        bins, counts = np.unique_counts(bins)
        self.widths = self.widths.add(pd.Series(counts, bins), fill_value=0)

    def figures(self) -> dict[str, float]:
        moments, nothing = self.moments, np.nan
        bias = moments.mean[2] if moments.count else nothing
        return {
            "bias": bias,
            "rmse": np.sqrt(bias**2 + moments.products[2, 2] / moments.count)
            if moments.count
            else nothing,
            "correlation": moments.correlations(3)[0, 1],
            "coverage": self.covered / self.scored if self.scored else nothing,
            "width": self._median_width(),
            "estimates": self.rows,
            "unusable": self.rows - self.usable,
            "failed": self.failed,
            "unidentified": self.unidentified,
        }

    def _median_width(self) -> float:
        if self.widths.empty:
            return np.nan
        below = self.widths.sort_index().cumsum()
        middle = below.searchsorted([below.iloc[-1] / 2, below.iloc[-1] // 2 + 1])
        return float((below.index.to_numpy(np.int64)[middle] << _DROPPED_BITS).view(float).mean())
