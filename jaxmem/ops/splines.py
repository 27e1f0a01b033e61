"""Cubic B-splines on the unit cube, fitted by least squares to values on an even grid."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array


def fit_spline(values: np.ndarray, axes: int, size: int) -> np.ndarray:
    """``size`` coefficients along each of the first ``axes`` axes of ``values``."""
    for axis in range(axes):
        solver = np.linalg.pinv(_basis(np.linspace(0, 1, values.shape[axis]), size, np))
        values = np.moveaxis(np.tensordot(solver, values, (1, axis)), 0, axis)
    return values


def spline_on_grid(coefficients: np.ndarray, axes: int, nodes: int) -> np.ndarray:
    """The spline at ``nodes`` even places along each of its axes."""
    for axis in range(axes):
        basis = _basis(np.linspace(0, 1, nodes), coefficients.shape[axis], np)
        coefficients = np.moveaxis(np.tensordot(basis, coefficients, (1, axis)), 0, axis)
    return coefficients


def spline(coefficients: np.ndarray, shares: Sequence[Array]) -> Array:
    """The spline at one point, which is held within the cube."""
    weights = jnp.ones(1)
    for share, size in zip(shares, coefficients.shape, strict=False):
        # Not jnp.clip, which halves the derivative exactly on an edge.
        share = jnp.where(share < -1e-9, 0, jnp.where(share > 1 + 1e-9, 1, share))
        weights = jnp.outer(weights, _basis(share[None], size, jnp)).ravel()
    flat = coefficients.reshape(len(weights), -1).astype(weights.dtype)
    return jnp.matmul(weights, flat, precision="highest").reshape(coefficients.shape[len(shares) :])


def _basis(shares: Any, size: int, xp: Any) -> Any:
    distance = abs(shares[:, None] * (size - 3) + 1 - np.arange(size)[None])
    return (xp.maximum(2 - distance, 0) ** 3 - 4 * xp.maximum(1 - distance, 0) ** 3) / 6
