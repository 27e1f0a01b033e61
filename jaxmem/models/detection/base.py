"""What the signal-detection models share."""

from abc import abstractmethod
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtr, ndtri

from jaxmem.core import REAL, Prior, Support, Value, param
from jaxmem.core.capabilities import ChoiceModel, criteria_param
from jaxmem.core.decision import even_criteria, normal_ratings, rate
from jaxmem.tasks import Recognition

TARGETS = {"status": "old"}
_LURES = np.linspace(-8, 8, 161)


def mu_param(meaning: str, support: Support = REAL) -> Any:
    """Declare the mean evidence for targets."""
    prior = Prior(sd=1.0, spread=0.7) if support is REAL else Prior(sd=0.7)
    return param(
        1.0, support, prior=prior, plausible=(0.5, 2.5), symbol="μ", meaning=meaning,
        applies=TARGETS,
    )  # fmt: skip


class DetectionModel(ChoiceModel):
    """A model in which lures give N(0, 1) evidence and ``criteria`` divide it into ratings.

    A subclass says what targets give, by `target_probabilities` and `target_evidence`.
    """

    sensitivity: ClassVar[str] = "mu"

    criteria: Value = criteria_param()

    @abstractmethod
    def target_probabilities(self) -> Array:
        """The probability of each rating for a studied item."""

    @abstractmethod
    def target_evidence(self, key: Array, noise: Array) -> Array:
        """The evidence for studied items, given a standard normal draw for each."""

    def rating_probabilities(self, old: bool) -> Array:
        return self.target_probabilities() if old else normal_ratings(self.criteria)

    def draw_ratings(self, key: Array, old: bool, trials: int) -> Array:
        noise_key, key = jax.random.split(key)
        noise = jax.random.normal(noise_key, (trials,), jnp.float32)
        return rate(self.target_evidence(key, noise) if old else noise, self.criteria)

    def choice_probability(self, alternatives: int) -> Array:
        """The hit rate at a criterion set by the best lure. Equal steps are exact to rounding."""
        best = np.exp(-(_LURES**2) / 2) * ndtr(_LURES) ** (alternatives - 2)
        ratings = self.with_values({"criteria": jnp.asarray(_LURES.view())}).target_probabilities()
        return (ratings[1:] * np.cumsum(best / best.sum())).sum()

    def draw_choices(self, key: Array, alternatives: int, trials: int) -> Array:
        noise_key, key = jax.random.split(key)
        noise = jax.random.normal(noise_key, (alternatives, trials), jnp.float32)
        return self.target_evidence(key, noise[0]) > noise[1:].max(0)

    def example_task(self) -> Recognition:
        ratings = 6 if self.criteria is None else jax.tree.leaves(self.criteria)[0].shape[-1] + 1
        return Recognition(list_length=32, ratings=ratings, lists=4)

    def defaults(self, task: Recognition) -> dict[str, Value]:
        return {"criteria": even_criteria(task.ratings, -0.5, 1.5)}

    def guess(self, task: Any, hits: np.ndarray, false_alarms: np.ndarray) -> dict[str, Value]:
        z_hits, z_false = ndtri(hits), ndtri(false_alarms)
        mu = (z_hits - z_false).mean(1, keepdims=True)
        # Each criterion leans on whichever distribution has more trials near it.
        near_old, near_new = hits * (1 - hits), false_alarms * (1 - false_alarms)
        criteria = (near_old * (mu - z_hits) - near_new * z_false) / (near_old + near_new)
        return {"mu": mu[:, 0], "criteria": np.sort(criteria, axis=1)}


def happens(key: Array, probability: Value, like: Array) -> Array:
    """An independent event for each trial, drawn alike at every precision."""
    return jax.random.uniform(key, like.shape, jnp.float32) < jnp.asarray(probability, jnp.float32)
