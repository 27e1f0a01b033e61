"""The figures that fits and posteriors draw of themselves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxmem.plot.figures import COLOURS, labelled, plain, roc
from jaxmem.plot.similarity import observed_predicted

_NAMED = 30


def fitted(cells: pd.DataFrame, name: str, ax: Axes | None = None) -> Axes:
    """From ``Fit.predict()``: an ROC, a serial-position curve, or observed against predicted."""
    if {"rating", "status", "probability"} <= set(cells) and cells["rating"].notna().all():
        return roc({name: cells}, ax)
    if not {"serial_position", "output_position", "probability"} <= set(cells):
        return observed_predicted(cells, ax)
    cells = cells.dropna(subset=["probability", "serial_position"])
    kinds = [
        x for x in cells if x not in ("output_position", "serial_position", "count", "probability")
    ]
    firsts = cells["count"].where(cells["output_position"] == 1, 0)
    lists = firsts.groupby(
        [cells[x] for x in kinds] or np.zeros(len(cells)), dropna=False
    ).transform("sum")
    own = cells.assign(
        fit=cells["probability"] * lists, lists=lists.where(cells["output_position"] == 1, 0)
    )
    sums = (
        own[own["serial_position"] > 0].groupby("serial_position")[["count", "fit", "lists"]].sum()
    )
    ax = labelled(ax, "Serial position", "Probability of recall")
    ax.plot(sums["fit"] / sums["lists"], color=COLOURS[0], label=plain(name))
    ax.plot(sums["count"] / sums["lists"], "o", color="black", label="Data")
    ax.set_ylim(0, 1)
    ax.legend(frameon=False)
    return ax


def draws(values: Any, members: str | None, ax: Axes | None = None) -> Axes:
    """One variable of a posterior: a histogram, or the median and 90% interval of each entry."""
    name, own = str(values.name), values.to_numpy()
    if own.ndim == 2:
        ax = labelled(ax, name, "Posterior density")
        ax.hist(own.ravel(), 40, density=True, color=COLOURS[0])
        return ax
    is_each = members in values.dims
    ends = np.quantile(
        own.reshape(
            -1, own.shape[2] if is_each else 1, own[0, 0].size // (own.shape[2] if is_each else 1)
        ),
        [0.05, 0.5, 0.95],
        axis=0,
    )
    inner = [values[dim].to_numpy() for dim in values.dims[2 + is_each :]]
    labels = [
        ", ".join(str(x[n]) for x, n in zip(inner, place, strict=True))
        for place in np.ndindex(*map(len, inner))
    ]
    across = (
        f"{str(members).capitalize()}, in order of the estimate"
        if is_each
        else ", ".join(values.dims[2:])
    )
    ax = labelled(ax, across, f"{name} (median, 90% interval)")
    if is_each:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ends = ends[:, np.nan_to_num(ends[1]).sum(1).argsort()]
    for number, (low, middle, high) in enumerate(np.moveaxis(ends, -1 if is_each else 1, 0)):
        ax.errorbar(
            np.arange(1, len(middle) + 1), middle, [middle - low, high - middle], markersize=4,
            fmt="osD^v<"[number % 6], color=COLOURS[number % 6], label=plain(labels[number]),
        )  # fmt: skip
    if not is_each and len(labels) <= _NAMED:
        ax.set_xticks(
            range(1, len(labels) + 1), map(plain, labels), rotation=45 * (len(labels) > 6)
        )
    elif is_each and 1 < len(labels) <= len(COLOURS):
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
    return ax


def predictive(posterior: Any, ax: Axes | None = None) -> Axes:
    """Each response's share on each kind of trial, pooled over subjects, against the median and 90%
    interval of the predictive draws. Most intervals should cross the line.
    """
    if "posterior_predictive" not in posterior.children:
        raise ValueError("the posterior has no predictive draws; sample with predictive=100")
    seen, drawn = (posterior[group]["count"] for group in ("observed_data", "posterior_predictive"))
    by = posterior.attrs["by"].split("\n")
    columns = pd.DataFrame(
        {
            n: x.to_numpy()
            for n, x in seen.coords.items()
            if x.dims == ("observation",) and n not in ("observation", *by)
        }
    )
    kinds = (
        columns.groupby(list(columns), dropna=False).ngroup().to_numpy()
        if len(columns.columns)
        else np.zeros(len(seen), int)
    )

    def shares(counts: np.ndarray) -> np.ndarray:
        sums = np.zeros((kinds.max() + 1, len(counts), counts.shape[-1]))
        np.add.at(sums, kinds, counts.swapaxes(0, 1))
        return np.asarray(
            (sums / sums.sum(-1, keepdims=True).clip(1)).swapaxes(0, 1).reshape(len(counts), -1)
        )

    observed = shares(seen.to_numpy()[None])[0]
    low, middle, high = np.quantile(
        shares(drawn.to_numpy().reshape(-1, *seen.shape)), [0.05, 0.5, 0.95], axis=0
    )
    ax = labelled(ax, "Observed proportion", "Predicted proportion (median, 90% interval)")
    ax.errorbar(
        observed, middle, [middle - low, high - middle], fmt="o", color=COLOURS[0], markersize=3
    )
    ax.axline((observed.mean(),) * 2, slope=1, color="0.7", zorder=0)
    return ax


def intervals(posterior: Any, parameter: str, ax: Axes | None = None) -> Axes:
    """Each subject's posterior median and 90% interval, from the result of `sample`."""
    values = posterior["posterior"][parameter]
    if values.ndim != 3:
        raise ValueError(f"{parameter} must have one value for each subject, but has {values.dims}")
    return draws(values, values.dims[2], ax)
