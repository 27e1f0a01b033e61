"""The outputs of free recall one at a time: what was left to recall, and a model's steps."""

from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.recalling import RecallList, StepModel
from jaxmem.ops.draws import fine_uniform, kept, secrets, single
from jaxmem.ops.lanes import sampled
from jaxmem.ops.linalg import total
from jaxmem.tasks.records import Race, Said, one_hot


class Outputs(NamedTuple):
    """Recall sequences, with the lists on the last axis.

    Attributes
    ----------
    chosen
        ``[1 + words, outputs, lists]``: a stop, or the word recalled.
    available
        ``[words, outputs, lists]``: neither recalled yet nor a cue.
    output, turn, category
        ``[words, lists]``: when a word was recalled, and when it or its category was a cue, from 0
        and else the list's length; and its category.
    """

    chosen: Array
    available: Array
    output: Array
    turn: Array
    category: Array

    @classmethod
    def of(cls, study: RecallList, records: Array) -> Outputs:
        length = study.length
        given = one_hot(records[..., 0], length + 1)
        stop = given[0] & ~jnp.pad(given[0, :-1], ((1, 0), (0, 0)))
        output, turn, category = marks(study, records)
        available = output[:, None] >= np.arange(length, dtype=np.int32)[None, :, None]
        if not study.cues_are_categories:
            available &= (turn == length)[:, None]
        return cls(given.at[0].set(stop), available, output, turn, category)

    @property
    def said(self) -> Said:
        chosen, is_open = (x.reshape(len(x), -1) for x in (self.chosen, self.available))
        return Said(chosen[0], chosen[1:], is_open, chosen.any(0))


def marks(study: RecallList, records: Array) -> tuple[Array, Array, Array]:
    """The last three of `Outputs`."""
    length, records = study.length, records.astype(jnp.int32)
    words = np.arange(1, length + 1, dtype=np.int32)[:, None]

    def first(wanted: Any, sequence: Array) -> Array:
        steps = np.arange(length, dtype=np.int32)[None, :, None]
        return jnp.where(wanted[:, None] == sequence.T[None], steps, length).min(1)

    output = first(words + 1, records[..., 0])
    if not (study.cues or study.categories):
        return output, jnp.full_like(output, length), jnp.zeros_like(output)
    category = records[..., 2].T
    return (
        output,
        first(category if study.cues_are_categories else words, records[..., 1]),
        category,
    )


def stepped_race(model: StepModel, study: RecallList, said: Said) -> Race:
    """Each output's probabilities, given the earlier recalls."""

    def step(state: Any, word: Array) -> tuple[Any, Array]:
        return model.update(state, word), model.choose(state)

    words = said.word.reshape(study.length, study.length, -1).swapaxes(0, 1)
    logits = jax.lax.scan(step, model.start(study, words.shape[-1]), words)[1]
    stop, going = (
        x.repeat(words.shape[-1]) for x in model.stopping(np.arange(study.length, dtype=np.float32))
    )
    return _race(
        logits.swapaxes(0, 1).reshape(said.word.shape), said.is_open, stop, going
    )._replace(floor=model.floor)


def stepped_lists(model: StepModel, key: Array, study: RecallList, lists: int) -> Array:
    """``[lists, outputs]``, simulated by the same steps."""
    words = np.arange(1, study.length + 1, dtype=np.int32)[:, None]

    def step(carry: tuple, inputs: tuple[Array, Array]) -> tuple[tuple, Array]:
        (state, is_open, going), (stop, draws) = carry, inputs
        going &= draws[0] > stop
        position = going * (1 + sampled(_odds(model.choose(state), is_open), draws[1:])[0])
        word = words == position[None]
        return (model.update(state, word), is_open & ~word, going), position

    model = jax.tree.map(single, model)
    stops = model.stopping(np.arange(study.length, dtype=np.float32))[0]
    draws = fine_uniform(secrets(key, 1)[0], (study.length, 2, lists))
    start = model.start(study, lists), jnp.ones((len(words), lists), bool), jnp.ones(lists, bool)
    return jax.lax.scan(step, start, (stops, draws))[1].T


def _odds(logits: Array, is_open: Array) -> Array:
    top = reduce(jnp.maximum, jnp.unstack(jnp.where(is_open, jax.lax.stop_gradient(logits), -1e30)))
    return kept(jnp.exp(jnp.where(is_open, logits - kept(top)[None], -jnp.inf)))


def _race(logits: Array, is_open: Array, stop: Array, going: Array) -> Race:
    odds = _odds(logits, is_open)
    whole = kept(total(odds))
    return Race(jnp.where(whole > 0, stop, 1), going / jnp.where(whole > 0, whole, 1), odds)
