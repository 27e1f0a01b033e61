"""The outputs of free recall one at a time: what was left to recall, and a model's steps."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.recalling import RecallList, StepModel
from jaxmem.ops.draws import fine_uniform, secrets
from jaxmem.tasks.records import one_hot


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


def stepped_table(model: StepModel, study: RecallList, outputs: Outputs) -> Array:
    """``[1 + words, outputs, lists]``: each probability given the earlier recalls."""

    def step(state: Any, inputs: tuple[Array, Array, Array]) -> tuple[Any, Array]:
        word, available, recalled = inputs
        return model.update(state, word), model.choose(state, available, recalled)

    steps = outputs.chosen[1:].swapaxes(0, 1), outputs.available.swapaxes(0, 1)
    start = model.start(study, outputs.chosen.shape[-1])
    return jax.lax.scan(step, start, (*steps, jnp.arange(study.length)))[1].swapaxes(0, 1)


def stepped_list(model: StepModel, key: Array, study: RecallList) -> Array:
    """`SearchModel.recall_list`, by the same steps."""
    words = np.arange(1, study.length + 1, dtype=np.int32)[:, None]

    def step(carry: tuple, inputs: tuple[Array, Array]) -> tuple[tuple, Array]:
        state, available, going = carry
        below = jnp.cumsum(model.choose(state, available, inputs[0])[:, 0])
        position = going * (below < inputs[1] * below[-1]).sum(dtype=jnp.int32)
        word = words == position
        return (model.update(state, word), available & ~word, position > 0), position

    draws = fine_uniform(secrets(key, 1)[0], (study.length,))
    start = model.start(study, 1), jnp.ones(words.shape, bool), jnp.array(True)
    return jax.lax.scan(step, start, (jnp.arange(study.length), draws))[1]
