"""Training a network to give the probabilities of a simulator's responses."""

from collections.abc import Collection
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.pytree import Frozen
from jaxmem.inference.descent import descend
from jaxmem.inference.preparation import Workshop, behaviour
from jaxmem.inference.recall_training import held_out_recall, learn_recall
from jaxmem.ops.layers import Weights, perceptron_weights, recurrent_weights
from jaxmem.simulation.subjects import forget_simulators, run
from jaxmem.tasks import FreeRecall, Task
from jaxmem.tasks.building import Arrays
from jaxmem.tasks.design import Design
from jaxmem.tasks.networks import (
    HELD_OUT,
    SIGNS,
    CountNetwork,
    Inputs,
    Network,
    Reach,
    SequenceNetwork,
)
from jaxmem.tasks.recall_network import RecallNetwork

MAX_INPUTS, MAX_CELLS = 40, 5 * 10**8
# The usual work: in trials for counts, in trials for sequences, and in numbers held over all lists.
_TRIALS, _STEPS, _WORK = 2 * 10**8, 8 * 10**6, 10**10
_MOST_LISTS, _FEWEST_SUBJECTS = 3_000_000, 512
_RECALLS = 600_000
_UNITS, _STATE = 48, 32
_PRIOR_SDS = 3.5


def trained(
    task: Task, model: Model, free: Collection[str], lists: int | None, workshop: Workshop
) -> Network:
    """A network over the ``free`` parameters, from memory or the disk if it is there."""
    task = task.trainee()
    reaches = tuple(
        _reach(model, task, name)
        for name in model.specs()
        if name in free and name not in task.ignores(model)
    )
    if not reaches:
        raise ValueError("every parameter is fixed, so there is no likelihood to learn")
    zeros = {r.name: jax.tree.map(np.zeros_like, getattr(model, r.name)) for r in reaches}
    inputs = Inputs(Frozen.of(task.bind(model).with_values(zeros | {"emulators": ()})), reaches)
    if (count := inputs.corners.shape[1]) > MAX_INPUTS:
        raise ValueError(
            f"a likelihood can be learned over {MAX_INPUTS} free values, not {count}; fix some"
        )
    own, trials = task.trials()[0].shape
    usual = (_STEPS if task.is_sequence else _TRIALS) // trials, _WORK // model.working_set(task)
    if isinstance(task, FreeRecall):
        usual = (_RECALLS if task.fields else _RECALLS // 3,) * 2
    subjects = max((lists or min(*usual, _MOST_LISTS)) // own, _FEWEST_SUBJECTS)
    if (cells := subjects * len(task.rows()) * (task.fields or task.responses)) > MAX_CELLS:
        raise ValueError(
            f"{subjects * own:,} lists would fill {cells:.0e} cells; the limit is {MAX_CELLS:.0e}"
        )
    return _trained(task, inputs, subjects, _code(task, inputs), workshop)


def _reach(model: Model, task: Task, name: str) -> Reach:
    """The declared ``tabulated`` range, and otherwise what the prior and plausible range cover."""
    spec, unit = model.spec_for(name, task), model.unit(name, task)
    medians = spec.prior.median, spec.default, model.defaults(task).get(name)
    median = np.atleast_1d(np.array(next(x for x in medians if x is not None), float))
    with np.errstate(divide="ignore", invalid="ignore"):
        centre = np.nan_to_num(spec.support.to_link(median / unit), posinf=3, neginf=-3)
        width = _PRIOR_SDS * np.hypot(spec.prior.sd, spec.prior.spread)
        ends = np.stack([centre - width, centre + width])
        for given, widens in ((spec.plausible, True), (spec.tabulated, False)):
            if given and not spec.support.vector:
                own = spec.support.to_link(np.c_[list(given)] / unit)
                own = np.sort(np.r_[own, ends], axis=0)[[0, -1]] if widens else own
                ends = np.where(np.isfinite(own), own, ends)
    return Reach(name, spec.support, unit, *map(tuple, ends.tolist()))


def _code(task: Task, inputs: Inputs) -> str:
    """It changes with a user's simulator, even while the class stays the same."""
    links = _spread_over(inputs, _FEWEST_SUBJECTS, np.random.default_rng(1))
    people = inputs.at(links).broadcast(len(links))

    def probe(key: Array) -> Array:
        return jax.vmap(task.simulate)(people, jax.random.split(key, len(links)))

    return behaviour(people, probe)


@lru_cache(maxsize=32)
def _trained(task: Task, inputs: Inputs, subjects: int, code: str, workshop: Workshop) -> Network:
    kind = _kind(task)
    learn = {CountNetwork: _learn_counts, SequenceNetwork: _learn_sequences}.get(kind, learn_recall)
    design, lists = Design.of(task), subjects * len(task.trials()[0])

    def build() -> Arrays:
        if code:
            forget_simulators()
        rng = np.random.default_rng(0)
        people = inputs.at(_spread_over(inputs, subjects, rng))
        counts = run(design, people, subjects, 0, not task.fields, progress=workshop.progress)
        features, counts = (np.asarray(x, np.float32) for x in (inputs.features(people), counts))
        with jax.enable_x64(False):
            weights = jax.device_get(learn(task, features, counts, rng, workshop.progress))
        check = held_out_recall if task.fields else _held_out
        return weights | {"error": check(kind(task, inputs, lists, weights), subjects)}

    key = "network", code, type(task), vars(task), inputs.reaches, subjects
    weights = dict(workshop.stored(inputs.held.thawed(), key, build))
    error = float(weights.pop("error"))
    return kind(task, inputs, lists, weights, error)


def _kind(task: Task) -> Any:
    return RecallNetwork if task.fields else SequenceNetwork if task.is_sequence else CountNetwork


def _spread_over(inputs: Inputs, count: int, rng: np.random.Generator) -> np.ndarray:
    """Links all over the box. Most lie near its middle, where most subjects do."""
    low, high = inputs.corners
    shapes = rng.choice([1.0, 3.0, 8.0], (count, 1), p=[0.15, 0.45, 0.4])
    return np.asarray(low + (high - low) * rng.beta(shapes, shapes, (count, len(low))))


def _learn_counts(
    task: Task, features: np.ndarray, counts: np.ndarray, rng: np.random.Generator, progress: bool
) -> Weights:
    inputs, cells = features.shape[1], counts[0].size
    means = perceptron_weights("mean", [inputs, *[_UNITS] * 4, cells], rng)
    steps = int(np.clip(24 * len(counts) ** 0.5, 2_000, 60_000))
    means = descend(_surprise, task, means, (features, counts), 512, steps, rng, progress)
    if isinstance(task, FreeRecall):
        # A fit of means has no use for their dependence.
        return means
    table = jax.nn.softmax(CountNetwork.logits(task, means, jnp.asarray(features), None))
    swings = perceptron_weights(
        "swing", [inputs, _UNITS // 2, _UNITS // 2, cells * len(SIGNS)], rng
    )
    return means | descend(
        _scatter, task, swings, (features, counts, table), 512, 2_000, rng, progress
    )


def _learn_sequences(
    task: Any, features: np.ndarray, counts: np.ndarray, rng: np.random.Generator, progress: bool
) -> Weights:
    weights = (
        perceptron_weights("drive", [features.shape[1], _UNITS, 3 * _STATE], rng)
        | recurrent_weights(task.length, task.responses, _STATE, rng)
        | perceptron_weights("out", [_STATE, _STATE, task.responses], rng)
    )
    features = features.repeat(task.lists, 0)
    counts = counts.reshape(-1, task.length, task.responses)
    batch = int(np.clip(4096 // task.length, 8, 256))
    steps = int(np.clip(2 * len(counts) / batch, 1_000, 60_000))
    return descend(_surprise, task, weights, (features, counts), batch, steps, rng, progress)


def _surprise(task: Task, weights: Weights, features: Array, counts: Array) -> Array:
    """The mean negative log probability of a response."""
    logits = _kind(task).logits(task, weights, features, counts)
    return -(counts * jax.nn.log_softmax(logits)).sum() / counts.sum()


def _scatter(task: Task, weights: Weights, features: Array, counts: Array, table: Array) -> Array:
    """The squared gap between the residuals' products and their covariance, less a constant.

    That covariance is the multinomial one, which each factor adds to or takes from.
    """
    expected = counts.sum(-1, keepdims=True) * table
    swings = CountNetwork.swings(weights, features, table).reshape(len(counts), -1, len(SIGNS))
    expected, residuals = (x.reshape(len(counts), -1, 1) for x in (expected, counts - expected))
    gram = (expected * swings).mT @ swings
    surplus = (residuals * swings).sum(1) ** 2 - jnp.diagonal(gram, 0, 1, 2)
    size = (gram**2 * np.outer(SIGNS, SIGNS)[None]).sum((1, 2))
    # Strong dependence at some values must not drown out the weak at others.
    return ((size - 2 * surplus @ SIGNS) / jax.lax.stop_gradient(1 + size)).mean()


def _held_out(network: Network, subjects: int) -> np.ndarray:
    """For a sequence, each trial's rates are compared both overall and after each response."""
    task, each, gaps = network.task, max(subjects // (2 * HELD_OUT), _FEWEST_SUBJECTS), []
    for number, model in enumerate(network.inputs.middle_half(), 1):
        counts = run(Design.of(task), model, each, number, True)
        table = np.asarray(_given(network, model, counts if task.is_sequence else counts[:1]))
        misses = (counts / counts.sum(-1, keepdims=True) - table).cumsum(-1)
        if task.is_sequence:
            counts, misses = (x.reshape(-1, task.length, task.responses) for x in (counts, misses))
            gaps.append(
                np.abs(np.einsum("ntj,ntk->tjk", counts[:, :-1], misses[:, 1:])).max(initial=0)
                / len(counts)
            )
        gaps.append(np.abs(misses.mean(0)).max())
    return np.array(max(gaps))


@jax.jit
def _given(network: Network, model: Model, counts: Array) -> Array:
    return jax.lax.map(partial(network.given, model), counts, batch_size=256)
