"""The approximate size of echo intensities, for laying out grids and choosing defaults.

No probability is computed from these. ``rates`` holds the storage probability of each studied
class, as a NumPy or a JAX array.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.stats import binom

from jaxmem.core import StudyList
from jaxmem.models.matching.lists import encoded

PLAUSIBLE = (0.2, 0.9)


def binomial(trials: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The outcomes of a binomial that are not negligible, and their probabilities."""
    masses = binom.pmf(np.arange(trials + 1), trials, rate)
    (outcomes,) = np.nonzero(masses > 1e-8)
    return outcomes, masses[outcomes] / masses[outcomes].sum()


@dataclass(frozen=True)
class Memory:
    """The static part of a simulation: the kind of vectors, and the list."""

    features: int
    zero_rate: float
    study: StudyList
    probed: int
    """The features that a probe has: fewer than a trace, where one word of a pair is tested."""

    @property
    def density(self) -> float:
        return 1 - self.zero_rate

    def probe_sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """The number of non-zero features in a probe, and its distribution."""
        return binomial(self.probed, self.density)

    def at(self, learning_rate: float) -> np.ndarray:
        """The rates for one learning rate."""
        return np.array([encoded(np.array(learning_rate), c.seconds) for c in self.study.studied])

    def lure_sd(self, rates: Any) -> Any:
        """The SD of a lure's intensity, to within a few percent."""
        k, weights = self.probe_sizes()
        variance = 1e-24
        for rate, items in zip(rates, self.study.studied, strict=True):
            stored = rate * self.density
            extra = (self.features - k) * stored
            relevant = np.maximum(k, 1) + extra
            scale = (1 + 21 * extra * (1 - stored) / relevant**2) / relevant**6
            # Traces of one item covary through E[dot³ | item] = rate³ D³ + slope D.
            slope = rate * (1 - rate) * (3 * rate * k * self.density + 1 - 2 * rate)
            second, fourth, sixth = _moments(k, self.density)
            shared = rate**6 * sixth + 2 * rate**3 * slope * fourth + slope**2 * second
            r = items.repetitions
            per_item = r * _moments(k, stored)[2] + r * (r - 1) * shared
            variance += items.count * (weights * scale * per_item).sum()
        return variance**0.5

    def target_mean(self, rates: np.ndarray) -> float:
        """The mean intensity of a studied item."""
        k, classes = max(self.probed * self.density, 1), self.study.studied
        cube = (
            rates**3 + 3 * rates**2 * (1 - rates) / k + rates * (1 - rates) * (1 - 2 * rates) / k**2
        )
        means = cube * [items.repetitions for items in classes]
        return float(np.average(means, weights=[items.count for items in classes]))

    def background_reach(self, rates: Any, noise: Any) -> Any:
        """How far from 0 the other items' traces can carry the intensity, bar one in a million."""
        k, stored = self.probed * self.density, rates * self.density
        similarity = (4.5 * (k * stored) ** 0.5 + 2) / (k + (self.features - k) * stored)
        return 6 * (self.lure_sd(rates) ** 2 + noise**2) ** 0.5 + self._largest(similarity)

    def own_reach(self, rates: Any) -> Any:
        """The most that a target's own traces add."""
        k = self.probed * self.density
        return self._largest(rates + 5.5 * (rates * (1 - rates) / k) ** 0.5 + 5 / k)

    def is_lattice(self, learning_rate: Any = PLAUSIBLE[0]) -> Any:
        """Whether a few values of the intensity hold enough mass to make its CDF a staircase."""
        # Below the plausible rates, more and more traces are empty, as if the list were shorter.
        items = sum(c.count for c in self.study.studied) * np.minimum(
            learning_rate / PLAUSIBLE[0], 1
        )
        k = self.probed * self.density
        zeros = self.features - k
        # Below these bounds, simulated steps pass 0.003 at some plausible learning rate.
        if zeros < 1:
            # With one denominator, every intensity is a multiple of 1 / features³.
            return (items < 8) | (items * k < 600) | (items * k**2 < 12_500)
        return (items < 8) | (k < 5.5) | (items * k < (300 if zeros < 2 else 200))

    def _largest(self, similarity: Any) -> Any:
        repetitions = np.array([items.repetitions for items in self.study.studied])
        return (repetitions * similarity.clip(max=1) ** 3).max()


def _moments(terms: np.ndarray, rate: Any) -> tuple[Any, Any, Any]:
    """Moments 2, 4 and 6 of a sum of random signs that are each present at this rate."""
    one = terms * rate
    two = one * (terms - 1) * rate
    return one, one + 3 * two, one + 15 * two + 15 * two * (terms - 2) * rate
