"""Anderson's matched filter."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import StudyList
from jaxmem.models.matching.base import Landmarks
from jaxmem.models.matching.vectors import CompositeModel
from jaxmem.ops.draws import kept
from jaxmem.ops.sums import inverted


class MatchedFilter(CompositeModel):
    """The matched filter (J. A. Anderson, 1973): the sum of the items' random unit vectors.

    ``criteria`` divide the dot product of the probe with that sum into ratings. With n items of
    N ``features``, d′ is about ``ρ √(N / n)`` and the z-ROC's slope is near 1.

    This is a reconstruction, and ``fidelity`` is our addition, so that there is something to
    fit: 1 gives the published model. A presentation has fidelity ``1 − (1 − ρ)^seconds``, and its
    noise is N(0, 1/N) in each element.
    """

    def traces(self, words: Array) -> Array:
        return words * kept(jax.lax.rsqrt((words * words).sum(0)))[None]

    @property
    def trace_variance(self) -> float:
        return 1 / self.features

    def familiarity_cdf(self, x: Array, study: StudyList) -> Array:
        """Each other item adds an independent cosine, whose density is ``(1 − c²)^((N − 3)/2)``."""
        size, (counts, weights, power) = self.features, self.weights(study)
        cosines = (np.arange(96) + 0.5) / 96 * min(1, 8 / size**0.5)
        chances = (1 - cosines**2) ** ((size - 3) / 2)

        def characteristic(t: Array) -> Array:
            angles = weights[:, None] * t[None]
            each = jnp.cos(angles[..., None] * cosines[None, None]) * chances[None, None]
            each = each.sum(-1) / chances.sum()
            rest = jnp.exp(-power * t**2 / (2 * size))
            rows = []
            for item_class, old, _ in study.probes:
                rank = study.rank(item_class)
                row = rest * (jnp.exp(1j * angles[rank]) if old else 1)
                for other, count in enumerate(counts):
                    row *= each[other] ** (int(count) - (old and other == rank))
                rows.append(row)
            return jnp.stack(rows)

        reach = 7.5 * jnp.sqrt(((counts * weights**2).sum() + power) / size)
        return inverted(characteristic, -reach, weights.max() + reach, 256, self.noise_sd)(x)

    def landmarks(self, study: StudyList) -> Landmarks:
        counts, weights, power = self.weights(study)
        sd = (((counts * weights**2).sum() + power) / self.features) ** 0.5
        return Landmarks(0, sd, np.average(weights, weights=counts))
