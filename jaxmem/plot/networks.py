"""Networks' learning and forgetting, and the clusters of their hidden states."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster import hierarchy

from jaxmem.io import columns
from jaxmem.plot.figures import COLOURS, labelled, plain

_TIMES = {"epoch": "Epoch", "trained": "Lists of training", "position": "Study position"}


def training_curves(
    table: pd.DataFrame, y: str = "correct", *, x: str | None = None, by: str | None = None,
    ax: Axes | None = None,
) -> Axes:  # fmt: skip
    """The mean of a measure in `Training.table`, in a band that holds the middle 80% of networks.

    ``x`` is by default the ``epoch``, the lists ``trained`` or the study ``position``. There is a
    curve for each level of ``by``, which is by default the list ``tested``.
    """
    columns.check_table(table)
    x = x or next((name for name in _TIMES if name in table), "epoch")
    by = "tested" if by is None and "tested" in table else by
    kinds = pd.Series("", table.index) if by is None else columns.column(table, by)
    keys = [kinds.rename("kind"), columns.column(table, x), columns.column(table, "network")]
    each = columns.column(table, y).groupby(keys).mean()
    ax = labelled(
        ax,
        _TIMES.get(x, x.capitalize()),
        "Proportion correct" if y == "correct" else y.capitalize(),
    )
    styles = zip(cycle(COLOURS), cycle(("-", "--", ":", "-.")))
    for (kind, own), (colour, line) in zip(each.groupby("kind"), styles, strict=False):
        spread, name = own.groupby(x), plain(f"List {kind}" if by == "tested" else kind)
        ax.plot(spread.mean(), color=colour, linestyle=line, label=name)
        low, high = spread.quantile(0.1), spread.quantile(0.9)
        ax.fill_between(low.index, low, high, color=colour, alpha=0.15, linewidth=0)
    if by is not None:
        ax.legend(frameon=False, title=None if by == "tested" else plain(by))
    return ax


def dendrogram(clusters: Any, ax: Axes | None = None) -> Axes:
    """The tree from `jaxmem.analysis.clusters`, with each label in a colour of its own."""
    ax = labelled(ax, "Distance", "Pattern")
    names = [plain(own) for own in clusters.labels]
    hierarchy.dendrogram(
        clusters.linkage, labels=names, orientation="right", link_color_func=lambda _: "0.3",
        leaf_font_size=min(10, 300 / len(names)), ax=ax,
    )  # fmt: skip
    colours = dict(zip(dict.fromkeys(names), cycle(COLOURS), strict=False))
    for label in ax.get_yticklabels():
        label.set_color(colours[label.get_text()])
    return ax
