"""z-ROCs, from the tables of `jaxmem.analysis`."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from jaxmem.core.checks import listed
from jaxmem.plot.figures import COLOURS, labelled, plain

_MARKERS = "osD^v"
_LEGEND_LIMIT = 12


def zroc(points: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each z-ROC in a table from `jaxmem.analysis.roc`. A point with a missing z is not drawn."""
    _check(points, "jm.analysis.roc", "z")
    ax, entries = labelled(ax, "z(false-alarm rate)", "z(hit rate)"), []
    for label, rows, style in _curves(points):
        (line,) = ax.plot(rows["z_false_alarm"], rows["z_hit"], linewidth=1, **style)
        entries.append((line, label))
    return _finish(ax, entries)


def average_zroc(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The table of `SimultaneousFit.average_zroc`.

    The mean model is a solid line with filled points. The data are open points, joined by dots,
    with 95% intervals on both axes.
    """
    _check(table, "the average_zroc method of a simultaneous fit", "z", "model_z", "margin")
    ax, entries = labelled(ax, "z(false-alarm rate)", "z(hit rate)"), []
    for label, rows, style in _curves(table):
        (line,) = ax.plot(rows["model_z_false_alarm"], rows["model_z_hit"], markersize=3, **style)
        ax.errorbar(
            rows["z_false_alarm"], rows["z_hit"], rows["margin_hit"], rows["margin_false_alarm"],
            linestyle=":", fillstyle="none", elinewidth=1, **style,
        )  # fmt: skip
        entries.append((line, label))
    return _finish(ax, entries)


def _check(table: pd.DataFrame, source: str, *measures: str) -> None:
    needed = ["cut", *(f"{name}_{axis}" for name in measures for axis in ("false_alarm", "hit"))]
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"expected the table from {source}, got {type(table).__name__}")
    if missing := [name for name in needed if name not in table]:
        raise ValueError(f"expected the table from {source}, but this lacks {listed(missing)}")


def _curves(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """Each curve's label, rows and style. The columns before ``cut`` tell curves apart."""
    keys = list(table.columns[: table.columns.get_loc("cut")])
    keys = [key for key in keys if table[key].nunique(dropna=False) > 1]
    # The lures are worth naming only where the same targets meet several classes of them.
    short = [key for key in keys if str(key).removeprefix("lure_") not in set(table) - {key}]
    if not table.duplicated([*short, "cut"]).any():
        keys = short
    curves = table.groupby(keys, sort=False, dropna=False) if keys else [((), table)]
    for (values, rows), colour, marker in zip(curves, cycle(COLOURS), cycle(_MARKERS)):
        label = ", ".join(f"{key} {value}" for key, value in zip(keys, values, strict=True))
        yield plain(label), rows.sort_values("cut"), {"color": colour, "marker": marker}


def _finish(ax: Axes, entries: list[tuple[Any, str]]) -> Axes:
    ax.axline((0, 0), slope=1, color="0.8", zorder=0)
    ax.set_aspect("equal", adjustable="datalim")
    if 1 < len(entries) <= _LEGEND_LIMIT:
        ax.legend(*zip(*entries, strict=True), frameon=False, loc="lower right")
    return ax
