"""Use the pure layer in your own optax loop and NumPyro model, on simulated data."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
from numpyro.infer import MCMC, NUTS

import jaxmem as jm

task = jm.tasks.Recognition(list_length=32, ratings=6, lists=8)
responses = task.simulate(jm.models.Minerva2(learning_rate=0.6), jax.random.key(0))


def log_prob(rate):
    return task.log_prob(jm.models.Minerva2(learning_rate=rate), responses)


optimiser = optax.adam(0.1)


@jax.jit
def step(logit, state):
    slope = jax.grad(lambda x: -log_prob(jax.nn.sigmoid(x)))(logit)
    change, state = optimiser.update(slope, state)
    return optax.apply_updates(logit, change), state


logit = jax.numpy.zeros(())
state = optimiser.init(logit)
for _ in range(100):
    logit, state = step(logit, state)
print(f"The true learning rate is 0.6, and Adam finds {jax.nn.sigmoid(logit):.2f}")


rates = np.array([0.35, 0.45, 0.5, 0.6, 0.7])
counts = jm.counts(jm.simulate(jm.models.Minerva2(learning_rate=rates), task), task)
minerva = jm.Responses.prepare(jm.models.Minerva2(), task, counts=True)


def model():
    mean = numpyro.sample("mean", dist.Beta(2, 2))
    with numpyro.plate("subject", len(counts)):
        rate = numpyro.sample("rate", dist.BetaProportion(mean, 20))
        numpyro.sample("counts", minerva(learning_rate=rate), obs=counts)


mcmc = MCMC(NUTS(model), num_warmup=200, num_samples=400, progress_bar=False)
mcmc.run(jax.random.key(1))
mcmc.print_summary()
