"""Hierarchical cluster analysis of a network's hidden states."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from jaxmem.core.checks import listed, whole_number

MAX_STATES = 5000


@dataclass(frozen=True)
class Clusters:
    """The result of `clusters`.

    Attributes
    ----------
    distances
        The mean Euclidean distance between two different states, for each pair of labels.
    linkage, labels
        The tree in SciPy's form, and the label of each leaf.
    """

    distances: pd.DataFrame
    linkage: np.ndarray = field(repr=False)
    labels: np.ndarray = field(repr=False)

    def separation(self, label: object, other: object) -> float:
        """The distance between two labels' states over that within the first's. 1 means mixed."""
        if not {label, other} <= set(self.distances):
            raise ValueError(
                f"the labels are {listed(self.distances)}, not {label!r} and {other!r}"
            )
        return float(self.distances[other][label] / self.distances[label][label])


def clusters(states: ArrayLike, labels: ArrayLike, method: str = "average") -> Clusters:
    """Cluster one network's ``states[patterns, units]``, such as those from `Training.probe`.

    ``labels`` has one for each pattern, and ``method`` is any of SciPy's ``linkage``.
    """
    points, names = np.asarray(states, float), np.asarray(labels)
    if points.ndim != 2 or names.shape != points.shape[:1]:
        raise ValueError(
            "expected one network's states [patterns, units] and a label for each pattern, got "
            f"the shapes {points.shape} and {names.shape}"
        )
    whole_number("the number of patterns", len(points), 2, MAX_STATES)
    if not np.isfinite(points).all():
        raise ValueError("a state is not finite, as when its network has diverged")
    codes, kinds = pd.factorize(names, use_na_sentinel=False)
    apart, members = pdist(points), np.eye(len(kinds))[codes]
    sizes = members.sum(0)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    means = members.T @ squareform(apart) @ members / np.where(pairs > 0, pairs, np.nan)
    return Clusters(pd.DataFrame(means, kinds, kinds), hierarchy.linkage(apart, method), names)
