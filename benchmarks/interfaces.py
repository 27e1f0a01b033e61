"""The time that each job takes through each interface, on simulated data.

Run ``python -m benchmarks.interfaces``. These are waiting times, with no baseline. Those of
``sample`` are in ``benchmarks.hierarchical``.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import measure


def job(kind: str, name: str, size: int) -> Callable:
    import jax

    import jaxmem as jm

    model, task = jm.models.ALL[name](), jm.tasks.Recognition(list_length=32, ratings=6, lists=4)
    if kind == "gradient":
        model, responses = task.bind(model), task.simulate(model, jax.random.key(0))
        slope = jax.jit(jax.grad(task.log_prob))
        return lambda: jax.block_until_ready(slope(model, responses)) and None
    if kind == "recover":
        return lambda: len(jm.recover(model, task, replicates=size).table)
    data = jm.simulate(model, task, subjects=size, counts=True, population=jm.Population())
    return lambda: len(jm.fit(model, data, task).table)


def command(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "jaxmem", *arguments], capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    jobs = [("gradient", 1), ("fit", 40), ("fit", 20_000), ("recover", 20_000)]
    print("| Job | Subjects | Model | First call, s | Later call, s | Peak MB |")
    print("|---|--:|---|--:|--:|--:|")
    for kind, size in jobs:
        for name in ("uvsd", "minerva2"):
            first, steady, peak, _ = measure(job, kind, name, size)
            times = f"{first:.1f} | {steady:.3g} | {peak:,.0f}"
            print(f"| {kind} | {size:,} | {name} | {times} |", flush=True)

    import jaxmem as jm

    with TemporaryDirectory() as folder:
        for size in (40, 20_000):
            file = Path(folder, "data.csv")
            jm.simulate(jm.models.UVSD(), subjects=size, counts=True).to_csv(file, index=False)
            seconds = command("fit", "uvsd", file, "--format", "csv")
            print(f"| `jaxmem fit` | {size:,} | uvsd | {seconds:.1f} | | |")
        print(f"| `jaxmem demo` | | | {command('demo', '--out', Path(folder, 'demo')):.1f} | | |")


if __name__ == "__main__":
    main()
