"""Hierarchical UVSD as it is written by hand in NumPyro, with jaxmem's default priors."""

from collections.abc import Callable

import numpy as np

CHAINS, WARMUP, DRAWS = 4, 500, 1000
# mu, log sigma, and the middle criterion between the logs of its gaps.
CENTRE = np.array([1, np.log(1.25), np.log(0.5), np.log(0.5), 0.5, np.log(0.5), np.log(0.5)])
SD, SPREAD = np.r_[1, 0.4, [0.7] * 5], np.r_[0.7, 0.3, [0.4] * 5]
STEPS = np.array([[-1, 0, 0, 0, 0], [-1, -1, 0, 0, 0], [0] * 5, [0, 0, 0, 1, 1], [0, 0, 0, 0, 1]])


def uvsd(counts: np.ndarray, centred: bool) -> None:
    """``counts[subjects, old and new, six ratings]``."""
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist
    from jax.scipy.special import ndtr

    loc = numpyro.sample("loc", dist.Normal(CENTRE, SD))
    scale = numpyro.sample("scale", dist.HalfNormal(SPREAD))
    shape = [len(counts), len(CENTRE)]
    if centred:
        x = numpyro.sample("x", dist.Normal(loc, scale).expand(shape))
    else:
        x = loc + scale * numpyro.sample("z", dist.Normal().expand(shape))
    criteria = x[:, 4:5] + jnp.exp(x[:, 2:]) @ STEPS
    z = jnp.stack([(criteria - x[:, :1]) / jnp.exp(x[:, 1:2]), criteria], 1)
    p = jnp.diff(ndtr(z), prepend=0, append=1)
    numpyro.factor("counts", (counts * jnp.log(jnp.maximum(p, 1e-30))).sum())


def sampler(counts: np.ndarray, centred: bool) -> Callable[[int], tuple[np.ndarray, int]]:
    """From a seed to the group level ``[chains, draws, 14]`` and the number of divergences.

    The chains run in parallel, and the whole run is compiled once. JAX must not have started.
    """
    import jax
    import numpyro
    from numpyro.infer import MCMC, NUTS, init_to_median

    numpyro.set_host_device_count(CHAINS)

    @jax.pmap
    def chain(key: jax.Array) -> tuple:
        kernel = NUTS(uvsd, init_strategy=init_to_median)
        mcmc = MCMC(kernel, num_warmup=WARMUP, num_samples=DRAWS, progress_bar=False)
        mcmc.run(key, counts, centred)
        return mcmc.get_samples(), mcmc.get_extra_fields()["diverging"]

    compiled = chain.lower(jax.random.split(jax.random.key(0), CHAINS)).compile()

    def run(seed: int) -> tuple[np.ndarray, int]:
        draws, diverging = compiled(jax.random.split(jax.random.key(seed), CHAINS))
        return np.dstack([draws["loc"], draws["scale"]]), int(diverging.sum())

    return run
