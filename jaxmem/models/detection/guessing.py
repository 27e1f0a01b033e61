"""Unequal-variance signal detection with occasional guesses."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxmem.core import UNIT, Value, param
from jaxmem.core.decision import lapse
from jaxmem.models.detection.base import happens
from jaxmem.models.detection.gaussian import UVSD


class GuessingUVSD(UVSD):
    """UVSD with uniform guesses (Ratcliff, McKoon & Tindall, 1994).

    For targets and lures alike, ``p_k = (1 − γ) p_k(UVSD) + γ / K``. Guesses add confident
    errors and bend the z-ROC downward. Identifying ``guess_rate`` takes four ratings.
    """

    multimodal: ClassVar[bool] = True

    guess_rate: Value = param(
        0.05, UNIT, plausible=(0.02, 0.15), symbol="γ",
        meaning="probability of choosing a rating at random",
    )  # fmt: skip

    def rating_probabilities(self, old: bool) -> Array:
        return lapse(super().rating_probabilities(old), self.guess_rate)

    def draw_ratings(self, key: Array, old: bool, trials: int) -> Array:
        evidence_key, lapse_key, guess_key = jax.random.split(key, 3)
        ratings = super().draw_ratings(evidence_key, old, trials)
        guesses = jax.random.randint(guess_key, (trials,), 1, len(self.criteria) + 2, jnp.int32)
        return jnp.where(happens(lapse_key, self.guess_rate, ratings), guesses, ratings)

    def choice_probability(self, alternatives: int) -> Array:
        attentive = super().choice_probability(alternatives)
        return (1 - self.guess_rate) * attentive + self.guess_rate / alternatives

    def draw_choices(self, key: Array, alternatives: int, trials: int) -> Array:
        evidence_key, lapse_key, guess_key = jax.random.split(key, 3)
        correct = super().draw_choices(evidence_key, alternatives, trials)
        lucky = happens(guess_key, 1 / alternatives, correct)
        return jnp.where(happens(lapse_key, self.guess_rate, correct), lucky, correct)
