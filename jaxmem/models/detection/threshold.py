"""The two-high-threshold model."""

from collections.abc import Hashable, Mapping
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmem.core import SIMPLEX, UNIT, Prior, Value, param
from jaxmem.core.capabilities import ChoiceModel
from jaxmem.core.decision import choose
from jaxmem.models.detection.base import TARGETS, happens
from jaxmem.tasks import Recognition


class TwoHighThreshold(ChoiceModel):
    """The two-high-threshold model, with detection giving the extreme ratings.

    A target is detected as old with probability ``D_o`` and a lure as new with probability
    ``D_n``; otherwise rating k is guessed with probability ``g_k``. The ROC is a line with
    intercept ``D_o`` and slope ``(1 − D_o) / (1 − D_n)``.

    ``detect_new=None`` ties it to ``detect_old``. Fits free it where the ROC has two points
    or more: with three ratings, or where ``guessing`` varies. A forced choice is a guess between
    the alternatives that remain undetected.
    """

    sensitivity: ClassVar[str] = "detect_old"

    detect_old: Value = param(
        0.5, UNIT, prior=Prior(spread=0.7), plausible=(0.2, 0.8), symbol="D_o",
        meaning="probability of detecting a target as old",
    )  # fmt: skip
    detect_new: Value = param(
        None, UNIT, prior=Prior(0.3, spread=0.7), plausible=(0.1, 0.7), symbol="D_n",
        meaning="probability of detecting a lure as new", optional=True, applies={"status": "new"},
    )  # fmt: skip
    guessing: Value = param(
        None, SIMPLEX, symbol="g", meaning="probability of each rating when nothing is detected"
    )

    def rating_probabilities(self, old: bool) -> Array:
        detect, sure = self._detection(old)
        return (1 - detect) * self.guessing + detect * (jnp.arange(len(self.guessing)) + 1 == sure)

    def draw_ratings(self, key: Array, old: bool, trials: int) -> Array:
        detect_key, guess_key = jax.random.split(key)
        detect, sure = self._detection(old)
        guesses = choose(guess_key, self.guessing, trials)
        return jnp.where(happens(detect_key, detect, guesses), sure, guesses)

    def choice_probability(self, alternatives: int) -> Array:
        # The mean of 1 / (1 + undetected lures), as a sum that has no pole at D_n = 1.
        rejected = jnp.asarray(self._detect_new)
        lucky = sum(rejected**n for n in range(alternatives)) / alternatives
        return self.detect_old + (1 - self.detect_old) * lucky

    def draw_choices(self, key: Array, alternatives: int, trials: int) -> Array:
        old_key, new_key, guess_key = jax.random.split(key, 3)
        left = (~happens(new_key, self._detect_new, jnp.zeros((alternatives - 1, trials)))).sum(0)
        return happens(old_key, self.detect_old, left) | happens(guess_key, 1 / (1 + left), left)

    def example_task(self) -> Recognition:
        ratings = 6 if self.guessing is None else jax.tree.leaves(self.guessing)[0].shape[-1]
        return Recognition(list_length=32, ratings=ratings, lists=4)

    def defaults(self, task: Recognition) -> dict[str, Value]:
        return {"guessing": np.full(task.ratings, 1 / task.ratings), "detect_new": np.array(0.5)}

    def free_by_default(self, task: Recognition, vary: Mapping[str, str]) -> set[str]:
        one_point = task.ratings == 2 and "guessing" not in vary
        return super().free_by_default(task, vary) - ({"detect_new"} if one_point else set())

    def applies(self, name: str) -> Mapping[str, Hashable]:
        untied = name == "detect_old" and self.detect_new is not None
        return TARGETS if untied else super().applies(name)

    def _detection(self, old: bool) -> tuple[Value, int]:
        if old:
            return self.detect_old, len(self.guessing)
        return self._detect_new, 1

    @property
    def _detect_new(self) -> Value:
        return self.detect_old if self.detect_new is None else self.detect_new
