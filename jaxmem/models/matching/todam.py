"""TODAM."""

from functools import partial
from itertools import product
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import UNIT, Interval, Items, Prior, StudyList, Value, option, param
from jaxmem.core.checks import is_traced, one_of
from jaxmem.core.recalling import CuedList
from jaxmem.core.study import PairList, Stream
from jaxmem.models.matching.base import Landmarks
from jaxmem.models.matching.episodes import links, rows, running, sequence
from jaxmem.models.matching.features import RecallingModel
from jaxmem.models.matching.lists import check_size, encoded, per_class, places, take
from jaxmem.models.matching.traces import association_param
from jaxmem.models.matching.vectors import VectorModel, match
from jaxmem.ops.convolution import from_spectrum, inner, to_spectrum
from jaxmem.ops.draws import fine_uniform, kept, normal, secrets, single, uniform
from jaxmem.ops.quadrature import chi_square_rule, gauss_rule
from jaxmem.ops.sums import inverted

MAX_REPETITIONS = 8
_POSITIONS = 12


class TODAM(RecallingModel, VectorModel):
    """TODAM (Murdock, 1982): one decaying vector that holds the sum of the items.

    An item's elements are N(0, 1/N). Each presentation makes ``M ← αM + f``, with ``f`` encoded
    afresh, and ``criteria`` divide the dot product of the probe with ``M`` into ratings. A
    pair is stored and matched as ``f + g + γ₃ f∗g``, whose three vectors are encoded separately.
    In cued recall the cue is correlated with ``M``, and the response is the word that has the
    highest dot product with the result.

    This is a reconstruction, with two choices of ours. A presentation encodes with probability
    ``1 − (1 − p)^seconds``. The presentations of each class, and those of each item, are spread
    evenly through the list; pairs come in random order.

    Parameters
    ----------
    features
        N, the length of each vector.
    convolution
        ``circular``, or ``truncated`` to its central N elements as in the 1982 paper.
    encoding
        What happens with probability 1 − p: a feature is stored as 0 (``probabilistic``) or as
        a fresh random value (``replacement``), or the whole item is lost (``all-or-none``).
    continuous
        Start from the steady state of endless earlier items (Murdock & Kahana, 1993), taken to
        be Gaussian, in place of an empty memory. It needs ``decay`` below 1.
    """

    sensitivity: ClassVar[str] = "encoding_rate"

    encoding_rate: Value = param(
        0.4, UNIT, prior=Prior(sd=0.7), plausible=(0.15, 0.85), symbol="p",
        meaning="probability of encoding", per_item=True, tabulated=(0.01, 1.0),
    )  # fmt: skip
    decay: Value = param(
        0.995, Interval(0.1, 1), plausible=(0.97, 0.999), symbol="α", free=False,
        meaning="share of the memory vector that outlasts a presentation", tabulated=(0.8, 1.0),
    )  # fmt: skip
    association: Value = association_param(
        1.0, (0.5, 2.0), (0.0, 6.0), "γ₃", "weight of f∗g in a pair"
    )
    convolution: str = option("circular")
    encoding: str = option("probabilistic")
    continuous: bool = option(False)

    def validate(self) -> None:
        super().validate()
        one_of("convolution", self.convolution, ("circular", "truncated"))
        if self.convolution == "truncated" and not self.features % 2:
            raise ValueError(f"truncating needs an odd number of features, got {self.features}")
        one_of("encoding", self.encoding, ("probabilistic", "all-or-none", "replacement"))
        if self.continuous not in (False, True):
            raise ValueError(f"continuous must be True or False, got {self.continuous!r}")
        if self.continuous and not is_traced(self.decay) and np.any(np.equal(self.decay, 1)):
            raise ValueError("a continuous memory needs decay below 1, or it grows without end")

    def list_familiarity(self, key: Array, study: StudyList) -> Array:
        at, (for_words, for_encoding, for_noise, for_order) = places(study), secrets(key, 4)
        words, turns = self.words(for_words, study), uniform(for_order, (len(study.studied),))
        lags = jnp.concatenate(
            [_turned(c, study, turn) for c, turn in zip(study.studied, turns, strict=True)]
        )
        shown, rank = take(words, at.studied[at.presented]), at.rank[at.presented]
        weights, earlier = single(self.decay) ** lags, self._earlier(study)
        memory = self._memory(for_encoding, for_noise, shown, weights, rank, earlier, study)
        return take(match(words, memory), at.tested) / self.features

    def pair_familiarity(self, key: Array, study: PairList) -> Array:
        (words, spectra, memory, dual), tested = self._pairs(key, study), links(study).tested
        paired = (spectra[tested[0]] * spectra[tested[1]] * dual[None]).real.sum(1)
        return (
            match(words.T, memory)[tested].sum(0) + single(self.association) * paired
        ) / self.features

    def matches(self, key: Array, study: CuedList) -> Array:
        (_, spectra, _, dual), cues = self._pairs(key, study), links(study).tested[0]
        return inner(spectra[cues] * dual[None], spectra[:-1])

    def _pairs(self, key: Array, study: PairList) -> tuple[Array, ...]:
        """The words and their spectra; the memory, and its dual for products of spectra."""
        at, size = links(study), self.features
        for_words, for_encoding, for_noise, for_order = secrets(key, 4)
        words, bond = rows(self.words(for_words, study)), single(self.association)
        truncated = self.convolution == "truncated"
        spectra = to_spectrum(words * size**-0.25, truncated)
        restored = partial(from_spectrum, features=size, truncated=truncated)
        bound = restored(spectra[at.stored[0]] * spectra[at.stored[1]])
        # What was learned before the experiment comes last in the study, and has faded most.
        listed = int(np.sum(at.rank < getattr(study, "episodes", np.inf)))
        order = jnp.argsort(fine_uniform(for_order, (listed,)))
        faded = single(self.decay) ** single(jnp.append(order, np.arange(listed, len(at.rank))))
        weights, rank = jnp.concatenate([faded, faded, bond * faded]), np.tile(at.rank, 3)
        terms = 1 - truncated * abs(np.arange(size) - size // 2) / size
        earlier = self._earlier(study) * (2 + bond**2 * terms)
        shown = kept(jnp.concatenate([words[at.stored.ravel()], bound]).T)
        memory = self._memory(for_encoding, for_noise, shown, weights, rank, earlier, study)
        # Moving the memory to the spectra takes one transform, where each probe would take one.
        return words, spectra, memory, *jax.linear_transpose(restored, spectra[0])(memory)

    def stream_familiarity(self, key: Array, study: Stream) -> Array:
        at, (for_words, for_encoding, for_noise, for_start) = sequence(study), secrets(key, 4)
        shown = self.words(for_words, study).T[at.word]
        stored = self._encodes(for_encoding, at.rank, study).T
        lost = normal(for_noise, shown.shape) if self.encoding == "replacement" else 0
        start = jnp.sqrt(single(self._steady())) * normal(for_start, (self.features,))
        matches = running(shown, jnp.where(stored, shown, lost), self.decay, start)
        return matches[at.scored] / self.features

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        """Given the probe and what was encoded, the match is normal.

        Features are independent, unless items are encoded whole. So the characteristic function
        is a power of one feature's, mixed over its square; or it is mixed over the probe's length.
        """
        size, whole = self.features, self.encoding == "all-or-none"
        check_size("repetitions", max(c.repetitions for c in study.studied), MAX_REPETITIONS)
        squares, chances = chi_square_rule(size if whole else 1, 32 if whole else 16)
        classes = [
            self._outcomes(items, rate, study)
            for items, rate in zip(study.studied, self._rates(study), strict=True)
        ]

        def characteristic(t: Array) -> Array:
            angle = (t[:, None] * squares[None] / size)[None, None]
            damping = t[None, None, :, None] * angle / (2 * size)
            logs = [
                jnp.log((p * jnp.exp(-damping * (kept**2 + added))).sum(0) + 1e-30)
                for _, p, kept, added in classes
            ]
            rest: Any = sum((c[0] * log).sum(0) for c, log in zip(classes, logs, strict=True))
            rest = rest[None] - damping[0] * self._earlier(study)

            def mixed(terms: Array) -> Array:
                return (terms * chances[None, None]).sum(-1) ** (1 if whole else size)

            def target(rank: int) -> Array:
                counts, p, kept, added = classes[rank]
                own = (p * jnp.exp(1j * angle * kept - damping * added)).sum(0)
                others = jnp.exp(jnp.minimum(rest - logs[rank], 0))
                return (counts[..., 0] * mixed(own * others)).sum(0) / counts.sum()

            lure = mixed(jnp.exp(rest))[0]
            return jnp.stack([target(study.rank(c)) if old else lure for c, old, _ in study.probes])

        power = sum((n[None] * p * (kept**2 + added)).sum() for n, p, kept, added in classes)
        most = jnp.stack([kept.max() for _, _, kept, _ in classes]).max()
        sd = jnp.sqrt((power + self._earlier(study) + most**2) / size)
        reach = sd * (7 + 40 / size**0.5)
        return inverted(characteristic, -reach, most + reach, 384, self.noise_sd)(x)

    def landmarks(self, study: StudyList) -> Landmarks:
        power, means = self._earlier(study, np), []
        for items in study.studied:
            rate = encoded(np.array(self.encoding_rate), items.seconds)
            weights = self.decay ** np.add.outer(*_lags(items, study))
            own = (1 if self.encoding == "replacement" else rate) - rate**2
            power += own * (weights**2).sum() + rate**2 * (weights.sum(1) ** 2).sum()
            means += list(rate * weights.sum(1))
        return Landmarks(0, (power / self.features) ** 0.5, float(np.mean(means)))

    def has_independent_probes(self, study: StudyList) -> bool:
        return self.encoding != "all-or-none" and super().has_independent_probes(study)

    def is_lattice(self, study: StudyList) -> bool:
        # A list of which nothing was stored gives every probe a match of exactly 0.
        few = study.presentations < 48
        return self.encoding == "all-or-none" and few and not self.continuous

    def _rates(self, study: StudyList) -> Array:
        seconds = np.array([items.seconds for items in study.studied])
        return encoded(per_class(self.encoding_rate, study), seconds)

    def _encodes(self, secret: Array, rank: np.ndarray, study: StudyList) -> Array:
        """``[features or 1, vectors]``: what is stored of vectors from these classes."""
        shape = (1 if self.encoding == "all-or-none" else self.features, len(rank))
        return uniform(secret, shape) < single(self._rates(study))[rank][None]

    def _memory(
        self, for_encoding: Array, for_noise: Array, shown: Array, weights: Array,
        rank: np.ndarray, earlier: Value, study: StudyList,
    ) -> Array:  # fmt: skip
        """The weighted sum of ``shown[features, vectors]``, as each is encoded."""
        stored = self._encodes(for_encoding, rank, study)
        memory = jnp.where(stored, weights[None] * shown, 0).sum(1)
        # Earlier items and replaced features are independent normals, so one draw holds them all.
        variance = single(earlier)
        if self.encoding == "replacement":
            variance += jnp.where(stored, 0, weights[None] ** 2).sum(1)
        if self.continuous or self.encoding == "replacement":
            memory += jnp.sqrt(variance) * normal(for_noise, (self.features,))
        return memory

    def _steady(self, xp: Any = jnp) -> Any:
        """N times the variance that a continuous memory's earlier items leave in each element."""
        if not self.continuous:
            return 0.0
        share = 1 if self.encoding == "replacement" else xp.mean(self.encoding_rate)
        return share / xp.maximum(1 - self.decay**2, 1e-6)

    def _earlier(self, study: StudyList, xp: Any = jnp) -> Any:
        """What is left of that after the list."""
        return self._steady(xp) * self.decay ** (2 * study.presentations)

    def _outcomes(self, items: Items, rate: Array, study: StudyList) -> tuple[Any, ...]:
        """Items at each serial position; then for ``[which presentations were encoded, position]``
        its probability, the weight that the item keeps, and the variance that replacement adds.
        """
        last, gaps = _lags(items, study)
        nodes, counts = gauss_rule(np.log(last + 4), _POSITIONS)
        encodes = np.array(list(product((False, True), repeat=len(gaps))))
        weights = self.decay ** np.add.outer(np.maximum(np.exp(nodes) - 4, 0), gaps)[None]
        chances = jnp.where(encodes, rate, 1 - rate).prod(1)[:, None]
        kept = (weights * encodes[:, None]).sum(-1)
        added = (weights**2 * ~encodes[:, None]).sum(-1) * (self.encoding == "replacement")
        return tuple(x[..., None, None] for x in (counts, chances, kept, added))


def _lags(items: Items, study: StudyList) -> tuple[np.ndarray, np.ndarray]:
    """Presentations since each item's last, and how much earlier its others were."""
    cycle = study.presentations / items.repetitions
    last = (np.arange(items.count) + 0.5) * cycle / items.count - 0.5
    return last, cycle * np.arange(items.repetitions)


def _turned(items: Items, study: StudyList, turn: Array) -> Array:
    """The lag of each presentation. Where only the first items are tested, they fall anywhere."""
    lags = single(np.add.outer(*_lags(items, study)))
    if 0 < items.targets < items.count:
        lags = jnp.roll(lags, (turn * items.count).astype(jnp.int32), axis=0)
    return lags.ravel()
