"""CHARM."""

from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList, Value
from jaxmem.core.recalling import CuedList
from jaxmem.core.study import PairList
from jaxmem.models.matching.base import Landmarks
from jaxmem.models.matching.episodes import links, rows
from jaxmem.models.matching.features import RecallingModel
from jaxmem.models.matching.traces import association_param
from jaxmem.models.matching.vectors import CompositeModel, match
from jaxmem.models.matching.words import unit_scaled
from jaxmem.ops.draws import kept, normal, secrets, single
from jaxmem.ops.quadrature import chi_square_rule
from jaxmem.ops.sums import inverted


class CHARM(RecallingModel, CompositeModel):
    """CHARM (Eich, 1982, 1985): the sum of the items' autoconvolutions.

    An item's N ``features`` are N(0, 1/N), and ``M = Σ A∗A`` with circular convolution. A probe
    retrieves ``P#M``, and ``criteria`` divide the dot product of that with ``P`` into ratings.
    A pair is stored and matched as ``A∗A + B∗B + w₂ A∗B``, which is ``(A + B)∗(A + B)`` at w₂ = 2.
    In cued recall the response is the word, other than the cue, that has the highest dot product
    with ``cue#M``.

    This is a reconstruction, and ``fidelity`` is our addition, so that there is something to
    fit: 1 gives the published model. A presentation has fidelity ``1 − (1 − ρ)^seconds``, and its
    noise is as large as its trace: N(0, 2/N) in each element, for an autoconvolution.
    """

    independent_from: ClassVar[tuple[float, int]] = (64, 200)

    association: Value = association_param(
        2.0, (0.8, 4.0), (0.0, 10.0), "w₂", "weight of A∗B in a pair"
    )

    def draw_words(self, secret: Array, classes: np.ndarray, study: StudyList) -> Array:
        """Words are drawn as their spectra, in which convolving is multiplying."""
        return normal(secret, (2 * len(self._paired), len(classes)))

    def adopt(self, vectors: np.ndarray) -> np.ndarray:
        spectra = np.fft.rfft(unit_scaled(vectors)) * np.sqrt((1 + self._paired.T) / self.features)
        return np.hstack([spectra.real, spectra.imag])

    def traces(self, words: Array) -> Array:
        return jnp.concatenate(self._convolved(*[jnp.split(words, 2)] * 2))

    @property
    def trace_variance(self) -> float:
        return 2 / self.features

    def pair_familiarity(self, key: Array, study: PairList) -> Array:
        words, memory = self._pairs(key, study)
        return match(self._bound(words, links(study).tested), memory)

    def matches(self, key: Array, study: CuedList) -> Array:
        """A word's dot product with ``cue # M`` is that of ``cue ∗ word`` with ``M``."""
        words, memory = self._pairs(key, study)
        (a, b), (real, imaginary) = (
            jnp.split(words[:, links(study).tested[0]], 2),
            jnp.split(memory[:, None], 2),
        )
        scale, twin = single(((1 + self._paired) * self.features) ** -0.5), self._paired
        retrieved = jnp.concatenate(
            [scale * (a * real + twin * b * imaginary), scale * twin * (a * imaginary - b * real)]
        )
        return jnp.matmul(retrieved.T, words, precision="highest")

    def _pairs(self, key: Array, study: PairList) -> tuple[Array, Array]:
        """The words, and the memory."""
        at, (for_words, for_noise) = links(study, separate=False), secrets(key, 2)
        words, (_, weights, power) = self.words(for_words, study), self.weights(study)
        memory = (self._bound(words, at.stored) * single(weights)[at.rank][None]).sum(1)
        spread = jnp.sqrt(single(power) * (4 + single(self.association) ** 2) / self.features)
        return words, memory + spread * normal(for_noise, memory.shape)

    def _bound(self, words: Array, index: np.ndarray) -> Array:
        a, b = kept([jnp.split(side.T, 2) for side in rows(words)[index]])
        parts, bond = (
            (self._convolved(a, a), self._convolved(b, b), self._convolved(a, b)),
            single(self.association),
        )
        return jnp.concatenate(kept([x + y + bond * z for x, y, z in zip(*parts, strict=True)]))

    @property
    def _paired(self) -> np.ndarray:
        """Which frequencies have a twin, and so an imaginary part."""
        return (2 * np.arange(self.features // 2 + 1) % self.features > 0)[:, None]

    def _convolved(self, first: list[Array], second: list[Array]) -> list[Array]:
        """The convolution in an orthonormal basis, where dot products are what they were."""
        (a, b), (c, d) = first, second
        # A paired frequency has variance 1/2 in each part, and counts twice in a dot product.
        scale = single(((1 + self._paired) * self.features) ** -0.5)
        real, imaginary = a * c - self._paired * b * d, self._paired * (a * d + b * c)
        return [scale * real, scale * imaginary]

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        """Frequencies are independent, and so are the items once the probe's power is given."""
        size, (counts, weights, power) = self.features, self.weights(study)

        def frequency(t: Array, paired: bool) -> Array:
            powers, chances = chi_square_rule(1 + paired, 128)
            powers = powers[None] / (1 + paired)
            u = t[:, None] * powers * (1 + paired) / size
            scaled = weights[:, None, None] * u[None]
            each = -jnp.log1p(scaled**2 if paired else -2j * scaled) / 2
            lure = (counts[:, None, None] * each).sum(0) - power * u**2 / (1 + paired)
            targets = lure[None] - each + 1j * scaled * powers[None]
            rows = [targets[study.rank(c)] if old else lure for c, old, _ in study.probes]
            return (jnp.exp(jnp.stack(rows)) * chances[None, None]).sum(-1)

        def characteristic(t: Array) -> Array:
            return frequency(t, True) ** ((size - 1) // 2) * frequency(t, False) ** (2 - size % 2)

        # Squares and products of normals have long tails.
        most, total = weights.max() + 1e-3, (counts * weights).sum()
        reach = (7 + 30 / size**0.5) * jnp.sqrt(4 * ((counts * weights**2).sum() + power) / size)
        low = -reach - 60 * most / size
        high = reach + most * (2 + 30 / size**0.5 + 500 / size) + 30 * total / size
        return inverted(characteristic, low, high, 768, self.noise_sd)(x)

    def landmarks(self, study: StudyList) -> Landmarks:
        size, (counts, weights, power) = self.features, self.weights(study)
        real, mean = 2 - size % 2, (counts * weights).sum() / size
        variance = 4 * ((counts * weights**2).sum() + power) / size + 2 * real * mean**2
        lures = real * mean
        return Landmarks(lures, variance**0.5, lures + 2 * np.average(weights, weights=counts))
