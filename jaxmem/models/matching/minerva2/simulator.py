"""MINERVA 2 run as published.

A plain list is packed into bits. A vector is then two planes of words: which features are
non-zero, and their signs. Words come first and vectors last, so that one instruction matches a
trace against many probes.
"""

import jax
import jax.numpy as jnp
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.core.study import PairList, Stream
from jaxmem.models.matching.episodes import MAX_LINKS, links, rows, sequence
from jaxmem.models.matching.lists import MAX_MATCHES, check_size, places, take
from jaxmem.models.matching.minerva2.moments import Memory
from jaxmem.ops import echo
from jaxmem.ops.bits import bernoulli_words, count_bits, feature_mask, random_words
from jaxmem.ops.draws import kept, secrets, single, uniform

_TRACES_PER_STEP = 4


def intensities(key: Array, memory: Memory, rates: Array) -> Array:
    """Draw a list, store it, and return the echo intensity of each probe."""
    at = places(memory.study)
    tested, source, kinds = at.tested, at.studied[at.presented], at.rank[at.presented]
    check_size("probe-trace pairs", len(tested) * len(source), MAX_MATCHES)
    for_signs, for_zeros, for_storage = secrets(key, 3)
    valid = feature_mask(memory.features)[:, None]
    shape = (len(valid), at.items)
    signs = random_words(for_signs, shape)
    present = jnp.broadcast_to(valid, shape)
    if memory.zero_rate:
        present &= bernoulli_words(for_zeros, memory.density, shape)
    stored = bernoulli_words(for_storage, rates[kinds], (len(valid), len(source)))
    traces = present[:, source] & stored, signs[:, source]
    return packed_intensities((present[:, tested], signs[:, tested]), traces)


def packed_intensities(probes: tuple[Array, Array], traces: tuple[Array, Array]) -> Array:
    """`jaxmem.ops.echo`'s intensity, for planes of shape ``[words, vectors]``."""
    # XLA vectorises the loop only if each word is an array of its own.
    present, signs = map(list, probes)
    sizes = count_bits(present)

    def match(total: Array, block: tuple[Array, Array, Array]) -> tuple[Array, None]:
        for stored, stored_signs, size in zip(*block, strict=True):
            both = list(map(jnp.bitwise_and, present, stored, strict=True))
            opposed = map(jnp.bitwise_xor, signs, stored_signs, strict=True)
            overlap = count_bits(both)
            dot = overlap - 2 * count_bits(map(jnp.bitwise_and, both, opposed, strict=True))
            relevant = jnp.maximum(sizes + size - overlap, 1)
            total += (dot.astype(jnp.float32) / relevant.astype(jnp.float32)) ** 3
        return total, None

    def blocks(plane: Array) -> Array:
        # An empty trace adds nothing, so it can fill the last block.
        filled = jnp.pad(plane, ((0, 0), (0, -plane.shape[1] % _TRACES_PER_STEP)))
        return filled.T.reshape(-1, _TRACES_PER_STEP, len(plane))

    stored, stored_signs = map(blocks, traces)
    steps = stored, stored_signs, count_bits(jnp.moveaxis(stored, -1, 0))
    return jax.lax.scan(match, jnp.zeros(sizes.shape, jnp.float32), steps)[0]


def related_intensities(secret: Array, words: Array, rates: Array, study: StudyList) -> Array:
    """For ``words[features, words]`` that are given, and that may be real."""
    at = places(study)
    check_size("probe-trace pairs", len(at.tested) * len(at.presented), MAX_LINKS)
    shown = take(words, at.studied[at.presented]).T
    traces = _stored(secret, shown, rates[at.rank[at.presented]])
    return echo(take(words, at.tested).T, traces).intensity


def pair_intensities(secret: Array, words: Array, rates: Array, study: PairList) -> Array:
    at = links(study)
    probes, shown = (jnp.hstack(list(rows(words)[index])) for index in (at.tested, at.stored))
    return echo(probes, _stored(secret, shown, rates[at.rank])).intensity


def echo_matches(secret: Array, words: Array, rates: Array, study: PairList) -> Array:
    """``[probes, words]``, for the first word of each probe alone."""
    at, vectors = links(study), rows(words)
    traces = _stored(secret, jnp.hstack(list(vectors[at.stored])), rates[at.rank])
    content = echo(jnp.pad(vectors[at.tested[0]], ((0, 0), (0, len(words)))), traces).content
    sizes = jnp.sqrt(jnp.maximum((words**2).sum(0, keepdims=True), 1))
    return jnp.matmul(content[:, len(words) :], words, precision="highest") / sizes


def stream_intensities(
    secret: Array, words: Array, rates: Array, study: Stream, forgetting: Value
) -> Array:
    at = sequence(study)
    shown, draws = words[:, at.word], uniform(secret, (len(words), len(at.word)))
    # One draw decides both whether a feature is stored and how many trials it then lasts.
    loss = -jnp.log1p(-single(forgetting).clip(1e-30, 1 - 1e-6))
    lives = jnp.where(shown != 0, jnp.log(rates[at.rank][None] / draws) / loss, -1)
    shown, lives, probes = kept((shown, lives, shown[:, at.scored]))
    lags = single(at.lags())

    def add(sums: tuple, feature: tuple) -> tuple[tuple, None]:
        trace, life, probe = feature
        alive = life[:, None] > lags
        product = jnp.where(alive, trace[:, None] * probe[None], 0)
        return (sums[0] + product, sums[1] + (alive | (probe != 0)[None])), None

    dot, relevant = jax.lax.scan(add, (0 * lags, 0 * lags), (shown, lives, probes), unroll=20)[0]
    return kept(jnp.where(lags >= 0, (dot / jnp.maximum(relevant, 1)) ** 3, 0)).sum(0)


def _stored(secret: Array, shown: Array, rates: Array) -> Array:
    return jnp.where(uniform(secret, shown.shape) < rates[:, None], shown, 0)
