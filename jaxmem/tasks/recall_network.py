"""A likelihood for sequences of free recall, which a network has learned from a simulator.

One perceptron gives each word and the stop a few traits, from the recalls so far. Another weights
those traits, from the parameters. The traits do not change during a fit, so that the first
perceptron, which is nearly all the work, is run once and never differentiated.
"""

from functools import reduce
from operator import add, mul
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Model
from jaxmem.core.pytree import Pytree
from jaxmem.core.recalling import RecallList
from jaxmem.ops.draws import kept, single
from jaxmem.ops.layers import Weights, perceptron, perceptron_weights
from jaxmem.ops.linalg import total
from jaxmem.tasks.axes import aligned
from jaxmem.tasks.networks import Network
from jaxmem.tasks.outputs import Outputs
from jaxmem.tasks.records import Predicted, Race, Said, Seen

LAPSE = 1e-3
"""The share of outputs that are taken to be at random, so that none is impossible."""

_TRAITS, _UNITS, _WIDE = 8, 24, 48
_AT_ONCE, _STEEPEST = 2**14, 40


class Traits(NamedTuple):
    """For each trait, how far each word's lies from the stop's ``[words, outputs × lists]``.

    ``options`` counts those that are open, the stop included.
    """

    values: list[Array]
    options: Array


class Moments(NamedTuple):
    """The last three of `Outputs` as ``[moments, words]``, and the recalls made by each moment."""

    output: Array
    turn: Array
    category: Array
    step: Array


@jax.tree_util.register_static
class RecallNetwork(Network):
    """It serves any number of lists."""

    def traits(self, outputs: Outputs) -> Traits:
        study, length = self.task.study, self.task.study.length

        def of_list(marks: tuple[Array, ...]) -> Array:
            repeated = (jnp.broadcast_to(x, (length, length)) for x in marks)
            return _traits(study, self.weights, Moments._make([*repeated, jnp.arange(length)]))

        lists = tuple(x.T for x in outputs[2:])
        values = jax.lax.map(of_list, lists, batch_size=max(1, _AT_ONCE // length**2))
        values = (values[:, :, 1:] - values[:, :, :1]).T.reshape(_TRAITS, length, -1)
        return Traits(list(values), 1 + outputs.available.sum(0, dtype=jnp.float32).ravel())

    def race(self, model: Model, said: Said, traits: Traits) -> Race:
        weights, stops = _weights(self.task.study, self.weights, self.inputs.features(model)[None])
        logits = reduce(add, map(mul, traits.values, jnp.unstack(weights[0]), strict=True))
        return _race(
            logits, stops[0].repeat(len(said.stop) // len(logits)), said.is_open, traits.options
        )

    @staticmethod
    def logits(task: Any, weights: Weights, features: Array, counts: Moments) -> Array:
        """``[moments, 1 + words]``, each moment with parameters of its own."""
        study, moments = task.study, counts
        own, stops = _weights(study, weights, features)
        logits = (_traits(study, weights, moments) * own[:, None]).sum(-1).T
        stop = (stops * jax.nn.one_hot(moments.step, study.length, dtype=stops.dtype)).sum(1)
        is_open = _available(study, moments).T
        race = _race(logits[1:] - logits[:1], stop, is_open, 1 + is_open.sum(0, dtype=jnp.float32))
        return jnp.log(race.table(is_open).T + 1e-30)

    @staticmethod
    def starting_weights(study: RecallList, inputs: int, rng: np.random.Generator) -> Weights:
        blank = np.zeros((1, study.length), np.int32)
        words, whole = jax.eval_shape(
            lambda: _described(study, Moments._make([*[blank] * 3, blank[:, 0]]))
        )
        weights = (
            perceptron_weights("drive", [inputs, _WIDE, _WIDE, _WIDE, _TRAITS + study.length], rng)
            | perceptron_weights("whole", [whole.shape[-1], _WIDE, _UNITS + _TRAITS], rng)
            | perceptron_weights("word", [_UNITS, _UNITS, _TRAITS], rng)
        )
        # A product of two small factors would take long to start growing.
        weights["drive_b3"][:_TRAITS] = rng.normal(0, 1, _TRAITS)
        return weights | {
            "relation": rng.normal(0, 0.5, (words.shape[-1], _UNITS)),
            "position": np.zeros((study.length, _UNITS)),
        }


class LearnedRecall(Pytree):
    """A free-recall task's likelihood, read from a network."""

    source: RecallNetwork

    def seen(self, records: Array) -> Seen:
        outputs = Outputs.of(self.source.task.study, records)
        return Seen(outputs.chosen, more=(outputs.said, self.source.traits(outputs)))

    def predicted(self, model: Model, seen: Seen) -> Predicted:
        bound = aligned(self.source.task._single(model), self.source.held)
        return Predicted(self.source.race(bound, *seen.more))

    def dependence(self, model: Model) -> None:
        return None


def _race(logits: Array, stop: Array, is_open: Array, options: Array) -> Race:
    odds = kept(jnp.where(is_open, jnp.exp(jnp.minimum(logits, _STEEPEST)), 0))
    stop = jnp.exp(jnp.clip(stop, -_STEEPEST, _STEEPEST))
    share = (1 - LAPSE) / (stop + kept(total(odds)))
    return Race(stop * share, share, odds, LAPSE / options)


def _weights(study: RecallList, weights: Weights, features: Array) -> list[Array]:
    """The weight of each trait, and the stop's bias at each output."""
    return jnp.split(perceptron("drive", weights, features), [_TRAITS], axis=-1)


def _traits(study: RecallList, weights: Weights, moments: Moments) -> Array:
    """``[moments, 1 + words, traits]``."""
    words, whole = _described(study, moments)
    shared, stop = jnp.split(perceptron("whole", weights, whole), [_UNITS], axis=-1)
    hidden = jnp.matmul(words, weights["relation"], precision="highest")
    hidden = jax.nn.relu(hidden + weights["position"][None] + shared[:, None])
    return jnp.concatenate([stop[:, None], perceptron("word", weights, hidden)], axis=1)


def _available(study: RecallList, moments: Moments) -> Array:
    fresh = moments.output >= moments.step[:, None]
    return fresh if study.cues_are_categories else fresh & (moments.turn == study.length)


def _described(study: RecallList, moments: Moments) -> tuple[Array, Array]:
    """Features of each word ``[moments, words, ...]``, and of the whole ``[moments, ...]``."""
    length, place = study.length, np.arange(study.length, dtype=np.float32)
    back = single(moments.step[:, None] - moments.output)
    taken, last, before = single(back > 0), single(back == 1), single(back == 2)
    fading = taken * jnp.exp(-jnp.maximum(back, 0) / 3)
    lag = place[None] - place[:, None]
    near = np.exp(-np.abs(lag) / 3)

    def spread(marked: Array, *kernels: np.ndarray) -> list[Array]:
        return [jnp.matmul(marked, k.astype(np.float32), precision="highest") for k in kernels]

    words = [
        *spread(last, lag == 1, lag == -1, abs(lag) == 2, near, np.sign(lag), np.abs(lag) / length),
        *spread(before, abs(lag) == 1, near),
        *spread(taken, lag == 1, lag == -1, abs(lag) == 2, near / 2, (lag < 0) / 3),
        *spread(fading, near),
        jnp.broadcast_to(np.exp(-place / 3), taken.shape),
        jnp.broadcast_to(np.exp(-place[::-1] / 3), taken.shape),
    ]
    steps = jax.nn.one_hot(moments.step, length, dtype=jnp.float32)
    whole = [
        steps,
        taken,
        last,
        single(moments.step[:, None]) / 8,
        (last * words[11]).sum(1, keepdims=True),
    ]
    if study.categories:
        same = single(moments.category[:, :, None] == moments.category[:, None])
        with_last, done = ((same * x[:, None]).sum(-1) for x in (last, taken))
        share = done / same.sum(-1)
        words += [with_last, single(done > 0), share]
        whole += [(x * y).sum(1, keepdims=True) for x, y in ((last, share), (done > 0, 2 / length))]
    if study.cues:
        cued = single(moments.turn < length)
        turn = cued * single(moments.turn)
        if study.cues_are_categories:
            ahead = turn - (last * turn).sum(1, keepdims=True)
            words += [cued, single(ahead == 1), single(ahead < 0), ahead / study.cues]
        else:
            beside = spread(cued, near / 2)[0]
            turn = spread(turn, near**2)[0] / (spread(cued, near**2)[0] + 1e-6)
            ahead = (turn - (last * turn).sum(1, keepdims=True)) / study.cues
            words += [*spread(cued, abs(lag) == 1), beside, turn / study.cues, ahead, abs(ahead)]
            whole += [cued]
        whole += [(last * turn).sum(1, keepdims=True) / study.cues]
    return jnp.stack(words, axis=-1), jnp.concatenate(whole, axis=-1)
