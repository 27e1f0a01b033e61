"""A recovery study's sweeps and matrices."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from jaxmem.core.checks import listed
from jaxmem.plot.figures import COLOURS, labelled, plain

_TRIALS = "trials_per_subject"
_NAMES = {
    _TRIALS: "Trials for each subject", "subjects": "Subjects", "rmse": "RMSE",
    "detected": "Share detected", "model": "Generating model", "fit_model": "Best-fitting model",
}  # fmt: skip


def sweep(
    table: pd.DataFrame, parameter: str, figure: str = "rmse", *, x: str | None = None,
    ax: Axes | None = None,
) -> Axes:  # fmt: skip
    """A column of ``Recovery.summary()`` or ``power()`` against the size of the design.

    ``x`` is by default the trials for each subject, or if those are the same, the first thing
    swept.
    """
    keys = [name for name in table.index.names if name != "parameter"]
    if _TRIALS not in keys:
        raise ValueError("expected the summary or the power of a study that has a sweep")
    rows = table.reset_index()
    if parameter not in set(rows["parameter"]):
        raise ValueError(
            f"the study has no {parameter!r}, only {listed(rows['parameter'].unique())}"
        )
    rows = rows[rows["parameter"] == parameter]
    x = x or (_TRIALS if rows[_TRIALS].nunique() > 1 else keys[0])
    # A column that follows from x cannot tell curves apart.
    by = [name for name in keys if rows.groupby(x)[name].nunique().max() > 1]
    ax = labelled(ax, _NAMES.get(x, x), _NAMES.get(figure, figure.capitalize()))
    ax.set_title(plain(parameter), size=10)
    curves = rows.groupby(by, sort=False) if by else [((), rows)]
    for (labels, own), colour, marker in zip(curves, cycle(COLOURS), cycle("osD^v"), strict=False):
        own, name = own.sort_values(x), ", ".join(map("{} = {}".format, by, labels, strict=True))
        places = own[x] if own[x].dtype.kind in "iuf" else own[x].map(plain)
        ax.plot(places, own[figure], color=colour, marker=marker, label=plain(name))
    if rows[x].dtype.kind in "iuf" and rows[x].min() > 0:
        ax.set_xscale("log")
        ax.set_xticks(rows[x].unique(), [f"{own:g}" for own in rows[x].unique()])
        ax.xaxis.set_minor_locator(NullLocator())
    if rows[figure].min() >= 0:
        ax.set_ylim(0, 1.05 * rows[figure].max() or 1)
    if by and len(ax.lines) <= 12:
        ax.legend(frameon=False, fontsize="small")
    return ax


def matrix(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """``Recovery.confusion()``, ``inversion()`` or ``tradeoffs()``, for one design."""
    if table.index.nlevels > 1:
        raise ValueError(f"choose one {listed(table.index.names[:-1])} first, with .loc or .xs")
    ax = labelled(ax, *(_NAMES.get(own.name, "") for own in (table.columns, table.index)))
    is_signed, values = table.index.name == "parameter", table.to_numpy(float)
    ax.imshow(values, "RdBu" if is_signed else "Blues", vmin=-1 * is_signed, vmax=1)
    ax.set_xticks(range(table.shape[1]), map(plain, table.columns), rotation=45, ha="right")
    ax.set_yticks(range(len(table)), map(plain, table.index))
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            colour, size = "white" if abs(value) > 0.6 else "black", min(10, 80 / table.shape[1])
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size=size)
    return ax
