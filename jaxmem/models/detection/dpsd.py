"""Dual-process signal detection."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxmem.core import NON_NEGATIVE, UNIT, Prior, Value, param
from jaxmem.core.decision import normal_ratings
from jaxmem.models.detection.base import TARGETS, DetectionModel, happens, mu_param


class DPSD(DetectionModel):
    """Dual-process signal detection (Yonelinas, 1994).

    A target is recollected with probability ρ and gets the top rating, wherever the criteria
    lie. Otherwise it is judged by N(μ, 1) familiarity, with μ ≥ 0. The hit rate is
    ``ρ + (1 − ρ) Φ(μ − c_k)``, and the z-ROC bends upward.
    """

    mu: Value = mu_param("mean familiarity of targets", NON_NEGATIVE)
    recollection: Value = param(
        0.25, UNIT, prior=Prior(spread=0.7), plausible=(0.1, 0.6), symbol="ρ",
        meaning="probability that a target is recollected", applies=TARGETS,
    )  # fmt: skip

    def target_probabilities(self) -> Array:
        familiar = (1 - self.recollection) * normal_ratings(self.criteria, self.mu)
        return jnp.concatenate([familiar[:-1], familiar[-1:] + self.recollection])

    def target_evidence(self, key: Array, noise: Array) -> Array:
        return noise + self.mu

    def draw_ratings(self, key: Array, old: bool, trials: int) -> Array:
        familiarity_key, key = jax.random.split(key)
        ratings = super().draw_ratings(familiarity_key, old, trials)
        if not old:
            return ratings
        recollected = happens(key, self.recollection, ratings)
        return jnp.where(recollected, len(self.criteria) + 1, ratings)

    def draw_choices(self, key: Array, alternatives: int, trials: int) -> Array:
        familiarity_key, key = jax.random.split(key)
        correct = super().draw_choices(familiarity_key, alternatives, trials)
        return correct | happens(key, self.recollection, correct)
