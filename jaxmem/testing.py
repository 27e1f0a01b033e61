"""The contract that every model passes, and that you can run on your own."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from jaxmem.core import CRITERIA, SIMPLEX, Model, Value
from jaxmem.core.parameter import show
from jaxmem.core.supports import Rate, Scale
from jaxmem.inference.emulating import emulate
from jaxmem.runtime import seeded_key, verb
from jaxmem.simulation.prediction import simulated_rates
from jaxmem.tasks import Task
from jaxmem.tasks.design import Design
from jaxmem.tasks.records import tabled

_ALLOWANCES = {"exact": 0.0, "numerical": 0.002, "learned": 0.03}
_STANDARD_ERRORS = 5


@verb
def check_model(
    model: Model, task: Task | None = None, *, trials: int = 100_000, seed: int = 0
) -> None:
    """Raise an AssertionError that names the first part of the contract that a model breaks.

    Probabilities and simulations must be the same under ``jit`` and ``vmap``. Probabilities must
    sum to 1, and agree with ``trials`` simulated trials of each kind, at the model's values and
    at both ends of the plausible ranges. So must the distribution of any latency. Gradients must
    match finite differences, and stay finite on the edges of each support. Nothing may rely on
    implicit rank promotion.

    A likelihood that needs a network is learned first. It is checked over its free parameters
    alone, to within 0.03.

    Examples
    --------
    >>> from jaxmem.models import EVSD
    >>> check_model(EVSD())
    """
    task = model.example_task() if task is None else task
    model, names, is_learned = task.bind(model), list(model.specs()), task.is_black_box(model)
    if is_learned:
        model = model if task.networks(model) else emulate(model, task, progress=False)
        names = [reach.name for reach in task.networks(model)[0].inputs.reaches]
    model = model.with_values(model.smoothing(task))
    key = seeded_key(seed)
    probabilities = jax.jit(partial(_table, task, key))
    simulate = jax.jit(lambda m: task.simulate(m, key))
    slope = jax.jit(jax.value_and_grad(lambda m, responses: task.log_prob(m, responses)))
    points = [model, _plausible(model, names, 0), _plausible(model, names, 1)]
    with jax.numpy_rank_promotion("raise"):
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *points)
        for name, function in (("probabilities", probabilities), ("simulations", simulate)):
            looped = np.stack([function(point) for point in points])
            same = np.allclose(jax.vmap(function)(stacked), looped, equal_nan=True)
            _require(same, model, f"{name} differ under vmap")
        same = np.allclose(_table(task, key, model), probabilities(model), equal_nan=True)
        _require(same, model, "probabilities differ under jit")
        for point in points:
            _check_table(point, probabilities(point))
        inside = _plausible(model, names, 0.4)
        _check_gradient(inside, names, slope, simulate(inside))
        for edge in () if is_learned else _edges(model):
            _check_table(edge, probabilities(edge))
            finite = jnp.isfinite(ravel_pytree(slope(edge, simulate(edge)))[0]).all()
            _require(finite, edge, "the log probability or its gradient is not finite on an edge")
    allowance = _ALLOWANCES["learned" if is_learned else task.likelihood(model)]
    for point in points:
        if task.fields or task.is_sequence:
            gaps, errors = _residuals(task, point, trials, seed)
        else:
            rates, errors = simulated_rates(Design.of(task), point, trials, seed)
            gaps = rates - (table := np.asarray(probabilities(point)))
            # A response that was never drawn has no spread across subjects, but is still uncertain.
            errors = np.maximum(
                errors, np.sqrt((np.abs(table * (1 - table)) + 1 / trials) / trials)
            )
        problem = f"the simulator differs from the likelihood by {np.abs(gaps).max():.4f}"
        _require((np.abs(gaps) <= _STANDARD_ERRORS * errors + allowance).all(), point, problem)


def _table(task: Task, key: Array, model: Model) -> Array:
    """Probabilities with the responses last. In a sequence, they are those of a simulated one."""
    if task.has_table and not task.is_sequence:
        return task.probabilities(model)
    responses = task.simulate(model, key)
    if not task.fields:
        return task.given(model, task.tally(responses))
    seen = task.seen(task.records(responses))
    return tabled(task.predicted(model, seen), seen).table.T


def _residuals(task: Task, model: Model, trials: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """In each row, the mean surprise of each response and of a measure's first two moments."""

    @jax.jit
    def means(key: Array) -> Array:
        responses = task.simulate(model, key)
        if not task.fields:
            return task.tally(responses) - task.given(model, task.tally(responses))
        seen = task.seen(task.records(responses))
        predicted, parts = tabled(task.predicted(model, seen), seen), []
        if predicted.table is not None:
            parts.append(seen.chosen - predicted.table * seen.chosen.any(0)[None])
        if predicted.location is not None:
            z = (seen.value - predicted.location) / predicted.scale
            parts.append(jnp.stack([z, z**2 - 1]) * seen.measured[None])
        return jnp.concatenate(parts).mean(-1)

    keys = jax.random.split(seeded_key(seed), max(100, -(-trials // task.cases)))
    found = np.asarray(jax.lax.map(means, keys, batch_size=max(1, 256 // task.cases)))
    return found.mean(0), np.hypot(found.std(0) / len(keys) ** 0.5, 1 / trials)


def _check_table(model: Model, table: Any) -> None:
    table = np.asarray(table)
    _require(table.min() > -1e-12, model, f"a probability is {table.min()}")
    sums = table.sum(-1)
    _require(np.allclose(sums, 1, rtol=0, atol=1e-6), model, f"probabilities sum to {show(sums)}")


def _check_gradient(model: Model, names: list[str], slope: Callable, responses: Any) -> None:
    flat, rebuilt = ravel_pytree(model)
    held = {
        n: jax.tree.map(lambda x: x * np.nan, getattr(model, n))
        for n in model.specs()
        if n not in names
    }
    finite = np.isfinite(np.asarray(ravel_pytree(model.with_values(held))[0]))
    gradient = ravel_pytree(slope(model, responses)[1])[0][finite]
    differences = []
    for step in np.diag(1e-6 * np.maximum(np.abs(flat), 0.01))[finite]:
        above, below = (slope(rebuilt(flat + s), responses)[0] for s in (step, -step))
        differences.append((above - below) / (2 * step.sum()))
    problem = f"the gradient is {show(gradient)}, finite differences {show(np.array(differences))}"
    _require(np.allclose(gradient, differences, rtol=1e-3, atol=1e-3), model, problem)


def _plausible(model: Model, names: list[str], share: float) -> Model:
    """The model with each parameter this far along its plausible range."""
    for name, spec in model.specs().items():
        if spec.plausible and name in names and not spec.support.vector:
            model = _set(model, name, np.interp(share, (0, 1), spec.plausible))
    return model


def _edges(model: Model) -> Iterator[Model]:
    for name, spec in model.specs().items():
        for value in jax.tree.leaves(getattr(model, name))[:1]:
            is_log = isinstance(getattr(spec.support, "base", spec.support), Scale | Rate)
            ends = () if is_log else spec.support.box(2)
            edges: list[Value] = [end[0] for end in ends if np.isfinite(end[0])]
            if spec.support is SIMPLEX:
                edges = list(np.eye(len(value))[[0, -1]])
            elif spec.support is CRITERIA:
                tied = np.full_like(value, value[0])
                edges = [tied, np.r_[-np.inf, value[1:]], np.r_[value[:-1], np.inf]]
            yield from (_set(model, name, edge) for edge in edges)


def _set(model: Model, name: str, value: Value) -> Model:
    changed = jax.tree.map(lambda old: np.full(np.shape(old), value), getattr(model, name))
    return model.with_values({name: changed})


def _require(passed: Any, model: Model, problem: str) -> None:
    if not passed:
        raise AssertionError(f"{problem}, for {model!r}")
