"""Likelihoods that need each trial, where a table of counts would lose a latency or an order.

A subject's ``records`` are ``[cases, rows, fields]``. A case holds one trial of each of the task's
rows, such as the outputs of one list. The first field is the response, numbered from 1, or 0 where
there was no trial. The others are the task's own.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.ops.linalg import total as summed

TINY = 1e-30


class Seen(NamedTuple):
    """What a likelihood reads from the records, whatever the parameters; ``[..., rows, cases]``.

    ``chosen`` is one-hot on a first axis of responses, and all 0 where nothing is scored.
    ``value`` is normal where ``measured`` is 1, and ``jacobian`` gives the measure's density.
    Beside a `Race`, ``more`` starts with `Said`.
    """

    chosen: Any = None
    value: Any = None
    measured: Any = None
    jacobian: Any = 0.0
    more: Any = None


class Said(NamedTuple):
    """The outputs of free recall on one axis: ``word`` and ``is_open`` have the words before it."""

    stop: Array
    word: Array
    is_open: Array
    is_scored: Array


class Predicted(NamedTuple):
    """The ``table`` of response probabilities, and each value's normal distribution.

    The axes are those of `Seen`, but that of cases has length 1 where they are all alike. A value
    that is not normal has its own log ``density``, beside its mean and SD.
    """

    table: Any = None
    location: Any = None
    scale: Any = None
    density: Any = None


class Race(NamedTuple):
    """A table of free recall in the parts that score it quickly, with rows and cases on one axis.

    A word's probability is ``share × odds[words, ...]``. Each open option also gets ``lapse``, and
    the likelihood gives none less than ``floor``.
    """

    stop: Array
    share: Array
    odds: Array
    lapse: Any = 0.0
    floor: Any = 0.0

    def table(self, is_open: Array) -> Array:
        words = jnp.where(
            is_open, self.odds * self.share[None] + jnp.atleast_1d(self.lapse)[None], 0
        )
        return jnp.maximum(jnp.concatenate([(self.stop + self.lapse)[None], words]), self.floor)


def tabled(predicted: Predicted, seen: Seen) -> Predicted:
    """With any `Race` written out."""
    if not isinstance(race := predicted.table, Race):
        return predicted
    return Predicted(race.table(seen.more[0].is_open).reshape(seen.chosen.shape))


def log_probs(predicted: Predicted, seen: Seen) -> Array:
    """``[rows, cases]``."""
    if isinstance(race := predicted.table, Race):
        said = seen.more[0]
        chance = jnp.where(
            said.stop, race.stop, race.share * summed(jnp.where(said.word, race.odds, 0))
        )
        chance = jnp.maximum(chance + race.lapse, jnp.maximum(race.floor, TINY))
        return jnp.log(jnp.where(said.is_scored, chance, 1)).reshape(seen.chosen.shape[1:])
    total: Any = 0.0
    if predicted.table is not None:
        chance = (seen.chosen * predicted.table).sum(0)
        total += jnp.log(jnp.where(seen.chosen.any(0), jnp.maximum(chance, TINY), 1))
    if predicted.density is not None:
        total += jnp.where(seen.measured > 0, predicted.density, 0)
    elif predicted.location is not None:
        z = (seen.value - predicted.location) / predicted.scale
        density = seen.jacobian - z**2 / 2 - jnp.log(predicted.scale * float(np.sqrt(2 * np.pi)))
        total += jnp.where(seen.measured > 0, density, 0)
    return jnp.asarray(total)


def one_hot(responses: Array, options: int) -> Array:
    """``[options, rows, cases]`` from responses ``[cases, rows]`` that are numbered from 1."""
    return responses.T[None] == np.arange(1, options + 1, dtype=np.int32)[:, None, None]


def ranks(rows: np.ndarray) -> np.ndarray:
    """How many of the earlier entries are in the same row as each."""
    sizes, rank = np.bincount(rows), np.empty_like(rows)
    rank[rows.argsort(kind="stable")] = np.arange(len(rows)) - np.repeat(
        sizes.cumsum() - sizes, sizes
    )
    return rank
