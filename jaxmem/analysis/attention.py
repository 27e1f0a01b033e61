"""The attention that would categorize best."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.optimize import minimize

from jaxmem.core import SIMPLEX, Model
from jaxmem.runtime import verb
from jaxmem.tasks import Categorization

_CORNERS = 16


@verb
def optimal_attention(model: Model, task: Categorization) -> np.ndarray:
    """The attention that maximises accuracy on the trained stimuli, weighted by their frequencies,
    with the model's other values held (Nosofsky, 1986).

    Examples
    --------
    >>> from jaxmem.models import GCM
    >>> task = Categorization([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 1, 2, 2])
    >>> optimal_attention(GCM(), task).round(3).tolist()
    [1.0, 0.0]
    """
    if not isinstance(task, Categorization):
        raise TypeError(f"optimal attention needs a Categorization task, got {task!r}")
    trained = Categorization(
        task.exemplars,
        task.categories[task.stored],
        frequencies=task.frequencies,
        responses=task.responses,
    )
    bound: Any = trained.bind(model)
    if getattr(bound, "attention", None) is None:
        raise ValueError(f"{type(model).__name__} has no attention")
    size = len(bound.attention)
    if size == 1:
        return np.ones(1)

    def cost(working: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = _errors(working, bound, trained)
        return float(value), np.asarray(slope)

    # Accuracy can peak in several corners, so the search starts near each.
    even = np.full(size, 1 / size)
    starts = [even, *(0.8 * np.eye(size)[:_CORNERS] + 0.2 * even)]
    found = [
        minimize(cost, SIMPLEX.to_working(x), jac=True, bounds=[(0, 1)] * (size - 1), tol=1e-12)
        for x in starts
    ]
    return np.asarray(SIMPLEX.from_working(min(found, key=lambda own: round(own.fun, 9)).x))


@jax.jit
@jax.value_and_grad
def _errors(working: Array, model: Model, task: Categorization) -> Array:
    table = task.probabilities(model.with_values({"attention": SIMPLEX.from_working(working)}))
    return jnp.log(jnp.where(task.members > 0, 0, table * task.frequencies[:, None]).sum())
