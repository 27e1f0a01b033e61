"""Every model's simulation through the pure function, the verb and the command line.

Run ``python -m benchmarks.interfaces``, or name the models. These are waiting times, with no
baseline. Each uses the model's example task, at a small size and at a large one.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

SMALL, _TRIALS, _MOST_SECONDS = 7, 1_300_000, 0.7


def twice(call: Callable) -> tuple[float, float]:
    times = []
    for _ in range(2):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return times[0], times[1]


def in_python(name: str) -> list:
    import jax

    import jaxmem as jm

    model = jm.models.ALL[name]()
    task, found = model.example_task(), []
    # A size that changes compiles again only in the pure function.
    pure = jax.jit(
        lambda model, keys: jax.lax.map(lambda key: task.simulate(model, key), keys, batch_size=32)
    )
    small = twice(lambda: jm.simulate(model, task, subjects=SMALL))
    each = twice(lambda: jm.simulate(model, task, subjects=256))[1] / 256
    large = int(min(_TRIALS / len(jm.simulate(model, task)), _MOST_SECONDS / each))
    verb = small, twice(lambda: jm.simulate(model, task, subjects=large))
    bound = jax.device_put(task.bind(model))
    for size, times in zip((SMALL, large), verb, strict=True):
        keys = jax.random.split(jax.random.key(0), size)
        found.append(
            (size, twice(lambda keys=keys: jax.block_until_ready(pure(bound, keys))), times)
        )
    return found


def row(name: str) -> str:
    cells = []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        found = pool.submit(in_python, name).result()
    with TemporaryDirectory() as folder:
        for size, *times in found:
            words = (
                "simulate",
                name,
                "--subjects",
                str(size),
                "--out",
                Path(folder, "out.csv"),
                "--overwrite",
            )
            own = os.environ | {"JAXMEM_CACHE_DIR": folder}

            def command(words: tuple = words, own: dict = own) -> None:
                subprocess.run([sys.executable, "-m", "jaxmem", *words], env=own, check=True)

            cells += [f"{size:,}"] * (size != SMALL)
            cells += [f"{first:.1f}, {later:.2g}" for first, later in (*times, twice(command))]
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    import jaxmem as jm

    os.environ["JAXMEM_CACHE_DIR"] = ""
    ways = "Pure | Verb | Command"
    print(f"| Model | {ways} | Subjects | {ways} |\n|---|{'--:|' * 7}")
    for name in sys.argv[1:] or jm.models.ALL:
        print(row(name), flush=True)
