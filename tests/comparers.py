"""Plain NumPy versions of the similarity and categorization models, from their equations."""

from itertools import combinations

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist


def gcm(points, categories, c, w, r, p, bias, gamma=1, strengths=1):
    similarity = np.exp(-c * cdist(points, points, "minkowski", p=r, w=w) ** p) * strengths
    sums = np.stack([similarity[:, categories == k + 1].sum(1) for k in range(len(bias))], 1)
    evidence = np.asarray(bias) * sums**gamma
    return evidence / evidence.sum(1, keepdims=True)


def alcove(points, categories, order, c, phi, weight_rate, attention_rate, r=1, q=1):
    """Attention follows the error's gradient, taken numerically."""
    nodes, outputs = points[categories > 0], categories.max()
    weights, attention = (
        np.zeros((outputs, len(nodes))),
        np.full(points.shape[1], 1 / points.shape[1]),
    )
    found = []
    for index in order:

        def hidden(attention, index=index):
            return np.exp(-c * (np.abs(nodes - points[index]) ** r @ attention) ** (q / r))

        output = weights @ hidden(attention)
        found.append(np.exp(phi * output) / np.exp(phi * output).sum())
        if categories[index]:
            is_right = np.arange(outputs) + 1 == categories[index]
            error = np.where(is_right, np.maximum(1, output), np.minimum(-1, output)) - output
            slopes = [
                hidden(attention + 1e-20j * axis).imag / 1e-20 for axis in np.eye(len(attention))
            ]
            change = np.array(slopes) @ (error @ weights)
            weights = weights + weight_rate * np.outer(error, hidden(attention))
            attention = np.maximum(attention + attention_rate * change, 0)
    return np.array(found)


def configural_cue(points, categories, order, beta, theta):
    """With an input for each conjunction of values."""
    subsets = [
        s for n in range(points.shape[1]) for s in combinations(range(points.shape[1]), n + 1)
    ]
    weights, found = {}, []
    for index in order:
        active = [(subset, tuple(points[index, list(subset)])) for subset in subsets]
        output = sum(weights.get(cue, 0) for cue in active)
        found.append(1 / (1 + np.exp(-theta * output)))
        for cue in active:
            weights[cue] = weights.get(cue, 0) + beta * (3 - 2 * categories[index] - output)
    return np.array(found)


def rational(points, categories, order, coupling, alpha, label_alpha, breadth=None):
    clusters, found, labels = [], [], np.arange(categories.max()) + 1
    middle, sd = (points.min(0) + points.max(0)) / 2, (breadth or 0) * np.ptp(points, axis=0)
    for index in order:
        weights, predictions = [], []
        for members in [*clusters, []]:
            own, n = points[members], len(members)
            if breadth is None:
                fit = ((own == points[index]).sum(0) + alpha) / (n + 2 * alpha)
            else:
                mean = own.mean(0) if n else middle
                squares = sd**2 + ((own - mean) ** 2).sum(0) + n * (middle - mean) ** 2 / (1 + n)
                scale = np.sqrt(squares / (1 + n) * (1 + 1 / (1 + n)))
                fit = stats.t.pdf(points[index], 1 + n, (middle + n * mean) / (1 + n), scale)
            weights.append((coupling * n if n else 1 - coupling) * fit.prod())
            counts = (categories[members][:, None] == labels).sum(0)
            predictions.append((counts + label_alpha) / (n + len(labels) * label_alpha))
        weights, predictions = np.array(weights), np.array(predictions)
        found.append(weights @ predictions / weights.sum())
        if categories[index]:
            best = np.log(weights * predictions[:, categories[index] - 1]).round(8).argmax()
            clusters += [[]] * int(best == len(clusters))
            clusters[best] = [*clusters[best], index]
    return np.array(found)


def diffusion(decay, spread, exposure, delay, reach):
    activity = np.zeros(2 * reach + 1)
    for step in range(exposure + delay):
        padded = np.pad(activity, 1, "edge")
        activity = (1 - decay) * activity + spread * (padded[2:] + padded[:-2] - 2 * activity)
        activity[reach] += step < exposure
    return activity[reach:] / activity[reach]
