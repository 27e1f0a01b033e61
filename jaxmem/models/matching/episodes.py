"""Where the words of a list of pairs, or of a running stream, lie in a simulator's arrays."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import Value
from jaxmem.core.study import PairList, Stream
from jaxmem.models.matching.lists import check_size
from jaxmem.ops.draws import kept, single

MAX_LINKS = 10**7


class Links(NamedTuple):
    """The words ``[2, traces]`` that are stored together, and ``[2, probes]`` tested together."""

    stored: np.ndarray
    rank: np.ndarray
    """For each trace, its class's place in `StudyList.studied`."""
    tested: np.ndarray


def links(study: PairList, separate: bool = True) -> Links:
    """A trace for each presentation, or one for each distinct pair."""
    check_size("probe-trace pairs", len(study.tests) * study.presentations, MAX_LINKS)
    rank = np.repeat(np.arange(len(study.studied)), [items.count for items in study.studied])
    copies = np.array([items.repetitions if separate else 1 for items in study.studied])[rank]
    stored = np.repeat(study.pairs, copies, axis=0)
    return Links(stored.T, np.repeat(rank, copies), np.array(study.tests).T)


def rows(words: Array) -> Array:
    """``[words + 1, features]`` from ``words[features, words]``, so that a blank is all 0."""
    return kept(jnp.pad(words.T, ((0, 1), (0, 0))))


class Sequence(NamedTuple):
    """For each trial its word, its class, and its word's first trial; and the scored trials."""

    word: np.ndarray
    rank: np.ndarray
    first: np.ndarray
    scored: np.ndarray

    @property
    def is_repeat(self) -> np.ndarray:
        return self.first < np.arange(len(self.first))

    def lags(self) -> Array:
        """``[trials, probes]``: the trials between each trace and each probe; < 0 if to come."""
        return jnp.asarray(self.scored)[None] - jnp.arange(1, len(self.word) + 1)[:, None]

    def current(self) -> Array:
        """``[trials, probes]``: the traces in memory, if a repetition replaces the first one."""
        until = np.full(len(self.word), len(self.word))
        until[self.first[self.is_repeat]] = np.flatnonzero(self.is_repeat)
        return (self.lags() >= 0) & (jnp.asarray(until)[:, None] >= self.scored[None])


def sequence(study: Stream) -> Sequence:
    check_size("probe-trace pairs", len(study.scored) * len(study.shown), MAX_LINKS)
    word = np.array(study.shown)
    first = np.unique(word, return_index=True)[1][word]
    return Sequence(word, study.words[word], first, np.array(study.scored))


def running(probes: Array, traces: Array, decay: Value = 1.0, start: Value = 0.0) -> Array:
    """Each trial's match to a vector that holds the earlier trials, for ``[trials, features]``."""

    def step(memory: Array, trial: tuple[Array, Array]) -> tuple[Array, Array]:
        return single(decay) * memory + trial[1], (trial[0] * memory).sum()

    return jax.lax.scan(step, jnp.zeros_like(traces[0]) + start, (probes, traces))[1]
