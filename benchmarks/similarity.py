"""The speed of the GCM, ALCOVE and GRT against NumPy, numba and SciPy.

Run ``python -m benchmarks.similarity`` with any of ``predict``, ``alcove``, ``fit``, ``memory`` and
``interfaces``.
"""

import sys
import time
from functools import partial
from multiprocessing import get_context

import jax
import numpy as np
from threadpoolctl import threadpool_limits

import jaxmem as jm
from benchmarks.baselines import categories as baseline
from benchmarks.measure import CORES, measure, race, show
from benchmarks.similarity_calibration import SIZES

_LOOPED = 200


def exemplar_task(probes: int, exemplars: int, dimensions: int) -> jm.tasks.Categorization:
    rng = np.random.default_rng(0)
    categories = np.r_[np.zeros(probes, int), 1 + np.arange(exemplars) % 2]
    return jm.tasks.Categorization(
        rng.random((len(categories), dimensions)), categories, categories == 0
    )


def predicting(way: str, size: tuple, r: int, dtype: type = np.float64):
    task, model = exemplar_task(*size), jm.models.GCM(metric=r)
    if way == "jm.predict":
        return lambda: jm.predict(model, task)["probability"].to_numpy()[::2].mean()
    if way == "task.probabilities":
        jax.config.update("jax_enable_x64", dtype is np.float64)
        pure, given = jax.jit(type(task).probabilities), jax.device_put((task, task.bind(model)))
        return lambda: np.asarray(pure(*given))[:, 0].mean()
    arrays = task.probes, task.exemplars, task.members, 3, np.full(size[2], 1 / size[2])
    function = baseline.gcm_numba if way == "numba" else baseline.gcm_numpy
    arrays = [np.asarray(x, dtype)[()] for x in arrays]
    return lambda: function(*arrays, r)[:, 0].mean()


def predict() -> None:
    jobs = [((1000, 1000, 8), r, dtype) for dtype in (np.float64, np.float32) for r in (1, 2)]
    for size, r, dtype in [*jobs, ((300, 20_000, 3), 2, np.float64), ((16, 9, 4), 1, np.float64)]:
        ways = ["task.probabilities", *["jm.predict"] * (dtype is np.float64), "numba", "NumPy"]
        found = race({way: partial(predicting, way, size, r, dtype) for way in ways})
        assert np.ptp([own.result for own in found.values()]) < 1e-4
        title = f"GCM, {size} probes, exemplars and dimensions, r = {r}, {dtype.__name__}"
        show(title, "predictions", {way: (1, own) for way, own in found.items()})


def learning(way: str, subjects: int):
    task, model = jm.tasks.six_types()["type"][4], jm.models.ALCOVE()
    if way == "jm.simulate":
        return lambda: (
            jm.simulate(model, task, subjects=subjects)["correct"].to_numpy()[: 10**5].mean()
        )
    if way == "task.simulate":
        pure = jax.jit(jax.vmap(jm.tasks.CategoryLearning.simulate, (None, None, 0)))
        given = jax.device_put((task, model, jax.random.split(jax.random.key(0), subjects)))

        def run():
            return np.moveaxis(np.asarray(pure(*given))[:, 0], -1, 0)
    else:
        function = baseline.alcove_numba if way == "numba" else baseline.alcove_numpy
        run = partial(
            function, task.coordinates, task.categories, subjects, 32, 6.5, 2, 0.03, 0.0033
        )

    def accuracy():
        responses, shown = run()
        return (responses[:400] == task.categories[shown[:400] - 1]).mean()

    return accuracy


def alcove() -> None:
    for subjects in (100, 10_000):
        ways = "task.simulate", "jm.simulate", "numba", "NumPy"
        found = race({way: partial(learning, way, subjects) for way in ways})
        assert np.ptp([own.result for own in found.values()]) < 0.02
        show(
            f"ALCOVE, {subjects:,} subjects × 256 trials",
            "subjects",
            {n: (subjects, x) for n, x in found.items()},
        )


_FIVE_FOUR, _FACTORIAL = jm.tasks.Categorization(), jm.tasks.FactorialIdentification()
FITS = {
    "GCM, 4 × 4 stimuli": (jm.models.GCM(), SIZES),
    "GCM, 5-4, city-block": (jm.models.GCM(metric=1), _FIVE_FOUR),
    "GCM, 5-4, Euclidean": (jm.models.GCM(), _FIVE_FOUR),
    "GRT": (jm.models.GRT(), _FACTORIAL),
    "Separable GRT": (
        jm.models.GRT(separable_a=True, separable_b=True, correlations="equal"),
        _FACTORIAL,
    ),
}


def fitting(way: str, name: str, subjects: int):
    model, task = FITS[name]
    data = jm.simulate(model, task, subjects=subjects, counts=True, population=jm.Population())
    if way == "jm.fit":
        return lambda: jm.fit(model, data, task).table["loglik"].to_numpy()[:_LOOPED]
    one = partial(baseline.grt_scipy, separable=name != "GRT")
    if name.startswith("GCM"):
        gaps = np.abs(task.probes[:, None] - task.exemplars) ** model.metric
        one = partial(baseline.gcm_scipy, gaps=gaps, members=task.members, r=int(model.metric))
    counts = jm.counts(data, task)[:_LOOPED]
    if way == "SciPy loop":
        threadpool_limits(1)
        return lambda: np.array(list(map(one, counts)))
    pool = get_context("spawn").Pool(CORES, threadpool_limits, (1,))
    return lambda: np.array(pool.map(one, counts, chunksize=10))


def fit() -> None:
    for name in FITS:
        ways = {"jm.fit": 1000, "SciPy loop": _LOOPED, "One such loop on each core": _LOOPED}
        found = race({way: partial(fitting, way, name, 1000) for way in ways}, 3)
        show(f"{name}, 1,000 subjects", "fits", {way: (ways[way], found[way]) for way in ways})
        gains = found["jm.fit"].result - found["SciPy loop"].result
        print(f"\nLog-likelihood, less SciPy's: least {gains.min():.1e}")


def memory() -> None:
    for exemplars in (10_000, 100_000):
        found = measure(predicting, "jm.predict", (10_000, exemplars, 8), 2)
        show(
            f"10,000 probes × {exemplars:,} exemplars",
            "pairs",
            {"jm.predict": (10_000 * exemplars, found)},
        )


def interfaces() -> None:
    print("| Model | First simulate, s | First fit, s | Simulated/s | Fitted/s |")
    print("|---|--:|--:|--:|--:|")
    for kind in jm.models.ALL.values():
        if issubclass(kind, jm.core.StimulusModel):
            seconds = []
            for drawn, fitted in ((1, 1), (1000, 50)):
                start = time.perf_counter()
                data = jm.simulate(kind(), subjects=drawn).query(f"subject <= {fitted}")
                middle = time.perf_counter()
                jm.fit(kind(), data, kind().example_task())
                seconds += [middle - start, time.perf_counter() - middle]
            rates = f"{1000 / seconds[2]:,.0f} | {50 / seconds[3]:,.0f}"
            print(
                f"| {kind.__name__} | {seconds[0]:.1f} | {seconds[1]:.1f} | {rates} |", flush=True
            )


if __name__ == "__main__":
    for job in sys.argv[1:]:
        {
            "predict": predict,
            "alcove": alcove,
            "fit": fit,
            "memory": memory,
            "interfaces": interfaces,
        }[job]()
