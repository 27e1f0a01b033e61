import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer import MCMC, NUTS, Predictive
from scipy.stats import multinomial, norm

import jaxmem as jm
from jaxmem.models import EVSD, UVSD, Minerva2


def test_counts_are_multinomial(people, task):
    counts, mu = jm.counts(people, task), np.linspace(0.5, 1.5, 12)
    edges = np.r_[-np.inf, np.linspace(-0.5, 1.5, 5), np.inf]
    expected = [
        multinomial.logpmf(own, 128, np.diff(norm.cdf(edges, [[mean], [0]], [[1.25], [1]]))).sum()
        for own, mean in zip(counts, mu, strict=True)
    ]
    found = jax.jit(lambda given: given.log_prob(counts))(
        jm.Responses(UVSD(mu=mu), task, counts=True)
    )
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.slow
def test_responses_follow_the_task_and_broadcast(task):
    people = jm.Responses(EVSD(mu=[0.0, 3.0]), task)
    drawn = people.sample(jax.random.key(0), (3,))
    assert drawn.shape == (3, 2, 4, 64)
    assert drawn[:, 1, :, :32].mean() > drawn[:, 0, :, :32].mean() + 2
    assert people.log_prob(drawn)[2, 1] == pytest.approx(task.log_prob(EVSD(mu=3), drawn[2, 1]))
    with pytest.raises(ValueError, match="shape that ends in"):
        people.log_prob(drawn[..., 1:])


@pytest.mark.slow
def test_a_prepared_table_agrees_with_the_transform_and_is_not_extrapolated(task):
    minerva = jm.Responses.prepare(Minerva2(), task)
    responses = task.simulate(Minerva2(), jax.random.key(0))
    found = minerva(learning_rate=np.array([0.4, 0.001])).log_prob(responses)
    assert found[0] == pytest.approx(
        float(task.log_prob(Minerva2(learning_rate=0.4), responses)), abs=0.05
    )
    assert found[1] == -np.inf
    with pytest.raises(ValueError, match="'noise' is not free"):
        minerva(noise=0.1)


@pytest.mark.slow
def test_it_works_inside_a_users_own_model(task):
    rates = np.array([0.3, 0.5, 0.7])
    counts = jm.counts(jm.simulate(Minerva2(learning_rate=rates), task), task)
    minerva = jm.Responses.prepare(Minerva2(), task, counts=True)

    def model(counts=None):
        with numpyro.plate("subject", 3):
            rate = numpyro.sample("rate", dist.Uniform(0.05, 0.95))
            numpyro.sample("counts", minerva(learning_rate=rate), obs=counts)

    mcmc = MCMC(NUTS(model), num_warmup=200, num_samples=300, progress_bar=False)
    mcmc.run(jax.random.key(0), counts)
    np.testing.assert_allclose(mcmc.get_samples()["rate"].mean(0), rates, atol=0.08)
    drawn = Predictive(model, mcmc.get_samples())(jax.random.key(1))["counts"]
    np.testing.assert_allclose(drawn.mean(0), counts, atol=15)
