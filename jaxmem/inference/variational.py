"""A normal approximation to the posterior, fitted by stochastic variational inference.

It has a full covariance for the group level. Each subject's coordinates are independent, which
costs little, since they already follow the group level and the subject's own curvature.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxmem.inference.hierarchy import Hierarchy, Point

_RATE = 0.06
_adam = optax.scale_by_adam(b1=0.8, b2=0.97)


class Guide(NamedTuple):
    mean: Array
    log_sd: Array
    mixing: Array

    def position(self, noise: Array) -> Array:
        size = len(self.mixing)
        mixed = noise.at[:size].add(jnp.tril(self.mixing, -1) @ noise[:size])
        return self.mean + jnp.exp(self.log_sd) * mixed

    def log_density(self, position: Array) -> Array:
        size, mixed = len(self.mixing), (position - self.mean) * jnp.exp(-self.log_sd)
        head = jax.scipy.linalg.solve_triangular(
            self.mixing, mixed[:size], lower=True, unit_diagonal=True
        )
        return -jnp.sum(mixed.at[:size].set(head) ** 2) / 2


class State(NamedTuple):
    guide: Guide
    optimiser: Any
    step: Array
    key: Array


def start(hierarchy: Hierarchy, key: Array, _: Array) -> State:
    size, head = sum(hierarchy.sizes), sum(hierarchy.sizes[:3])
    start_key, key = jax.random.split(key)
    # Chains start apart, so that R-hat shows whether they have met.
    mean = (
        jnp.zeros(size).at[:head].set(jax.random.uniform(start_key, (head,), minval=-1, maxval=1))
    )
    guide = Guide(mean, jnp.zeros(size), jnp.zeros((head, head)))
    return State(guide, _adam.init(guide), jnp.zeros((), jnp.int32), key)


def stretch(
    hierarchy: Hierarchy, state: State, warmup: Array, steps: int
) -> tuple[State, tuple[Point, dict]]:
    def loss(guide: Guide, noise: Array) -> Array:
        # Holding the density's own parameters removes the noise where the posterior is normal.
        positions = jax.vmap(guide.position)(jnp.stack([noise, -noise]))
        held = jax.lax.stop_gradient(guide)
        return jax.lax.map(lambda x: hierarchy.potential(x) + held.log_density(x), positions).sum()

    def improve(state: State, noise: Array) -> State:
        slope = jax.tree.map(jnp.nan_to_num, jax.grad(loss)(state.guide, noise))
        change, optimiser = _adam.update(
            jax.tree.map(lambda x: x.clip(-50, 50), slope), state.optimiser
        )
        rate = _RATE * (1 - state.step / warmup) ** 2
        guide = optax.apply_updates(state.guide, jax.tree.map(lambda x: -rate * x, change))
        return state._replace(guide=guide, optimiser=optimiser)

    def step(state: State, _: None) -> tuple[State, tuple[Point, dict]]:
        noise = jax.random.normal(jax.random.fold_in(state.key, state.step), state.guide.mean.shape)
        state = jax.lax.cond(state.step < warmup, improve, lambda state, _: state, state, noise)
        return state._replace(step=state.step + 1), (
            hierarchy.point(state.guide.position(noise))[0],
            {},
        )

    return jax.lax.scan(step, state, length=steps)
