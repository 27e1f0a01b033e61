"""Minimising a network's loss over batches of simulations, with optax."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from jaxmem.ops.layers import Weights
from jaxmem.runtime import progress_bar
from jaxmem.tasks import Task

_CALL = 100


def descend(
    loss: Callable, task: Task, weights: Weights, data: tuple, batch: int, steps: int,
    rng: np.random.Generator, progress: bool, whole: tuple = (),
) -> Weights:  # fmt: skip
    """The loss takes a batch of the rows of ``data``, and then all of ``whole``."""
    weights, data, whole = jax.tree.map(jnp.asarray, (weights, data, whole))
    state, total = (weights, _optimiser(1).init(weights)), -(-steps // _CALL) * _CALL
    with progress_bar("Learning the likelihood", total, progress) as advance:
        for _ in range(0, total, _CALL):
            chosen = rng.integers(len(data[0]), size=(_CALL, batch), dtype=np.int32)
            state = jax.block_until_ready(_steps(loss, task, state, data, whole, chosen, total))
            advance(_CALL)
    return dict(state[0])


def _optimiser(total: Any) -> Any:
    def rate(step: Array) -> Array:
        return 0.01 * jnp.minimum((step + 1) / 100, 1) * (1 - step / total) ** 1.5

    # In the same time, Adam left twice the bias.
    return optax.contrib.muon(rate)


@partial(jax.jit, static_argnums=(0, 1))
def _steps(
    loss: Callable, task: Task, state: tuple, data: tuple, whole: tuple, chosen: Array, total: int
) -> tuple:
    def step(state: tuple, rows: Array) -> tuple[tuple, None]:
        slope = jax.grad(loss, 1)(task, state[0], *(x[rows] for x in data), *whole)
        change, optimiser = _optimiser(total).update(slope, state[1], state[0])
        return (optax.apply_updates(state[0], change), optimiser), None

    return jax.lax.scan(step, state, chosen)[0]
