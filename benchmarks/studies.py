"""Whole recovery studies from the command line, against a loop in NumPy and SciPy.

Run ``python -m benchmarks.studies``. Each study is a fresh process that starts, compiles,
simulates, fits, and writes its chunks, summary and report.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ndtr
from threadpoolctl import threadpool_limits

from benchmarks.measure import CORES

STUDIES = [
    ("uvsd", 100_000),
    ("uvsd", 1_000_000),
    ("minerva2", 10_000),
    ("minerva2", 100_000),
    ("rem", 10_000),
    ("rem", 100_000),
]
_LOOPED, _TRIALS = 2000, 128
_START, _BOUNDS = (
    [1.0, 1.25, -0.5, 0.5, 0.5, 0.5, 0.5],
    [(None, None), (1e-3, None), (None, None), *[(1e-6, None)] * 4],
)


def _table(x: np.ndarray) -> np.ndarray:
    criteria, cdf = x[2:].cumsum(), np.ones((2, 7))
    cdf[:, 0], cdf[0, 1:-1], cdf[1, 1:-1] = 0, ndtr((criteria - x[0]) / x[1]), ndtr(criteria)
    return cdf[:, 1:] - cdf[:, :-1] + 1e-300


def replicate(seed: int) -> bool:
    """Simulate, fit, and say whether a Wald interval from the Fisher information covers μ."""
    rng = np.random.default_rng(seed)
    true = np.r_[rng.uniform([0.5, 1], [2.5, 1.8]), _START[2:] + rng.normal(0, 0.08, 5)]
    counts = rng.multinomial(_TRIALS, _table(true))
    x = minimize(
        lambda x: -(counts * np.log(_table(x))).sum(), _START, method="L-BFGS-B", bounds=_BOUNDS
    ).x
    slopes = np.array([(_table(x + step) - _table(x)).ravel() / 1e-7 for step in 1e-7 * np.eye(7)])
    variance = np.linalg.pinv(_TRIALS * slopes / _table(x).ravel() @ slopes.T)[0, 0]
    return bool((x[0] - true[0]) ** 2 < 1.645**2 * variance)


def looped(workers: int) -> tuple[float, float]:
    """Replicates a second, leaving out the start of the processes; and the coverage."""
    with ProcessPoolExecutor(workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        list(pool.map(replicate, range(50 * workers)))
        start = time.perf_counter()
        covered = list(pool.map(replicate, range(_LOOPED), chunksize=50))
        return _LOOPED / (time.perf_counter() - start), float(np.mean(covered))


def study(name: str, replicates: int) -> tuple[float, float, float, pd.Series]:
    """Seconds, peak MB, MB on disk, and the first parameter's summary."""
    with TemporaryDirectory() as folder:
        words = "recover", name, "--replicates", str(replicates), "--out", folder
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "jaxmem", *words], stdout=subprocess.DEVNULL
        )
        usage = os.wait4(process.pid, 0)[2]
        seconds, size = (
            time.perf_counter() - start,
            sum(x.stat().st_size for x in Path(folder).rglob("*")),
        )
        summary = pd.read_csv(Path(folder) / "summary.csv").query(
            "~parameter.str.contains('criteria')"
        )
    return (
        seconds,
        usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
        size / 1e6,
        summary.iloc[0],
    )


if __name__ == "__main__":
    (one, coverage), (every, _) = looped(1), looped(CORES)
    print(
        f"The loop: {one:.0f} a second, or {every:.0f} on {CORES} cores; coverage {coverage:.3f}\n"
    )
    print("| Study | Seconds | Peak MB | MB on disk | Coverage | Failed | Over the loops |")
    for name, replicates in STUDIES:
        seconds, peak, size, row = study(name, replicates)
        rate = replicates / seconds
        lead = f"{rate / one:.0f}×; {rate / every:.0f}×" if name == "uvsd" else ""
        print(
            f"| {name}, {replicates:,} | {seconds:.1f} | {peak:,.0f} | {size:.0f} "
            f"| {row['coverage']:.3f} | {row['failed']} | {lead} |", flush=True,
        )  # fmt: skip
