"""Configurations, confusion matrices, GRT contours, fits and learning curves."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from jaxmem.core.checks import listed
from jaxmem.io import columns
from jaxmem.io.stimuli import LEVELS, NAMES
from jaxmem.plot.figures import COLOURS, labelled, plain
from jaxmem.tasks import FactorialIdentification

_OUTCOMES = (
    "response", "response_a", "response_b", "rating", "correct", "old", "same", "responded",
    "b_recalled", "c_recalled",
)  # fmt: skip
_MARKERS = "osD^v<>"


def configuration(
    coordinates: ArrayLike, labels: Sequence | None = None, *, categories: ArrayLike | None = None,
    dimensions: tuple[int, int] = (1, 2), ax: Axes | None = None,
) -> Axes:  # fmt: skip
    """Stimuli at their ``coordinates[stimuli, dimensions]``, on two of the dimensions.

    With leading axes, as from a posterior or several subjects, each is a cloud around its mean.
    """
    points = np.asarray(coordinates, float)
    if points.ndim < 2:
        raise ValueError(f"coordinates must be [stimuli, dimensions], got shape {points.shape}")
    points = np.concatenate([points, 0 * points], -1) if points.shape[-1] == 1 else points
    if not all(1 <= number <= points.shape[-1] for number in dimensions):
        raise ValueError(f"dimensions must be from 1 to {points.shape[-1]}, got {dimensions}")
    clouds = points.reshape(-1, *points.shape[-2:])[..., np.subtract(dimensions, 1)]
    means = np.nanmean(clouds, 0)
    usual = coordinates.index if isinstance(coordinates, pd.DataFrame) else range(1, len(means) + 1)
    labels = list(usual if labels is None else labels)
    kinds = np.ones(len(means), int) if categories is None else np.asarray(categories)
    if not len(labels) == len(kinds) == len(means):
        raise ValueError(f"labels and categories each need a value for the {len(means)} stimuli")
    ax = labelled(ax, *(f"Dimension {number}" for number in dimensions))  # type: ignore[call-arg]
    for kind, colour, marker in zip(np.unique(kinds), cycle(COLOURS), cycle(_MARKERS)):
        if len(clouds) > 1:
            some = clouds[:: -(-len(clouds) // 300), kinds == kind].reshape(-1, 2)
            ax.scatter(*some.T, s=4, color=colour, alpha=0.2, linewidths=0)  # type: ignore[misc]
        name = "Transfer" if kind == 0 else plain(f"Category {kind}")
        ax.plot(*means[kinds == kind].T, marker, color=colour, markeredgecolor="black", label=name)
    for label, point in zip(labels, means, strict=True) if len(means) <= 60 else ():
        ax.annotate(plain(label), point, xytext=(5, 5), textcoords="offset points", fontsize=9)
    ax.margins(0.1)
    ax.set_aspect("equal", "datalim")
    if categories is not None:
        ax.legend(frameon=False)
    return ax


def confusions(data: pd.DataFrame, ax: Axes | None = None, *, value: str = "count") -> Axes:
    """Each stimulus's pooled share of each response. ``value="probability"`` is a prediction's."""
    columns.check_table(data)
    data = columns.with_names(data, [*NAMES, "response"])
    sides = [LEVELS[:2], LEVELS[2:]] if set(LEVELS) <= set(data) else [["stimulus"], ["response"]]
    rows, across = ([columns.column(data, name) for name in side] for side in sides)
    weights = data.get("count", 1) if value == "count" else columns.column(data, value)
    cells = pd.crosstab(rows, across, pd.Series(weights, data.index), aggfunc="sum").fillna(0)
    if set(cells.columns) < set(cells.index) and len(cells.columns) > len(cells) / 2:
        cells = cells.reindex(columns=cells.index, fill_value=0)
    ax = labelled(ax, "Response", "Stimulus")
    image = ax.imshow(cells.div(cells.sum(axis=1), axis=0), cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    for axis, labels in ((ax.xaxis, cells.columns), (ax.yaxis, cells.index)):
        names = ["a{}b{}".format(*x) if isinstance(x, tuple) else plain(x) for x in labels]
        axis.set_ticks(range(len(names)), names, fontsize=8)
    ax.tick_params("x", labelrotation=90 * (len(sides[0]) > 1 or len(cells.columns) > 20))
    ax.figure.colorbar(image, ax=ax, label="Share of responses", shrink=0.8)
    return ax


def grt(model: Any, task: FactorialIdentification | None = None, ax: Axes | None = None) -> Axes:
    """Each stimulus's contour at one SD, and the decision bounds.

    It takes a `GRT` model and its task, by default 2 × 2, or a fit of one group.
    """
    if hasattr(model, "tally"):
        model, task = model.model, model.tally.design.lead
    if not hasattr(model, "distributions"):
        raise TypeError(f"expected a GRT model or its fit, got {type(model).__name__}")
    task = task or FactorialIdentification()
    if model.batch_shape() not in ((), (1,)) or model.varied():
        raise ValueError("the model holds several sets of values; plot one group and condition")
    own = {name: getattr(model, name) for name in model.specs()}
    own = {name: x[0] for name, x in own.items() if x is not None and model.batch_shape()}
    a, b, correlations = task.bind(model.with_values(own)).distributions(task)
    ax, turn = labelled(ax, "Percept on a", "Percept on b"), np.linspace(0, 2 * np.pi, 200)
    for index, row in enumerate(task.rows()):
        colour = COLOURS[(index // task.factors[1] * 2 + index % task.factors[1]) % len(COLOURS)]
        centre, lag = (
            (float(a.mean[index]), float(b.mean[index])),
            np.arccos(float(correlations[index])),
        )
        across, up = float(a.sd[index]) * np.cos(turn), float(b.sd[index]) * np.cos(turn - lag)
        ax.plot(centre[0] + across, centre[1] + up, color=colour)
        ax.plot(*centre, "+", color=colour)
        name = "a{}b{}".format(*row.values())
        ax.annotate(name, centre, xytext=(4, 4), textcoords="offset points", color=colour)
    for draw, marginal in ((ax.axvline, a), (ax.axhline, b)):
        for bound in marginal.bounds.tolist():
            draw(bound, color="black", linewidth=1, linestyle="--")
    ax.set_aspect("equal", "datalim")
    return ax


def observed_predicted(
    cells: pd.DataFrame, ax: Axes | None = None, *, measure: str | None = None
) -> Axes:
    """From ``Fit.predict()``: each cell's share of responses against its fitted probability.

    With no choices to show, or if ``measure`` names one, it is the mean of a measure.
    """
    columns.check_table(cells)
    measures = [name for name in cells if f"predicted_{name}" in cells]
    outcomes = [name for name in _OUTCOMES if name in cells]
    if measure is not None and measure not in measures:
        raise ValueError(
            f"the table has no fitted {measure!r}; it has {listed(measures) or 'none'}"
        )
    if measure is None and outcomes and "probability" in cells:
        figures = {
            "count",
            "probability",
            *outcomes,
            *measures,
            *(f"predicted_{x}" for x in measures),
        }
        kinds = [name for name in cells if name not in figures]
        trials = columns.column(cells, "count").groupby(
            [cells[x] for x in kinds] or np.zeros(len(cells)), dropna=False
        )
        x, y, name = cells["probability"], cells["count"] / trials.transform("sum"), "proportion"
    elif measures:
        name = measure or measures[0]
        x, y = cells[f"predicted_{name}"], cells[name]
    else:
        raise ValueError("expected the table that Fit.predict() gives")
    ax = labelled(ax, f"Predicted {name}", f"Observed {name}")
    ax.scatter(x, y, s=16, color=COLOURS[0], alpha=0.7, linewidths=0)
    ax.axline((x.mean(), x.mean()), slope=1, color="0.7", zorder=0)
    return ax


def learning_curves(table: pd.DataFrame, by: str | None = None, ax: Axes | None = None) -> Axes:
    """The share of errors in each ``block``, with a curve for each level of ``by``.

    Data, with ``correct``, are points. Predictions, from `jaxmem.predict` or from the ``predict()``
    of a fit by least squares, are lines.
    """
    columns.check_table(table)
    table = columns.with_names(table, NAMES)
    block, correct = (
        pd.Series(columns.numbers(table, x), table.index) for x in ("block", "correct")
    )
    weights = table.get("count", table.get("probability", 1)) * correct.notna()
    by = "type" if by is None and "type" in table else by
    kinds = pd.Series("", table.index) if by is None else columns.column(table, by)
    is_fitted = "predicted_correct" in table
    shown = [
        (
            correct,
            "-" if "probability" in table and "count" not in table else "" if is_fitted else ":",
        )
    ]
    shown += [(table["predicted_correct"], "-")] if is_fitted else []
    ax = labelled(ax, "Block", "Probability of an error")
    for kind, colour, marker in zip(kinds.unique(), cycle(COLOURS), cycle(_MARKERS)):
        for number, (values, line) in enumerate(shown):
            sums = (
                pd.DataFrame({"wrong": (1 - values) * weights, "all": weights})[kinds == kind]
                .groupby(block)
                .sum()
            )
            ax.plot(
                sums["wrong"] / sums["all"], linestyle=line, marker="" if line == "-" else marker,
                color=colour, markersize=4, label=None if number else plain(f"{by} {kind}"),
            )  # fmt: skip
    ax.set_ylim(bottom=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if by is not None:
        ax.legend(frameon=False)
    return ax
