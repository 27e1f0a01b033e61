"""The GCM, ALCOVE and GRT as a careful user would write them in NumPy, numba and SciPy."""

import numba
import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri, owens_t


def gcm_numpy(probes, exemplars, members, c, w, r):
    if r == 1:
        apart = cdist(probes * (c * w), exemplars * (c * w), "cityblock").astype(
            probes.dtype, copy=False
        )
    else:
        x, y = probes * (c * np.sqrt(w)), exemplars * (c * np.sqrt(w))
        apart = (-2 * x) @ y.T
        apart += (x * x).sum(1)[:, None]
        apart += (y * y).sum(1)
        np.sqrt(np.maximum(apart, 0, out=apart), out=apart)
    sums = np.exp(np.negative(apart, out=apart), out=apart) @ members
    return sums / sums.sum(1, keepdims=True)


@numba.njit(parallel=True, fastmath=True)
def gcm_numba(probes, exemplars, members, c, w, r):
    """The exemplars are the inner loop, which then vectorises."""
    stored, sets = np.ascontiguousarray(exemplars.T), np.ascontiguousarray(members.T)
    found = np.empty((len(probes), len(sets)), probes.dtype)
    for i in numba.prange(len(probes)):
        apart = np.zeros(len(exemplars), probes.dtype)
        for m in range(len(w)):
            x, weight, row = probes[i, m], w[m], stored[m]
            if r == 1:
                for j in range(len(row)):
                    apart[j] += weight * abs(x - row[j])
            else:
                for j in range(len(row)):
                    apart[j] += weight * (x - row[j]) * (x - row[j])
        if r == 2:
            for j in range(len(apart)):
                apart[j] = np.sqrt(apart[j])
        for j in range(len(apart)):
            apart[j] = np.exp(-c * apart[j])
        for k in range(len(sets)):
            total = probes.dtype.type(0)
            for j in range(len(apart)):
                total += apart[j] * sets[k, j]
            found[i, k] = total
        found[i] /= found[i].sum()
    return found


def alcove_numpy(points, categories, subjects, passes, c, phi, weight_rate, attention_rate):
    """Two categories, whose outputs are opposite. Gives each trial's response and stimulus."""
    rng, (count, axes) = np.random.default_rng(0), points.shape
    gaps = np.abs(points.T[:, :, None] - points.T[:, None]).astype(np.float32)
    order = np.arange(count, dtype=np.int32)[None, :, None].repeat(passes, 0).repeat(subjects, 2)
    order = rng.permuted(order, axis=1).reshape(-1, subjects)
    targets, found = (3 - 2 * categories).astype(np.float32), np.empty_like(order)
    attention = np.full((axes, subjects), 1 / axes, np.float32)
    weights = np.zeros((count, subjects), np.float32)
    for trial, shown in enumerate(order):
        own, target = gaps[:, :, shown], targets[shown]
        hidden = np.exp(-c * np.einsum("ms,mjs->js", attention, own))
        active = weights * hidden
        output = active.sum(0)
        found[trial] = 1 + (rng.random(subjects, np.float32) * (1 + np.exp(-2 * phi * output)) > 1)
        error = target * np.maximum(1 - target * output, 0)
        attention -= 2 * attention_rate * c * error * np.einsum("js,mjs->ms", active, own)
        np.maximum(attention, 0, out=attention)
        weights += weight_rate * error * hidden
    return found.T, order.T + 1


@numba.njit(parallel=True, fastmath=True)
def alcove_numba(points, categories, subjects, passes, c, phi, weight_rate, attention_rate):
    count, axes = points.shape
    found = np.empty((2, subjects, passes * count), np.int32)
    gaps = np.empty((count, axes, count), np.float32)
    for i in range(count):
        gaps[i] = np.abs(points[i] - points).T
    for subject in numba.prange(subjects):
        attention = np.full(axes, 1 / axes, np.float32)
        weights, hidden = np.zeros(count, np.float32), np.empty(count, np.float32)
        order = np.arange(count)
        for trial in range(passes * count):
            place = trial % count
            other = place + int(np.random.random() * (count - place))  # noqa: NPY002
            order[place], order[other] = order[other], order[place]
            shown, output = order[place], np.float32(0)
            for j in range(count):
                apart = np.float32(0)
                for m in range(axes):
                    apart += attention[m] * gaps[shown, m, j]
                hidden[j] = np.exp(np.float32(-c) * apart)
                output += weights[j] * hidden[j]
            odds = np.exp(np.float32(-2 * phi) * output)
            found[0, subject, trial] = 1 + (np.random.random() * (1 + odds) > 1)  # noqa: NPY002
            found[1, subject, trial] = shown + 1
            target = 3 - 2 * categories[shown]
            error = np.float32(target * max(1 - target * output, 0))
            for m in range(axes):
                blame = np.float32(0)
                for j in range(count):
                    blame += weights[j] * hidden[j] * gaps[shown, m, j]
                attention[m] = max(attention[m] - 2 * attention_rate * c * error * blame, 0)
            for j in range(count):
                weights[j] += np.float32(weight_rate) * error * hidden[j]
    return found[0], found[1]


def gcm_scipy(counts, gaps, members, r):
    """The best log-likelihood, from ``gaps[probes, exemplars, dimensions]`` to the power r."""

    def cost(x):
        apart = gaps @ np.exp(x[:-1])
        sums = np.exp(-(np.sqrt(apart) if r == 2 else apart)) @ members * [np.exp(x[-1]), 1]
        return -(counts * np.log(sums / sums.sum(1, keepdims=True))).sum()

    start = np.r_[np.full(gaps.shape[-1], np.log(3**r / gaps.shape[-1])), 0]
    return -minimize(cost, start, method="L-BFGS-B").fun


def grt_scipy(counts, separable):
    """The best log-likelihood in a 2 × 2 design, with one correlation if ``separable``."""
    a, b = ([0, 0, 1, 1], [0, 1, 0, 1]) if separable else (range(4), range(4))
    size = max(a) + 1

    def cost(x):
        h, k, rho = -x[:size][a], -x[size : 2 * size][b], x[2 * size :]
        width, below = np.sqrt(1 - rho**2), (ndtr(h), ndtr(k))
        both = sum(below) / 2 - 0.5 * (h * k < 0)
        both -= owens_t(h, (k - rho * h) / (h * width)) + owens_t(k, (h - rho * k) / (k * width))
        cells = np.array([both, below[0] - both, below[1] - both, 1 - sum(below) + both])
        return -(counts.T * np.log(np.maximum(cells, 1e-12))).sum()

    shares = (counts + 0.5) / (counts + 0.5).sum(1, keepdims=True)
    means = [ndtri(shares[:, own].sum(1)) + 1e-4 for own in ([2, 3], [1, 3])]
    means = [np.bincount(own, x) / np.bincount(own) for own, x in zip((a, b), means, strict=True)]
    start = np.concatenate([*means, np.zeros(1 if separable else 4)])
    bounds = [(None, None)] * (2 * size) + [(-0.999, 0.999)] * (len(start) - 2 * size)
    return -minimize(cost, start, method="L-BFGS-B", bounds=bounds).fun
