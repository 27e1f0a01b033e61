"""The Matrix model."""

from functools import partial, reduce
from operator import or_
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
lazy from scipy.stats import binom

from jaxmem.core import UNIT, Prior, StudyList, Value, option, param
from jaxmem.core.checks import whole_number
from jaxmem.core.recalling import CuedList
from jaxmem.core.study import BLANK, PairList, Stream
from jaxmem.models.matching.base import Landmarks
from jaxmem.models.matching.episodes import links, running, sequence
from jaxmem.models.matching.features import RecallingModel
from jaxmem.models.matching.lists import check_size, encoded, per_class, places, take
from jaxmem.models.matching.vectors import MAX_ELEMENTS
from jaxmem.ops.bits import count_bits
from jaxmem.ops.draws import kept, secrets, single, uniform
from jaxmem.ops.sums import inverted

_PACKED = 32


class MatrixModel(RecallingModel):
    """The Matrix model (Pike, 1984; Humphreys, Bain & Pike, 1989): ``M = Σ x ⊗ a_i``.

    Contexts ``x`` and items ``a`` are sparse vectors of 0 and 1. A probe ``a′``, cued with the
    list's context, matches by ``Σ_i (x·x_i)(a′·a_i)``, scaled so that a perfect trace adds 1.
    Each ``background`` item has a random context of its own, which filters most of it out.
    A pair is stored in both orders, as ``x ⊗ a ⊗ b + x ⊗ b ⊗ a``, and the matches of a probe's
    two words multiply. A word that is tested alone is paired with the mean of all vectors. In
    continuous recognition, the evidence is the match less what a new word would get on average.

    In cued recall, context and cue retrieve a vector, and the response is the word that best
    matches it. A changed context is a random one, and so is that of each association from before
    the experiment. A semantic cue is used without context, and each word's match is then multiplied
    by its familiarity in the context, which finds the intersection of the two.

    Two choices are ours. A vector has ``active`` blocks of equal length with a single 1 in each,
    so that all are equally long. A presentation copies each block with probability
    ``1 − (1 − L)^seconds``, and otherwise stores a random one; L = 1 gives the published model.
    """

    sensitivity: ClassVar[str] = "learning_rate"
    has_context: ClassVar[bool] = True
    independent_from: ClassVar[tuple[float, int]] = (32, 200)

    learning_rate: Value = param(
        0.55, UNIT, prior=Prior(sd=0.7), plausible=(0.25, 0.9), symbol="L", per_item=True,
        meaning="probability of copying a block", tabulated=(0.0, 1.0),
    )  # fmt: skip
    features: int = option(200)
    active: int = option(20)

    def validate(self) -> None:
        super().validate()
        whole_number("active", self.active, 1, 200)
        whole_number("features", self.features, 2 * self.active, 10_000)
        if self.features % self.active:
            raise ValueError(f"features must be a multiple of active, which is {self.active}")

    def words(self, secret: Array, study: StudyList) -> Array:
        elements = self.features * (len(study.words) + study.presentations)
        check_size("vector elements", elements, MAX_ELEMENTS)
        return super().words(secret, study)

    def draw_words(self, secret: Array, classes: np.ndarray, study: StudyList) -> Array:
        """The place of the 1 in each block."""
        return kept(jnp.floor(uniform(secret, (self.active, len(classes))) * self._block))

    def adopt(self, vectors: np.ndarray) -> np.ndarray:
        blocks = vectors.reshape(len(vectors), self.active, -1)
        if not (np.isin(blocks, (0, 1)).all() and (blocks.sum(-1) == 1).all()):
            raise ValueError(
                f"the Matrix model takes vectors of 0 and 1, with a single 1 in each of "
                f"{self.active} equal blocks"
            )
        return blocks.argmax(-1)

    def list_familiarity(self, key: Array, study: StudyList) -> Array:
        at, (for_words, for_contexts, *for_storage) = places(study), secrets(key, 4)
        ones, rank = self.words(for_words, study), at.rank[at.presented]
        traces = self._copies(for_storage, take(ones, at.studied[at.presented]), rank, study)
        # With the context applied first, the matrix is one vector, of whole numbers in this unit.
        unit = self.active if self.background else 1
        weights = jnp.round(self._contexts(for_contexts, rank, study) * unit).astype(jnp.uint32)
        counts = _tallies(traces, weights, take(ones, at.tested), self._block, unit * len(rank))
        return single(counts.sum(0, dtype=jnp.int32)) / (unit * self.active)

    def pair_familiarity(self, key: Array, study: PairList) -> Array:
        at, (for_words, for_contexts, *for_storage) = links(study), secrets(key, 4)
        ones = self.words(for_words, study)
        traces = self._copies(for_storage, ones[:, at.stored.ravel()], np.tile(at.rank, 2), study)
        probes, stored = (
            kept([self._packed(side) for side in jnp.split(x, 2, axis=1)])
            for x in (ones[:, at.tested.ravel()], traces)
        )

        def overlap(probe: int, trace: int) -> Array:
            planes = zip(probes[probe], stored[trace], strict=True)
            shared = single(count_bits(p[:, None] & t[None] for p, t in planes)) / self.active
            return jnp.where(at.tested[probe, :, None] == BLANK, 1 / self._block, shared)

        both_orders = kept(overlap(0, 0) * overlap(1, 1) + overlap(0, 1) * overlap(1, 0))
        return (both_orders * self._contexts(for_contexts, at.rank, study)[None]).sum(1)

    def matches(self, key: Array, study: CuedList) -> Array:
        at, (for_words, for_contexts, *for_storage) = links(study), secrets(key, 4)
        ones = self.words(for_words, study)
        traces = self._copies(for_storage, ones[:, at.stored.ravel()], np.tile(at.rank, 2), study)
        planes = zip(*kept((self._packed(ones), self._packed(traces))), strict=True)
        first, second = jnp.split(
            single(count_bits(w[:, None] & t[None] for w, t in planes)), 2, axis=1
        )
        drawn = self.draw_words(for_contexts, np.zeros(len(at.rank) + 2, int), study)
        stored = jnp.where((at.rank < study.episodes)[None], drawn[:, :1], drawn[:, 2:])
        tested = drawn[:, np.array(study.changed, int)]
        context = (tested[:, :, None] == stored[:, None]).sum(0, dtype=jnp.float32)
        semantic, cues = np.array(study.semantic)[:, None], at.tested[0]
        weights, product = jnp.where(semantic, 1, context), partial(jnp.matmul, precision="highest")
        found = product(weights * first[cues], second.T) + product(weights * second[cues], first.T)
        if not semantic.any():
            return found
        return found * jnp.where(semantic, product(context, (first + second).T), 1)

    def stream_familiarity(self, key: Array, study: Stream) -> Array:
        at, (for_words, for_contexts, *for_storage) = sequence(study), secrets(key, 4)
        ones = self.words(for_words, study)[:, at.word]
        probes, traces = (
            single(self._spread(x)).reshape(self.features, -1).T
            for x in (ones, self._copies(for_storage, ones, at.rank, study))
        )
        weights = self._contexts(for_contexts, at.rank, study)[:, None]
        usual = np.where(at.rank == 0, 1, 1 / self._block).cumsum()[at.scored - 1] / self._block
        return running(probes, weights * traces)[at.scored] / self.active - single(usual)

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        """Blocks are independent, and in each an item shares the probe's 1 or does not."""
        active, density, rates = self.active, self.active / self.features, self._rates(study)
        counts, repetitions = np.array([(c.count, c.repetitions) for c in study.studied]).T
        overlaps = np.arange(active + 1)[:, None] / active
        chances = binom.pmf(np.arange(active + 1), active, density)[:, None]

        def block(t: Array, rank: int, shared: bool) -> Array:
            agrees = rates[rank] * shared + (1 - rates[rank]) * density
            return (1 + agrees * jnp.expm1(1j * t / active)) ** int(repetitions[rank])

        def other(t: Array, rank: int) -> Array:
            either = density * block(t, rank, True) + (1 - density) * block(t, rank, False)
            return either**active

        def characteristic(t: Array) -> Array:
            each = [other(t, rank) for rank in range(len(counts))]
            if self.background:
                each[-1] = (chances * other(t[None] * overlaps, -1)).sum(0)
            rows = []
            for item_class, old, _ in study.probes:
                own = study.rank(item_class)
                row = block(t, own, True) ** active if old else jnp.ones_like(t)
                for rank, count in enumerate(counts):
                    row *= each[rank] ** (int(count) - (old and rank == own))
                rows.append(row)
            return jnp.stack(rows)

        mean, variance = self._moments(rates, study)
        reach = 7.5 * jnp.sqrt(variance + 1e-9) + 8 * repetitions.max() / active
        high = mean + reach + repetitions.max()
        return inverted(characteristic, mean - reach, high, 2048, self.noise_sd)(x)

    def landmarks(self, study: StudyList) -> Landmarks:
        rates = np.array([encoded(np.array(self.learning_rate), c.seconds) for c in study.studied])
        mean, variance = self._moments(rates, study)
        own = np.mean(rates * [items.repetitions for items in study.studied])
        return Landmarks(mean, variance**0.5, mean + own)

    def is_lattice(self, study: StudyList) -> bool:
        return True

    @property
    def _block(self) -> int:
        return self.features // self.active

    def _spread(self, ones: Array) -> Array:
        """``[blocks, places in a block, vectors]``: the vectors in full."""
        return ones[:, None] == np.arange(self._block, dtype=np.float32)[None, :, None]

    def _packed(self, ones: Array) -> list[Array]:
        """The vectors as words of 32 bits. A shift by more than that gives 0."""
        starts = self._block * np.arange(self.active, dtype=np.uint32)
        bits, words = ones.astype(jnp.uint32) + starts[:, None], []
        for first in range(0, self.features, 32):
            near = bits[first // self._block : (first + 31) // self._block + 1]
            words.append(reduce(or_, (np.uint32(1) << own - first for own in near)))
        return words

    def _copies(self, draws: list[Array], ones: Array, rank: np.ndarray, study: StudyList) -> Array:
        copied = uniform(draws[0], ones.shape) < single(self._rates(study))[rank][None]
        return kept(jnp.where(copied, ones, self.draw_words(draws[1], rank, study)))

    def _contexts(self, secret: Array, rank: np.ndarray, study: StudyList) -> Array:
        """The match of each trace's context to the list's."""
        weights = jnp.ones(len(rank), jnp.float32)
        if not self.background:
            return weights
        shared = uniform(secret, (self.active, self.background)) < 1 / self._block
        extra = np.flatnonzero(rank == len(study.studied) - 1)
        return weights.at[extra].set(shared.sum(0, dtype=jnp.float32) / self.active)

    def _rates(self, study: StudyList) -> Array:
        seconds = np.array([items.seconds for items in study.studied])
        return encoded(per_class(self.learning_rate, study), seconds)

    def _moments(self, rates: Value, study: StudyList) -> tuple[Value, Value]:
        """The mean and variance of a lure's match."""
        counts, repetitions = np.array([(c.count, c.repetitions) for c in study.studied]).T
        density = self.active / self.features
        mean = density * repetitions
        square = mean**2 + mean * (1 - density) * (1 + (repetitions - 1) * rates**2) / self.active
        cue, cue_square = np.ones((2, len(counts)))
        if self.background:
            cue[-1], cue_square[-1] = density, density**2 + density * (1 - density) / self.active
        return (counts * cue * mean).sum(), (
            counts * (cue_square * square - (cue * mean) ** 2)
        ).sum()


def _tallies(traces: Array, weights: Array, probes: Array, block: int, most: int) -> Array:
    """``[blocks, probes]``: the weight, at ``most``, of the traces that share a probe's 1."""
    traces, probes = (x.astype(jnp.int32).astype(jnp.uint32) for x in (traces, probes))
    if block > _PACKED:
        memory = jax.vmap(lambda own: jnp.zeros(block, jnp.uint32).at[own].add(weights))(traces)
        return jnp.take_along_axis(memory, probes, axis=1)
    # Several places' totals share a word, so shifts do the work of indexing, which is slow.
    bits, found = most.bit_length(), jnp.uint32(0)
    span = 32 // bits * bits
    for first in range(0, block * bits, span):
        word = (weights[None] << traces * bits - first).sum(1, dtype=jnp.uint32, keepdims=True)
        found |= kept(word & np.uint32(2**span - 1)) >> probes * bits - first
    return found & np.uint32(2**bits - 1)
