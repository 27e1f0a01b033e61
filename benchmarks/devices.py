"""The same jobs on a GPU and on its host's CPU, on simulated data.

Run ``python -m benchmarks.devices`` with the ``cuda`` extra installed, and optionally name
the verbs.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.measure import race

# Kind, model, subjects, items in a list, and the model's options.
JOBS = [
    ("simulate", "minerva2", 1_000_000, 32, {}),
    ("simulate", "minerva2", 5_000, 500, {"features": 200}),
    ("simulate", "rem", 200_000, 100, {}),
    ("simulate", "todam", 100_000, 32, {}),
    ("fit", "uvsd", 500_000, 32, {}),
    ("fit", "minerva2", 100_000, 32, {}),
    ("sample", "uvsd", 300, 32, {}),
    ("sample", "uvsd", 5_000, 32, {}),
    ("sample", "minerva2", 1_000, 32, {}),
]
BRIEF = {"warmup": 150, "draws": 150, "predictive": 0, "pointwise": False}
# What is compared, and how far the devices may differ in it.
CHECKS = {
    "simulate": ("a rating's share", 1e-5),
    "fit": ("a subject's G²", 1e-3),
    "sample": ("the posterior mean of the group's median", 0.01),
}


def job(device: str, kind: str, name: str, subjects: int, items: int, options: dict) -> Callable:
    import jax

    import jaxmem as jm

    model = jm.models.ALL[name](**options)
    task = jm.tasks.Recognition(list_length=items, lists=1 if kind == "simulate" else 4)
    simulate = partial(jm.simulate, model, task, subjects=subjects, counts=True, progress=False)
    if kind != "simulate":
        with jax.default_device("cpu"):
            data = simulate(population=jm.Population())
    chosen = jax.devices(device)[0]

    def run() -> tuple[np.ndarray, float]:
        with jax.default_device(chosen):
            if kind == "simulate":
                found = simulate()["count"].to_numpy().reshape(subjects, -1).mean(0) / items
            elif kind == "fit":
                found = jm.fit(model, data, task, progress=False).table["g2"].to_numpy()
            else:
                tree = jm.sample(model, data, task, progress=False, **BRIEF)
                found = tree["posterior"][f"{model.sensitivity}_median"].to_numpy().mean()
        return found, (chosen.memory_stats() or {}).get("peak_bytes_in_use", 0) / 1e6

    return run


def main(kinds: list[str]) -> None:
    print("| Job | GPU, s | CPU, s | GPU's lead | First calls, s | GPU MB | Difference |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for kind, name, subjects, items, options in (
        job for job in JOBS if job[0] in (kinds or CHECKS)
    ):
        arguments = kind, name, subjects, items, options
        gpu, cpu = race({d: partial(job, d, *arguments) for d in ("gpu", "cpu")}, 1).values()
        difference = np.max(np.abs(gpu.result[0] - cpu.result[0]))
        print(
            f"| `{kind}` {name}, {subjects:,} subjects, {items} items | {gpu.steady:.3g} "
            f"| {cpu.steady:.3g} | {cpu.steady / gpu.steady:.1f}× "
            f"| {gpu.first:.0f}; {cpu.first:.0f} | {gpu.result[1]:,.0f} | {difference:.0e} |",
            flush=True,
        )
        compared, allowed = CHECKS[kind]
        if not difference <= allowed:
            raise SystemExit(f"the devices differ by {difference} in {compared}")


if __name__ == "__main__":
    main(sys.argv[1:])
