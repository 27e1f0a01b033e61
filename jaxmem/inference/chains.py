"""Running chains: a thread for each on a CPU, and all as one vector on a GPU.

The data are arguments of the compiled code, so another data set of the same shape reuses it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.inference import nuts
from jaxmem.inference.hierarchy import Hierarchy, Point
from jaxmem.inference.observed import Observed
from jaxmem.inference.pointwise import units_of
from jaxmem.inference.problem import Problem
from jaxmem.inference.schedule import Schedule
from jaxmem.runtime import cpu_if, in_parallel, on_cpu
lazy from jaxmem.inference import variational

MAX_NUMBERS = 10**9
_STRETCH = 50
# Rates of acceptance.
_USUAL, _CAREFUL = 0.85, 0.98
_GPU_CELLS = 2**14


class Draws(NamedTuple):
    """Link-scale values and the sampler's statistics, each ``[chains, draws, ...]``."""

    point: Point
    stats: dict[str, np.ndarray]


def device_for(problem: Problem, observed: Observed) -> Any:
    """Where a posterior of this size is quickest."""
    return cpu_if(
        observed.counts.size * max(observed.records.shape[1], 1) < _GPU_CELLS
        and not problem.is_costly
    )


def check_size(problem: Problem, observed: Observed, schedule: Schedule, pointwise: bool) -> None:
    units = (
        np.count_nonzero(observed.counts)
        if problem.design.is_plain
        else len(units_of(problem, observed)[0])
    )
    each = len(observed.counts) * problem.layout.size + pointwise * units
    if (numbers := schedule.chains * schedule.draws * each) > MAX_NUMBERS:
        raise ValueError(
            f"the posterior would hold {numbers:,} numbers; the limit is {MAX_NUMBERS:,}. "
            f"Use fewer draws{', or pointwise=False' if pointwise else ''}"
        )


def run_chains(
    hierarchy: Hierarchy, schedule: Schedule, key: Array, advance: Callable[[int], None]
) -> Draws:
    """A run that diverges is made once more, with shorter steps."""
    draws = _run(hierarchy, schedule, key, _USUAL, advance)
    if not np.any(draws.stats.get("diverging", False)):
        return draws
    del draws
    advance(-schedule.steps)
    return _run(hierarchy, schedule, key, _CAREFUL, advance)


def _run(
    hierarchy: Hierarchy, schedule: Schedule, key: Array, acceptance: float,
    advance: Callable[[int], None],
) -> Draws:  # fmt: skip
    warmup, total, together = schedule.warmup, schedule.warmup + schedule.draws, not on_cpu()

    def run(numbers: np.ndarray) -> Any:
        with hierarchy.precision():
            state, kept = _start(hierarchy, key, numbers, acceptance, schedule.method), None
            for done in range(0, total, _STRETCH):
                state, drawn = _stretch(hierarchy, state, warmup, schedule.method, together)
                begin, end = max(warmup, done), min(total, done + _STRETCH)
                drawn = _chainwise(drawn, together)
                kept = kept or jax.tree.map(partial(_room, numbers.size, schedule.draws), drawn)
                for whole, part in zip(*map(jax.tree.leaves, (kept, drawn)), strict=True):
                    if begin < end:
                        whole[:, begin - warmup : end - warmup] = part[:, begin - done : end - done]
                advance(numbers.size * (end - done))
        return kept

    numbers = np.arange(schedule.chains, dtype=np.int32)
    chains = list(in_parallel(run, [numbers] if together else list(numbers)))
    return Draws(*jax.tree.map(lambda *x: np.concatenate(x, dtype=_wide(x[0])), *chains))


def _chainwise(drawn: Any, together: bool) -> Any:
    return jax.tree.map(lambda x: np.asarray(x) if together else np.asarray(x)[None], drawn)


def _room(chains: int, draws: int, part: np.ndarray) -> np.ndarray:
    return np.empty((chains, draws, *part.shape[2:]), part.dtype)


def _wide(array: np.ndarray) -> Any:
    return np.float64 if array.dtype.kind == "f" else array.dtype


def _method(name: str) -> Any:
    return nuts if name == "nuts" else variational


@partial(jax.jit, static_argnames="method")
def _start(hierarchy: Hierarchy, key: Array, numbers: Array, acceptance: float, method: str) -> Any:
    def one(number: Array) -> Any:
        state = _method(method).start(hierarchy, jax.random.fold_in(key, number), acceptance)
        # Weakly typed leaves would make the second stretch compile again.
        return jax.tree.map(lambda x: jnp.asarray(x).astype(jnp.result_type(x)), state)

    return (jax.vmap(one) if numbers.ndim else one)(numbers)


@partial(jax.jit, static_argnames=("method", "together"))
def _stretch(hierarchy: Hierarchy, state: Any, warmup: Array, method: str, together: bool) -> Any:
    one = partial(_method(method).stretch, hierarchy, warmup=warmup, steps=_STRETCH)
    return (jax.vmap(one) if together else one)(state)
