"""Fit a model that is given only as a simulator, on simulated data.

A learner chooses between two options, and the one that pays changes half way through.
"""

import jax
import jax.numpy as jnp

import jaxmem as jm
from jaxmem.core import POSITIVE, UNIT


class DeltaRule(jm.Simulator):
    rate: float = jm.param(0.3, UNIT, plausible=(0.15, 0.6))
    gain: float = jm.param(3.0, POSITIVE, plausible=(2, 5), prior=jm.Prior(sd=0.4, spread=0.3))

    def respond(self, task, key):
        def step(values, trial):
            key, paying = trial
            choice = jax.random.categorical(key, self.gain * values)
            error = (choice + 1 == paying) - values[choice]
            return values.at[choice].add(self.rate * error), choice + 1

        trials = jax.random.split(key, task.length), task.one_list()["paying"]
        return jax.lax.scan(step, jnp.zeros(2), trials)[1]


task = jm.tasks.ResponseSequence(20, options=2, lists=6, stimuli={"paying": [1] * 10 + [2] * 10})
print(jm.recover(DeltaRule(), task, replicates=200))
