"""REM run as published."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.core.study import BLANK, PairList, Stream
from jaxmem.models.matching.episodes import links, sequence
from jaxmem.models.matching.lists import check_size, places, take
from jaxmem.models.matching.vectors import MAX_ELEMENTS
from jaxmem.ops.draws import kept, single, uniform

CEILING = 30.0
"""Log odds above this count as certainty, and those below its negative are raised to that."""


class Process(NamedTuple):
    """``stored`` has a probability for each studied class, and ``words`` a rate for each class."""

    stored: Array
    accuracy: Value
    base_rate: Value
    words: Array


def list_log_odds(
    draws: Array, words: Array, process: Process, study: StudyList, separate: bool
) -> Array:
    """Store ``words[features, words]``, and return the log odds of each probe."""
    at = places(study)
    traced = at.traced(separate)
    check_size("probe-trace pairs", len(at.tested) * len(traced), MAX_ELEMENTS)
    traces = _stored(draws, take(words, at.studied[traced]), at.rank[traced], process)
    return _bounded(_odds(take(words, at.tested), traces, process).mean(0))


def pair_log_odds(
    draws: Array, words: Array, process: Process, study: PairList, separate: bool
) -> Array:
    """A pair is one long vector. The features of a blank are not compared."""
    at = links(study, separate)
    traces = _stored(draws, words[:, at.stored.ravel()], np.tile(at.rank, 2), process)
    first, second = (
        jnp.where(tested[None] == BLANK, 1, _odds(words[:, tested], half, process))
        for tested, half in zip(at.tested, jnp.split(traces, 2, axis=1), strict=True)
    )
    return _bounded(jnp.nan_to_num(first * second, posinf=jnp.inf).mean(0))


def stream_log_odds(draws: Array, words: Array, process: Process, study: Stream) -> Array:
    """A repetition fills the features that the word's trace still lacks."""
    at = sequence(study)
    shown, held = words[:, at.word], at.current()
    traces = _stored(draws, shown, at.rank, process)
    traces = jnp.where(traces[:, at.first] > 0, traces[:, at.first], traces)
    odds = _odds(shown[:, at.scored], traces, process)
    return _bounded(jnp.where(held, odds, 0).sum(0) / single(held).sum(0))


def _stored(draws: Array, shown: Array, rank: np.ndarray, process: Process) -> Array:
    stored, accuracy, base_rate, _ = map(single, process)
    (fate, error), stored = (uniform(secret, shown.shape) for secret in draws), stored[rank][None]
    values = jnp.where(fate < stored * accuracy, shown, geometric(error, base_rate))
    return jnp.where(fate < stored, values, 0)


def _odds(probes: Array, traces: Array, process: Process) -> Array:
    return trace_odds(probes, traces, single(process.accuracy), single(process.base_rate))


def _bounded(odds: Array) -> Array:
    evidence = jnp.maximum(jnp.log(odds), -CEILING)
    return jnp.where(evidence > CEILING, jnp.inf, evidence)


def trace_odds(probes: Array, traces: Array, accuracy: Value, base_rate: Value) -> Array:
    """λ as ``[traces, probes]``, for vectors with their features first."""
    traces = kept(traces)
    misses = jnp.where(traces > 0, 1 - accuracy, 1)
    hits = jnp.where(traces > 0, match_ratio(traces, accuracy, base_rate), 1)
    probes, traces, hits, misses = kept((probes, traces, hits, misses))
    odds = jnp.ones((), hits.dtype)
    for probe, trace, hit, miss in zip(probes, traces, hits, misses, strict=True):
        odds *= jnp.where(probe[None] == trace[:, None], hit[:, None], miss[:, None])
    return kept(odds)


def match_ratio(values: Value, accuracy: Value, base_rate: Value) -> Array:
    return 1 - accuracy + accuracy / base_rate * jnp.exp((1 - values) * kept(jnp.log1p(-base_rate)))


def geometric(chances: Array, rate: Array) -> Array:
    return kept(jnp.floor(jnp.log(chances) * kept(1 / jnp.log1p(-rate))) + 1)
