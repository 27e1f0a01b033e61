"""The step that the networks which back-propagate take after each pattern."""

from typing import Any

import jax
from jax import Array
lazy import optax

from jaxmem.core import UNIT, Prior, param
from jaxmem.ops.draws import kept


def momentum() -> Any:
    return param(
        None, UNIT, prior=Prior(0.5, sd=0.7), plausible=(0.3, 0.9), symbol="μ", free=False,
        meaning="share of the last change of a weight that is repeated", optional=True,
        tabulated=(0.0, 0.95),
    )  # fmt: skip


def at_rest(model: Any, weights: dict[str, Array]) -> dict[str, Any]:
    """The weights, and under ``"momentum"`` the optimiser's state."""
    state = None if model.momentum is None else optax.trace(model.momentum).init(weights)
    return weights | {"momentum": state}


def descended(model: Any, weights: dict[str, Any], slopes: dict[str, Array]) -> dict[str, Any]:
    """``optax.sgd``, in two halves so that XLA does not work out the momentum twice."""
    state = weights["momentum"]
    # Each lane has its own rate, on the last axis.
    with jax.numpy_rank_promotion("allow"):
        if state is not None:
            slopes = jax.tree.map(kept, optax.trace(model.momentum).update(slopes, state)[0])
            state = optax.TraceState(slopes)
        changes = optax.scale(-model.learning_rate).update(slopes, optax.EmptyState())[0]
    moved = optax.apply_updates({name: weights[name] for name in slopes}, changes)
    return moved | {"momentum": state}
