"""SAM's search in free recall, for many lists along a last axis.

Strengths change only with the cue or after a recall, so each pass of the loop works them out once
and makes several attempts. Sets of words are held as bits.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add, or_
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core.recalling import MAX_STEPS, Arrangement, RecallList
from jaxmem.models.recall.sam.buffer import Rehearsal, rehearsed
from jaxmem.ops.draws import kept, single
from jaxmem.ops.lanes import picked, placed, rounded, sampled, uniform_pairs, uniforms

_ATTEMPTS = 3
_CONTEXT, _DONE, _UNKNOWN = -1, -2, -2

type Bits = tuple[Array, ...]


class Settings(NamedTuple):
    """a, b, c, d, e, f, g, Kmax, and the chance of saying a word that is in the buffer."""

    context: Array
    pair: Array
    own: Array
    residual: Array
    context_increment: Array
    pair_increment: Array
    own_increment: Array
    max_failures: Array
    buffer_output: Array


class State(NamedTuple):
    """``order[outputs, lanes]`` has the words recalled, from 1, and ``source`` the cue that found
    each, or `_UNKNOWN`.

    ``tried`` has, for each cue, the images that it has failed to recover, and ``barred`` those that
    any has. ``turn`` counts the cues that were given and then the words rechecked.
    """

    order: Array
    source: Array
    tried: Bits
    barred: Bits
    known: Bits
    searched: Bits
    said: Array
    cue: Array
    misses: Array
    failures: Array
    turn: Array
    step: Array


@dataclass(frozen=True)
class Search:
    """A cue is a word's number, or a category's if the list has categories."""

    study: RecallList
    buffer: int
    cue_failures: int
    rechecks: bool

    def __call__(self, inputs: tuple[Array, Settings, Arrangement]) -> Array:
        secret, settings, arranged = inputs
        study, draws = self.study, uniforms(secret, 1, 1 + 2 * self.buffer)
        zero = jnp.zeros(secret.shape[1], jnp.int32)
        words, none = zero[None] + self._words * 0, (zero.astype(jnp.uint32),) * self._size
        cues = study.categories or study.length
        tried = tuple(jnp.zeros((cues, len(zero)), jnp.uint32) for _ in none)
        state = State(
            order=words, source=words + _UNKNOWN, tried=tried, barred=none, known=none,
            searched=none, said=zero, cue=zero, misses=zero, failures=zero, turn=zero,
            step=jnp.int32(2),
        )  # fmt: skip
        if study.categories:
            seconds = np.array(study.seconds, np.float32)[:, None]
            stay = Rehearsal(0 * seconds, single(words) + seconds, words)
        else:
            stay = rehearsed(secret, study, self.buffer)
            state = self._emptied(state, stay.held, draws[1:], settings.buffer_output)
        limit = rounded(settings.max_failures, draws[0])

        def attempt(state: State) -> State:
            return self._attempts(
                state, uniform_pairs(secret, state.step, _ATTEMPTS), settings, arranged, stay, limit
            )

        state = self._next_cue(state, zero == 0, arranged, limit)
        state = jax.lax.while_loop(
            lambda s: (s.cue != _DONE).any() & (s.step < MAX_STEPS), attempt, state
        )
        return jnp.where((state.cue == _DONE)[None], state.order, -1)

    @property
    def _words(self) -> np.ndarray:
        return np.arange(self.study.length, dtype=np.int32)[:, None]

    @property
    def _size(self) -> int:
        return -(-self.study.length // 32)

    def _bit(self, index: Array, where: Array) -> Bits:
        """A shift by 32 or more gives 0, which also leaves out a negative index."""
        one = where.astype(jnp.uint32)
        return tuple(one << (index - 32 * n).astype(jnp.uint32) for n in range(self._size))

    def _has(self, bits: Bits, index: Array | np.ndarray) -> Array:
        shifted = (
            jnp.expand_dims(own, range(index.ndim - 1)) >> (index - 32 * n).astype(np.uint32)
            for n, own in enumerate(bits)
        )
        return reduce(or_, shifted) & 1 == 1

    def _said(self, state: State, word: Array, where: Array) -> State:
        return state._replace(
            order=placed(state.order, jnp.where(where, state.said, -1), word + 1),
            known=_union(state.known, self._bit(word, where)),
            said=state.said + where,
        )

    def _emptied(self, state: State, held: Array, draws: Array, chance: Array) -> State:
        """Say the words in the buffer, in random order."""
        says = (held >= 0) & (draws[: len(held)] < chance[None])
        turn = draws[len(held) :] + np.arange(len(held), dtype=np.float32)[:, None] * 2.0**-22
        before = kept(((turn[:, None] < turn[None]) & says[:, None]).sum(0, dtype=jnp.int32))
        order = reduce(
            add,
            (
                placed(state.order, jnp.where(says[n], before[n], -1), held[n] + 1)
                for n in range(len(held))
            ),
        )
        known = _union(*(self._bit(held[n], says[n]) for n in range(len(held))))
        source = jnp.where(self._has(known, self._words), _CONTEXT, state.source)
        return state._replace(
            order=order, source=source, known=known, said=says.sum(0, dtype=jnp.int32)
        )

    def _start(self, word: Array) -> Array:
        seconds = self.study.seconds
        if len(set(seconds)) == 1 and float(seconds[0] * 64).is_integer():
            return single(word) * seconds[0]
        return kept(jnp.asarray(np.cumsum([0, *seconds[:-1]], dtype=np.float32))[word])

    def _attempts(
        self, s: State, draws: tuple[Array, Array], p: Settings, arranged: Arrangement,
        stay: Rehearsal, limit: Array,
    ) -> State:  # fmt: skip
        study, is_cued, cue = self.study, s.cue >= 0, jnp.maximum(s.cue, 0)
        time, incremented = stay.end - stay.start, s.source == cue[None]
        if study.categories:
            links = jnp.where(arranged.category == cue[None], p.pair[None], p.residual[None]) * time
            links = jnp.where(is_cued[None], links + p.pair_increment[None] * incremented, 1)
        else:
            start, end, source = self._start(cue), picked(stay.end, cue), picked(s.source, cue)
            own = p.own * (end - start) + p.own_increment * (source > _UNKNOWN)
            # With the context alone, every image has a link of 1 from a cue that met none of them.
            end, residual, itself, gain = kept(
                (end * is_cued, jnp.where(is_cued, p.residual, 1), own, p.pair_increment * is_cued)
            )

            def rehearsal(first: Any, last: Array) -> Array:
                together = jnp.minimum(last, end[None]) - jnp.maximum(first, start[None])
                return jnp.where(together > 0, p.pair[None] * together, residual[None])

            incremented |= self._words == source[None]
            links = rehearsal(stay.start, stay.end) + jnp.where(incremented, gain[None], 0)
            links = jnp.where(self._words == s.cue[None], itself[None], links)
        gained = jnp.where(s.source > _UNKNOWN, p.context_increment[None], 0)
        image = sampled((p.context[None] * time + gained) * links, draws[0])
        if study.categories:
            time, link = picked(time, image), picked(links, image)
        else:
            first, last = self._start(image), picked(stay.end, image)
            time, link = last - first, rehearsal(first, last)
        strength = p.context[None] * time + jnp.where(is_cued[None], link, 0)
        failed = tuple(
            jnp.where(is_cued, picked(own, cue), rest)
            for own, rest in zip(s.tried, s.barred, strict=True)
        )
        found = (draws[1] > jnp.exp(-strength)) & ~self._has(_union(failed, s.known), image)
        found, failed = kept((found, failed))
        # Failures with a category, and those while rechecking, do not count towards the end.
        counts = ~is_cued if study.categories else s.failures < limit
        room = jnp.where(counts, limit - s.failures, _ATTEMPTS)
        room = jnp.minimum(room, jnp.where(is_cued, self.cue_failures - s.misses, _ATTEMPTS))
        going, hit, word, misses = s.cue != _DONE, is_cued & False, 0 * s.cue, 0 * s.cue
        lost = tuple(0 * own for own in failed)
        for n in range(_ATTEMPTS):
            going &= n < room
            recalls = going & found[n] & ~self._has(lost, image[n])
            going &= ~recalls
            hit, word, misses = hit | recalls, jnp.where(recalls, image[n], word), misses + going
            lost = _union(lost, self._bit(image[n], going))
        hit, word, misses, lost = kept((hit, word, misses, lost))
        s = self._said(s, word, hit)._replace(
            source=placed(s.source, jnp.where(hit, word, -1), s.cue),
            tried=tuple(
                placed(own, s.cue, new)
                for own, new in zip(s.tried, _union(failed, lost), strict=True)
            ),
            barred=_union(s.barred, lost),
            misses=jnp.where(hit, 0, s.misses + misses),
            failures=s.failures + counts * misses,
            step=s.step + 1,
        )
        spent = (is_cued & (s.misses >= self.cue_failures)) | (counts & (s.failures >= limit))
        if study.categories:
            own = picked(arranged.category, word)
            moves = hit & ~is_cued & ~self._has(s.searched, own)
            s = s._replace(
                cue=jnp.where(moves, own, s.cue), searched=_union(s.searched, self._bit(own, moves))
            )
        else:
            s = s._replace(cue=jnp.where(hit & counts & (s.turn > study.cues), word, s.cue))
        return self._next_cue(s, spent & (s.cue != _DONE), arranged, limit)

    def _next_cue(self, s: State, spent: Array, arranged: Arrangement, limit: Array) -> State:
        """The given cues in turn; then the context; and at Kmax each recalled word in turn."""
        given, searching = self.study.cues, s.failures < limit
        turn = jnp.where(searching, jnp.minimum(s.turn, given), jnp.maximum(s.turn, given + 1))
        rechecked = turn - given - 1
        cue = picked(s.order, jnp.clip(rechecked, 0, len(s.order) - 1)) - 1
        cue = jnp.where(
            searching, _CONTEXT, jnp.where(self.rechecks & (rechecked < s.said), cue, _DONE)
        )
        if self.study.cues_are_categories:
            turn, cue = s.turn, jnp.full_like(cue, _DONE)
        if given:
            cue = jnp.where(turn < given, picked(arranged.cues, jnp.minimum(turn, given - 1)), cue)
        new = cue, 0 * turn, turn + 1
        cue, misses, turn = (
            jnp.where(spent, x, old) for x, old in zip(new, (s.cue, s.misses, s.turn), strict=True)
        )
        return s._replace(cue=cue, misses=misses, turn=turn)


def _union(*sets: Bits) -> Bits:
    return tuple(reduce(or_, words) for words in zip(*sets, strict=True))
