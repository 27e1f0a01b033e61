"""Figures of recall, from the tables of `jaxmem.analysis`.

Each takes one table, or several by name. A table with a column ``draw`` is shown as the median and
90% interval of its draws' means. Any other is shown as its mean, with a 95% interval across its
groups.
"""

from collections.abc import Iterator, Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import stdtrit

from jaxmem.core.checks import one_of
from jaxmem.plot.figures import COLOURS, labelled, plain

type Tables = pd.DataFrame | Mapping[Any, pd.DataFrame]


def serial_position(tables: Tables, ax: Axes | None = None) -> Axes:
    """From `jaxmem.analysis.serial_position`."""
    ax = labelled(ax, "Serial position", "Probability of recall")
    ax.set_ylim(0, 1)
    return _curves(ax, tables, "input", "recall")


def first_recall(tables: Tables, ax: Axes | None = None) -> Axes:
    """From `jaxmem.analysis.first_recall`."""
    return _curves(
        labelled(ax, "Serial position", "Probability of first recall"), tables, "input", "prob"
    )


def lag_crp(tables: Tables, ax: Axes | None = None, *, most: int = 5) -> Axes:
    """From `jaxmem.analysis.lag_crp`, out to the ``most`` distant lag."""
    near = {name: table[table["lag"].abs() <= most] for name, table in _named(tables).items()}
    return _curves(labelled(ax, "Lag", "Conditional response probability"), near, "lag", "prob")


def category_clustering(tables: Tables, ax: Axes | None = None) -> Axes:
    """From `jaxmem.analysis.category_clustering`."""
    shown = {"prob": "Stay in category", "arc": "Adjusted ratio"}
    return _bars(labelled(ax, "", "Clustering"), tables, shown)


def recall_errors(tables: Tables, ax: Axes | None = None) -> Axes:
    """From `jaxmem.analysis.recall_errors`."""
    shown = {"repeats": "Repeats", "intrusions": "Intrusions", "prior_list": "From earlier lists"}
    return _bars(labelled(ax, "", "Responses in a list"), tables, shown)


def need_odds(result: Any, by: str = "recency", ax: Axes | None = None) -> Axes:
    """From `jaxmem.analysis.need_odds`, on log-log axes. ``spacing`` splits the lags in three."""
    one_of("by", by, ("frequency", "recency", "spacing"))
    table, x = getattr(result, by), "frequency" if by == "frequency" else "recency"
    ax = labelled(
        ax, "Uses in the window" if x == "frequency" else "Time since last use", "Need odds"
    )
    bands = np.zeros(len(table))
    if by == "spacing":
        bands = np.floor(3 * np.log(table["lag"]) / np.log(table["lag"].max() + 1))
    for (_, part), colour in zip(table.groupby(bands), COLOURS, strict=False):
        sums = part.groupby(x)[["cases", "needed"]].sum().query("0 < needed < cases")
        label = f"Lag {part['lag'].min()} to {part['lag'].max()}" if by == "spacing" else None
        ax.loglog(sums["needed"] / (sums["cases"] - sums["needed"]), ".", color=colour, label=label)
    return _with_legend(ax)


def _named(tables: Tables) -> Mapping[Any, pd.DataFrame]:
    return {"": tables} if isinstance(tables, pd.DataFrame) else tables


def _summaries(tables: Tables, x: str, y: str) -> Iterator[tuple[str, str, bool, pd.DataFrame]]:
    """Each table's name and colour, whether it has draws, and its low, middle and high."""
    for (name, table), colour in zip(_named(tables).items(), cycle(COLOURS), strict=False):
        if not {x, y} <= set(table):
            raise ValueError(f"expected a table from jm.analysis with the columns {x!r} and {y!r}")
        if "draw" in table:
            means = table.groupby([x, "draw"], sort=False)[y].mean().groupby(x, sort=False)
            ends = [means.quantile(share) for share in (0.05, 0.5, 0.95)]
        else:
            values = table.groupby(x, sort=False)[y]
            margin = (stdtrit(values.count() - 1, 0.975) * values.sem()).fillna(0)
            ends = [values.mean() + side * margin for side in (-1, 0, 1)]
        yield (
            plain(name),
            colour,
            "draw" in table,
            pd.concat(ends, axis=1, keys=["low", "middle", "high"]),
        )


def _curves(ax: Axes, tables: Tables, x: str, y: str) -> Axes:
    for name, colour, has_draws, own in _summaries(tables, x, y):
        own = own.sort_index()
        ax.plot(own["middle"], "-" if has_draws else "o-", color=colour, markersize=4, label=name)
        ax.fill_between(own.index, own["low"], own["high"], color=colour, alpha=0.2, linewidth=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _with_legend(ax)


def _bars(ax: Axes, tables: Tables, shown: dict[str, str]) -> Axes:
    long = {
        name: table.melt([c for c in table if c == "draw"], [c for c in shown if c in table])
        for name, table in _named(tables).items()
    }
    width = 0.8 / len(long)
    for number, (name, colour, _, own) in enumerate(_summaries(long, "variable", "value")):
        places = np.array([list(shown).index(c) for c in own.index]) + (number + 0.5) * width - 0.4
        errors = [own["middle"] - own["low"], own["high"] - own["middle"]]
        ax.bar(places, own["middle"], width, yerr=errors, color=colour, label=name)
    ax.set_xticks(range(len(shown)), list(shown.values()))
    return _with_legend(ax)


def _with_legend(ax: Axes) -> Axes:
    if ax.get_legend_handles_labels()[1]:
        ax.legend(frameon=False)
    return ax
