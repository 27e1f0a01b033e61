"""The two small neural networks that learned likelihoods are made of."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

type Weights = dict[str, Any]


def perceptron_weights(name: str, sizes: Sequence[int], rng: np.random.Generator) -> Weights:
    """Starting weights. The last layer's are small, so that the first outputs are near 0."""
    weights: Weights = {}
    for n, (inputs, outputs) in enumerate(pairwise(sizes)):
        gain = 0.1 if n == len(sizes) - 2 else 1
        weights[f"{name}_w{n}"] = rng.normal(0, gain / inputs**0.5, (inputs, outputs))
        weights[f"{name}_b{n}"] = np.zeros(outputs)
    return weights


def perceptron(name: str, weights: Weights, x: Array) -> Array:
    for n in range(sum(key.startswith(f"{name}_w") for key in weights)):
        x = _dot(jax.nn.silu(x) if n else x, weights[f"{name}_w{n}"])
        x += jnp.broadcast_to(weights[f"{name}_b{n}"], x.shape)
    return x


def recurrent_weights(steps: int, options: int, units: int, rng: np.random.Generator) -> Weights:
    return {
        "step": np.zeros((steps, 3 * units)),
        "last": rng.normal(0, 0.5, (options, 3 * units)),
        "state": rng.normal(0, units**-0.5, (units, 3 * units)),
    }


def recurrent(weights: Weights, drive: Array, earlier: Array) -> Array:
    """The states ``[steps, lists, units]`` of a gated recurrent unit.

    It has a bias for each step, a constant ``drive[lists, 3 × units]``, and the one-hot response
    of the step before, ``earlier[steps, lists, options]``.
    """

    def step(state: Array, inputs: Array) -> tuple[Array, Array]:
        keep, reset, new = jnp.split(inputs, 3, axis=-1)
        for_keep, for_reset, for_new = jnp.split(_dot(state, weights["state"]), 3, axis=-1)
        keep = jax.nn.sigmoid(keep + for_keep + 1)
        new = jnp.tanh(new + jax.nn.sigmoid(reset + for_reset) * for_new)
        state = keep * state + (1 - keep) * new
        return state, state

    inputs = drive[None] + weights["step"][:, None] + _dot(earlier, weights["last"])
    start = jnp.zeros((len(drive), len(weights["state"])), inputs.dtype)
    return jax.lax.scan(step, start, inputs)[1]


def _dot(left: Array, right: Any) -> Array:
    # A GPU's default for float32 keeps three digits, which would make a likelihood rough.
    return jnp.matmul(left, right, precision="highest")
