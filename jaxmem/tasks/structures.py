"""Ready-made category structures."""

from typing import Any

import numpy as np

from jaxmem.core.checks import whole_number
from jaxmem.tasks.categorization import FIVE_FOUR, Categorization
from jaxmem.tasks.category_learning import CategoryLearning

_SIX_TYPES = "00001111", "00111100", "00011011", "00010111", "00011110", "01101001"


def six_types(blocks: int = 16, passes: int = 2, **options: Any) -> dict[str, dict[int, Any]]:
    """Shepard, Hovland and Jenkins's (1961) problems, keyed by a column ``type`` from 1 to 6.

    Stimuli 1 to 8 are 000 to 111. The arguments are those of `CategoryLearning`.

    Examples
    --------
    >>> six_types()["type"][2].categories.tolist()
    [1, 1, 2, 2, 2, 2, 1, 1]
    """
    corners = list(np.ndindex(2, 2, 2))
    return {
        "type": {
            number: CategoryLearning(
                corners, [int(x) + 1 for x in labels], blocks, passes=passes, **options
            )
            for number, labels in enumerate(_SIX_TYPES, 1)
        }
    }


def five_four(blocks: int = 16, transfer: int = 1, **options: Any) -> CategoryLearning:
    """Learning Medin and Schaffer's (1978) 5-4 structure. ``Categorization()`` is its test."""
    return CategoryLearning(*FIVE_FOUR, blocks, transfer=transfer, **options)


def randomization(
    means: Any = ((-1.0, -0.5), (1.0, 0.5)), covariances: Any = 1.0, size: int = 200, seed: int = 0
) -> Categorization:
    """Ashby and Gott's (1988) randomization technique: each stimulus is drawn from its category's
    normal distribution, and shown once. The samples have exactly these means and covariances.

    Parameters
    ----------
    means
        ``[categories, dimensions]``.
    covariances
        One variance, one matrix, or a matrix for each category.
    size
        Stimuli in each category.
    """
    means, covariances = np.array(means, float), np.array(covariances, float)
    if means.ndim != 2:
        raise ValueError(f"means must be [categories, dimensions], got shape {means.shape}")
    categories, dimensions = means.shape
    covariances = covariances if covariances.ndim else covariances * np.eye(dimensions)
    shape = categories, dimensions, dimensions
    if covariances.shape not in (shape, shape[1:]):
        raise ValueError(f"covariances must have shape {shape[1:]} or {shape}")
    if not np.allclose(covariances, covariances.mT) or np.linalg.eigvalsh(covariances).min() <= 0:
        raise ValueError("each covariance must be symmetric and positive definite")
    size = whole_number("size", size, dimensions + 1, 10**5)
    draws = np.random.default_rng(seed).normal(size=(categories, size, dimensions))
    draws -= draws.mean(1, keepdims=True)
    white = np.linalg.solve(np.linalg.cholesky(draws.mT @ draws / size), draws.mT)
    points = (np.linalg.cholesky(covariances) @ white).mT + means[:, None]
    return Categorization(np.concatenate(points), np.repeat(np.arange(categories) + 1, size), 1)
