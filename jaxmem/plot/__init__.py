"""Figures from tables. Each draws on the ``ax`` given, or on a new figure, and returns the axes."""

from jaxmem.plot.figures import intervals, ranks, recovery, roc
from jaxmem.plot.recall import (
    category_clustering,
    first_recall,
    lag_crp,
    need_odds,
    recall_errors,
    serial_position,
)
from jaxmem.plot.zrocs import average_zroc, zroc

__all__ = [
    "average_zroc", "category_clustering", "first_recall", "intervals", "lag_crp", "need_odds",
    "ranks", "recall_errors", "recovery", "roc", "serial_position", "zroc",
]  # fmt: skip
