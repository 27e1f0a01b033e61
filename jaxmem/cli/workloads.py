"""What ``jaxmem benchmark`` times, in a process of its own for each family and device."""

import os
import resource
import sys
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxmem as jm
from jaxmem import models, tasks
from jaxmem.runtime import devices


class Job(NamedTuple):
    """Its sizes, in subjects; what is compared between devices; and how far that may differ."""

    sizes: tuple[int, ...]
    checked: str
    tolerance: float


JOBS = {
    "simulate": Job((100, 3_000, 100_000, 1_000_000), "a cell's share of the trials", 2e-3),
    "gradient": Job((100, 10_000, 300_000), "the mean gradient, over its length", 2e-3),
    "fit": Job((100, 3_000, 30_000, 300_000), "the median log-likelihood", 0.02),
    "sample": Job((20, 500), "the mean estimate, over the posterior SD", 0.25),
    "recover": Job((100, 3_000, 30_000, 300_000), "a parameter's coverage", 0.04),
}
FAMILIES: dict[str, Callable[[], tuple[jm.Model, Any]]] = {
    "detection": lambda: (models.UVSD(), tasks.Recognition(32, lists=4)),
    "matching": lambda: (models.Minerva2(), tasks.Recognition(32, lists=4)),
    "recall": lambda: (models.ContextFluctuation(), tasks.Spacing()),
    "activation": lambda: (models.ACTR(), tasks.Retention()),
    "similarity": lambda: (models.GCM(), models.GCM().example_task()),
    "networks": lambda: (
        models.Backprop(hidden=20),
        tasks.SequentialLearning(4, 4, epochs=(8, 8), every=4),
    ),
}
_LEARNED_FROM = 10_000
# Larger data sets repeat these, so that preparing them takes no time.
_DISTINCT = 3_000
_BRIEF = {"chains": 2, "warmup": 100, "draws": 100, "predictive": 0, "pointwise": False}


def start() -> None:
    """Before JAX does. It would otherwise give most of a GPU's memory to the first process."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAXMEM_CACHE_DIR"] = ""
    jax.config.update("jax_enable_compilation_cache", False)
    warnings.filterwarnings("ignore", "treat this posterior")


def kinds() -> dict[str, str]:
    """The name of each kind of device that is present, the default first."""
    own = jax.local_devices()
    return {own[0].platform: f"{len(own)} × {own[0].device_kind}"} | {
        "cpu": f"{os.process_cpu_count()} cores"
    }


def timed(device: str, family: str, job: str, size: int, is_first: bool) -> dict[str, Any]:
    """Seconds for one call, or for a later call the least of a few; what it found; peak memory."""
    call, times = _prepared(device, family, job, size), list[float]()
    with jax.default_device(device):  # type: ignore[arg-type]
        while not times or (not is_first and sum(times) < 0.2):
            began = time.perf_counter()
            found = call()
            times.append(time.perf_counter() - began)
        held = (devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    # macOS counts in bytes and Linux in kilobytes.
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    return {
        "seconds": min(times), "found": np.ravel(found).tolist(), "host_mb": host,
        "device_mb": held and held / 1e6,
    }  # fmt: skip


@cache
def _family(family: str) -> tuple[jm.Model, Any, Any, jm.Fit]:
    """Both devices get the same likelihood and data."""
    model, task = FAMILIES[family]()
    with jax.default_device("cpu"):  # type: ignore[arg-type]
        if task.is_black_box(task.bind(model)):
            model = jm.emulate(model, task, lists=_LEARNED_FROM, progress=False)
        data = jm.simulate(model, task, subjects=_DISTINCT, counts=True, progress=False)
        fit = jm.fit(model, data[data["subject"] <= 100], task, progress=False)
    # Or the CPU's first calls would find their code compiled.
    jax.clear_caches()
    return model, task, data, fit


def _prepared(device: str, family: str, job: str, size: int) -> Callable[[], Any]:
    model, task, known, fit = _family(family)
    cells = len(known) // _DISTINCT
    if job == "simulate":
        simulate = partial(jm.simulate, model, task, subjects=size, counts=True, progress=False)
        trials = known["count"].sum() / _DISTINCT
        return lambda: (
            simulate()["count"].to_numpy()[: 10_000 * cells].reshape(-1, cells).mean(0) / trials
        )
    if job == "recover":
        recover = partial(jm.recover, model, task, replicates=size, progress=False)
        return lambda: recover().summary()["coverage"].to_numpy()
    if job == "gradient":
        return _gradient(device, fit.problem, fit.tally.counts, size)
    data = known.iloc[np.arange(size * cells) % len(known)].assign(
        subject=np.arange(size * cells) // cells
    )
    if job == "fit":
        return lambda: jm.fit(model, data, task, progress=False).table["loglik"].median()

    def sample() -> Any:
        posterior = jm.sample(model, data, task, progress=False, **_BRIEF)["posterior"]  # type: ignore[arg-type]
        draws = next(
            x for x in posterior.data_vars.values() if x.dims == ("chain", "draw", "subject")
        )
        return draws.mean().item(), draws.std(("chain", "draw")).mean().item()

    return sample


def _gradient(device: str, problem: Any, counts: np.ndarray, size: int) -> Callable[[], Any]:
    """Of the likelihood that the verbs use, at each subject's counts, in float64."""
    with jax.enable_x64(True), jax.default_device(device):  # type: ignore[arg-type]
        values = np.repeat(problem.guess(counts.sum(0, keepdims=True)), size, 0)
        given = jax.device_put((problem, values, counts[np.arange(size) % len(counts)]))

    def call() -> Any:
        with jax.enable_x64(True):
            slope = np.asarray(_slopes(*given, 256 if device == "cpu" else size))
        return slope / np.linalg.norm(slope)

    return call


@jax.jit(static_argnums=3)
def _slopes(problem: Any, values: jax.Array, counts: jax.Array, batch: int) -> jax.Array:
    def loglik(values: jax.Array, counts: jax.Array) -> jax.Array:
        return jax.scipy.special.xlogy(counts, problem.probabilities(values, counts)).sum()

    return jax.lax.map(lambda own: jax.grad(loglik)(*own), (values, counts), batch_size=batch).mean(
        0
    )  # type: ignore[no-any-return]
