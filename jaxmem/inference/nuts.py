"""NumPyro's NUTS in short compiled stretches, tuned for coordinates that are nearly standard."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from numpyro.infer.hmc_util import (
    IntegratorState,
    build_tree,
    dual_averaging,
    euclidean_kinetic_energy,
    velocity_verlet,
)

from jaxmem.inference.hierarchy import Hierarchy, Point

# A chain that needs shorter steps is stuck, and should diverge soon rather than crawl.
_FIRST_STEP, _LEAST_STEP = 0.3, 0.004
_DEPTH = 10
_LEAST_OVER_JUMPS, _DEPTH_OVER_JUMPS = 0.1, 5
_QUARTER_TURN = 2.0
# The mass is held for the last part of the warm-up, so that the step size can settle.
_MASS_SHARE = 0.7
_MEMORY, _UNIT_DRAWS = 0.8, 10.0
_start_tuning, _tune = dual_averaging()


class State(NamedTuple):
    """``sums`` has the recent draws' number, sum, sum of squares, and gradients' sum of squares."""

    position: Array
    potential: Array
    gradient: Array
    variance: Array
    tuning: Any
    sums: tuple
    acceptance: Array
    step: Array
    key: Array


def start(hierarchy: Hierarchy, key: Array, acceptance: Array) -> State:
    """``acceptance`` is the rate that the step size is tuned to."""
    start_key, key = jax.random.split(key)
    position = jax.random.uniform(start_key, (sum(hierarchy.sizes),), minval=-1.5, maxval=1.5)
    # Far from its mode, a subject can start where a numerical likelihood is only rounding error.
    position = position.at[sum(hierarchy.sizes[:3]) :].multiply(0.3)
    zeros, log_step = jnp.zeros_like(position), jnp.log(_FIRST_STEP)
    tuning = log_step, *_start_tuning(log_step)[1:]
    # The first step leaves so high a potential, and the real one need not compile twice.
    high, sums = jnp.array(1e15), (jnp.zeros(()), zeros, zeros, zeros)
    return State(position, high, zeros, zeros + 1, tuning, sums, acceptance, jnp.int32(0), key)


def stretch(
    hierarchy: Hierarchy, state: State, warmup: Array, steps: int
) -> tuple[State, tuple[Point, dict]]:
    leapfrog = velocity_verlet(hierarchy.potential, euclidean_kinetic_energy)[1]
    jumps = hierarchy.problem.model.has_jumps
    least, deepest = (_LEAST_OVER_JUMPS, _DEPTH_OVER_JUMPS) if jumps else (_LEAST_STEP, _DEPTH)

    def step(state: State, _: None) -> tuple[State, tuple[Point, dict]]:
        for_momentum, for_tree = jax.random.split(jax.random.fold_in(state.key, state.step))
        momentum = jax.random.normal(for_momentum, state.position.shape) / jnp.sqrt(state.variance)
        size = jnp.exp(jnp.where(state.step < warmup, state.tuning[0], state.tuning[1]))
        size = jnp.maximum(size, least)
        # A full trajectory tends to end opposite its start, which mixes means well but not
        # variances. So every other one is cut short.
        short = jnp.ceil(jnp.log2(_QUARTER_TURN / size + 1)).clip(2, deepest)
        depth = jnp.where(state.step % 2, short.astype(jnp.int32), deepest)
        here = IntegratorState(state.position, momentum, state.potential, state.gradient)
        tree = build_tree(
            leapfrog,
            euclidean_kinetic_energy,
            here,
            state.variance,
            size,
            for_tree,
            max_tree_depth=(depth, _DEPTH),
        )
        z, acceptance = tree.z_proposal, tree.sum_accept_probs / tree.num_proposals
        tuned = _tune(state.acceptance - acceptance, state.tuning)
        tuning = jax.tree.map(partial(jnp.where, state.step < warmup), tuned, state.tuning)
        # The first draws are still on their way to the posterior.
        new = (jnp.where(state.step > 10, x, 0) for x in (1, z, z**2, tree.z_proposal_grad**2))
        state = State(
            z, tree.z_proposal_pe, tree.z_proposal_grad, state.variance, tuning,
            tuple(map(jnp.add, state.sums, new, strict=True)), state.acceptance, state.step + 1,
            state.key,
        )  # fmt: skip
        stats = {
            "diverging": tree.diverging,
            "energy": tree.z_proposal_energy,
            "n_steps": tree.num_proposals,
            "acceptance_rate": acceptance,
            "step_size": size,
        }
        return state, (hierarchy.point(z)[0], stats)

    state, drawn = jax.lax.scan(step, state, length=steps)
    return _weighed(state, warmup), drawn


def _weighed(state: State, warmup: Array) -> State:
    """Set the mass from the draws and their gradients.

    The ratio of their SDs is a normal's variance exactly, however few the draws are.
    """
    count, total, squares, slopes = state.sums
    spread = jnp.maximum(squares - total**2 / jnp.maximum(count, 1), 0)
    variance = jnp.sqrt((spread + _UNIT_DRAWS) / (slopes + _UNIT_DRAWS))
    wanted = (state.step <= _MASS_SHARE * warmup) & (variance > 0)
    sums = tuple(_MEMORY * x for x in state.sums)
    return state._replace(variance=jnp.where(wanted, variance, state.variance), sums=sums)
