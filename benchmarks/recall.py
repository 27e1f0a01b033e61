"""The speed of the recall models.

Run ``python -m benchmarks.recall`` with ``search``, ``environment``, ``interfaces``, or
``cymr FILE [SUBJECTS]``, which needs cymr and a table of free recall in Psifr's format.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest.mock import MagicMock

import numpy as np
import pandas as pd

from benchmarks.measure import CORES, measure, race, show

CYMR = {
    "B_enc": "encoding_drift", "B_rec": "recall_drift", "B_start": "start_drift",
    "Lfc": "item_learning", "Lcf": "context_learning", "P1": "primacy", "P2": "primacy_decay",
    "T": "temperature", "X1": "stop_scale", "X2": "stop_growth",
}  # fmt: skip
# A search over linear ranges needs narrower ones than one over logs.
BOUNDS = dict.fromkeys(CYMR, (0.001, 0.999)) | {
    "P1": (0.001, 10), "P2": (0.01, 5), "T": (0.02, 2), "X1": (1e-6, 0.1), "X2": (0.001, 1),
}  # fmt: skip


def with_jaxmem(subjects: int, lists: int, length: int) -> Callable:
    import jaxmem as jm

    task = jm.tasks.FreeRecall(length, 2, lists)

    def run() -> np.ndarray:
        table = jm.simulate(jm.models.SAM(), task, subjects=subjects, counts=True, progress=False)
        return table["count"].to_numpy().reshape(-1, length, length + 1).sum(0)

    return run


def with_numba(subjects: int, lists: int, length: int) -> Callable:
    from benchmarks.baselines.search import counts

    return lambda: counts(subjects, lists, length, 2.0).sum(0)


def search() -> None:
    for job in ((100, 100, 20), (200, 1000, 20), (200, 1000, 10), (200, 1000, 40), (5000, 28, 16)):
        found = race({"jaxmem": partial(with_jaxmem, *job), "numba": partial(with_numba, *job)}, 3)
        lists = job[0] * job[1]
        if np.abs(found["jaxmem"].result - found["numba"].result).max() > 3.5 * lists**0.5:
            raise SystemExit(f"the contenders disagree on {job}")
        title = "SAM: {:,} subjects, {:,} lists of {}".format(*job)
        show(title, "lists", {name: (lists, timing) for name, timing in found.items()})


def _events(count: int) -> Callable:
    import jaxmem as jm

    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"item": rng.zipf(1.2, count) % 10**6, "time": rng.integers(count // 1000, size=count)}
    )
    return lambda: jm.analysis.need_odds(table).slopes


def environment() -> None:
    print("| Simulated events | Seconds | Peak MB |\n|--:|--:|--:|")
    for count in (10**6, 10**7, 2 * 10**7):
        found = measure(_events, count)
        print(f"| {count:,} | {found.steady:.2f} | {found.peak:,.0f} |", flush=True)


def _verb(name: str, subjects: int, verb: str) -> Callable:
    import jaxmem as jm
    from benchmarks.recall_calibration import DESIGNS

    model, task = DESIGNS[name]
    simulate = partial(jm.simulate, model, task, subjects=subjects, progress=False)
    if verb == "simulate":
        return lambda: len(simulate())
    data = simulate(population=jm.Population())
    return lambda: len(jm.fit(model, data, task or model.example_task(), progress=False).table)


def interfaces() -> None:
    print("| Design | Subjects | `simulate`, s | `fit`, s | Peak MB |\n|---|--:|--:|--:|--:|")
    for name, subjects in (
        ("one-element", 10_000),
        ("spacing", 10_000),
        ("act-r", 10_000),
        ("cmr", 20),
    ):
        both = [measure(_verb, name, subjects, verb) for verb in ("simulate", "fit")]
        times = " | ".join(f"{own.first:.1f}; {own.steady:.2f}" for own in both)
        print(f"| {name} | {subjects:,} | {times} | {both[1].peak:,.0f} |", flush=True)


def cymr_setup(data: pd.DataFrame) -> tuple:
    """Its model, its definition of the same variant, its patterns, and the table as it needs it."""
    # It imports h5py, which has no build for this Python, only to save patterns.
    sys.modules.setdefault("h5py", MagicMock())
    from cymr import cmr

    lists = ["subject", "list"]
    study = data[data["trial_type"] == "study"]
    index = study.set_index([*lists, "item"])["position"].rename("item_index") - 1
    definition, patterns = cmr.config_loc_cmr(int(study["position"].max()))
    definition.set_fixed(Afc=0, Acf=0)
    definition.set_dependent(Dfc="1 - Lfc", Dcf="1 - Lcf")
    return cmr.CMR(), definition, patterns, data.join(index, on=[*lists, "item"])


def _ours(data: pd.DataFrame) -> Callable:
    import jaxmem as jm

    return lambda: jm.fit(jm.models.CMR(), data, progress=False).table


def _theirs(data: pd.DataFrame) -> pd.DataFrame:
    """Its default search, differential evolution."""
    model, definition, patterns, table = cymr_setup(data)
    definition.set_free(BOUNDS)
    return model.fit_indiv(table, definition, patterns, n_jobs=1, rng=0)


def cymr(path: str, subjects: str = "1000") -> None:
    data = pd.read_csv(path, keep_default_na=False)
    data = data[data["subject"].isin(data["subject"].unique()[: int(subjects)])]
    ours = measure(_ours, data)
    start = time.perf_counter()
    with ProcessPoolExecutor(CORES) as pool:
        theirs = pd.concat(
            pool.map(_theirs, (own for _, own in data.groupby("subject", sort=False)))
        )
    seconds = time.perf_counter() - start
    gains = ours.result["loglik"].to_numpy() - theirs["logl"].to_numpy(float)
    print(f"{len(gains)} subjects on {CORES} cores; cymr {seconds:.0f} s")
    print(f"jaxmem {ours.first:.1f} s at first, then {ours.steady:.1f} s; {ours.peak:,.0f} MB")
    print(f"lead {seconds / ours.first:.0f}× and {seconds / ours.steady:.0f}×")
    print(
        f"gain in log-likelihood: {gains.min():.2f} to {gains.max():.2f}, mean {gains.mean():.2f}"
    )


if __name__ == "__main__":
    {"search": search, "environment": environment, "interfaces": interfaces, "cymr": cymr}[
        sys.argv[1]
    ](*sys.argv[2:])
