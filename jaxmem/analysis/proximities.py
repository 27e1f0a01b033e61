"""Measures on a table of similarities or distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist, squareform

from jaxmem.core.checks import listed, whole_number
from jaxmem.core.gauges import aligned
from jaxmem.io import columns
from jaxmem.io.stimuli import NAMES, labels_in, numbered
from jaxmem.models.similarity.space import classical_scaling

MAX_STIMULI, MAX_TRIPLES = 2000, 10**6
_STEPS, _SETTLED = 1000, 1e-8
_SIGNS = {"distance": 1, "similarity": -1, "same": -1}


def dissimilarities(data: pd.DataFrame) -> pd.DataFrame:
    """The mean for each ``first`` and ``second``, with its sign reversed if it is a similarity."""
    columns.check_table(data)
    data = columns.with_names(data, NAMES)
    if len(found := [name for name in _SIGNS if name in data]) != 1:
        raise ValueError(f"the data need exactly one of the columns {listed(_SIGNS)}")
    labels, values = labels_in(data, ["first", "second"]), columns.numbers(data, found[0])
    count = whole_number("the number of stimuli", len(labels), 3, MAX_STIMULI)
    cell = (numbered(data, "first", labels) - 1) * count + numbered(data, "second", labels) - 1
    weights = columns.counts(data)
    weights = np.isfinite(values) * (1 if weights is None else weights)
    sums, sizes = (
        np.bincount(cell, x, count**2) for x in (weights * np.nan_to_num(values), weights)
    )
    means = np.where(sizes > 0, _SIGNS[found[0]] * sums / np.maximum(sizes, 1), np.nan)
    return pd.DataFrame(means.reshape(count, count), pd.Index(labels, name="stimulus"), labels)


def _symmetric(matrix: pd.DataFrame) -> np.ndarray:
    both = np.ma.masked_invalid([matrix.to_numpy(), matrix.to_numpy().T]).mean(0).filled(np.nan)
    return np.where(np.eye(len(both), dtype=bool), np.nan, both)


def procrustes(coordinates: ArrayLike, reference: ArrayLike, *, scale: bool = False) -> np.ndarray:
    """``coordinates[..., stimuli, dimensions]``, moved, turned and reflected to lie as near to the
    reference as they can, and with ``scale=True`` also resized.

    Examples
    --------
    >>> procrustes([[5], [3]], [[0], [2]]).tolist()
    [[0.0], [2.0]]
    """
    points, target = np.asarray(coordinates, float), np.asarray(reference, float)
    if target.ndim != 2 or points.shape[-2:] != target.shape:
        raise ValueError(
            f"both must be [stimuli, dimensions] of one size, got {points.shape} and {target.shape}"
        )
    centre: Any = target.mean(0)
    points = aligned(points, target) - centre
    if scale:
        shared, own = ((points * x).sum((-2, -1), keepdims=True) for x in (target - centre, points))
        points *= shared / own
    return points + centre


@dataclass(frozen=True)
class Scaling:
    """``coordinates`` has a row for each stimulus, and ``stress`` is Kruskal's formula 1."""

    coordinates: pd.DataFrame
    stress: float


def nonmetric_scaling(
    data: pd.DataFrame, dimensions: int = 2, *, starts: int = 10, seed: int = 0
) -> Scaling:
    """Kruskal's (1964) Euclidean scaling, which uses only the order of the pairs' means.

    Both orders of a pair are averaged, and tied pairs may take any order. The first start is a
    classical scaling of the ranks. For standard errors, fit ``MDS(transform="monotone")``.
    """
    matrix = dissimilarities(data)
    count, values = len(matrix), squareform(_symmetric(matrix), checks=False)
    dimensions = whole_number("dimensions", dimensions, 1, count - 1)
    known = np.isfinite(values)
    weights = squareform(known * 1.0)
    if (
        np.linalg.matrix_rank(laplacian := np.diag(weights.sum(1)) - weights, hermitian=True)
        < count - 1
    ):
        raise ValueError("some stimuli are not linked to the others by any judged pair")
    inverse, rng = np.linalg.pinv(laplacian, hermitian=True), np.random.default_rng(seed)
    first = classical_scaling(squareform(pd.Series(values).rank().to_numpy()), dimensions)
    others = rng.normal(size=(whole_number("starts", starts, 1, 1000) - 1, count, dimensions))
    stress, points = min(
        (_majorised(own, values, inverse) for own in (first, *others)), key=lambda own: own[0]
    )
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    return Scaling(pd.DataFrame(points, matrix.index, range(1, dimensions + 1)), stress)


def _majorised(points: np.ndarray, values: np.ndarray, inverse: Any) -> tuple[float, np.ndarray]:
    (known,), stress = np.nonzero(np.isfinite(values)), np.inf
    for _ in range(_STEPS):
        apart, fitted = pdist(points), np.zeros(len(values))
        order = known[np.lexsort((apart[known], values[known]))]
        fitted[order] = isotonic_regression(apart[order]).x
        before, stress = (
            stress,
            np.linalg.norm((apart - fitted)[known]) / np.linalg.norm(apart[known]),
        )
        if abs(before - stress) < _SETTLED:
            break
        pulls: Any = squareform(fitted / np.sqrt(np.mean(fitted[known] ** 2)) / apart.clip(1e-12))
        points = inverse @ (pulls.sum(1)[:, None] * points - pulls @ points)
    return float(stress), points


@dataclass(frozen=True)
class Neighbours:
    """``table`` has each stimulus's ``nearest`` neighbour, how many stimuli it is ``nearest_to``,
    and its ``rank`` among its neighbour's neighbours.

    ``centrality`` is the mean square of the second, and ``reciprocity`` the mean of the third.
    """

    table: pd.DataFrame
    centrality: float
    reciprocity: float


def nearest_neighbours(data: pd.DataFrame) -> Neighbours:
    """Tversky and Hutchinson's (1986) analysis. Both measures are 1 if the stimuli pair off, and
    large if one stimulus is the nearest to many, which a space of few dimensions cannot give.

    A pair that was judged in one order stands for both. Ties give the mean over ways to break them.
    """
    matrix = dissimilarities(data)
    apart: Any = matrix.fillna(matrix.T).to_numpy().copy()
    np.fill_diagonal(apart, np.inf)
    if np.isnan(apart).any():
        raise ValueError(
            f"the pair {listed(matrix.index[np.argwhere(np.isnan(apart))[0]])} was not judged"
        )
    shares = apart == apart.min(1, keepdims=True)
    shares = shares / shares.sum(1, keepdims=True)
    ranks = (shares * pd.DataFrame(apart).rank(axis=1).to_numpy().T).sum(1)
    table = pd.DataFrame(
        {
            "stimulus": matrix.index,
            "nearest": matrix.index[shares.argmax(1)],
            "nearest_to": shares.sum(0),
            "rank": ranks,
        }
    )
    squares = shares.sum(0) ** 2 + (shares * (1 - shares)).sum(0)
    return Neighbours(table, float(squares.mean()), float(ranks.mean()))


def corner_test(
    data: pd.DataFrame, coordinates: ArrayLike, stimuli: Sequence | None = None
) -> pd.DataFrame:
    """Tversky and Gati's (1982) ordinal test of the triangle inequality, as a reconstruction.

    Three levels on each of two dimensions give a path from ``start`` to ``end`` through a
    ``centre``, and another round a ``corner``. The inequality ``holds`` if the corner's legs are,
    in some order, at least as long as the centre's. It is ``violated`` if they are no longer and
    one is shorter. Otherwise it is ``undecided``. The result has a row for each path round a
    corner.

    ``coordinates[stimuli, 2]`` has the physical levels of ``stimuli``, which are by default those
    of the data in sorted order.
    """
    matrix, levels = dissimilarities(data), np.asarray(coordinates, float)
    labels = list(matrix.index if stimuli is None else stimuli)
    if levels.shape != (len(labels), 2):
        raise ValueError(f"coordinates must have two levels for each of the {len(labels)} stimuli")
    apart = _symmetric(matrix.reindex(index=labels, columns=labels))
    place = {point: n for n, point in enumerate(map(tuple, levels.tolist()))}
    sizes = [len(np.unique(column)) for column in levels.T]
    whole_number(
        "the number of paths",
        int(np.prod([n * (n - 1) * (n - 2) / 6 for n in sizes])),
        1,
        MAX_TRIPLES,
    )
    rows = []
    for (a, b, c), up in product(*(combinations(np.unique(x).tolist(), 3) for x in levels.T)):
        for (p, q, r), turns_first in product((up, up[::-1]), (True, False)):
            path = (a, p), (b, q), (a, r) if turns_first else (c, p), (c, r)
            if all(point in place for point in path):
                start, centre, corner, end = (place[point] for point in path)
                direct, round_ = (
                    np.sort([apart[start, x], apart[x, end]]) for x in (centre, corner)
                )
                verdict = (
                    "holds"
                    if (round_ >= direct).all()
                    else "violated"
                    if (round_ <= direct).all()
                    else "undecided"
                )
                if not np.isnan(direct.sum() + round_.sum()):
                    rows.append([*(labels[n] for n in (start, centre, corner, end)), verdict])
    return pd.DataFrame(rows, columns=["start", "centre", "corner", "end", "verdict"])
