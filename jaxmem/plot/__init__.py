"""Figures from tables. Each draws on the ``ax`` given, or on a new figure, and returns the axes."""

from jaxmem.plot.figures import intervals, ranks, recovery, roc
from jaxmem.plot.zrocs import average_zroc, zroc

__all__ = ["average_zroc", "intervals", "ranks", "recovery", "roc", "zroc"]
