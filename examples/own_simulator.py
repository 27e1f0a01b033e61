"""A model given only as a simulator: a learner, whose paying option changes half way through."""

import jax
import jax.numpy as jnp

import jaxmem as jm


class DeltaRule(jm.Simulator):
    rate: float = jm.param(0.3, jm.core.UNIT, plausible=(0.15, 0.6))
    gain: float = jm.param(3.0, jm.core.POSITIVE, plausible=(2, 5), prior=jm.Prior(sd=0.4))

    def respond(self, task, key):
        def step(values, trial):
            key, paying = trial
            choice = jax.random.categorical(key, self.gain * values)
            error = (choice + 1 == paying) - values[choice]
            return values.at[choice].add(self.rate * error), choice + 1

        trials = jax.random.split(key, task.length), task.one_list()["paying"]
        return jax.lax.scan(step, jnp.zeros(2), trials)[1]

    def example_task(self):
        return jm.tasks.ResponseSequence(20, 2, lists=6, stimuli={"paying": [1] * 10 + [2] * 10})


if __name__ == "__main__":
    print(jm.recover(DeltaRule(), replicates=200))
