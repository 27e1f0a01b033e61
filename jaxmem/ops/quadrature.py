"""Fixed nodes that stand in for a distribution, worked out once in NumPy."""

import numpy as np
lazy from scipy.linalg import eigh_tridiagonal


def gauss_rule(values: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights whose sum of a smooth function is its sum over distinct ``values``."""
    if len(values) <= nodes:
        return values, np.ones(len(values))
    basis, diagonal, beside = [np.full(len(values), len(values) ** -0.5)], [], []
    for _ in range(nodes):
        vector, known = values * basis[-1], np.array(basis)
        diagonal.append(vector @ basis[-1])
        for _ in range(2):  # Lanczos loses orthogonality without a second pass.
            vector = vector - known @ vector @ known
        beside.append(np.linalg.norm(vector))
        basis.append(vector / beside[-1])
    points, vectors = eigh_tridiagonal(diagonal, beside[:-1])
    return points, len(values) * vectors[0] ** 2


def chi_square_rule(freedom: int, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Values and probabilities of χ², evenly spaced in its root, which suits oscillating terms."""
    centre = (freedom - 1) ** 0.5
    edges = np.linspace(max(centre - 4.5, 0), centre + (5.7 if freedom < 3 else 5), nodes + 1)
    roots = (edges[1:] + edges[:-1]) / 2
    logs = (freedom - 1) * np.log(roots) - roots**2 / 2
    weights = np.exp(logs - logs.max())
    return roots**2, weights / weights.sum()


def representatives(keys: list[np.ndarray], strata: list[int]) -> np.ndarray:
    """The indices of an equally weighted subsample, stratified on each key within the last."""
    chosen = np.arange(len(keys[0]) // np.prod(strata) * np.prod(strata))[None]
    for key, count in zip(keys, strata, strict=True):
        chosen = np.take_along_axis(chosen, np.argsort(key[chosen], 1, kind="stable"), 1)
        chosen = chosen.reshape(len(chosen) * count, -1)
    # The middle of each stratum would thin the tails.
    places = (np.arange(1, len(chosen) + 1) * (5**0.5 - 1) / 2 % 1 * chosen.shape[1]).astype(int)
    return chosen[np.arange(len(chosen)), places]
