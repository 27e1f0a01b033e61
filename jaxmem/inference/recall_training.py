"""Training and checking the network that gives the probabilities of recall sequences."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.inference.descent import descend
from jaxmem.ops.layers import Weights
from jaxmem.simulation.subjects import run
from jaxmem.tasks import Task
from jaxmem.tasks.design import Design
from jaxmem.tasks.outputs import Outputs, marks
from jaxmem.tasks.recall_network import Moments, RecallNetwork

_MOMENTS, _HELD_LISTS = 512, 2**13


def learn_recall(
    task: Any, features: np.ndarray, records: np.ndarray, rng: np.random.Generator, progress: bool
) -> Weights:
    """Batches are of single outputs, so that none is spent on what follows a stop."""
    records = records[:, 0]
    owner, step = (x.astype(np.int32) for x in np.nonzero(task.counted(records)))
    lists = features, *_marks(task.study, records)
    weights = RecallNetwork.starting_weights(task.study, features.shape[1], rng)
    steps = int(np.clip(8 * len(records) ** 0.5, 1_500, 60_000))
    data = owner, step, records[owner, step, 0].astype(np.int32) - 1
    return descend(_recall_surprise, task, weights, data, _MOMENTS, steps, rng, progress, lists)


@partial(jax.jit, static_argnums=0)
def _marks(study: Any, records: Array) -> tuple[Array, ...]:
    def one(own: Array) -> tuple[Array, ...]:
        return tuple(x[:, 0].astype(jnp.uint8) for x in marks(study, own[None]))

    return jax.lax.map(one, records, batch_size=1024)


def _recall_surprise(
    task: Task, weights: Weights, owner: Array, step: Array, response: Array, *lists: Array
) -> Array:
    moments = Moments._make([*(x[owner].astype(jnp.int32) for x in lists[1:]), step])
    logits = RecallNetwork.logits(task, weights, lists[0][owner], moments)
    return -(jax.nn.one_hot(response, task.responses) * logits).sum(1).mean()


def held_out_recall(network: RecallNetwork, subjects: int) -> np.ndarray:
    """In the chance of each first recall, of recalling each word, and of stopping by then."""
    design, gaps = Design.of(network.task), []
    for number, model in enumerate(network.inputs.middle_half(), 1):
        misses = np.asarray(
            _misses(network, model, run(design, model, _HELD_LISTS, number, False)[:, 0])
        )
        gaps += [misses[:, 0], misses[1:].sum(1), misses[0].cumsum()]
    return np.abs(np.concatenate(gaps)).max()


@jax.jit
def _misses(network: RecallNetwork, model: Model, records: Array) -> Array:
    def part(own: Array) -> Array:
        outputs = Outputs.of(network.task.study, own)
        race = network.race(model, outputs.said, network.traits(outputs))
        table = race.table(outputs.said.is_open).reshape(outputs.chosen.shape)
        return (outputs.chosen - table * outputs.chosen.any(0, keepdims=True)).mean(-1)

    return jax.lax.map(part, records.reshape(-1, 32, *records.shape[1:])).mean(0)
