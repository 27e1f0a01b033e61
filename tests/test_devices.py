import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmem as jm
from jaxmem.runtime import cpu_if, in_parallel


@pytest.fixture
def gpu():
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    return jax.devices()[0]


def where_threads_work():
    return set().union(*in_parallel(lambda _: jnp.zeros(1).devices(), range(2)))


def test_only_a_small_job_leaves_the_default_device():
    with cpu_if(True):
        assert where_threads_work() == {jax.devices("cpu")[0]}
    with cpu_if(False):
        assert where_threads_work() == {jax.devices()[0]}


def test_the_users_choice_of_device_holds_for_a_small_job():
    chosen = jax.devices()[-1]
    with jax.default_device(chosen), cpu_if(True):
        assert jax.config.jax_default_device == chosen
        assert where_threads_work() == {chosen}


@pytest.mark.parametrize("model", [jm.models.UVSD(), jm.models.Minerva2()], ids=repr)
def test_a_gpu_agrees_with_the_cpu(gpu, model, task):
    def on_both(verb, *args, **kwargs):
        for device in (gpu, "cpu"):
            with jax.default_device(device):
                result = verb(model, *args, **kwargs)
            yield result

    other, data = on_both(jm.simulate, task, subjects=200, population=jm.Population())
    # Evidence within float32 rounding of a criterion may fall on either side of it.
    assert (other["rating"] != data["rating"]).sum() <= 1
    ours, theirs = (fit.table for fit in on_both(jm.fit, data, task))
    assert ours["outcome"].equals(theirs["outcome"])
    np.testing.assert_allclose(ours.select_dtypes(float), theirs.select_dtypes(float), 1e-3, 1e-5)


@pytest.mark.filterwarnings("ignore:treat this posterior")
def test_a_gpu_samples_the_cpus_posterior(gpu, people):
    means = []
    for device in (gpu, "cpu"):
        with jax.default_device(device):
            tree = jm.sample(jm.models.UVSD(), people, chains=2, warmup=150, draws=300)
        means.append(tree["posterior"]["mu"].mean(("chain", "draw")))
    np.testing.assert_allclose(*means, atol=0.06)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:treat this posterior")
@pytest.mark.parametrize("method", ["nuts", "svi"])
def test_chains_as_one_vector_agree_with_a_thread_each(method, people, monkeypatch):
    found = []
    for threads in (True, False):
        monkeypatch.setattr("jaxmem.inference.chains.on_cpu", lambda threads=threads: threads)
        tree = jm.sample(jm.models.EVSD(), people, method=method, chains=3, warmup=200, draws=600)
        found.append(tree["posterior"]["mu"])
    assert (found[1][0] != found[1][1]).all()
    for summary in (np.mean, np.std):
        np.testing.assert_allclose(*(summary(x.to_numpy(), (0, 1)) for x in found), atol=0.02)
