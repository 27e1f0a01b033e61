"""ROCs, recovery scatters and ranks."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
lazy import matplotlib.pyplot as plt
lazy from scipy.stats import binom

from jaxmem.core.checks import listed

# Okabe and Ito's colours, which stay distinct with any common colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")


def roc(predictions: Mapping[str, pd.DataFrame], ax: Axes | None = None) -> Axes:
    """The ROC of the pooled data beside each model's, from named ``Fit.predict()`` tables."""
    ax = labelled(ax, "False-alarm rate", "Hit rate")
    styles = zip(cycle(COLOURS), cycle("sD^v<>"))
    for (name, cells), (colour, marker) in zip(predictions.items(), styles, strict=False):
        cells = cells.dropna(subset="probability")
        kinds = [column for column in cells if column not in ("rating", "count", "probability")]
        trials = cells.groupby(kinds, dropna=False)["count"].transform("sum")
        points = _roc_points(cells.assign(count=trials * cells["probability"]))
        ax.plot(*points, color=colour, marker=marker, fillstyle="none", label=plain(name))
    ax.plot(*_roc_points(next(iter(predictions.values()))), "o", color="black", label="Data")
    ax.axline((0, 0), slope=1, color="0.8", zorder=0)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    ax.legend(frameon=False, loc="lower right")
    return ax


def recovery(table: pd.DataFrame, parameter: str, ax: Axes | None = None) -> Axes:
    """Estimates against true values, from ``Recovery.table``."""
    rows = _rows_of(table, parameter)
    ax = labelled(ax, f"True {parameter}", f"Estimated {parameter}")
    ax.plot(rows["true"], rows["estimate"], ".", color=COLOURS[0], alpha=0.5, rasterized=True)
    ax.axline((rows["true"].mean(),) * 2, slope=1, color="black", linewidth=1)
    return ax


def ranks(table: pd.DataFrame, parameter: str, ax: Axes | None = None) -> Axes:
    """The ranks of the truth in its posterior, from ``Recovery.table`` of a study by sampling.

    They are uniform if the posterior is calibrated. The dashed lines then hold 99% of bars.
    Subjects of one replicate are not independent, so only its first is counted.
    """
    if "rank" not in table:
        raise ValueError("ranks need a study with method='sample'")
    found = _rows_of(table, parameter).drop_duplicates("replicate")["rank"].dropna()
    if found.empty:
        raise ValueError(f"{parameter} has no true values to rank")
    bins = int(np.clip(len(found) // 10, 2, 20))
    ax = labelled(ax, f"Rank of the true {parameter} in its posterior", "Replicates")
    ax.hist(found, bins, range=(0, 1), color=COLOURS[0], edgecolor="white")
    for end in binom.interval(0.99, len(found), 1 / bins):
        ax.axhline(end, color="black", linewidth=1, linestyle="--")
    ax.axhline(len(found) / bins, color="black", linewidth=1)
    ax.set_xlim(0, 1)
    return ax


def _rows_of(table: pd.DataFrame, parameter: str) -> pd.DataFrame:
    rows = table[table["parameter"] == parameter]
    if rows.empty:
        raise ValueError(f"the study has no {parameter!r}, only {listed(table.parameter.unique())}")
    return rows


def _roc_points(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    if "status" not in cells:
        raise ValueError("an ROC needs ratings of targets and lures, which forced choice lacks")
    status = np.where(cells["status"].isin(["old", "intact"]), "old", "new")
    counts = cells.assign(status=status).pivot_table("count", "rating", "status", "sum")
    above = (1 - counts.cumsum() / counts.sum()).iloc[:-1]
    return above["new"].to_numpy(), above["old"].to_numpy()


def labelled(ax: Axes | None, x: str, y: str) -> Axes:
    ax = ax or plt.subplots(figsize=(5, 4.5), layout="constrained")[1]
    ax.set(xlabel=plain(x), ylabel=plain(y))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")
