"""The speed of training networks against NumPy, and sparse distributed memory at Kanerva's size.

Run ``python -m benchmarks.networks`` with ``training`` or ``kanerva``.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import jax
import numpy as np

import jaxmem as jm
from benchmarks.baselines import networks as baseline
from benchmarks.measure import CORES, peak, race, show
from examples.attractors import restored
from jaxmem.models import HRN, Backprop
from jaxmem.tasks import SequentialLearning, StudyProbePause

_LOOPED = 20
# The best of 32 to 500 networks at a time.
_BATCH = {"hrn": 500, "backprop": 250}
JOBS = {
    "1,000 HRNs, 1,000 lists": ("hrn", 1000, {"lists": 1000}),
    "1,000 back-propagation networks, μ = 0.9": ("backprop", 1000, {"epochs": 50, "momentum": 0.9}),
    "The same with no momentum": ("backprop", 1000, {"epochs": 50}),
    "250 HRNs of 48 units, 24 words": ("hrn", 250, {"lists": 500, "hidden": 48, "vocabulary": 24}),
    "4,000 back-propagation networks of 12 units": ("backprop", 4000, {"epochs": 30, "hidden": 12}),
}  # fmt: skip


def ours(name: str, lists=0, epochs=0, vocabulary=8, momentum=None, **options) -> tuple:
    if name == "hrn":
        return HRN(**options), StudyProbePause(vocabulary, training=lists, checks=1)
    task = SequentialLearning(epochs=(epochs, epochs), every=epochs)
    return Backprop(momentum=momentum, **options), task


def contender(way: str, name: str, networks: int, size: dict):
    if "NumPy" in way:
        pool = ProcessPoolExecutor(CORES, get_context("fork"))
        if way == "NumPy loop":
            one = partial(getattr(baseline, f"{name}_one"), **size)
            return lambda: np.mean(list(pool.map(one, range(_LOOPED))))
        batch = min(_BATCH[name], networks // CORES)
        many = partial(getattr(baseline, f"{name}_batched"), networks=batch, **size)
        return lambda: np.mean(list(pool.map(many, range(networks // batch))))
    model, task = ours(name, **size)
    score, last = ("correct", 32) if name == "hrn" else ("exact", 8)
    if way == "jm.train":
        found = lambda: jm.train(model, task, networks=networks).table[score].to_numpy()  # noqa: E731
        return lambda: found().reshape(networks, -1)[:, -last:].mean()
    pure = jax.jit(lambda model, key: task.train(model, key, networks).measures[score])
    return lambda: np.asarray(pure(model, jax.random.key(0)))[-last:].mean()


def training() -> None:
    for title, (name, networks, size) in JOBS.items():
        ways = "jm.train", "task.train", "NumPy batched", "NumPy loop"
        found = race({way: partial(contender, way, name, networks, size) for way in ways}, 3)
        print("\nAccuracy:", {way: round(float(own.result), 3) for way, own in found.items()})
        done = {way: (_LOOPED if "loop" in way else networks, own) for way, own in found.items()}
        show(title, "networks", done)


def kanerva() -> None:
    """Run it alone, since the peak is the whole process's."""
    model, start = jm.models.SDM(locations=10**6, radius=451, iterations=20), time.perf_counter()
    print(restored(model, 1000, 10_000, [100, 160, 200, 230, 260, 300], 1, probes=8).to_string())
    print(f"{time.perf_counter() - start:.0f} s, peak {peak():,.0f} MB")


if __name__ == "__main__":
    for job in sys.argv[1:]:
        {"training": training, "kanerva": kanerva}[job]()
