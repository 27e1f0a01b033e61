"""Define a model, check it, and recover its parameters from simulated data."""

import jax
import jax.numpy as jnp

import jaxmem as jm
from jaxmem.core import NON_NEGATIVE, REAL
from jaxmem.core.decision import normal_ratings


class TwoStrengths(jm.models.DetectionModel):
    """Half of the targets are N(mu − spread, 1), and half N(mu + spread, 1)."""

    mu: float = jm.param(1.5, REAL, plausible=(1.0, 2.0), applies={"status": "old"})
    spread: float = jm.param(0.8, NON_NEGATIVE, plausible=(0.5, 1.2), applies={"status": "old"})

    def target_probabilities(self):
        weak = normal_ratings(self.criteria, self.mu - self.spread)
        return (weak + normal_ratings(self.criteria, self.mu + self.spread)) / 2

    def target_evidence(self, key, noise):
        sign = jax.random.rademacher(key, noise.shape, jnp.float32)
        return noise + self.mu + sign * self.spread


if __name__ == "__main__":
    jm.testing.check_model(TwoStrengths())
    print(jm.recover(TwoStrengths(), jm.tasks.Recognition(list_length=100, lists=5)))
